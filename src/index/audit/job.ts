import type { BlockId } from "../../node/chain_node.ts";
import type { PrivilegedCall } from "../../node/privileged.ts";
import { type IndexStore, type IndexTip, type IndexView, noIndexError, readSettled } from "../../store/index_store.ts";
import type { ChainAccess } from "../job.ts";
import type { Findings } from "./findings.ts";

export type AuditJob = Pick<ChainAccess, "network" | "clock" | "reporter" | "signal"> & {
  readonly store: IndexStore;
  /** The data folder, whose follower is held off. */
  readonly folder: string;
};

export type NodeAuditJob = AuditJob & ChainAccess & { readonly privileged: PrivilegedCall };

export interface AuditResult {
  readonly tip: IndexTip;
  readonly findings: Findings;
  readonly reference?: BlockId;
  readonly blocksReconciled?: number;
}

/** `once` is for work that cannot be repeated. */
export async function readIndex<T>(
  { store }: AuditJob,
  work: (view: IndexView) => Promise<T>,
  { once = false } = {},
): Promise<T> {
  const result = await (once ? store.read(work) : readSettled(store, work));
  if (result === undefined) throw noIndexError(store.description);
  return result;
}

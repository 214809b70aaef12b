import type { BlockId } from "../../node/chain_node.ts";
import type { PrivilegedCall } from "../../node/utxo/privileged.ts";
import { readFigures } from "../../queries/index/figures.ts";
import { type IndexView, noIndexError } from "../../queries/index/reader.ts";
import type { IndexTip } from "../../store/block_engine.ts";
import { NotPublishedError } from "../../queries/parts.ts";
import type { Table } from "../../store/declaration.ts";
import type { IndexStore } from "../index_store.ts";
import type { ChainAccess } from "../job.ts";
import type { Findings } from "./findings.ts";

export type AuditJob = Pick<ChainAccess, "network" | "clock" | "reporter" | "signal"> & {
  readonly store: IndexStore;
  /** An audit pauses the follower that uses this data folder. */
  readonly folder: string;
};

export type NodeAuditJob = AuditJob & ChainAccess & { readonly privileged: PrivilegedCall };

export interface AuditResult {
  readonly tip: IndexTip;
  readonly findings: Findings;
  readonly reference?: BlockId;
  readonly blocksReconciled?: number;
}

/** Runs `work` on a view of the index, or throws if there is no index. `once` is for work that cannot be repeated. */
export async function readIndex<T>(
  { store }: AuditJob,
  work: (view: IndexView) => Promise<T>,
  { once = false } = {},
): Promise<T> {
  const result = await store.read(work, { once });
  if (result === undefined) throw noIndexError(store.description);
  return result;
}

/** Runs `work`, or returns undefined if the index does not keep these figure tables. */
export function figuresIfKept<T>(
  job: NodeAuditJob,
  tables: readonly Table[],
  work: (view: IndexView) => Promise<T>,
): Promise<T | undefined> {
  return readFigures(job.store, tables, work).catch((error) =>
    error instanceof NotPublishedError ? undefined : Promise.reject(error)
  );
}

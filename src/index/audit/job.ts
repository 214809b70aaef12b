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
  const result = await store.read(work, { once });
  if (result === undefined) throw noIndexError(store.description);
  return result;
}

/** Undefined if the index does not keep these of its `derived` tables. */
export function figuresIfKept<T>(
  job: NodeAuditJob,
  tables: readonly Table[],
  work: (view: IndexView) => Promise<T>,
): Promise<T | undefined> {
  return readFigures(job.store, tables, work).catch((error) =>
    error instanceof NotPublishedError ? undefined : Promise.reject(error)
  );
}

import type { BlockId } from "../../node/chain_node.ts";
import type { PrivilegedCall } from "../../node/utxo/privileged.ts";
import { type IndexedBlock, readFigures } from "../../queries/index/figures.ts";
import { type IndexView, noIndexError, readSettled } from "../../queries/index/reader.ts";
import type { TableReader } from "../../queries/store_reader.ts";
import type { IndexTip } from "../../store/block_engine.ts";
import { NotPublishedError } from "../../queries/parts.ts";
import type { Table } from "../../store/declaration.ts";
import { TableError } from "../../store/shape.ts";
import type { View } from "../../store/view.ts";
import type { IndexStore } from "../index_store.ts";
import type { ChainAccess } from "../job.ts";
import type { Findings } from "./findings.ts";

export type AuditJob = Pick<ChainAccess, "network" | "clock" | "reporter" | "signal"> & {
  readonly store: IndexStore;
  /** The data folder, whose follower is held off. */
  readonly folder: string;
};

export type NodeAuditJob = AuditJob & ChainAccess & {
  readonly privileged: PrivilegedCall;
  readonly tables: TableReader;
};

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

/** Undefined if the index does not keep these of its `derived` tables, or this user may not read them. */
export function figuresIfKept<T>(
  job: NodeAuditJob,
  tables: readonly Table[],
  work: (view: View, block: IndexedBlock) => Promise<T>,
): Promise<T | undefined> {
  return readFigures(job.tables, tables, work).catch((error) =>
    error instanceof NotPublishedError || error instanceof TableError ? undefined : Promise.reject(error)
  );
}

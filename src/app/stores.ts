/** Opens a store for a job that writes to it. */
import { type IpStore, openIpStore } from "../enrich/ipinfo_store.ts";
import { type IndexStore, openIndexStore } from "../index/index_store.ts";
import { SIMULATED_KEY } from "../queries/store_reader.ts";
import { openRichStore, type RichStore } from "../rich/rich_store.ts";
import type { BlockWriter } from "../store/block_engine.ts";
import { openEngine } from "../store/open.ts";
import { writeMeta } from "../store/own_tables.ts";
import type { StoreTarget } from "../store/target.ts";
import { JOB_HEARTBEATS } from "../tables/common.ts";

/** One network's published tables. Opening a job's part checks that job's tables, and creates the absent ones. */
export interface Store extends AsyncDisposable {
  /** With no `writer`, it is opened only to audit. */
  index(writer?: BlockWriter): Promise<IndexStore>;
  rich(): Promise<RichStore>;
  ipinfo(table: string): Promise<IpStore>;
}

/** Enrichment serves every network, and names none. */
export function openStore(target: StoreTarget, networkId?: string): Store {
  const engine = openEngine(target, networkId);
  return {
    index: (writer) => openIndexStore(engine, writer),
    rich: () => openRichStore(engine),
    ipinfo: (table) => openIpStore(engine, table),
    [Symbol.asyncDispose]: () => engine[Symbol.asyncDispose](),
  };
}

/** From then on, every page and export of the store says that its figures are made up. */
export async function markSimulated(target: StoreTarget, networkId: string): Promise<void> {
  await using engine = openEngine(target, networkId);
  await engine.prepare([JOB_HEARTBEATS]);
  await engine.write(undefined, (writer) => writeMeta(writer, SIMULATED_KEY, "true"));
}

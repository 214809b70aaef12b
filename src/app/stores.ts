/** Opens a store for a job that writes to it. */
import { type IpStore, openIpStore } from "../enrich/ipinfo_store.ts";
import { type IndexStore, openIndexStore } from "../index/index_store.ts";
import { SIMULATED_KEY } from "../queries/store_reader.ts";
import { openRichStore, type RichStore } from "../rich/rich_store.ts";
import type { IndexWriterIdentity } from "../store/block_engine.ts";
import { openEngine } from "../store/open.ts";
import { writeMeta } from "../store/own_tables.ts";
import type { StoreTarget } from "../store/target.ts";
import { JOB_HEARTBEATS } from "../tables/common.ts";

/** Writes one network's published tables. Each method checks one job's tables, and creates the absent ones. */
export interface Store extends AsyncDisposable {
  /** Without a `writer`, the index is opened only for an audit. */
  index(writer?: IndexWriterIdentity): Promise<IndexStore>;
  rich(): Promise<RichStore>;
  ipinfo(table: string): Promise<IpStore>;
}

/** `enrich` gives no `networkId`, because its tables serve every network. */
export function openStore(target: StoreTarget, networkId?: string): Store {
  const engine = openEngine(target, networkId);
  return {
    index: (writer) => openIndexStore(engine, writer),
    rich: () => openRichStore(engine),
    ipinfo: (table) => openIpStore(engine, table),
    [Symbol.asyncDispose]: () => engine[Symbol.asyncDispose](),
  };
}

/** Marks the store, so that every page and export of it says that its figures are made up. */
export async function markSimulated(target: StoreTarget, networkId: string): Promise<void> {
  await using engine = openEngine(target, networkId);
  await engine.prepare([JOB_HEARTBEATS]);
  await engine.write(undefined, (writer) => writeMeta(writer, SIMULATED_KEY, "true"));
}

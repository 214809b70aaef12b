/** What the index's jobs write to the store. */
import {
  type IndexReader,
  indexReader,
  type IndexView,
  NODE_SIGHTING_KEY,
  type NodeSighting,
} from "../queries/index/reader.ts";
import { recordStaleBlocks, type StaleTest } from "../queries/stale_blocks.ts";
import {
  type BlockEngine,
  type BlockWriter,
  IndexMovedError,
  type IndexTip,
  isSameTip,
} from "../store/block_engine.ts";
import type { Engine } from "../store/engine.ts";
import { writeMeta } from "../store/own_tables.ts";
import { HISTORY_TABLES, INDEX_TABLES } from "../tables/chain_figures.ts";
import { JOB_HEARTBEATS } from "../tables/common.ts";

/** How many blocks `address_index_meta` lists. */
export const RECENT_BLOCKS = 20;

export interface IndexStore extends IndexReader, Omit<BlockEngine, keyof IndexReader> {
  recordSighting(sighting: NodeSighting): Promise<void>;
  recordStale(test: StaleTest): Promise<void>;
  beat(time: string, detail: string): Promise<void>;
}

export async function openIndexStore(
  engine: Engine,
  writer: BlockWriter | undefined,
): Promise<IndexStore> {
  await engine.prepare([JOB_HEARTBEATS]);
  const blocks = await engine.openBlocks({ always: INDEX_TABLES, more: HISTORY_TABLES }, writer);
  return {
    ...blocks,
    ...indexReader(blocks),
    recordSighting: (sighting) =>
      engine.write(undefined, (each) => writeMeta(each, NODE_SIGHTING_KEY, JSON.stringify(sighting))),
    recordStale: (test) => recordStaleBlocks(engine, test),
    beat: (time, detail) =>
      engine.write(
        undefined,
        (each) => each.upsert(JOB_HEARTBEATS, [{ job: "address-index", last_success: time, detail }]),
      ),
  };
}

/** Throws `IndexMovedError` unless the index is still at `tip`. */
export async function readAt<T>(store: IndexReader, tip: IndexTip, work: (view: IndexView) => Promise<T>): Promise<T> {
  const found = await store.read(async (view) => isSameTip(view.tip, tip) && { result: await work(view) }, {
    once: true,
  });
  if (!found) throw new IndexMovedError();
  return found.result;
}

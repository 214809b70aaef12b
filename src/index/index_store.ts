/** Opens the store for the index's jobs, with the reads and writes that they need. */
import {
  type IndexReader,
  indexReader,
  type IndexView,
  NODE_STATUS_KEY,
  type RecordedNodeStatus,
} from "../queries/index/reader.ts";
import { recordStaleBlocks, type StaleTest } from "../queries/stale_blocks.ts";
import {
  type BlockEngine,
  IndexMovedError,
  type IndexTip,
  type IndexWriterIdentity,
  isSameTip,
} from "../store/block_engine.ts";
import type { Engine } from "../store/engine.ts";
import { writeMeta } from "../store/own_tables.ts";
import { HISTORY_TABLES, INDEX_TABLES } from "../tables/chain_figures.ts";
import { JOB_HEARTBEATS } from "../tables/common.ts";

/** `address_index_meta` lists this many of the latest blocks. */
export const RECENT_BLOCKS = 20;

export interface IndexStore extends IndexReader, Omit<BlockEngine, keyof IndexReader> {
  recordNodeStatus(sighting: RecordedNodeStatus): Promise<void>;
  recordStale(test: StaleTest): Promise<void>;
  beat(time: string, detail: string): Promise<void>;
}

export async function openIndexStore(engine: Engine, writer: IndexWriterIdentity | undefined): Promise<IndexStore> {
  await engine.prepare([JOB_HEARTBEATS]);
  const blocks = await engine.openBlocks({ always: INDEX_TABLES, more: HISTORY_TABLES }, writer);
  return {
    ...blocks,
    ...indexReader(blocks),
    recordNodeStatus: (sighting) =>
      engine.write(undefined, (tables) => writeMeta(tables, NODE_STATUS_KEY, JSON.stringify(sighting))),
    recordStale: (test) => recordStaleBlocks(engine, test),
    beat: (time, detail) =>
      engine.write(
        undefined,
        (tables) => tables.upsert(JOB_HEARTBEATS, [{ job: "address-index", last_success: time, detail }]),
      ),
  };
}

/** Runs `work` on a view of the index. Throws `IndexMovedError` unless the index is still at `tip`. */
export async function readAt<T>(store: IndexReader, tip: IndexTip, work: (view: IndexView) => Promise<T>): Promise<T> {
  const found = await store.read(async (view) => isSameTip(view.tip, tip) && { result: await work(view) }, {
    once: true,
  });
  if (!found) throw new IndexMovedError();
  return found.result;
}

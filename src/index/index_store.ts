/** What the index's jobs write to the store. */
import { type IndexReader, indexReader, NODE_SIGHTING_KEY, type NodeSighting } from "../queries/index/reader.ts";
import { recordStaleBlocks, type StaleTest } from "../queries/stale_blocks.ts";
import type { BlockEngine, BlockWriter } from "../store/block_engine.ts";
import type { Table } from "../store/declaration.ts";
import type { Engine } from "../store/engine.ts";
import { writeMeta } from "../store/own_tables.ts";
import { ADDRESS_CHANGES } from "../tables/address_changes.ts";
import { FIGURE_TABLES } from "../tables/chain_figures.ts";
import { JOB_HEARTBEATS } from "../tables/common.ts";

/** How many blocks `address_index_meta` lists. */
export const RECENT_BLOCKS = 20;

export interface IndexStore extends IndexReader, Omit<BlockEngine, "read"> {
  recordSighting(sighting: NodeSighting): Promise<void>;
  recordStale(test: StaleTest): Promise<void>;
  beat(time: string, detail: string): Promise<void>;
}

export async function openIndexStore(
  engine: Engine,
  tables: readonly Table[],
  writer: BlockWriter | undefined,
): Promise<IndexStore> {
  await engine.prepare([JOB_HEARTBEATS]);
  const blocks = await engine.openBlocks([...tables, ADDRESS_CHANGES, ...FIGURE_TABLES], writer);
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

/**
 * Records the published blocks that a reorg has taken off the chain. The index and the rich list both talk to the node,
 * so each job also checks the other's results.
 */
import type { BlockId } from "../node/chain_node.ts";
import type { Engine } from "../store/engine.ts";
import { INDEX_TIP, writeMeta } from "../store/own_tables.ts";
import { TableError } from "../store/shape.ts";
import { RICH_RUNS } from "../tables/rich.ts";
import { RICH_BLOCK_KEY } from "./rich_block.ts";

const STALE_KEY = "stale_blocks";
/** Only the latest snapshots are checked, because no reorg reaches the older ones. */
const SNAPSHOTS_CHECKED = 100;

/** Maps each block's hash to whether it is stale, and leaves out the blocks about which the node cannot tell. */
export type StaleTest = (blocks: readonly BlockId[]) => Promise<ReadonlyMap<string, boolean>>;

export async function readStaleHashes(engine: Pick<Engine, "meta">): Promise<Set<string>> {
  return new Set(JSON.parse(await engine.meta(STALE_KEY) ?? "[]"));
}

/** A job need not have the right to read another's tables. */
function ifReadable<Row>(reading: Promise<Row[]>): Promise<Row[]> {
  return reading.catch((error) => error instanceof TableError ? [] : Promise.reject(error));
}

async function snapshotBlocks(engine: Engine): Promise<BlockId[]> {
  const marker = await engine.meta(RICH_BLOCK_KEY);
  if (marker === undefined) return [];
  const query = { columns: ["height", "block_hash"], last: true, limit: SNAPSHOTS_CHECKED };
  const runs = await ifReadable(engine.read([RICH_RUNS], (view) => view.select(RICH_RUNS, query)));
  return [JSON.parse(marker), ...runs.map(({ height, block_hash: hash }) => ({ height, hash }))];
}

async function indexedBlock(engine: Engine): Promise<BlockId[]> {
  const heads = await ifReadable(engine.read([INDEX_TIP], (view) => view.select(INDEX_TIP)));
  return heads.flatMap(({ indexed_height: height, indexed_hash: hash }) => hash === null ? [] : { height, hash });
}

/** Tests the snapshots' blocks and the indexed one, and records what has changed. */
export async function recordStaleBlocks(engine: Engine, test: StaleTest): Promise<void> {
  const known = await readStaleHashes(engine);
  const verdicts = await test([...await snapshotBlocks(engine), ...await indexedBlock(engine)]);
  const stale = new Set([...known, ...verdicts.keys()].filter((hash) => verdicts.get(hash) ?? true));
  if (stale.symmetricDifference(known).size === 0) return;
  await engine.write(undefined, (writer) => writeMeta(writer, STALE_KEY, JSON.stringify([...stale])));
}

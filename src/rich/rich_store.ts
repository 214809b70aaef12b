/** Reads and publishes the rich list's tables. */
import { BitcensusError } from "../base/errors.ts";
import { type PublishedList, publishedList, RICH_BLOCK_KEY } from "../queries/rich_block.ts";
import { recordStaleBlocks, type StaleTest } from "../queries/stale_blocks.ts";
import type { Engine } from "../store/engine.ts";
import type { Writer } from "../store/view.ts";
import { readMeta, writeMeta } from "../store/own_tables.ts";
import { JOB_TABLES } from "../tables/catalog.ts";
import { JOB_HEARTBEATS } from "../tables/common.ts";
import {
  CHAIN_STATS,
  RICH_DISTRIBUTION,
  RICH_LIST,
  RICH_RUN_AGES,
  RICH_RUN_BANDS,
  RICH_RUN_SCRIPTS,
  RICH_RUN_TABLES,
  RICH_RUNS,
} from "../tables/rich.ts";

const JOB = "rich-list";

/** A rank as the summary gives it. No balance passes 21 million coins, so a number holds it exactly. */
export interface RichRow {
  readonly rank: number;
  readonly address: string;
  readonly balance_sat: number;
  readonly utxo_count: number;
  readonly first_seen: string | null;
}

export interface RichResult {
  /** This list was the published one when the run began. */
  readonly replacing: PublishedList | undefined;
  readonly block: { readonly height: number; readonly hash: string };
  readonly blockTime: string;
  readonly rows: readonly RichRow[];
  readonly distribution: readonly object[];
  readonly stats: object;
  /** These rows go to the `rich_run` tables, which later runs keep. Undefined if the block's day is unknown. */
  readonly run: {
    readonly totals: { readonly day: string };
    readonly scripts: readonly object[];
    readonly ages: readonly object[];
  } | undefined;
  readonly time: string;
}

export interface RichStore {
  readonly description: string;
  published(): Promise<PublishedList | undefined>;
  recordStale(test: StaleTest): Promise<void>;
  /** Replaces `rich_list`, `rich_distribution` and `chain_stats` together, or none of them. */
  publish(result: RichResult): Promise<void>;
}

async function appendRun(writer: Writer, { block: { height, hash }, distribution, run }: RichResult): Promise<void> {
  if (run === undefined) return;
  const [old] = await writer.select(RICH_RUNS, { where: [["height", "=", height]] });
  if (old?.block_hash === hash) return;
  // Rows of this height are of a stale block, or of a run that was stopped before its commit.
  for (const table of RICH_RUN_TABLES.toReversed()) await writer.delete(table, [["height", "=", height]]);
  const withRun = (row: object): object => ({ height, day: run.totals.day, ...row });
  await writer.publishRun(String(height).padStart(10, "0"), [
    [RICH_RUN_BANDS, distribution.map(withRun)],
    [RICH_RUN_SCRIPTS, run.scripts.map((row) => withRun({ ...row, reused_sat: null }))],
    [RICH_RUN_AGES, run.ages.map(withRun)],
    [RICH_RUNS, [withRun({ block_hash: hash, ...run.totals })]],
  ]);
}

async function publish(
  writer: Writer,
  result: RichResult,
): Promise<void> {
  const { replacing, block, blockTime, rows, distribution, stats, time } = result;
  const { height, hash } = block;
  const [current] = await writer.select(CHAIN_STATS);
  if (current !== undefined && current.snapshot_height > height && current.snapshot_height !== replacing?.height) {
    throw new BitcensusError(`Another run has meanwhile published a newer list, of block ${current.snapshot_height}`);
  }
  const withSnapshot = (row: object): object => ({ ...row, snapshot_height: height, snapshot_time: blockTime });
  // The engine numbers the run itself, since neither heights nor the clocks of two machines always rise.
  await writer.publishRun(undefined, [
    [RICH_LIST, rows.map(withSnapshot)],
    [RICH_DISTRIBUTION, distribution.map(withSnapshot)],
    [CHAIN_STATS, [withSnapshot({ id: 1, block_hash: hash, ...stats })]],
  ]);
  await appendRun(writer, result);
  await writeMeta(writer, RICH_BLOCK_KEY, JSON.stringify({ height, hash }));
  await writer.upsert(JOB_HEARTBEATS, [{
    job: JOB,
    last_success: time,
    detail: `${rows.length} addresses at height ${height}`,
  }]);
}

export async function openRichStore(engine: Engine): Promise<RichStore> {
  await engine.prepare([JOB_HEARTBEATS, ...JOB_TABLES["rich-list"]]);
  return {
    description: engine.description,
    recordStale: (test) => recordStaleBlocks(engine, test),
    published: async () => publishedList(engine.latest, await readMeta(engine.latest, RICH_BLOCK_KEY)),
    publish: (result) => engine.write(JOB, (writer) => publish(writer, result)),
  };
}

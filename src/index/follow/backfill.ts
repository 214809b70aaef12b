/**
 * Backfills the ranks, bands and block times of an index that another program built or moved. Both passes resume, as long
 * as the index stays at its block.
 */
import { grouped } from "../../base/text.ts";
import { Ranking, type RankingResult, RANKS_KEPT } from "../../figures/ranks.ts";
import { heightsFrom } from "../../node/chain_node.ts";
import type { IndexTip } from "../../store/block_engine.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { type HistoryStatus, INDEX_TABLES } from "../../tables/chain_figures.ts";
import { readAt } from "../index_store.ts";
import type { IndexJob } from "../job.ts";
import { beforeGenesis, figureRows } from "../sums/figure_rows.ts";

const ROWS_PER_READ = 50_000;
const BLOCKS_PER_READ = 2000;
export const SAVE_INTERVAL_MS = 10_000;

interface RankingPass extends RankingResult {
  /** Identifies the pass, so that the progress of another is not resumed. */
  readonly of: string;
  /** The pass has read up to this address. */
  readonly after: string;
  readonly count: number;
}

/** Reads every balance in `address_stats`. */
export async function rankAddresses(
  { state, store, clock, reporter, signal }: IndexJob,
  tip: IndexTip,
  size: number,
): Promise<RankingResult> {
  const passId = `${tip.buildId} ${tip.hash} ${size}`;
  const ranking = new Ranking(size);
  const found = state.sums<RankingPass>("pass", 0);
  const saved = found?.of === passId ? found : undefined;
  if (saved !== undefined) ranking.merge(saved);
  let after = saved?.after ?? "";
  let count = saved?.count ?? 0;
  let savedMs = clock.monotonicMs();
  while (true) {
    const rows = await readAt(store, tip, (view) =>
      view.tables.select(ADDRESS_STATS, {
        columns: ["address", "received_sat", "sent_sat"],
        where: [["address", ">", after], () => "received_sat <> sent_sat"],
        limit: ROWS_PER_READ,
      }));
    for (const { address, received_sat, sent_sat } of rows) {
      const balance = Number(received_sat - sent_sat);
      if (ranking.count(balance)) ranking.keep({ address, balance });
    }
    if (rows.length < ROWS_PER_READ) return ranking.result();
    after = rows.at(-1)!.address;
    count += rows.length;
    if (signal.aborted || clock.monotonicMs() - savedMs > SAVE_INTERVAL_MS) {
      state.saveSums("pass", 0, { of: passId, after, count, ...ranking.result() } satisfies RankingPass);
      savedMs = clock.monotonicMs();
      reporter.note(`rank: ${grouped(count)} funded addresses, up to ${after.slice(0, 8)}`);
    }
    signal.throwIfAborted();
  }
}

/**
 * Fills the state file's list of blocks from the node's headers. Returns false if the tip has left the node's chain.
 */
async function listBlocks({ state, node, reporter, signal }: IndexJob, tip: IndexTip): Promise<boolean> {
  let last = state.lastBlock();
  if (last !== undefined && !await node.isActive(last)) last = undefined;
  let parent = last?.hash;
  for (let first = (last?.height ?? -1) + 1; first <= tip.height; first += BLOCKS_PER_READ) {
    signal.throwIfAborted();
    const heights = heightsFrom(first, Math.min(first + BLOCKS_PER_READ - 1, tip.height));
    const headers = await node.headers(await node.hashesAt(heights) ?? []);
    const linked = headers.every((header, index) => header.previousblockhash === (headers[index - 1]?.hash ?? parent));
    if (headers.length === 0 || !linked) return false;
    state.addBlocks(headers.map(({ height, hash, time }) => ({ height, hash, time })));
    parent = headers.at(-1)!.hash;
    reporter.progress({ phase: "headers", done: first, total: tip.height, unit: "blocks" });
  }
  return state.blockAt(tip.height)?.hash === tip.hash;
}

/** Rewrites the ranks, bands and block times. It changes nothing if the tip has left the node's chain. */
export async function backfill(job: IndexJob, tip: IndexTip, history: HistoryStatus): Promise<void> {
  const { node, state, store, reporter } = job;
  reporter.note("Reading the index once, for its ranks, bands and block times");
  if (await node.optional("getblockheader", tip.hash) === undefined) {
    reporter.note(
      "The node must read every block for its time. To spare it that, add getblockheader to its rpcwhitelist",
    );
  }
  if (history !== "none") {
    reporter.note(
      "The daily tables and the addresses' changes lack blocks that another program applied. Run index --full",
    );
  }
  if (!await listBlocks(job, tip)) return;
  const ranked = await rankAddresses(job, tip, RANKS_KEPT);
  await store.replaceDerived(tip.hash, {
    // `address_index_state` is emptied first, so that no reader takes the tables as complete while they are replaced.
    tables: INDEX_TABLES.filter(({ derived }) => derived).reverse(),
    pages: () =>
      figureRows(beforeGenesis(history === "none" ? history : "stopped"), { blocks: state.blocks(tip.height), ranked }),
  });
  state.forgetPass();
}

/** Applies the next run of blocks. */
import { setImmediate } from "node:timers/promises";
import { readHeader } from "../../bitcoin/block.ts";
import { ADDRESS_CHANGES } from "../../figures/addresses/changes.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import type { BlockSummary } from "../../figures/blocks.ts";
import { ADDRESS_RANK_MONTHS } from "../../figures/rank_months.ts";
import { type RankingResult, RankUpdate } from "../../figures/ranks.ts";
import { type BlockId, heightsFrom } from "../../node/chain_node.ts";
import { sentinelAfter } from "../../queries/index/integrity.ts";
import { type CommitEnd, type CommitWriter, type IndexTip, UNDO_BLOCKS } from "../../store/block_engine.ts";
import { ImageLog } from "../../store/row_images.ts";
import type { RowChange, TableChanges } from "../../store/view.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { overflowError } from "../../tally/record.ts";
import { addressAt } from "../../tally/sorted_records.ts";
import { readAt, RECENT_BLOCKS } from "../index_store.ts";
import { nowIso } from "../job.ts";
import { checkedBalance } from "../sums/balances.ts";
import type { Calendar } from "../sums/calendar.ts";
import { addToRankUpdate, type FollowContext, rescanRanks, Run, type RunBatch } from "./run.ts";
import {
  figureChanges,
  keepsHistory,
  readCalendar,
  readStoredFigures,
  type StoredFigures,
  type StoredFiguresState,
} from "./stored_figures.ts";
import { undoTextOf } from "./undo.ts";

const BLOCKS_PER_RUN_MAX = 2000;
/**
 * Rows are written as they are folded. Only the record stays in memory, with its text for the undo data and ClickHouse.
 */
const BYTES_PER_RECORD = 1200;

/**
 * Adds blocks to the run until it is full, or until the node's next block is not a child of the last one. With history a
 * run also ends with its month, so that the ranks at the month's end are stored when the next run begins.
 */
async function scanBlocks(
  { job, source, tip }: FollowContext,
  run: Run,
  { count, calendar, needsHeights }: { count: number; calendar: Calendar | undefined; needsHeights: boolean },
): Promise<BlockSummary[]> {
  const hashes = await job.node.hashesAt(heightsFrom(tip.height + 1, tip.height + count)) ?? [];
  const blocks: BlockSummary[] = [];
  for (const hash of hashes) {
    const last = blocks.at(-1) ?? tip;
    const id = { height: last.height + 1, hash };
    const isAdded = await source.read(id, needsHeights ? "heights" : undefined, (block) => {
      if (block.parent !== last.hash) return false;
      calendar?.add(readHeader(block.block).time);
      if (blocks.length > 0 && calendar?.beginsMonth(id.height)) return false;
      blocks.push(run.add(block, calendar?.days));
      return true;
    });
    if (!isAdded || run.isFull) break;
  }
  return blocks;
}

/**
 * Adds a batch of the run to its addresses' stored rows. Returns the changes to `address_stats` and `address_changes`.
 */
function foldBatch(
  run: Run,
  { records, addresses, stored }: RunBatch,
  { dayOfHeight, time }: { dayOfHeight: Uint16Array | undefined; time: string },
): { totals: RowChange<AddressRow>[]; changeRows: RowChange[] } {
  const { record } = run.sums;
  const { words, width } = records;
  const changes = run.sums.addAddresses(records, dayOfHeight, run.toRecords(stored));
  const totals = addresses.map((address, row) => {
    if (record.layout.hasOverflowed(words, row * width)) throw overflowError(address);
    checkedBalance(records, row);
    const after: AddressRow & { updated_at?: string } = record.rowAt(address, words, row * width);
    after.updated_at = time;
    return { before: stored[row], after };
  });
  const changeRows = Array.from(changes?.records.words ?? [], (height, row) => ({
    after: { address: addressAt(changes!.records, row), height, changes: addressAt(changes!.texts!, row) },
  }));
  return { totals, changeRows };
}

/** A run that has been scanned, with all else that its commit needs. */
interface ScannedRun {
  readonly run: Run;
  readonly blocks: BlockSummary[];
  readonly stored: StoredFigures;
  readonly ranks: RankUpdate;
  /** The days are undefined without history. */
  readonly dayOfHeight: Uint16Array | undefined;
  /** Undo data exists for every run since this height. It is undefined if this run is to leave none. */
  readonly undoSince: number | undefined;
  readonly time: string;
}

/** Rolls back a commit that would leave too few known holders to fill the ranks. */
class TooFewRanksError extends Error {
  readonly fallenCount: number;

  constructor({ fallenCount }: RankUpdate) {
    super();
    this.fallenCount = fallenCount;
  }
}

async function writeRun({ job, tip }: FollowContext, scanned: ScannedRun, writer: CommitWriter): Promise<CommitEnd> {
  const { run, blocks, stored, ranks, dayOfHeight, undoSince } = scanned;
  const undo = undoSince === undefined ? undefined : new ImageLog("before");
  const write = (changes: TableChanges): void => {
    undo?.add(changes);
    writer.write(changes);
  };
  let { sentinel } = tip;
  for await (const batch of run.batches(writer.view)) {
    // This lets a signal be handled, and a server be sent its next statement.
    await setImmediate();
    job.signal.throwIfAborted();
    const { totals, changeRows } = foldBatch(run, batch, scanned);
    addToRankUpdate(ranks, totals);
    sentinel = sentinelAfter(totals, sentinel);
    write([ADDRESS_STATS, totals]);
    write([ADDRESS_CHANGES, changeRows]);
  }
  const ranked = ranks.finish();
  if (ranked === undefined) throw new TooFewRanksError(ranks);
  const days = dayOfHeight && run.sums.days;
  const holdersAt = stored.rows.has(ADDRESS_RANK_MONTHS) ? () => stored.ranked.holders : undefined;
  const figures = { blocks: [blocks], ranked, days, holdersAt, undoSince };
  for (const changes of await figureChanges(writer.view, stored, figures)) write(changes);
  return { sentinel, undo: undo && undoTextOf(tip, undo) };
}

export interface AppliedRun {
  readonly tip: IndexTip;
  readonly blocks: readonly BlockId[];
}

/** Scans and commits one run. `rescannedRanks`, if given, are used in place of the stored ranks. */
async function tryRun(
  followed: FollowContext,
  state: StoredFiguresState,
  { lastHeight, rescannedRanks }: { lastHeight: number; rescannedRanks: RankingResult | undefined },
): Promise<AppliedRun | undefined> {
  const { job, source, tip } = followed;
  const count = Math.min(BLOCKS_PER_RUN_MAX, lastHeight - tip.height);
  const history = keepsHistory(state);
  const calendar = history ? await readAt(job.store, tip, (view) => readCalendar(view, tip.height + count)) : undefined;
  using run = new Run(followed, { history, blockCount: count, bytesPerRecord: BYTES_PER_RECORD });
  const blocks = await scanBlocks(followed, run, { count, calendar, needsHeights: state.history === "kept" });
  if (blocks.length === 0) return undefined;

  const dayOfHeight = calendar?.days;
  const stored = await readAt(
    job.store,
    tip,
    (view) => readStoredFigures(view, state, { height: tip.height, dayOfHeight }),
  );
  const { height, hash } = blocks.at(-1)!;
  // Undo data from further back would be dropped before the follower reached the node's tip.
  const undoSince = height > source.nodeHeight - UNDO_BLOCKS ? state.notes.undoSince ?? tip.height : undefined;
  const time = nowIso(job);
  const scanned = {
    run,
    blocks,
    stored,
    ranks: new RankUpdate(rescannedRanks ?? stored.ranked),
    dayOfHeight,
    undoSince,
    time,
  };
  const recent = [...tip.recent, ...blocks].slice(-RECENT_BLOCKS).map(({ height, hash }) => ({ height, hash }));
  job.state.saveParents(tip, blocks);
  const change = (writer: CommitWriter): Promise<CommitEnd> => writeRun(followed, scanned, writer);
  return { blocks, tip: await job.store.commit({ from: tip, to: { height, hash, recent }, time, change }) };
}

/** Commits the next run of blocks. Returns undefined if the node's chain does not go on from the tip. */
export async function applyRun(
  followed: FollowContext,
  state: StoredFiguresState,
  lastHeight: number,
): Promise<AppliedRun | undefined> {
  let rescannedRanks: RankingResult | undefined;
  while (true) {
    try {
      return await tryRun(followed, state, { lastHeight, rescannedRanks });
    } catch (error) {
      if (!(error instanceof TooFewRanksError)) throw error;
      rescannedRanks = await rescanRanks(followed, error);
    }
  }
}

/** Applies the next run of blocks. */
import { setImmediate } from "node:timers/promises";
import { readHeader } from "../../bitcoin/block.ts";
import { ADDRESS_CHANGES } from "../../figures/addresses/changes.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import type { TimedBlock } from "../../figures/blocks.ts";
import { type Ranked, RankUpdate } from "../../figures/ranks.ts";
import type { BlockId } from "../../node/chain_node.ts";
import { sentinelAfter } from "../../queries/index/integrity.ts";
import { type CommitEnd, type CommitWriter, type IndexTip, UNDO_BLOCKS } from "../../store/block_engine.ts";
import { ImageLog } from "../../store/row_images.ts";
import type { RowChange, TableChanges } from "../../store/view.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { overflowError } from "../../tally/record.ts";
import { addressAt } from "../../tally/sorted_records.ts";
import { readAt, RECENT_BLOCKS } from "../index_store.ts";
import { nowText } from "../job.ts";
import { checkedBalance } from "../sums/balances.ts";
import type { Calendar } from "../sums/calendar.ts";
import { type Followed, moreRanks, rankChanges, Run, type RunBatch } from "./run.ts";
import {
  figureChanges,
  keepsHistory,
  readCalendar,
  readStoredFigures,
  type StoredFigures,
  type StoredState,
} from "./stored_figures.ts";
import { undoTextOf } from "./undo.ts";

const BLOCKS_PER_RUN_MAX = 2000;
/** Rows are written as they are folded. What stays is the record, and its text for the undo data and for ClickHouse. */
const BYTES_PER_RECORD = 1200;

/** Adds blocks to the run until it is full, or the node's chain no longer goes on from the last. */
async function scan(
  { job, source, tip }: Followed,
  run: Run,
  { count, calendar, needsHeights }: { count: number; calendar: Calendar | undefined; needsHeights: boolean },
): Promise<TimedBlock[]> {
  const hashes = await job.node.hashesAt(Array.from({ length: count }, (_, index) => tip.height + 1 + index)) ?? [];
  const blocks: TimedBlock[] = [];
  for (const hash of hashes) {
    const last = blocks.at(-1) ?? tip;
    const id = { height: last.height + 1, hash };
    const follows = await source.read(id, needsHeights ? "heights" : undefined, (block) => {
      if (block.parent !== last.hash) return false;
      const { time } = readHeader(block.block);
      calendar?.add(time);
      run.add(block, calendar?.days);
      blocks.push({ ...id, time });
      return true;
    });
    if (!follows || run.isFull) break;
  }
  return blocks;
}

/** What a batch of the run makes of its addresses' rows. */
function fold(
  run: Run,
  { records, addresses, stored }: RunBatch,
  { dayOfHeight, time }: { dayOfHeight: Uint16Array | undefined; time: string },
): { totals: RowChange<AddressRow>[]; packed: RowChange[] } {
  const { record } = run.sums;
  const { words, width } = records;
  const changes = run.sums.addAddresses(records, dayOfHeight, run.recordsOf(stored));
  const totals = addresses.map((address, row) => {
    if (record.layout.hasOverflowed(words, row * width)) throw overflowError(address);
    checkedBalance(records, row);
    const after: AddressRow & { updated_at?: string } = record.rowAt(address, words, row * width);
    after.updated_at = time;
    return { before: stored[row], after };
  });
  const packed = Array.from(changes?.records.words ?? [], (height, row) => ({
    after: { address: addressAt(changes!.records, row), height, changes: addressAt(changes!.texts!, row) },
  }));
  return { totals, packed };
}

/** A run that has been scanned, with all else that its commit needs. */
interface ScannedRun {
  readonly run: Run;
  readonly blocks: TimedBlock[];
  readonly stored: StoredFigures;
  readonly ranks: RankUpdate;
  /** Undefined without history. */
  readonly dayOfHeight: Uint16Array | undefined;
  /** Undefined if the run is to leave no undo data. */
  readonly undoSince: number | undefined;
  readonly time: string;
}

/** Ends a commit that would leave too few known holders to fill the ranks. */
class TooFewRanksError extends Error {
  readonly fallen: number;

  constructor({ fallen }: RankUpdate) {
    super();
    this.fallen = fallen;
  }
}

async function writeRun({ job, tip }: Followed, scanned: ScannedRun, writer: CommitWriter): Promise<CommitEnd> {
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
    const { totals, packed } = fold(run, batch, scanned);
    rankChanges(ranks, totals);
    sentinel = sentinelAfter(totals, sentinel);
    write([ADDRESS_STATS, totals]);
    write([ADDRESS_CHANGES, packed]);
  }
  const ranked = ranks.finish();
  if (ranked === undefined) throw new TooFewRanksError(ranks);
  const days = dayOfHeight && run.sums.days;
  for (const changes of await figureChanges(writer.view, stored, { blocks: [blocks], ranked, days, undoSince })) {
    write(changes);
  }
  return { sentinel, undo: undo && undoTextOf(tip, undo) };
}

export interface AppliedRun {
  readonly tip: IndexTip;
  readonly blocks: readonly BlockId[];
}

/** `known` stands in for the stored ranks. */
async function tryRun(
  followed: Followed,
  state: StoredState,
  { lastHeight, known }: { lastHeight: number; known: Ranked | undefined },
): Promise<AppliedRun | undefined> {
  const { job, source, tip } = followed;
  const count = Math.min(BLOCKS_PER_RUN_MAX, lastHeight - tip.height);
  const history = keepsHistory(state);
  const calendar = history ? await readAt(job.store, tip, (view) => readCalendar(view, tip.height + count)) : undefined;
  using run = new Run(followed, { history, blockCount: count, bytesPerRecord: BYTES_PER_RECORD });
  const blocks = await scan(followed, run, { count, calendar, needsHeights: state.history === "kept" });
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
  const time = nowText(job);
  const scanned = { run, blocks, stored, ranks: new RankUpdate(known ?? stored.ranked), dayOfHeight, undoSince, time };
  const recent = [...tip.recent, ...blocks].slice(-RECENT_BLOCKS).map(({ height, hash }) => ({ height, hash }));
  job.state.addToTrail(tip, blocks);
  const change = (writer: CommitWriter): Promise<CommitEnd> => writeRun(followed, scanned, writer);
  return { blocks, tip: await job.store.commit({ from: tip, to: { height, hash, recent }, time, change }) };
}

/** Commits the next run of blocks. Undefined if the node's chain does not go on from the tip. */
export async function applyRun(
  followed: Followed,
  state: StoredState,
  lastHeight: number,
): Promise<AppliedRun | undefined> {
  for (let known: Ranked | undefined;;) {
    try {
      return await tryRun(followed, state, { lastHeight, known });
    } catch (error) {
      if (!(error instanceof TooFewRanksError)) throw error;
      known = await moreRanks(followed, error);
    }
  }
}

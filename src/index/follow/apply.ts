/** Works out the commit that applies the next run of blocks. */
import { readHeader } from "../../bitcoin/block.ts";
import { ADDRESS_CHANGES } from "../../figures/addresses/changes.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import type { TimedBlock } from "../../figures/blocks.ts";
import { sentinelAfter } from "../../queries/index/integrity.ts";
import type { IndexView } from "../../queries/index/reader.ts";
import { type BlockCommit, UNDO_BLOCKS } from "../../store/block_engine.ts";
import type { RowChange, TableChanges } from "../../store/view.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { overflowError } from "../../tally/record.ts";
import { addressAt } from "../../tally/sorted_records.ts";
import { readAt, RECENT_BLOCKS } from "../index_store.ts";
import { nowText } from "../job.ts";
import { checkedBalance } from "../sums/balances.ts";
import type { Calendar } from "../sums/calendar.ts";
import { type Followed, rankChanges, Run } from "./run.ts";
import { figureChanges, keepsHistory, readCalendar, readStoredFigures, type StoredState } from "./stored_figures.ts";
import { undoTextOf } from "./undo.ts";

const BLOCKS_PER_RUN_MAX = 2000;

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

async function fold(
  view: IndexView,
  run: Run,
  { dayOfHeight, time }: { dayOfHeight: Uint16Array | undefined; time: string },
): Promise<{ totals: RowChange<AddressRow>[]; packed: RowChange[] }> {
  const { record } = run.sums;
  const totals: RowChange<AddressRow>[] = [];
  const packed: RowChange[] = [];
  for await (const { records, addresses, stored } of run.batches(view)) {
    const { words, width } = records;
    const changes = run.sums.addAddresses(records, dayOfHeight, run.recordsOf(stored));
    addresses.forEach((address, row) => {
      if (record.layout.hasOverflowed(words, row * width)) throw overflowError(address);
      checkedBalance(records, row);
      const after: AddressRow & { updated_at?: string } = record.rowAt(address, words, row * width);
      after.updated_at = time;
      totals.push({ before: stored[row], after });
    });
    changes?.records.words.forEach((height, row) => {
      packed.push({
        after: { address: addressAt(changes.records, row), height, changes: addressAt(changes.texts!, row) },
      });
    });
  }
  return { totals, packed };
}

/** Undefined if the node's chain does not go on from the tip. */
export async function nextRun(
  followed: Followed,
  state: StoredState,
  lastHeight: number,
): Promise<{ commit: BlockCommit; blocks: TimedBlock[] } | undefined> {
  const { job, source, tip } = followed;
  const count = Math.min(BLOCKS_PER_RUN_MAX, lastHeight - tip.height);
  const history = keepsHistory(state);
  const calendar = history ? await readAt(job.store, tip, (view) => readCalendar(view, tip.height + count)) : undefined;
  using run = new Run(followed, { history, blockCount: count });
  const blocks = await scan(followed, run, { count, calendar, needsHeights: state.history === "kept" });
  if (blocks.length === 0) return undefined;

  const time = nowText(job);
  const dayOfHeight = calendar?.days;
  const { totals, packed, stored } = await readAt(job.store, tip, async (view) => ({
    stored: await readStoredFigures(view, state, { height: tip.height, dayOfHeight }),
    ...await fold(view, run, { dayOfHeight, time }),
  }));
  const { height, hash } = blocks.at(-1)!;
  // Undo data from further back would be dropped before the follower reached the node's tip.
  const undoSince = height > source.nodeHeight - UNDO_BLOCKS ? state.notes.undoSince ?? tip.height : undefined;
  const ranked = await rankChanges(followed, { ranked: stored.ranked, changes: totals });
  const days = history ? run.sums.days : undefined;
  const changes: TableChanges[] = [
    [ADDRESS_STATS, totals],
    [ADDRESS_CHANGES, packed],
    ...await figureChanges(followed, stored, { blocks: [blocks], ranked, days, undoSince }),
  ];
  const recent = [...tip.recent, ...blocks].slice(-RECENT_BLOCKS).map(({ height, hash }) => ({ height, hash }));
  const undo = undoSince === undefined ? undefined : undoTextOf(tip, changes);
  const sentinel = sentinelAfter(totals, tip.sentinel);
  return { commit: { from: tip, to: { height, hash, recent }, changes, undo, sentinel, time }, blocks };
}

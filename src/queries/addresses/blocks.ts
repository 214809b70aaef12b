/** Finds the block that a question is about, and reads blocks' times. */
import { dateOfDay, dayOf, timeText } from "../../base/days.ts";
import { UsageError } from "../../base/errors.ts";
import { ADDRESS_CHANGES } from "../../figures/addresses/changes.ts";
import { CHAIN_BLOCKS } from "../../figures/blocks.ts";
import type { Table } from "../../store/declaration.ts";
import { TableError } from "../../store/shape.ts";
import { CHAIN_DAYS } from "../../tables/chain_figures.ts";
import { checkCurrent } from "../index/figures.ts";
import type { IndexView } from "../index/reader.ts";
import type { Moment } from "../moments.ts";

const LAST_TIME = 2 ** 32 - 1;
const HEIGHTS_PER_READ = 10_000;

export interface HashAndTime {
  readonly hash: string;
  readonly time: string;
}

/** The map is empty if another program has built or advanced the index, until the follower has listed its blocks. */
export async function blocksAt(view: IndexView, heights: Iterable<number>): Promise<Map<number, HashAndTime>> {
  const wanted = [...new Set(heights).add(view.tip.height)];
  const found = new Map<number, HashAndTime>();
  for (let start = 0; start < wanted.length; start += HEIGHTS_PER_READ) {
    const rows = await view.tables.select(CHAIN_BLOCKS, {
      columns: ["height", "hash", "time"],
      where: [["height", "in", wanted.slice(start, start + HEIGHTS_PER_READ)]],
      unordered: true,
    });
    for (const row of rows) found.set(row.height, row);
  }
  return found.get(view.tip.height)?.hash === view.tip.hash ? found : new Map();
}

/** Works like `blocksAt`, but throws if a block is missing. An index with history must have every block. */
export async function knownBlocksAt(view: IndexView, heights: readonly number[]): Promise<Map<number, HashAndTime>> {
  const found = await blocksAt(view, heights);
  if (heights.every((height) => found.has(height))) return found;
  throw new TableError("the store", "chain_blocks has lost rows. Run: bitcensus index --full");
}

/**
 * Returns the height of the first block that is stamped later than `time`, if there is one. Block times are not in
 * order, so the search starts after the last day that cannot hold such a block.
 */
async function firstBlockAfter({ tables }: IndexView, time: number, timeLead: number): Promise<number | undefined> {
  const bounded = (seconds: number): number => Math.min(LAST_TIME, Math.max(0, seconds));
  const [day] = await tables.select(CHAIN_DAYS, {
    columns: ["last_height"],
    where: [["day", "<", dateOfDay(dayOf(bounded(time - timeLead)))]],
    last: true,
    limit: 1,
  });
  const [block] = await tables.select(CHAIN_BLOCKS, {
    columns: ["height"],
    where: [["height", ">", day?.last_height ?? -1], ["time", ">", timeText(bounded(time))]],
    limit: 1,
  });
  return block?.height;
}

/**
 * Works like `heightOf`, but returns -1 for a moment before the first block. A caller that needs no history gives the
 * `tables` that it does need.
 */
export async function lastHeightAt(
  view: IndexView,
  moment: Moment | undefined,
  tables: readonly Table[] = [ADDRESS_CHANGES],
): Promise<number> {
  const { time_lead: timeLead } = await checkCurrent(view, tables);
  const { tip } = view;
  if (moment === undefined) return tip.height;
  const height = "height" in moment
    ? moment.height
    : (await firstBlockAfter(view, Math.floor(moment.timeMs / 1000), timeLead) ?? Infinity) - 1;
  if (height <= tip.height) return height;
  const time = (await blocksAt(view, [])).get(tip.height)?.time;
  const asked = "height" in moment ? `Block ${height}` : new Date(moment.timeMs).toISOString();
  throw new UsageError(
    `${asked} is past the indexed block, ${tip.height} of ${time}. ` +
      "Ask about an earlier moment, or about none for the latest. To apply new blocks, run: bitcensus index --incremental",
  );
}

/**
 * Returns the height of the last block that counts at `moment`, or else the indexed height. The index must have
 * history.
 */
export async function heightOf(view: IndexView, moment: Moment | undefined): Promise<number> {
  const height = await lastHeightAt(view, moment);
  if (height < 0) throw new UsageError("That is before the first block");
  return height;
}

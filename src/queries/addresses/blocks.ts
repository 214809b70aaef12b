/** Which block a question is about, and the blocks' times. */
import { dateOfDay, dayOf, timeText } from "../../base/days.ts";
import { UsageError } from "../../base/errors.ts";
import { TableError } from "../../store/shape.ts";
import { ADDRESS_CHANGES } from "../../tables/address_changes.ts";
import { CHAIN_BLOCKS, CHAIN_DAYS, FIGURES_STATE } from "../../tables/chain_figures.ts";
import type { IndexView } from "../index/reader.ts";
import type { Moment } from "../moments.ts";
import { NotPublishedError } from "../parts.ts";

const LAST_TIME = 2 ** 32 - 1;
const HEIGHTS_PER_READ = 10_000;

export interface TimedHash {
  readonly hash: string;
  readonly time: string;
}

/** Empty if the index does not keep its blocks' times, or another program has moved it since. */
export async function blocksAt(view: IndexView, heights: Iterable<number>): Promise<Map<number, TimedHash>> {
  const [wanted, found] = [[...new Set(heights).add(view.tip.height)], new Map<number, TimedHash>()];
  if (!await view.has(CHAIN_BLOCKS)) return found;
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

/** For an index with history, which has every block. */
export async function knownBlocksAt(view: IndexView, heights: readonly number[]): Promise<Map<number, TimedHash>> {
  const found = await blocksAt(view, heights);
  if (heights.every((height) => found.has(height))) return found;
  throw new TableError(
    "the store",
    "chain_blocks has lost rows, or this user may not read it. Run: bitcensus index --full",
  );
}

/** Throws, with what to run, unless the index has every change up to its block. Returns `time_lead`. */
async function checkHistory(view: IndexView): Promise<number> {
  const columns = ["block_hash", "history", "time_lead"];
  const [state] = await view.has(FIGURES_STATE) ? await view.tables.select(FIGURES_STATE, { columns }) : [];
  if ((state?.history ?? "none") === "none") throw new NotPublishedError("history", "index --full --history");
  if (state!.history === "stopped" || state!.block_hash !== view.tip.hash) {
    throw new NotPublishedError("history of the newest blocks", "index --full");
  }
  if (await view.has(ADDRESS_CHANGES)) return state!.time_lead;
  throw new TableError(
    "the store",
    "address_changes is gone, or this user may not read it. Grant that, or run index --full",
  );
}

/** Undefined if there is none. Blocks' times are not in order, so this reads on from a day before which none can be. */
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

/** The last block that counts, in an index that must have history. With no moment, it is the indexed block. */
export async function heightOf(view: IndexView, moment: Moment | undefined): Promise<number> {
  const [timeLead, { tip }] = [await checkHistory(view), view];
  if (moment === undefined) return tip.height;
  const height = "height" in moment
    ? moment.height
    : (await firstBlockAfter(view, Math.floor(moment.timeMs / 1000), timeLead) ?? Infinity) - 1;
  if (height < 0) throw new UsageError("That is before the first block");
  if (height <= tip.height) return height;
  const time = (await blocksAt(view, [])).get(tip.height)?.time;
  throw new UsageError(
    `${
      "height" in moment ? `Block ${height}` : new Date(moment.timeMs).toISOString()
    } is past the indexed block, ${tip.height} of ${time}. ` +
      "Ask about an earlier moment, or about none for the latest. To apply new blocks, run: bitcensus index --incremental",
  );
}

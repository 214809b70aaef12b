/** How the daily figures change when the follower applies a block, or undoes one. */
import type { Network } from "../../bitcoin/networks.ts";
import { scriptTypeOfAddress } from "../../bitcoin/script_type.ts";
import type { TableChanges } from "../../store/block_engine.ts";
import type { AddressRow } from "../../tables/address_index.ts";
import { AGE_FLOORS, CHAIN_DAY_AGES, CHAIN_DAYS, DAY_TABLES, type DayRow } from "../../tables/chain_figures.ts";
import { dateOfDay, dayOfDate } from "../../base/days.ts";
import type { AddressMove } from "../history/followed_changes.ts";
import { ageBandOf, type BlockCoins } from "./block_coins.ts";
import { type CoinDay, type DayFlows, dayRows, type History } from "./state.ts";

export function balanceOf(row: AddressRow | undefined): number {
  return row === undefined ? 0 : Number(row.received_sat - row.sent_sat);
}

/** The day of a height that the history has reached. */
export function dayAt(days: readonly CoinDay[], height: number): number {
  let low = 0;
  for (let high = days.length - 1; low < high;) {
    const middle = low + high + 1 >> 1;
    if (days[middle]![1] <= height) low = middle;
    else high = middle - 1;
  }
  return days[low]![0];
}

/** Begins a new day if the block is the first of one. */
export function enterDay(history: History, day: number, height: number): History & { today: DayFlows } {
  if (history.today?.day === day) return { ...history, today: history.today };
  const today = {
    day,
    firstHeight: height,
    lastHeight: height,
    transactions: 0,
    bytes: 0,
    fees: 0,
    active: 0,
    added: 0,
  };
  return { ...history, today, days: [...history.days, [day, height, 0, 0]] };
}

/** Adds one of today's blocks, or with a `sign` of -1 takes the last one out. */
export function withBlockCounted(
  history: History & { today: DayFlows },
  { sign, height, coins, moves }: {
    sign: 1 | -1;
    height: number;
    coins: BlockCoins;
    moves: readonly AddressMove[];
  },
  network: Network,
): History & { today: DayFlows } {
  const { today } = history, reused = [...history.reused];
  const reusedIn = (row: AddressRow | undefined): number => row?.sent_sat ? balanceOf(row) : 0;
  const isActive = (row: AddressRow | undefined): number => Number((row?.last_height ?? -1) >= today.firstHeight);
  let { active, added } = today;
  for (const { address, before, after } of moves) {
    reused[scriptTypeOfAddress(address, network)]! += reusedIn(after) - reusedIn(before);
    active += isActive(after) - isActive(before);
    added += Number(before === undefined) - Number(after === undefined);
  }
  const changes = new Map(coins.days.map(([day, ...change]) => [day, change]));
  return {
    ...history,
    today: {
      ...today,
      lastHeight: sign === 1 ? height : height - 1,
      transactions: today.transactions + sign * coins.transactions,
      bytes: today.bytes + sign * coins.bytes,
      fees: today.fees + sign * coins.fees,
      active,
      added,
    },
    types: history.types.map((sum, index) => sum + sign * coins.types[index]!),
    reused,
    days: history.days.map((each) => {
      const [count, amount] = changes.get(each[0]) ?? [0, 0];
      return [each[0], each[1], each[2] + sign * count, each[3] + sign * amount];
    }),
    hasAges: history.hasAges && coins.undated === 0,
  };
}

/** Goes back to the day before, once today's last block is out. `row` is that day's, if there is one. */
export function leaveDay(history: History, row: DayRow | undefined): History {
  const today = row && {
    day: dayOfDate(row.day),
    firstHeight: row.first_height,
    lastHeight: row.last_height,
    transactions: Number(row.transactions),
    bytes: Number(row.bytes),
    fees: Number(row.fees_sat),
    active: Number(row.active_addresses),
    added: Number(row.new_addresses),
  };
  return { ...history, today, days: history.days.slice(0, -1) };
}

function todaysRows(history: History, bands: readonly number[], complete: boolean): ReturnType<typeof dayRows> {
  if (history.today === undefined) return [];
  const ages: number[] = new Array(2 * AGE_FLOORS.length).fill(0);
  for (const [day, , coins, amount] of history.days) {
    const band = ageBandOf(history.today.day - day);
    ages[2 * band]! += coins;
    ages[2 * band + 1]! += amount;
  }
  return dayRows(history.today, { ...history, bands, ages: history.hasAges ? ages : undefined }, complete);
}

/** What takes the daily tables from one state to the next. */
export function dayChanges(
  before: { history: History; bands: readonly number[] },
  after: { history: History; bands: readonly number[] },
): TableChanges[] {
  const [was, is] = [before.history.today?.day ?? -1, after.history.today?.day ?? -1];
  // A day that has ended keeps its rows, and only becomes complete.
  const ended = was < is
    ? todaysRows(before.history, before.bands, true).filter(([table]) => table === CHAIN_DAYS)
    : [];
  const written = [...ended, ...todaysRows(after.history, after.bands, false)];
  const replaced = was > is ? [is, was].filter((day) => day >= 0) : [is];
  const lostAges = before.history.hasAges && !after.history.hasAges;
  return DAY_TABLES.map((table) => ({
    table: table.name,
    rows: written.flatMap(([each, rows]) => each === table ? rows : []),
    removed: (table === CHAIN_DAY_AGES && lostAges ? before.history.days.map(([day]) => day) : replaced).map(dateOfDay),
  }));
}

/** What the follower keeps in order to move the figures on by a block, and the rows that follow from it. */
import { dateOfDay, timeText } from "../../base/days.ts";
import { medianTimeOf } from "../../bitcoin/median_time.ts";
import { SCRIPT_TYPES } from "../../bitcoin/script_type.ts";
import type { BlockId } from "../../node/chain_node.ts";
import type { TableRows } from "../../store/view.ts";
import {
  ADDRESS_BANDS,
  ADDRESS_RANKS,
  AGE_FLOORS,
  CHAIN_DAY_AGES,
  CHAIN_DAY_BANDS,
  CHAIN_DAY_SCRIPTS,
  CHAIN_DAYS,
  FIGURES_STATE,
  type HistoryStanding,
  RANKS_SHOWN,
} from "../../tables/chain_figures.ts";
import { bandRows } from "../../tally/balances.ts";
import { ageRows, scriptRows } from "../../tally/coin_counts.ts";
import type { Leaders } from "./leaders.ts";

/** What happened in one day. */
export interface DayFlows {
  readonly day: number;
  readonly firstHeight: number;
  readonly lastHeight: number;
  readonly transactions: number;
  readonly bytes: number;
  readonly fees: number;
  readonly active: number;
  readonly added: number;
}

/** What there is at a day's end. */
export interface DayStocks {
  /** For each script type, its coins and then their value. */
  readonly types: readonly number[];
  /** For each type that has addresses. */
  readonly reused: readonly number[];
  readonly bands: readonly number[];
  /** Undefined if they are not known. */
  readonly ages: readonly number[] | undefined;
}

/** A day that has blocks, and its coins that are still unspent. */
export type CoinDay = readonly [day: number, firstHeight: number, coins: number, amount: number];

export interface History extends Pick<DayStocks, "types" | "reused"> {
  /** Undefined at the genesis block. */
  readonly today: DayFlows | undefined;
  readonly days: readonly CoinDay[];
  /** If false, the coins in `days` mean nothing. */
  readonly hasAges: boolean;
}

export interface Figures {
  readonly hash: string;
  readonly leaders: Leaders;
  readonly bands: readonly number[];
  /** Of the newest blocks, for the next median time. */
  readonly times: readonly number[];
  /** No block's time is more seconds than this ahead of its median time. */
  readonly timeLead: number;
  readonly history: History | "stopped" | undefined;
}

export function standingOf({ history }: Figures): HistoryStanding {
  return typeof history !== "object" ? history ?? "none" : history.hasAges ? "kept" : "kept without ages";
}

export function stateRows(figures: Figures): TableRows {
  return [FIGURES_STATE, [{
    id: 1,
    block_hash: figures.hash,
    history: standingOf(figures),
    time_lead: figures.timeLead,
    state: JSON.stringify(figures),
  }]];
}

export function rankRows({ holders }: Leaders): { rank: number; address: string; balance_sat: number }[] {
  return holders.slice(0, RANKS_SHOWN).map(({ address, balance }, index) => ({
    rank: index + 1,
    address,
    balance_sat: balance,
  }));
}

/** The state comes last: where tables are not written together, it is what shows that the others are whole. */
export function tipRows(figures: Figures): TableRows[] {
  return [[ADDRESS_RANKS, rankRows(figures.leaders)], [ADDRESS_BANDS, bandRows(figures.bands)], stateRows(figures)];
}

/** `times` end with the block's own. */
export function blockRow({ height, hash }: BlockId, times: readonly number[]): object {
  return { height, hash, time: timeText(times.at(-1)!), median_time: timeText(medianTimeOf(times)) };
}

const everyOther = (pairs: readonly number[], part: number): number =>
  pairs.reduce((sum, value, index) => index % 2 === part ? sum + value : sum, 0);

/** One day's rows in each of the daily tables. */
export function dayRows(flows: DayFlows, { types, reused, bands, ages }: DayStocks, complete: boolean): TableRows[] {
  const day = dateOfDay(flows.day);
  const dated = (rows: readonly object[]): object[] => rows.map((row) => ({ day, ...row }));
  const reusedOf = (name: string): number => reused[SCRIPT_TYPES.findIndex((each) => each === name)] ?? 0;
  const row = {
    day,
    first_height: flows.firstHeight,
    last_height: flows.lastHeight,
    complete,
    blocks: flows.lastHeight - flows.firstHeight + 1,
    transactions: flows.transactions,
    bytes: flows.bytes,
    fees_sat: flows.fees,
    active_addresses: flows.active,
    new_addresses: flows.added,
    supply_sat: everyOther(types, 1),
    coins: everyOther(types, 0),
    funded_addresses: everyOther(bands, 0),
  };
  return [
    [CHAIN_DAYS, [row]],
    [CHAIN_DAY_BANDS, dated(bandRows(bands))],
    [CHAIN_DAY_SCRIPTS, dated(scriptRows(types).map((each) => ({ ...each, reused_sat: reusedOf(each.script_type) })))],
    [CHAIN_DAY_AGES, dated(ages === undefined ? [] : ageRows(ages, AGE_FLOORS))],
  ];
}

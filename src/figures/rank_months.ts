/**
 * Ranks the largest balances at each month's end. A build finds them in each address's changes. The follower ends its
 * runs at a month's last block, where the live ranks are the month's.
 */
import { dateOfMonth, DAY_MS, monthOfDay } from "../base/days.ts";
import { declareTable, type Row } from "../store/declaration.ts";
import { DERIVED } from "./daily_figure.ts";
import { ADDRESS_RANKS, rankRows } from "./ranks.ts";
import { type Holder, TopHolders } from "./top_holders.ts";

export const MONTH_RANKS = 1000;

export const ADDRESS_RANK_MONTHS = declareTable({
  ...DERIVED,
  name: "address_rank_months",
  about: "The 1,000 largest balances at the end of each month that has a block, once a later month has one.",
  since: 3,
  key: ["month", "rank"],
  sqliteOptions: "WITHOUT ROWID",
  columns: {
    month: { type: "date", about: "its first date" },
    height: { type: "int", about: "the last block of its last day" },
    ...ADDRESS_RANKS.columns,
  },
});

/** `holders` must be in order, with the richest first. */
export function monthRankRows({ month, height }: { month: number; height: number }, holders: readonly Holder[]): Row[] {
  const date = dateOfMonth(month);
  return rankRows(holders.slice(0, MONTH_RANKS)).map((row) => ({ month: date, height, ...row }));
}

/** An address had this balance at the end of each month from `from` up to, but not including, `until`. */
export interface Holding extends Holder {
  readonly from: number;
  readonly until: number;
}

/** A block's time has 32 bits, so it lies before this day. */
const DAY_LIMIT = 2 ** 16;
const MONTH_LIMIT = monthOfDay(DAY_LIMIT);

/** Returns the month of each day. A table is worth its making, since a build asks billions of times. */
function monthsByDay(): Uint16Array {
  const months = new Uint16Array(DAY_LIMIT);
  for (let month = 0; month <= MONTH_LIMIT; month++) months.fill(month, Date.UTC(1970, month) / DAY_MS);
  return months;
}

export class MonthRanking {
  readonly monthOfDay: Uint16Array = monthsByDay();
  /** Gives, for each month, a balance below which none can rank. */
  readonly minBalances: Float64Array = new Float64Array(MONTH_LIMIT).fill(1);
  readonly #tops = new Map<number, TopHolders<Holding>>();

  /** Takes the `minBalances` of a ranking of other addresses, with which this one will be merged. */
  raiseMinBalances(others: Float64Array): void {
    others.forEach((other, month) => this.minBalances[month] = Math.max(this.minBalances[month]!, other));
  }

  /** Returns true if the balance might rank in one of these months, and the caller should then `keep` it. */
  mayRank(balance: number, from: number, until: number): boolean {
    for (let month = from; month < until; month++) if (balance >= this.minBalances[month]!) return true;
    return false;
  }

  keep(holding: Holding): void {
    const { minBalances } = this;
    for (let month = holding.from; month < holding.until; month++) {
      if (holding.balance < minBalances[month]!) continue;
      const top = this.#tops.get(month) ?? this.#tops.getOrInsert(month, new TopHolders(MONTH_RANKS));
      top.keep(holding);
      minBalances[month] = Math.max(minBalances[month]!, top.minBalance);
    }
  }

  /** The richest holder comes first. */
  holdersAt(month: number): Holding[] {
    return this.#tops.get(month)?.sorted() ?? [];
  }

  /** Lists each holding that ranks in some month, once. Giving them to `keep` merges two rankings. */
  holdings(): Holding[] {
    return [...new Set(this.#tops.values().flatMap(({ holders }) => holders))];
  }

  /** Returns what `holdings` does, and forgets it. The `minBalances` stay, so that few later balances are kept. */
  take(): Holding[] {
    const holdings = this.holdings();
    this.#tops.clear();
    return holdings;
  }
}

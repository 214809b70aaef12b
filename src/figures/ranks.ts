/** The largest balances, and the distribution of all. No balance passes 21 million coins, so a double holds any exactly. */
import { sum } from "../base/counts.ts";
import { declareTable, type Row } from "../store/declaration.ts";
import { addValues, DERIVED, type PartValues, zeroValues } from "./daily_figure.ts";
import { bandOf, BANDS } from "./days/bands.ts";

export const RANKS_SHOWN = 10_000;
/** When the richest addresses empty, the next ones are known. `address_stats` is read through only if these run out. */
export const RANKS_KEPT = 15_000;

export const ADDRESS_RANKS = declareTable({
  ...DERIVED,
  name: "address_ranks",
  about: "The 10,000 largest balances at the indexed block.",
  key: ["rank"],
  columns: {
    rank: { type: "int", about: "ties rank by address" },
    address: { type: "text" },
    balance_sat: { type: "bigint" },
  },
});

/** It has no rank column, so that a block rewrites only the rows of its own addresses. */
export const ADDRESS_RANKS_SPARE = declareTable({
  ...DERIVED,
  name: "address_ranks_spare",
  about: "Up to 5,000 balances that come next after `address_ranks`.",
  key: ["address"],
  columns: { address: { type: "text", bytewise: true }, balance_sat: { type: "bigint" } },
});

export interface Holder {
  readonly address: string;
  readonly balance: number;
}

/** By balance, then by address, bytewise. */
export function byRank(a: Holder, b: Holder): number {
  return b.balance - a.balance || (a.address < b.address ? -1 : Number(a.address > b.address));
}

export function rankRows(holders: readonly Holder[]): Row[] {
  return holders.slice(0, RANKS_SHOWN).map(({ address, balance }, index) => ({
    rank: index + 1,
    address,
    balance_sat: balance,
  }));
}

export function spareRows(holders: readonly Holder[]): Row[] {
  return holders.slice(RANKS_SHOWN).map(({ address, balance }) => ({ address, balance_sat: balance }));
}

/** Plain data, so that it can be saved, or sent to a thread. */
export interface Ranked<Kept extends Holder = Holder> {
  /** In rank order. */
  readonly holders: readonly Kept[];
  readonly bands: PartValues;
}

/** Each address is to be counted once. */
export class Ranking<Kept extends Holder = Holder> {
  /** No smaller balance can rank. */
  lowest: number;
  readonly #size: number;
  readonly #bands = zeroValues(BANDS.values, BANDS.parts.length);
  #holders: Kept[] = [];

  constructor(size: number, lowest = 1) {
    this.#size = size;
    this.lowest = lowest;
  }

  /** A `sign` of -1 takes a balance out of the bands. If it returns true, the address might rank, so `keep` it. */
  count(balance: number, sign = 1): boolean {
    if (balance === 0) return false;
    const bucket = bandOf(balance);
    this.#bands.addresses[bucket]! += sign;
    this.#bands.balance_sat[bucket]! += sign * balance;
    return balance >= this.lowest;
  }

  keep(holder: Kept): void {
    if (this.#holders.push(holder) >= 2 * this.#size) this.#trim();
  }

  /** Adds the ranking of other addresses. */
  merge({ holders, bands }: Ranked<Kept>): void {
    for (const holder of holders) if (holder.balance >= this.lowest) this.keep(holder);
    addValues(this.#bands, bands);
  }

  result(): Ranked<Kept> {
    this.#trim();
    return { holders: [...this.#holders], bands: structuredClone(this.#bands) };
  }

  #trim(): void {
    this.#holders = this.#holders.sort(byRank).slice(0, this.#size);
    this.lowest = this.#holders[this.#size - 1]?.balance ?? this.lowest;
  }
}

export function fundedCount({ bands }: Ranked): number {
  return sum(bands.addresses!);
}

/** Takes the changed balances of a run of blocks, each address once, and gives the ranks and bands after it. */
export class RankUpdate {
  /** How many of the balances fell. Each may have left the ranks. */
  fallen = 0;
  readonly #bands: PartValues;
  /** An address that is not among the known holders may rank anywhere after the last of them. */
  readonly #last: Holder | undefined;
  readonly #ranking: Ranking;
  readonly #untouched: Map<string, Holder>;

  constructor(known: Ranked) {
    this.#bands = known.bands;
    this.#last = known.holders.length < fundedCount(known) ? known.holders.at(-1) : undefined;
    this.#ranking = new Ranking(RANKS_KEPT, this.#last?.balance);
    this.#untouched = new Map(known.holders.map((holder) => [holder.address, holder]));
  }

  change(address: string, before: number, after: number): void {
    if (after < before) this.fallen++;
    this.#ranking.count(before, -1);
    if (before >= (this.#last?.balance ?? 1)) this.#untouched.delete(address);
    if (this.#ranking.count(after)) this.#ranking.keep({ address, balance: after });
  }

  /** Call it once. Undefined if too few known holders are left to fill the ranks, so the caller must look for more. */
  finish(): Ranked | undefined {
    const last = this.#last;
    this.#ranking.merge({ holders: [...this.#untouched.values()], bands: this.#bands });
    const { holders, bands } = this.#ranking.result();
    const sure = { holders: holders.filter((holder) => last === undefined || byRank(holder, last) <= 0), bands };
    return sure.holders.length < Math.min(RANKS_SHOWN, fundedCount(sure)) ? undefined : sure;
  }
}

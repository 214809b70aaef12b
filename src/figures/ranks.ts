/**
 * Ranks the largest balances, and counts all balances by size. None passes 21 million coins, so a double holds any
 * exactly.
 */
import { sum } from "../base/counts.ts";
import { declareTable, type Row } from "../store/declaration.ts";
import { DERIVED } from "./daily_figure.ts";
import { addValues, type PartValues, zeroValues } from "./part_values.ts";
import { bandOf, BANDS } from "./stocks/bands.ts";
import { byRank, type Holder, TopHolders } from "./top_holders.ts";

export const RANKS_SHOWN = 10_000;
/** More ranks are kept than shown, to replace addresses that empty. `address_stats` is scanned only if they run out. */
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

/** This table has no rank column, so that a block rewrites only the rows of its own addresses. */
export const ADDRESS_RANKS_SPARE = declareTable({
  ...DERIVED,
  name: "address_ranks_spare",
  about: "Up to 5,000 balances that come next after `address_ranks`.",
  key: ["address"],
  columns: { address: { type: "text", bytewise: true }, balance_sat: { type: "bigint" } },
});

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

/** The result of a `Ranking`. It is plain data, so that it can be saved, or sent to a thread. */
export interface RankingResult<HolderType extends Holder = Holder> {
  /** The richest holder comes first. */
  readonly holders: readonly HolderType[];
  readonly bands: PartValues;
}

/** Keeps the largest balances, and also counts all balances into bands. */
export class Ranking<HolderType extends Holder = Holder> extends TopHolders<HolderType> {
  readonly #bands = zeroValues(BANDS.values, BANDS.parts.length);

  /**
   * Counts a balance into its band, or out of it if `sign` is -1. Returns true if it might rank, and the caller should
   * then `keep` it.
   */
  count(balance: number, sign = 1): boolean {
    if (balance === 0) return false;
    const bucket = bandOf(balance);
    this.#bands.addresses[bucket]! += sign;
    this.#bands.balance_sat[bucket]! += sign * balance;
    return balance >= this.minBalance;
  }

  /** Adds the ranking of other addresses. */
  merge({ holders, bands }: RankingResult<HolderType>): void {
    for (const holder of holders) this.keep(holder);
    addValues(this.#bands, bands);
  }

  result(): RankingResult<HolderType> {
    return { holders: this.sorted(), bands: structuredClone(this.#bands) };
  }
}

export function fundedCount({ bands }: RankingResult): number {
  return sum(bands.addresses!);
}

/** Takes the changed balances of a run of blocks, each address once, and gives the ranks and bands after it. */
export class RankUpdate {
  /** Counts the balances that fell, since each may have left the ranks. */
  fallenCount = 0;
  readonly #bands: PartValues;
  /** This is the last known holder, unless every funded address is known. An unknown one may rank anywhere after it. */
  readonly #lastKnown: Holder | undefined;
  readonly #ranking: Ranking;
  readonly #untouched: Map<string, Holder>;

  constructor(known: RankingResult) {
    this.#bands = known.bands;
    this.#lastKnown = known.holders.length < fundedCount(known) ? known.holders.at(-1) : undefined;
    this.#ranking = new Ranking(RANKS_KEPT, this.#lastKnown?.balance);
    this.#untouched = new Map(known.holders.map((holder) => [holder.address, holder]));
  }

  change(address: string, before: number, after: number): void {
    if (after < before) this.fallenCount++;
    this.#ranking.count(before, -1);
    if (before >= (this.#lastKnown?.balance ?? 1)) this.#untouched.delete(address);
    if (this.#ranking.count(after)) this.#ranking.keep({ address, balance: after });
  }

  /**
   * Returns undefined if too few known holders are left to fill the ranks, so the caller must rescan the index. It may
   * be called only once.
   */
  finish(): RankingResult | undefined {
    const lastKnown = this.#lastKnown;
    this.#ranking.merge({ holders: [...this.#untouched.values()], bands: this.#bands });
    const { holders, bands } = this.#ranking.result();
    const certain = {
      holders: holders.filter((holder) => lastKnown === undefined || byRank(holder, lastKnown) <= 0),
      bands,
    };
    return certain.holders.length < Math.min(RANKS_SHOWN, fundedCount(certain)) ? undefined : certain;
  }
}

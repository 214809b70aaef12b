import { dailyFiguresOf, INDEX_FORMAT } from "../../figures/catalog.ts";
import { type Holding, MonthRanking } from "../../figures/rank_months.ts";
import { Ranking, type RankingResult, RANKS_KEPT } from "../../figures/ranks.ts";
import { DaySums, type SavedDaySums } from "../sums/day_sums.ts";

/** The ranks and daily sums of some buckets, as plain data that can be sent to the main thread or saved. */
export interface FoldedSums extends RankingResult {
  readonly days: SavedDaySums;
  readonly months: readonly Holding[];
}

/** No smaller balance can rank, at the last block or at the end of each month. */
export interface RankFloors {
  readonly now: number;
  readonly months: Float64Array;
}

/** Gathers what the fold threads report of one range of buckets, until that range is committed. */
export class RangeSums {
  readonly #ranking: Ranking;
  readonly #monthFloors: Float64Array;
  readonly #days: SavedDaySums[] = [];
  readonly #months: (readonly Holding[])[] = [];

  constructor({ now, months }: RankFloors) {
    this.#ranking = new Ranking(RANKS_KEPT, now);
    this.#monthFloors = months;
  }

  get floors(): RankFloors {
    return { now: this.#ranking.minBalance, months: this.#monthFloors };
  }

  add(sums: FoldedSums): void {
    this.#ranking.merge(sums);
    this.#days.push(sums.days);
    this.#months.push(sums.months);
  }

  result(): FoldedSums {
    return { ...this.#ranking.result(), days: this.#days.flat(), months: this.#months.flat() };
  }
}

/** Merges the ranks and daily sums of the ranges that have been committed. */
export class FoldTotals {
  readonly months: MonthRanking = new MonthRanking();
  readonly #ranking = new Ranking(RANKS_KEPT);
  readonly #days = new DaySums(dailyFiguresOf(INDEX_FORMAT));

  get floors(): RankFloors {
    return { now: this.#ranking.minBalance, months: this.months.minBalances };
  }

  add(sums: FoldedSums): void {
    this.#ranking.merge(sums);
    this.#days.merge(sums.days);
    for (const holding of sums.months) this.months.keep(holding);
  }

  result(): FoldedSums {
    return { ...this.#ranking.result(), days: this.#days.save(), months: this.months.holdings() };
  }
}

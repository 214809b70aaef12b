import { dailyFiguresOf, INDEX_FORMAT } from "../../figures/catalog.ts";
import { Ranking, type RankingResult, RANKS_KEPT } from "../../figures/ranks.ts";
import { DaySums, type SavedDaySums } from "../sums/day_sums.ts";

/** The ranks and daily sums of some buckets, as plain data that can be sent to the main thread or saved. */
export interface FoldedSums extends RankingResult {
  readonly days: SavedDaySums;
}

/** Merges the ranks and daily sums that the fold threads report. */
export class FoldTotals {
  readonly #ranking: Ranking;
  readonly #days = new DaySums(dailyFiguresOf(INDEX_FORMAT));

  /** No balance below `minBalance` can rank. */
  constructor(minBalance = 1) {
    this.#ranking = new Ranking(RANKS_KEPT, minBalance);
  }

  get minBalance(): number {
    return this.#ranking.minBalance;
  }

  add(sums: FoldedSums): void {
    this.#ranking.merge(sums);
    this.#days.merge(sums.days);
  }

  result(): FoldedSums {
    return { ...this.#ranking.result(), days: this.#days.save() };
  }
}

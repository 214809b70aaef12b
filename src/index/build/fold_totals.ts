import { dailyFiguresOf, INDEX_FORMAT } from "../../figures/catalog.ts";
import { type Ranked, Ranking, RANKS_KEPT } from "../../figures/ranks.ts";
import { DaySums, type SavedDaySums } from "../sums/day_sums.ts";

/** What has been summed from some buckets, besides their rows. It is plain data, so that it can be sent or saved. */
export interface FoldedSums extends Ranked {
  readonly days: SavedDaySums;
}

/** Adds up what the threads have folded. */
export class FoldTotals {
  readonly #ranking: Ranking;
  readonly #days = new DaySums(dailyFiguresOf(INDEX_FORMAT));

  /** No balance below `lowest` can rank. */
  constructor(lowest = 1) {
    this.#ranking = new Ranking(RANKS_KEPT, lowest);
  }

  get lowest(): number {
    return this.#ranking.lowest;
  }

  add(sums: FoldedSums): void {
    this.#ranking.merge(sums);
    this.#days.merge(sums.days);
  }

  result(): FoldedSums {
    return { ...this.#ranking.result(), days: this.#days.save() };
  }
}

/** Saves a build's figures in its state file, and makes the rows to publish from them. */
import { grouped } from "../../base/text.ts";
import { dailyFiguresOf, INDEX_FORMAT } from "../../figures/catalog.ts";
import { AGES, countUndatedCoins } from "../../figures/stocks/ages.ts";
import type { BlockId } from "../../node/chain_node.ts";
import type { DerivedRows } from "../../store/block_engine.ts";
import { HISTORY_TABLES, INDEX_TABLES } from "../../tables/chain_figures.ts";
import type { BuildRecord, IndexState } from "../index_state.ts";
import { Calendar } from "../sums/calendar.ts";
import { DaySums, type SavedDaySums } from "../sums/day_sums.ts";
import { beforeGenesis, figureRows } from "../sums/figure_rows.ts";
import { type FoldedSums, FoldTotals } from "./fold_totals.ts";
import type { ScanProgress } from "./scan.ts";

export class BuildFigures {
  readonly #state: IndexState;
  readonly #history: boolean;

  constructor(state: IndexState, { history }: BuildRecord) {
    this.#state = state;
    this.#history = history;
  }

  /** Returns the days of the scanned blocks, with room for the rest, or undefined without history. */
  calendar(scannedHeight: number, lastHeight: number): Calendar | undefined {
    if (!this.#history) return undefined;
    const calendar = new Calendar(Math.max(scannedHeight, lastHeight));
    for (const page of this.#state.blocks(scannedHeight)) for (const { time } of page) calendar.add(time);
    return calendar;
  }

  canResumeAt({ height }: BlockId): boolean {
    return !this.#history || this.#state.sums("scan", height) !== undefined;
  }

  /** This must be called before the checkpoint at `height` is recorded. `since` is the previous checkpoint's height. */
  saveScanned({ blocks, days }: ScanProgress, { since, height }: { since: number; height: number }): void {
    this.#state.addBlocks(blocks);
    if (this.#history) this.#state.saveSums("scan", height, this.#scannedDays(since).merge(days).save());
  }

  /** Returns the totals of the buckets before `nextBucket`, or undefined if they are not in the state file. */
  foldTotals(nextBucket: number): FoldTotals | undefined {
    const totals = new FoldTotals();
    const saved = this.#state.sums<FoldedSums>("fold", nextBucket);
    if (saved !== undefined) totals.add(saved);
    return saved !== undefined || nextBucket === 0 ? totals : undefined;
  }

  rows(height: number, totals: FoldTotals): DerivedRows {
    const { days, holders, bands } = totals.result();
    return {
      tables: [...INDEX_TABLES, ...this.#history ? HISTORY_TABLES : []].filter(({ derived }) => derived),
      pages: () =>
        figureRows(beforeGenesis(this.#history ? "kept" : "none"), {
          blocks: this.#state.blocks(height),
          ranked: { holders, bands },
          holdersAt: this.#history ? (month) => totals.months.holdersAt(month) : undefined,
          days: this.#history ? this.#scannedDays(height).merge(days) : undefined,
        }),
    };
  }

  /** Returns a note that explains why the ages of coins stay unknown, if they do. */
  whyNoAges(height: number): string | undefined {
    const undated = countUndatedCoins(this.#scannedDays(height).of(AGES));
    if (undated === 0) return undefined;
    return `The ages of coins and the coin-days destroyed stay empty: the heights of ${
      grouped(undated)
    } spent coins are unknown. ` +
      "REST gives none, so build from the block files or with --source rpc. " +
      "Undo data from before Core 0.15 lacks many, until -reindex";
  }

  #scannedDays(height: number): DaySums {
    return new DaySums(dailyFiguresOf(INDEX_FORMAT)).merge(this.#state.sums<SavedDaySums>("scan", height) ?? []);
  }
}

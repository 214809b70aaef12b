/** What a build keeps in its state file for the figures, and the rows that it publishes from that. */
import { grouped } from "../../base/text.ts";
import type { BlockId } from "../../node/chain_node.ts";
import type { DerivedRows } from "../../store/block_engine.ts";
import { FIGURE_TABLES, FIGURES_STATE, TIP_TABLES } from "../../tables/chain_figures.ts";
import { Calendar, figureRows, undatedCoins } from "../figures/built_figures.ts";
import { DaySums, type SavedDaySums } from "../figures/day_sums.ts";
import { SCANNED_SLOTS } from "../figures/scanned_days.ts";
import { type FoldedSums, FoldTotals } from "../figures/thread_sums.ts";
import type { BuildRecord, IndexState } from "../index_state.ts";
import type { Scanned } from "./scan.ts";

export class BuildFigures {
  readonly #state: IndexState;
  readonly #kind: BuildRecord["figures"];

  constructor(state: IndexState, { figures }: Pick<BuildRecord, "figures">) {
    this.#state = state;
    this.#kind = figures;
  }

  /** With history: the days of the blocks that have been scanned, with room for the rest. */
  calendar(scannedHeight: number, lastHeight: number): Calendar | undefined {
    if (this.#kind !== "history") return undefined;
    const calendar = new Calendar(Math.max(scannedHeight, lastHeight));
    for (const page of this.#state.blocks(scannedHeight)) for (const { time } of page) calendar.add(time);
    return calendar;
  }

  canResumeAt({ height }: BlockId): boolean {
    return this.#kind !== "history" || this.#scannedDays(height) !== undefined;
  }

  /** Call it before the checkpoint at `height` is recorded. `since` is the height of the one before. */
  saveScanned({ blocks, days }: Scanned, { since, height }: { since: number; height: number }): void {
    if (this.#kind !== undefined) this.#state.addBlocks(blocks);
    if (this.#kind !== "history") return;
    const sums = new DaySums(SCANNED_SLOTS, this.#scannedDays(since));
    sums.merge(days);
    this.#state.saveSums("scan", height, sums.save());
  }

  /** What has been folded before `nextBucket`. Undefined if that is no longer known. */
  foldTotals(nextBucket: number): FoldTotals | undefined {
    const [totals, saved] = [new FoldTotals(), this.#state.sums<FoldedSums>("fold", nextBucket)];
    if (saved !== undefined) totals.add(saved);
    return saved !== undefined || nextBucket === 0 || this.#kind === undefined ? totals : undefined;
  }

  /** Undefined for a build that format 1 began. The follower works its figures out afterwards. */
  rows(height: number, totals: FoldTotals): DerivedRows | undefined {
    if (this.#kind === undefined) return undefined;
    const folded = totals.result();
    const days = this.#kind === "history" ? { scanned: this.#scannedDays(height)!, folded: folded.days } : undefined;
    return {
      tables: days === undefined ? [...TIP_TABLES, FIGURES_STATE] : FIGURE_TABLES,
      pages: () => figureRows(this.#state.blocks(height), folded, { days }),
    };
  }

  /** Why `chain_day_ages` stays empty, if it does. */
  whyNoAges(height: number): string | undefined {
    const undated = undatedCoins(this.#scannedDays(height) ?? []);
    if (undated === 0) return undefined;
    return `chain_day_ages stays empty: the heights of ${
      grouped(undated)
    } spent coins are unknown. REST gives none, so ` +
      "build from the block files or with --source rpc. Undo data from before Core 0.15 lacks many, until -reindex";
  }

  #scannedDays(height: number): SavedDaySums | undefined {
    return this.#state.sums("scan", height);
  }
}

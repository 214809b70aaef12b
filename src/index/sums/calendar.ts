import { monthOfDay } from "../../base/days.ts";
import { MedianTimeWindow } from "../../figures/blocks.ts";

/** Maps each block height to its day, in memory that threads share. */
export class Calendar {
  readonly days: Uint16Array;
  readonly #recentTimes: MedianTimeWindow;
  #nextHeight: number;

  /** The caller fills in `days` up to `known.height`. `known.times` end with that block's. */
  constructor(lastHeight: number, known: { height: number; times: readonly number[] } = { height: -1, times: [] }) {
    this.days = new Uint16Array(new SharedArrayBuffer(2 * (lastHeight + 1)));
    this.#recentTimes = new MedianTimeWindow(known.times);
    this.#nextHeight = known.height + 1;
  }

  /** The caller must add blocks in height order. */
  add(time: number): void {
    this.#recentTimes.add(time);
    this.days[this.#nextHeight++] = this.#recentTimes.day;
  }

  /** Returns true if the block at this height, which has been added, is in a later month than its parent. */
  beginsMonth(height: number): boolean {
    return monthOfDay(this.days[height]!) > monthOfDay(this.days[height - 1]!);
  }
}

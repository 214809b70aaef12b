import { BlockClock } from "../../figures/blocks.ts";

/** The day of each height, in memory that threads share. */
export class Calendar {
  readonly days: Uint16Array;
  readonly #clock: BlockClock;
  #nextHeight: number;

  /** The caller fills in `days` up to `known.height`. `known.times` end with that block's. */
  constructor(lastHeight: number, known: { height: number; times: readonly number[] } = { height: -1, times: [] }) {
    this.days = new Uint16Array(new SharedArrayBuffer(2 * (lastHeight + 1)));
    this.#clock = new BlockClock(known.times);
    this.#nextHeight = known.height + 1;
  }

  /** Blocks are added in order. */
  add(time: number): void {
    this.#clock.add(time);
    this.days[this.#nextHeight++] = this.#clock.day;
  }
}

import { dayOf, timeText } from "../base/days.ts";
import { MEDIAN_BLOCKS, medianTimeOf } from "../bitcoin/median_time.ts";
import type { BlockId } from "../node/chain_node.ts";
import { declareTable, type RowOf } from "../store/declaration.ts";
import { DERIVED } from "./daily_figure.ts";

export const CHAIN_BLOCKS = declareTable({
  ...DERIVED,
  name: "chain_blocks",
  about: "Each block up to the indexed one.",
  key: ["height"],
  columns: {
    height: { type: "int" },
    hash: { type: "text" },
    time: { type: "time", about: "what its header says" },
    median_time: { type: "time", about: "the median of its time and the ten before, which never runs backwards" },
  },
});

export interface TimedBlock extends BlockId {
  /** The time is in Unix seconds. */
  readonly time: number;
}

/** Takes block times in order, and gives the median time past and the day of the latest block. */
export class MedianTimeWindow {
  #times: readonly number[];

  /** `times` are those of the preceding blocks, oldest first. Only the last eleven matter. */
  constructor(times: readonly number[] = []) {
    this.#times = times;
  }

  add(time: number): void {
    this.#times = [...this.#times, time].slice(-MEDIAN_BLOCKS);
  }

  get medianTime(): number {
    return medianTimeOf(this.#times);
  }

  get day(): number {
    return dayOf(this.medianTime);
  }
}

export function blockRow({ height, hash, time }: TimedBlock, medianTime: number): RowOf<typeof CHAIN_BLOCKS> {
  return { height, hash, time: timeText(time), median_time: timeText(medianTime) };
}

/** Turns the items of a series into a chart's points, or a file. */
import type { Step } from "../../queries/series/periods.ts";
import type { Row, Value } from "../../store/declaration.ts";
import type { Point } from "./chart.tsx";
import { withGaps } from "./range.tsx";

export interface Steps {
  /** Each entry holds the items of one step. */
  readonly steps: readonly (readonly Row[])[];
  readonly step: Step;
  /** Says when a value was taken, such as "at the end of each month". */
  readonly when: string;
  /** Says what the series lacks, if anything. */
  readonly note?: string;
}

export type Amount = Point["values"][number];

/** A stock holds at its block, whether or not the step is over. Only a flow can be partial. */
export function pointsOf(
  { steps, step }: Steps,
  valuesOf: (items: readonly Row[]) => Amount[],
  isFlow = false,
): Point[] {
  const points = steps.map((items) => {
    const { period, day, height, complete } = items[0]!;
    return {
      when: (day ?? period) as string,
      period: day === undefined && step !== "day" ? step : undefined,
      height: height as number,
      partial: isFlow && !complete,
      unfinished: complete === false,
      values: valuesOf(items),
    };
  });
  return withGaps(points, step);
}

export function csvOfItems(items: readonly Row[]): Value[][] {
  return [Object.keys(items[0] ?? {}), ...items.map((item) => Object.values(item))];
}

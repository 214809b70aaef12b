/** Declares a chart's points, and makes them from the items of a series. */
import { dayOfDate } from "../../base/days.ts";
import { periodOf, type Step } from "../../queries/series/periods.ts";
import type { Row, Value } from "../../store/declaration.ts";
import { minuteOf } from "../widgets/text.tsx";
import type { Query } from "../widgets/visit.ts";

const MONTH = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", month: "long", year: "numeric" });

/** An amount is null if it is not known. */
export type Amount = number | bigint | null;

export interface Point {
  /** This is a date or a time, in UTC. */
  readonly when: string;
  /** The values are of a whole period, which starts at `when`. `last` is its last date that was measured. */
  readonly period?: { readonly step: Step; readonly last: string };
  /** The table shows this block height beside the time. */
  readonly height?: number;
  /** Each line has one value. */
  readonly values: readonly Amount[];
  /** Nothing was measured between the point before and this one. */
  readonly afterGap?: boolean;
  /** The point covers less than the others, so it is not joined to them. */
  readonly partial?: boolean;
  /** The point's period is cut short or is not over, though its values are exact. */
  readonly unfinished?: boolean;
  /** This filter of the roster lists the point's nodes. */
  readonly filter?: Query;
}

export interface Steps {
  /** Each entry holds the items of one step. */
  readonly steps: readonly (readonly Row[])[];
  readonly step: Step;
  /** This is the last date that the steps cover. */
  readonly last: string;
  /** Says when a value was taken, such as "at the end of each month". */
  readonly when: string;
  /** Says what the series lacks, if anything. */
  readonly note?: string;
}

export function labelOf({ when, period }: Point): string {
  if (period === undefined) return minuteOf(when);
  if (period.step === "week") return `the week of ${when}`;
  return period.step === "month" ? MONTH.format(new Date(when)) : when.slice(0, 4);
}

/** Marks each point whose step does not follow that of the one before. */
export function withGaps(points: readonly Point[], step: Step): Point[] {
  return points.map((point, index) => {
    const before = points[index - 1];
    const afterGap = before &&
      dayOfDate(periodOf(before.when, step).last) + 1 < dayOfDate(periodOf(point.when, step).first);
    return { ...point, afterGap };
  });
}

/** A stock holds at the end of its step, whether or not the step is over. Only a flow can be partial. */
export function pointsOf(
  { steps, step, last }: Steps,
  valuesOf: (items: readonly Row[]) => Amount[],
  isFlow = false,
): Point[] {
  const points = steps.map((items) => {
    const { period, day, height, complete } = items[0]!;
    const stepEnd = periodOf(period as string, step).last;
    const end = (day ?? (stepEnd < last ? stepEnd : last)) as string;
    return {
      ...isFlow && step !== "day" ? { when: period as string, period: { step, last: end } } : { when: end },
      height: height as number,
      partial: isFlow && !complete,
      unfinished: complete === false,
      values: valuesOf(items),
    };
  });
  return withGaps(points, step);
}

/** Turns counts, of which the first is their total, into the others' shares of it. The total itself is left out. */
export function asShares(point: Point): Point {
  const [total] = point.values;
  const shareOf = (value: Amount): Amount => value === null || !total ? null : Number(value) / Number(total);
  return { ...point, values: [null, ...point.values.slice(1).map(shareOf)] };
}

export function csvOfItems(items: readonly Row[]): Value[][] {
  return [Object.keys(items[0] ?? {}), ...items.map((item) => Object.values(item))];
}

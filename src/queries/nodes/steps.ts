/** How the census's days fall into the steps of a series. */
import type { Row } from "../../store/declaration.ts";
import { type Period, periodOf, type Step as StepLength } from "../periods.ts";

export interface TrendRange extends Period {
  readonly step: StepLength;
  /** The most steps to give. */
  readonly limit: number;
}

export interface SeriesPage {
  readonly items: Row[];
  readonly next_from: string | null;
}

export interface Step<Day> {
  readonly period: string;
  readonly days: readonly Day[];
  /** Its last complete day, or else its last day. */
  readonly shown: Day;
  /** The step is cut by the period, or is not over. A count is one run's, so for it that holds only past a day's length. */
  readonly cut: boolean;
}

/** `all` is every day that has a run, in order. */
export function stepsOf<Day extends { readonly day: string; readonly complete: boolean }>(
  all: readonly Day[],
  { first, last, step }: Omit<TrendRange, "limit">,
  { isFlow = false } = {},
): Step<Day>[] {
  const within = all.filter(({ day }) => day >= first && day <= last);
  return Array.from(Map.groupBy(within, ({ day }) => periodOf(day, step).first), ([period, days]) => {
    const end = periodOf(period, step).last;
    const cut = (isFlow || step !== "day") && (period < first || end > last || end >= all.at(-1)!.day);
    return { period, days, shown: days.findLast(({ complete }) => complete) ?? days.at(-1)!, cut };
  });
}

/** Declares a series' pages and steps, and groups the census's days into steps. */
import type { Row } from "../../store/declaration.ts";
import { groupByStep, type Period, type Step } from "./periods.ts";

export interface SeriesRange extends Period {
  readonly step: Step;
  /** A page has at most this many steps. */
  readonly limit: number;
  /** The page ends after the step that brings it to about this many items. */
  readonly pageItems: number;
}

export interface SeriesPage {
  readonly items: Row[];
  /** The next page begins on this date. The last page has null. */
  readonly nextDate: string | null;
  readonly note?: string;
}

/** Holds one step's rows of the totals, and the fields that each of its items starts with. */
export interface StepRows {
  readonly rows: readonly Row[];
  readonly head: Row;
}

export interface StepDays<Day> {
  readonly period: string;
  readonly days: readonly Day[];
  /** The step is represented by its last complete day, or else by its last day. */
  readonly shown: Day;
  /**
   * This is true if the requested period cuts the step, or the step is not over. One day's count of nodes is never cut,
   * because a single run gives it.
   */
  readonly cut: boolean;
}

/** `all` is every day that has a run, in order. */
export function stepsOf<Day extends { readonly day: string; readonly complete: boolean }>(
  all: readonly Day[],
  { first, last, step }: Period & { step: Step },
  { isFlow = false } = {},
): StepDays<Day>[] {
  const within = all.filter(({ day }) => day >= first && day <= last);
  return groupByStep(within, step).map(({ first: period, last: end, rows: days }) => {
    const cut = (isFlow || step !== "day") && (period < first || end > last || end >= all.at(-1)!.day);
    return { period, days, shown: days.findLast(({ complete }) => complete) ?? days.at(-1)!, cut };
  });
}

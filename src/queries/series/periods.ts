/** Defines the steps of a series, and the dates that bound it. All dates are in UTC. */
import { UsageError } from "../../base/errors.ts";
import { choice, text } from "../../base/options.ts";
import { quoted } from "../../base/text.ts";

export const STEPS = ["day", "week", "month", "year"] as const;
export type Step = typeof STEPS[number];

/** A period includes both its first and its last date. */
export interface Period {
  readonly first: string;
  readonly last: string;
}

export const PERIOD = {
  from: text("date", "the first day, as YYYY, YYYY-MM or YYYY-MM-DD in UTC"),
  to: text("date", "the last day; a year or a month means its end"),
};
export const STEP = choice(STEPS, "give one row for each");

/** Gives the step that a date is in. A week starts on Monday. */
export function periodOf(date: string, step: Step): Period {
  if (step === "day") return { first: date, last: date };
  const day = Temporal.PlainDate.from(date);
  const dayOfStep = step === "week" ? day.dayOfWeek : step === "month" ? day.day : day.dayOfYear;
  const first = day.subtract({ days: dayOfStep - 1 });
  const last = first.add({ [`${step}s`]: 1 }).subtract({ days: 1 });
  return { first: first.toString(), last: last.toString() };
}

/** Takes a year, a month or a date. `name` is the option's, for the error. */
export function parsePeriod(text: string, name: string): Period {
  const problem = `${name} must be a date from 1970 to 2099, as YYYY, YYYY-MM or YYYY-MM-DD, not ${quoted(text)}`;
  if (!/^(19[7-9]\d|20\d\d)(-\d\d){0,2}$/.test(text)) throw new UsageError(problem);
  try {
    const date = Temporal.PlainDate.from(`${text}-01-01`.slice(0, 10)).toString();
    return periodOf(date, text.length === 4 ? "year" : text.length === 7 ? "month" : "day");
  } catch (cause) {
    throw new UsageError(problem, { cause });
  }
}

/** Splits rows, which must be in order of their days, into steps. */
export function groupByStep<Row extends { readonly day?: unknown }>(
  rows: readonly Row[],
  step: Step,
): (Period & { rows: Row[] })[] {
  const groups: (Period & { rows: Row[] })[] = [];
  for (const row of rows) {
    const current = groups.at(-1);
    const day = row.day as string;
    if (current !== undefined && current.first <= day && day <= current.last) current.rows.push(row);
    else groups.push({ ...periodOf(day, step), rows: [row] });
  }
  return groups;
}

const EVER: Period = { first: "1970-01-01", last: "2106-12-31" };

/** Returns the period from the start of one year, month or date to the end of another. */
export function periodFrom(from: string | undefined, to: string | undefined): Period {
  const { first } = from ? parsePeriod(from, "from") : EVER;
  const { last } = to ? parsePeriod(to, "to") : EVER;
  if (first > last) throw new UsageError(`from, ${first}, is after to, ${last}`);
  return { first, last };
}

/** The steps of a series, and the dates that bound it. All are in UTC. */
import { dateOfDay, dayOfDate } from "../base/days.ts";
import { UsageError } from "../base/errors.ts";
import { quoted } from "../base/text.ts";

export const STEPS = ["day", "week", "month", "year"] as const;
export type Step = typeof STEPS[number];

/** Its first and last dates. */
export interface Period {
  readonly first: string;
  readonly last: string;
}

/** 1 January 1970 was three days after a Monday. */
const DAYS_AFTER_MONDAY = 3;

/** A week starts on Monday. */
export function periodOf(date: string, step: Step): Period {
  if (step === "day") return { first: date, last: date };
  if (step === "year") return { first: `${date.slice(0, 4)}-01-01`, last: `${date.slice(0, 4)}-12-31` };
  if (step === "month") {
    const days = new Date(Date.UTC(Number(date.slice(0, 4)), Number(date.slice(5, 7)), 0)).getUTCDate();
    return { first: `${date.slice(0, 7)}-01`, last: `${date.slice(0, 7)}-${days}` };
  }
  const monday = dayOfDate(date) - (dayOfDate(date) + DAYS_AFTER_MONDAY) % 7;
  return { first: dateOfDay(monday), last: dateOfDay(monday + 6) };
}

/** A year, a month or a date. `name` is the option's, for the error. */
export function parsePeriod(text: string, name: string): Period {
  const date = `${text}-01-01`.slice(0, 10);
  if (
    /^(19[7-9]\d|20\d\d)(-\d\d){0,2}$/.test(text) && !isNaN(Date.parse(date)) && dateOfDay(dayOfDate(date)) === date
  ) {
    return periodOf(date, text.length === 4 ? "year" : text.length === 7 ? "month" : "day");
  }
  throw new UsageError(`${name} must be a date from 1970 to 2099, as YYYY, YYYY-MM or YYYY-MM-DD, not ${quoted(text)}`);
}

const EVER: Period = { first: "1970-01-01", last: "2106-12-31" };

/** From the start of one year, month or date to the end of another. */
export function periodFrom(from: string | undefined, to: string | undefined): Period {
  const [{ first }, { last }] = [from ? parsePeriod(from, "from") : EVER, to ? parsePeriod(to, "to") : EVER];
  if (first > last) throw new UsageError(`from, ${first}, is after to, ${last}`);
  return { first, last };
}

/** Parses the period of a list of transactions. Periods that follow each other share no block, and leave out none. */
import { DAY_MS } from "../../base/days.ts";
import { UsageError } from "../../base/errors.ts";
import type { Values } from "../../base/options.ts";
import { AT, isYearOrHeight, MOMENT, type Moment, momentOf, parseMoment } from "../moments.ts";
import { parsePeriod } from "../series/periods.ts";

export const PERIOD_OPTIONS = {
  from: { ...AT, help: "list from the start of this year, month or UTC date, or from this time or block" },
  to: { ...AT, help: "list to the end of this year, month or UTC date, or to this time or block" },
  ...MOMENT,
};

export interface Period {
  /** The period starts just after this moment, or else with the first block. */
  readonly after?: Moment;
  /** The period ends with this moment, or else with the indexed block. */
  readonly at?: Moment;
}

/** Returns the moment just before a year, a month, a date, a time or a block, and its own last moment. */
export function boundsOf(given: string | number, name: string): Required<Period> {
  const text = String(given).trim();
  if (isYearOrHeight(text) || /^\d{4}(-\d\d){1,2}$/.test(text)) {
    const { first, last } = parsePeriod(text, name);
    return { after: { timeMs: Date.parse(first) - 1 }, at: { timeMs: Date.parse(last) + DAY_MS - 1 } };
  }
  const at = parseMoment(text);
  // Blocks are stamped in whole seconds.
  return { after: "height" in at ? { height: at.height - 1 } : { timeMs: at.timeMs - 1000 }, at };
}

export const backwardPeriodError = (): UsageError => new UsageError("from is after the end of the period");

export function periodOf({ from, to, ...moment }: Partial<Values<typeof PERIOD_OPTIONS>>): Period {
  if (to !== undefined && momentOf(moment) !== undefined) {
    throw new UsageError("Give to, at or height, not two of them");
  }
  const after = from === undefined ? undefined : boundsOf(from, "from").after;
  const at = to === undefined ? momentOf(moment) : boundsOf(to, "to").at;
  if (after === undefined || at === undefined) return { after, at };
  const isBackward = "height" in after
    ? "height" in at && after.height >= at.height
    : "timeMs" in at && after.timeMs >= at.timeMs;
  if (isBackward) throw backwardPeriodError();
  return { after, at };
}

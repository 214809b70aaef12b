/** Parses the height, date or time that a question is about. */
import { UsageError } from "../base/errors.ts";
import { integer, type Option, text } from "../base/options.ts";
import { quoted } from "../base/text.ts";
import { periodOf } from "./series/periods.ts";

/** As in a lock time, a number of this size or more is Unix seconds and not a height. */
const FIRST_TIME = 500_000_000;

/** `timeMs` is the last millisecond that counts. `date` is set if a date was given with no time. */
export type Moment = { readonly height: number } | { readonly timeMs: number; readonly date?: string };

/** A library caller may give a height as a number. */
export const AT = text(
  "height|date",
  "as of this block (800000 or block:2024), the end of this UTC date, or this time",
) as Option<string | number | undefined>;
export const MOMENT = { at: AT, height: integer("as of the block at this height") };

export function momentOf({ at, height }: { at?: string | number; height?: number }): Moment | undefined {
  if (height === undefined) return at === undefined ? undefined : parseMoment(String(at));
  if (at !== undefined) throw new UsageError("Give at or height, not both");
  return { height };
}

/** A date or a month means its end. A time with no offset is in UTC. */
export function parseMoment(given: string): Moment {
  const text = given.trim();
  if (/^\d{4}-(0[1-9]|1[0-2])$/.test(text)) return parseMoment(periodOf(`${text}-01`, "month").last);
  const [, height] = /^block[: ] ?(\d{1,9})$/i.exec(text) ?? [];
  if (height !== undefined) return { height: Number(height) };
  if (/^\d{1,10}$/.test(text)) {
    return Number(text) < FIRST_TIME ? { height: Number(text) } : { timeMs: 1000 * Number(text) + 999 };
  }
  // A URL turns the plus of an offset into a space.
  const [, date, time = "23:59:59", offset = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(?: ?UTC|(Z|[+ -]\d\d:?\d\d))?)?$/i.exec(text) ?? [];
  try {
    const instant = Temporal.Instant.from(`${date}T${time}${offset.replace(" ", "+")}`);
    return { timeMs: instant.epochMilliseconds + (time.includes(".") ? 0 : 999), ...text === date && { date } };
  } catch (cause) {
    throw new UsageError(
      `${quoted(given)} is not a height, a date such as 2025-12-31, or a time such as 2025-12-31T18:00:00Z`,
      { cause },
    );
  }
}

export const isYearOrHeight = (text: string): boolean => /^20(09|[1-9]\d)$/.test(text);

/** A person who types 2024 may mean the year, as `from` and `to` do, so a command or a page must not guess. */
export function refuseYearOrHeight(given: string | number | undefined): void {
  const text = String(given).trim();
  if (!isYearOrHeight(text)) return;
  throw new UsageError(
    `${text} could be a year or a block. Write ${text}-12-31 for the end of the year, or block:${text} for the block`,
  );
}

/** The moment that a question is about, as people write it. */
import { UsageError } from "../base/errors.ts";
import { quoted } from "../base/text.ts";

/** As in a lock time, a number from here on is Unix seconds and not a height. */
const FIRST_TIME = 500_000_000;

/** `timeMs` is the last millisecond that counts. `date` is set if a date was given with no time. */
export type Moment = { readonly height: number } | { readonly timeMs: number; readonly date?: string };

/** A date means its end. A time with no offset is in UTC. */
export function parseMoment(given: string): Moment {
  const text = given.trim(), [, height] = /^block[: ] ?(\d{1,9})$/i.exec(text) ?? [];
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

/** For a moment that a person typed, who may mean a year by a number, as `from` and `to` do. */
export function refuseYearOrHeight(given: string | number | undefined): void {
  const text = String(given).trim();
  if (!/^20(09|[1-9]\d)$/.test(text)) return;
  throw new UsageError(
    `${text} could be a year or a block. Write ${text}-12-31 for the end of the year, or block:${text} for the block`,
  );
}

/** Reads the dates that visitors type, and finds the nearest one that works when theirs does not. */
import { dateOfDay, DAY_MS, dayOfDate, HOUR_MS, isoTime } from "../base/days.ts";
import { isYearOrHeight, type Moment, refuseYearOrHeight } from "../queries/moments.ts";
import { timeMsOf } from "../queries/nodes/past_roster.ts";
import type { Published } from "../queries/published.ts";
import { readFirstAndLastDay } from "../queries/series/coins.ts";
import { boundsOf } from "../queries/wallets/period.ts";
import { CHAIN_DAYS } from "../tables/chain_figures.ts";
import { inField } from "./mistakes.ts";
import type { Visit } from "./widgets/visit.ts";

const DATE_FIELDS = ["at", "to", "from", "unspentSince"];
/** A visitor's own date may be this far ahead of UTC's. */
const TIME_ZONE_LEAD_MS = 14 * HOUR_MS;

export const dateAt = (timeMs: number): string => isoTime(timeMs).slice(0, 10);
export const today = (): string => dateAt(Date.now());
export const daysBefore = (date: string, days: number): string => dateOfDay(dayOfDate(date) - days);

/** Gives the last moment of a year, a month, a date, a time or a block. */
export const endOf = (text: string | number): Moment => boundsOf(text, "That").at;

/** Gives the last date that had ended at the moment. */
export const lastWholeDate = (timeMs: number): string => dateOfDay(Math.floor((timeMs + 1) / DAY_MS) - 1);

/** Gives the date that a moment is in. A block's is that of its time stamp. */
export async function dateOf(published: Published, moment: Moment): Promise<string> {
  return dateAt(await timeMsOf(published.reader.tables, moment));
}

/** Mends a date such as 2025-2-30, and reads a year as its last day. */
function mended(text: string): string | undefined {
  if (isYearOrHeight(text)) return `${text}-12-31` > today() ? today() : `${text}-12-31`;
  const [, year, month, day] = /^(20\d\d)\D(\d\d?)\D(\d\d?)$/.exec(text)?.map(Number) ?? [];
  return month && day && month <= 12 ? Temporal.PlainDate.from({ year, month, day }).toString() : undefined;
}

/**
 * Checks a parameter if it is a date. Returns true if it gives the page today's date, or ends its period later than now.
 * Either means now.
 */
export async function meansNow(name: string, text: string): Promise<boolean> {
  if (!DATE_FIELDS.includes(name)) return false;
  const end = await inField(name, () => {
    if (name === "at" || name === "unspentSince") refuseYearOrHeight(text);
    return endOf(text);
  }, () => mended(text));
  if (name === "to") return "timeMs" in end && end.timeMs >= Date.now();
  return name === "at" && [today(), dateAt(Date.now() + TIME_ZONE_LEAD_MS)].includes(text);
}

/** Runs `work`, which reads the index at a moment. If the index lacks it, the error names its first day, or today. */
export function atMoment<T>(
  { published, query }: Visit,
  moment: Moment | undefined,
  work: () => Promise<T>,
): Promise<T> {
  if (moment === undefined) return work();
  return inField(query.at === undefined ? "height" : "at", work, async () => {
    if (query.at === undefined) return undefined;
    const [first] = await readFirstAndLastDay(published.reader, { name: CHAIN_DAYS.name });
    return first !== undefined && "timeMs" in moment && dateAt(moment.timeMs) < first ? first : today();
  });
}

/** Gives the nearest date whose list of nodes is kept. */
export async function nearestRosterDate(published: Published, moment: Moment): Promise<string | undefined> {
  if ("height" in moment || moment.timeMs > Date.now()) return today();
  const distance = (day: string): number => Math.abs(Date.parse(day) - Date.parse(dateAt(moment.timeMs)));
  const kept = (await published.dayRuns()).filter(({ run }) => run.has_spans).map(({ day }) => day);
  return kept.sort((a, b) => distance(a) - distance(b))[0];
}

export const DAY_SECONDS = 86_400;
export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** Returns the day's number, which counts the UTC dates since 1970. */
export function dayOf(unixSeconds: number): number {
  return Math.floor(unixSeconds / DAY_SECONDS);
}

export function timeText(unixSeconds: number): string {
  return new Date(1000 * unixSeconds).toISOString();
}

export function isoTime(unixMs: number): string {
  return new Date(Math.max(0, unixMs)).toISOString();
}

/** Formats a day's number as YYYY-MM-DD. */
export function dateOfDay(day: number): string {
  return timeText(day * DAY_SECONDS).slice(0, 10);
}

export function dayOfDate(date: string): number {
  return dayOf(Date.parse(date) / 1000);
}

/** Returns the number of the day's month, which counts the months since 1970. */
export function monthOfDay(day: number): number {
  const date = new Date(day * DAY_MS);
  return 12 * (date.getUTCFullYear() - 1970) + date.getUTCMonth();
}

/** Formats the first date of a month's number as YYYY-MM-DD. */
export function dateOfMonth(month: number): string {
  return isoTime(Date.UTC(1970, month)).slice(0, 10);
}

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

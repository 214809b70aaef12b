import { DAY_MS } from "../../base/days.ts";
import { UsageError } from "../../base/errors.ts";
import { grouped, quoted } from "../../base/text.ts";

const CHUNKS_MAX = 100_000;

/** A range includes `sinceMs` and excludes `untilMs`. */
export interface TimeRange {
  readonly sinceMs: number;
  readonly untilMs: number;
}

export interface Window extends TimeRange {
  /** Each chunk is read by one query, oldest first. */
  readonly chunks: readonly TimeRange[];
}

export interface WindowSummary {
  readonly since: string;
  readonly until: string;
  readonly lookback_days: number;
  readonly chunks: number;
}

/** Parses an ISO 8601 date or time into Unix milliseconds. A time with no offset is in UTC. */
export function parseTime(text: string, flag: string): number {
  try {
    const hasOffset = /[T ].*(Z|[+-]\d\d(:?\d\d)?)$/i.test(text.trim());
    const time = hasOffset
      ? Temporal.Instant.from(text.trim())
      : Temporal.PlainDateTime.from(text.trim()).toZonedDateTime("UTC");
    return time.epochMilliseconds;
  } catch (cause) {
    throw new UsageError(`${flag} must be a time such as 2026-08-01 or 2026-08-01T12:00:00Z, not ${quoted(text)}`, {
      cause,
    });
  }
}

export function windowOf({ sinceMs, untilMs }: TimeRange, chunkMs: number): Window {
  if (sinceMs >= untilMs) throw new UsageError("--since must be before --until, which is now unless it is given");
  const length = Math.ceil((untilMs - sinceMs) / chunkMs);
  if (length > CHUNKS_MAX) throw new UsageError(`The window would take over ${grouped(CHUNKS_MAX)} queries`);
  const edge = (index: number): number => Math.min(untilMs, sinceMs + index * chunkMs);
  return {
    sinceMs,
    untilMs,
    chunks: Array.from({ length }, (_, index) => ({ sinceMs: edge(index), untilMs: edge(index + 1) })),
  };
}

export function describeWindow({ sinceMs, untilMs, chunks }: Window): WindowSummary {
  const format = (ms: number): string => new Date(ms).toISOString().replace(/(\.000)?Z/, "+00:00");
  const lookback_days = Math.round(1000 * (untilMs - sinceMs) / DAY_MS) / 1000;
  return { since: format(sinceMs), until: format(untilMs), lookback_days, chunks: chunks.length };
}

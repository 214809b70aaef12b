import { UsageError } from "../../base/errors.ts";
import { grouped, quoted } from "../../base/text.ts";

export const DAY_MS = 86_400_000;
const CHUNKS_MAX = 100_000;

/** From `sinceMs` up to, but not including, `untilMs`. */
export interface Span {
  readonly sinceMs: number;
  readonly untilMs: number;
}

export interface Window extends Span {
  /** Oldest first. */
  readonly chunks: readonly Span[];
}

export interface WindowSummary {
  readonly since: string;
  readonly until: string;
  readonly lookback_days: number;
  readonly chunks: number;
}

/** An ISO 8601 day or time, which is in UTC unless it says otherwise. */
export function parseTime(text: string, flag: string): number {
  try {
    const zoned = /[T ].*(Z|[+-]\d\d(:?\d\d)?)$/i.test(text.trim());
    const time = zoned
      ? Temporal.Instant.from(text.trim())
      : Temporal.PlainDateTime.from(text.trim()).toZonedDateTime("UTC");
    return time.epochMilliseconds;
  } catch (cause) {
    throw new UsageError(`${flag} must be a time such as 2026-08-01 or 2026-08-01T12:00:00Z, not ${quoted(text)}`, {
      cause,
    });
  }
}

export function windowOf({ sinceMs, untilMs }: Span, chunkMs: number): Window {
  if (sinceMs >= untilMs) throw new UsageError("--since must be before --until, which is now unless it is given");
  const length = Math.ceil((untilMs - sinceMs) / chunkMs);
  if (length > CHUNKS_MAX) throw new UsageError(`The window would take over ${grouped(CHUNKS_MAX)} queries`);
  const edge = (index: number): number => Math.min(untilMs, sinceMs + index * chunkMs);
  return {
    sinceMs,
    untilMs,
    chunks: Array.from({ length }, (_, at) => ({ sinceMs: edge(at), untilMs: edge(at + 1) })),
  };
}

export function describeWindow({ sinceMs, untilMs, chunks }: Window): WindowSummary {
  const text = (ms: number): string => new Date(ms).toISOString().replace(/(\.000)?Z/, "+00:00");
  const lookback_days = Math.round(1000 * (untilMs - sinceMs) / DAY_MS) / 1000;
  return { since: text(sinceMs), until: text(untilMs), lookback_days, chunks: chunks.length };
}

import { median } from "../../base/counts.ts";
import { HOUR_MS } from "../../base/days.ts";
import { STANDS_MS_MAX } from "../../queries/record/timeline.ts";

/** The usual interval is the median of this many. */
export const INTERVALS_COMPARED = 9;
/** The next run may be this many intervals away, since timers drift and some runs take longer. */
const INTERVALS_STOOD = 1.5;
/** Enough for a whole census between two rounds that are minutes apart. */
const STANDS_MS_MIN = HOUR_MS;

/**
 * Until when a run's result stands: past the time when the next is due, going by the runs before it. `earlierMs` are when
 * those finished, oldest first. With none, the next is taken to be a day away.
 */
export function standsUntilMs(finishedMs: number, earlierMs: readonly number[]): number {
  const times = [...earlierMs.slice(-INTERVALS_COMPARED), finishedMs];
  const intervals = times.slice(1).map((timeMs, index) => timeMs - times[index]!);
  const intervalMs = intervals.length === 0 ? Infinity : Math.max(intervals.at(-1)!, median(intervals)!);
  return finishedMs + Math.round(Math.min(STANDS_MS_MAX, Math.max(STANDS_MS_MIN, INTERVALS_STOOD * intervalMs)));
}

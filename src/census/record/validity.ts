import { median } from "../../base/counts.ts";
import { HOUR_MS } from "../../base/days.ts";
import { STANDS_MS_MAX } from "../../queries/record/timeline.ts";

/** The usual interval between runs is the median of this many recent ones. */
export const INTERVALS_COMPARED = 9;
/** The next run may be this many intervals away, since timers drift and some runs take longer. */
const VALID_FOR_INTERVALS = 1.5;
/** An hour leaves room for a full census between two rechecks that are otherwise minutes apart. */
const STANDS_MS_MIN = HOUR_MS;

/**
 * Returns the time until which a run's result is valid, which is somewhat after the next run is due. `earlierMs` holds
 * the finish times of earlier runs, oldest first. If there are none, the next run is taken to be a day away.
 */
export function standsUntilMs(finishedMs: number, earlierMs: readonly number[]): number {
  const times = [...earlierMs.slice(-INTERVALS_COMPARED), finishedMs];
  const intervals = times.slice(1).map((timeMs, index) => timeMs - times[index]!);
  const intervalMs = intervals.length === 0 ? Infinity : Math.max(intervals.at(-1)!, median(intervals)!);
  return finishedMs + Math.round(Math.min(STANDS_MS_MAX, Math.max(STANDS_MS_MIN, VALID_FOR_INTERVALS * intervalMs)));
}

/** Says when a job that repeats is next due. */
import { DAY_MS, HOUR_MS } from "../../base/days.ts";
import type { JobRecord } from "../../ops/run_state.ts";
import type { Step } from "./keep_going.ts";

/** A snapshot keeps the node from answering for minutes, so it is taken at this hour of the box's night. */
const NIGHT_HOUR = 3;

export type LastSuccess = JobRecord["lastSuccess"];

/** Returns the night that is nearest to `days` after `timeMs`. */
export function nightAfter(timeMs: number, days: number): number {
  const earliest = Temporal.Instant.fromEpochMilliseconds(timeMs + days * DAY_MS - 12 * HOUR_MS)
    .toZonedDateTimeISO(Temporal.Now.timeZoneId());
  const night = earliest.withPlainTime({ hour: NIGHT_HOUR });
  return (night.epochMilliseconds < earliest.epochMilliseconds ? night.add({ days: 1 }) : night).epochMilliseconds;
}

/** Returns the step that waits for the job's next turn, or undefined if it is due. */
export function waitIfNotDue(
  last: LastSuccess,
  everyMs: number,
  dueMsAfter: (last: NonNullable<LastSuccess>) => number,
): Step | undefined {
  const nowMs = Date.now();
  // A success that is dated in the future would hold the job up for as long as the clock was wrong.
  if (last === undefined || last.endedMs > nowMs) return undefined;
  const nextRunMs = dueMsAfter(last);
  return nextRunMs > nowMs ? { state: "waiting", nextRunMs, everyMs } : undefined;
}

/** Computes the rows of `nodes_history`, and trims the cached records that they are computed from. */
import { HOUR_MS } from "../../base/days.ts";
import {
  type NodeRecord,
  type RecordedRun,
  REMEMBERED_MS,
  resultsOf,
  scheduleFinder,
  timelineOf,
  uptimeOf,
} from "../../queries/record/timeline.ts";
import type { HistoryRow } from "../../tables/census.ts";
import { emptyRecord, type KnownNode, RUNS_KEPT_MS, SPANS_KEPT_MS } from "./recent.ts";

/** Uptimes are as of the last of `runs`. The maps are keyed by address. */
export function historyRowsOf(
  known: ReadonlyMap<string, KnownNode>,
  records: ReadonlyMap<string, NodeRecord>,
  runs: readonly RecordedRun[],
): HistoryRow[] {
  const nowMs = runs.at(-1)!.finishedMs;
  const monthAgoMs = nowMs - REMEMBERED_MS;
  const scheduleOf = scheduleFinder(runs);
  return Array.from(known, ([address, node]) => {
    const schedule = scheduleOf(node);
    const results = resultsOf(schedule, records.get(address) ?? emptyRecord());
    const timeline = timelineOf(schedule, results, monthAgoMs, nowMs);
    const last = results.at(-1);
    // No time has passed since this run. If it is the node's only test, its result alone gives the uptime.
    const uptimeFromThisRun = last !== undefined && schedule.finishesMs[last.end - 1] === nowMs
      ? Number(last.state === "up")
      : null;
    const uptimeIn = (hours: number): number | null =>
      uptimeOf(timeline, nowMs - hours * HOUR_MS).share ?? uptimeFromThisRun;
    const earlierRuns = schedule.countBefore(monthAgoMs + 1);
    return Object.assign({}, node, {
      uptime_2h: uptimeIn(2),
      uptime_8h: uptimeIn(8),
      uptime_1d: uptimeIn(24),
      uptime_7d: uptimeIn(7 * 24),
      uptime_30d: uptimeIn(30 * 24),
      tests_30d: results.reduce((sum, { start, end }) => sum + Math.max(0, end - Math.max(start, earlierRuns)), 0),
      checks: "",
    });
  });
}

/** `stretches` holds the start and the end of each interval in turn, oldest first. */
function dropEndedBefore(stretches: number[], timeMs: number, { keepLast }: { keepLast: boolean }): void {
  let count = 0;
  while (stretches[count + (keepLast ? 3 : 1)]! < timeMs) count += 2;
  stretches.splice(0, count);
}

/**
 * Drops the intervals that are too old to affect an uptime. Of the nodes that are down, only the `absentMax` that
 * answered most recently are kept. The addresses of dropped nodes are added to `changed`.
 */
export function trimRecords(
  records: Map<string, NodeRecord>,
  { known, changed }: { known: Map<string, KnownNode>; changed: Set<string> },
  { nowMs, absentMax }: { nowMs: number; absentMax: number },
): void {
  for (const address of changed) {
    const { spans, untested } = records.get(address)!;
    dropEndedBefore(spans, nowMs - RUNS_KEPT_MS, { keepLast: true });
    dropEndedBefore(untested, nowMs - RUNS_KEPT_MS, { keepLast: false });
  }
  const absent = records.entries().map(([address, { spans }]) => ({ address, lastSeenMs: spans.at(-1)! }))
    .filter(({ lastSeenMs }) => lastSeenMs < Infinity).toArray().sort((a, b) => b.lastSeenMs - a.lastSeenMs);
  absent.forEach(({ address, lastSeenMs }, rank) => {
    if (rank < absentMax && nowMs - lastSeenMs < SPANS_KEPT_MS) return;
    records.delete(address);
    known.delete(address);
    changed.add(address);
  });
}

/** Deletes what `--keep-days` has expired. Every figure and timeline of the days that are kept stays as it was. */
import { isoTime } from "../../base/days.ts";
import { dayOfRun, eligibleRuns, RUN_HEAD, type RunHead, runOfDay, startOfDay } from "../../queries/record/day_runs.ts";
import type { Scopes } from "../../queries/record/scope.ts";
import { spansEndedBefore } from "../../queries/record/spans.ts";
import { REMEMBERED_MS, STANDS_MS_MAX } from "../../queries/record/timeline.ts";
import type { Writer } from "../../store/view.ts";
import { NODES_CENSUS, NODES_NETWORKS } from "../../tables/census.ts";
import { NODES_SPANS, NODES_UNTESTED } from "../../tables/census_past.ts";
import { amendRuns, RUNS_AT_ONCE } from "./runs.ts";

/**
 * Picks the runs to keep for one day: the run that represents it and, if that run is not of the widest scope, one that
 * is, so that the day is still marked as partial.
 */
function runsToKeep(runs: readonly RunHead[], scopes: Scopes): RunHead[] {
  const { run } = runOfDay(runs, scopes);
  const { widest } = eligibleRuns(runs, scopes);
  return widest.includes(run) ? [run] : [widest.at(-1)!, run];
}

/** Deletes the spans and the surplus runs from before `firstDay`, which is the first day to keep in full. */
export async function dropBefore(writer: Writer, firstDay: string, scopes: Scopes): Promise<void> {
  const start = startOfDay(firstDay);
  const [stillValid] = await writer.select(NODES_CENSUS, {
    columns: ["finished_at"],
    where: [["finished_at", ">=", isoTime(Date.parse(start) - STANDS_MS_MAX)], ["stands_until", ">", start]],
    limit: 1,
  });
  const cutoff = stillValid !== undefined && stillValid.finished_at < start ? startOfDay(dayOfRun(stillValid)) : start;
  const runs: RunHead[] = await writer.select(NODES_CENSUS, {
    columns: RUN_HEAD,
    where: [["finished_at", "<", cutoff]],
  });
  const kept = Map.groupBy(runs, dayOfRun).values().flatMap((runsOfDay) => runsToKeep(runsOfDay, scopes)).toArray();
  const dropped = [...new Set(runs).difference(new Set(kept))].map(({ run_id }) => run_id);
  const recorded = kept.filter(({ has_spans, stands_until }) => has_spans || stands_until !== null);
  if (dropped.length + recorded.length === 0) return;
  while (dropped.length > 0) {
    const batch = dropped.splice(0, RUNS_AT_ONCE);
    for (const table of [NODES_CENSUS, NODES_NETWORKS]) await writer.delete(table, [["run_id", "in", batch]]);
  }
  // Runs lose `has_spans` before their spans are deleted, so that no reader takes part of a roster for all of it.
  await amendRuns(writer, new Map(recorded.map(({ run_id }) => [run_id, { has_spans: false, stands_until: null }])));
  // A node counts as down for 30 days after its span ends, and only that span says so. Spans are therefore kept longer.
  await writer.delete(NODES_SPANS, spansEndedBefore(isoTime(Date.parse(cutoff) - REMEMBERED_MS)));
  await writer.delete(NODES_UNTESTED, [["last_run", "<", cutoff]]);
}

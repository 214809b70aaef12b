/** What `--keep-days` deletes. Every figure and timeline of the days that are kept stays as it was. */
import { isoTime } from "../../base/days.ts";
import { contenders, dayOfRun, RUN_HEAD, type RunHead, runOfDay, startOfDay } from "../../queries/record/day_runs.ts";
import type { Scopes } from "../../queries/record/scope.ts";
import { spansEndedBefore } from "../../queries/record/spans.ts";
import { REMEMBERED_MS, STANDS_MS_MAX } from "../../queries/record/timeline.ts";
import type { Writer } from "../../store/view.ts";
import { NODES_CENSUS, NODES_NETWORKS } from "../../tables/census.ts";
import { NODES_SPANS, NODES_UNTESTED } from "../../tables/census_past.ts";
import { amendRuns, RUNS_AT_ONCE } from "./runs.ts";

/** The run that shows the day and, if that is not of the widest scope, one that is. So the day stays partial. */
function keptOf(runs: readonly RunHead[], scopes: Scopes): RunHead[] {
  const { run } = runOfDay(runs, scopes);
  const { widest } = contenders(runs, scopes);
  return widest.includes(run) ? [run] : [widest.at(-1)!, run];
}

/** `firstDay` is the first to keep. */
export async function dropBefore(writer: Writer, firstDay: string, scopes: Scopes): Promise<void> {
  const start = startOfDay(firstDay);
  const [stillStanding] = await writer.select(NODES_CENSUS, {
    columns: ["finished_at"],
    where: [["finished_at", ">=", isoTime(Date.parse(start) - STANDS_MS_MAX)], ["stands_until", ">", start]],
    limit: 1,
  });
  const time = stillStanding !== undefined && stillStanding.finished_at < start
    ? startOfDay(dayOfRun(stillStanding))
    : start;
  const runs: RunHead[] = await writer.select(NODES_CENSUS, { columns: RUN_HEAD, where: [["finished_at", "<", time]] });
  const kept = Map.groupBy(runs, dayOfRun).values().flatMap((own) => keptOf(own, scopes)).toArray();
  const dropped = [...new Set(runs).difference(new Set(kept))].map(({ run_id }) => run_id);
  const recorded = kept.filter(({ has_spans, stands_until }) => has_spans || stands_until !== null);
  if (dropped.length + recorded.length === 0) return;
  while (dropped.length > 0) {
    const some = dropped.splice(0, RUNS_AT_ONCE);
    for (const table of [NODES_CENSUS, NODES_NETWORKS]) await writer.delete(table, [["run_id", "in", some]]);
  }
  // Runs stop claiming their spans before those go, so that no reader takes part of a roster for all of it.
  await amendRuns(writer, new Map(recorded.map(({ run_id }) => [run_id, { has_spans: false, stands_until: null }])));
  // A node counts as down for a time after its span, and only the span says so.
  await writer.delete(NODES_SPANS, spansEndedBefore(isoTime(Date.parse(time) - REMEMBERED_MS)));
  await writer.delete(NODES_UNTESTED, [["last_run", "<", time]]);
}

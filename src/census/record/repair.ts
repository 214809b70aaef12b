/**
 * Recomputes spans and daily figures after earlier runs have been rewritten. In ClickHouse that takes many commits, so
 * a marker records that a repair is due, and the next writer finishes it.
 */
import { isoTime } from "../../base/days.ts";
import { type Reporter, silentReporter } from "../../base/reporter.ts";
import { dayOfRun } from "../../queries/record/day_runs.ts";
import { readScopes } from "../../queries/record/scope.ts";
import { closedAt } from "../../queries/record/spans.ts";
import { REMEMBERED_MS, resultsOf, scheduleFinder } from "../../queries/record/timeline.ts";
import { readMeta, writeMeta } from "../../store/own_tables.ts";
import type { RowChange, Writer } from "../../store/view.ts";
import { NODES_CENSUS, NODES_NETWORKS } from "../../tables/census.ts";
import { NODES_OPERATORS, NODES_SPANS, NODES_UNTESTED } from "../../tables/census_past.ts";
import { DAY_TABLES, daysFrom, recountDay } from "./days.ts";
import { readLastSpans, readRecentRecords, readRecentRuns } from "./recent.ts";
import { readLatestRun } from "./runs.ts";

/** This marker is set while the spans may still reflect runs that have been removed. */
const SPANS_MARKER = "crawl.repair_spans";
/** This marker holds the first day to recount, or is empty. */
const DAYS_MARKER = "crawl.recount_from";

/** Marks the days from `day` on for a recount. This must be called before spans are rewritten. */
export async function markForRecount(writer: Writer, day: string): Promise<void> {
  const marked = await readMeta(writer, DAYS_MARKER);
  if (!marked || day < marked) await writeMeta(writer, DAYS_MARKER, day);
}

/** Marks the spans for repair as well. This must be called before runs are rewritten or removed. */
export async function markForRepair(writer: Writer, day: string): Promise<void> {
  await markForRecount(writer, day);
  await writeMeta(writer, SPANS_MARKER, "due");
}

/** Removes the rows that withdrawn runs left behind. `latest` is the finish time of the latest run that remains. */
async function removeAfter(writer: Writer, latest: string): Promise<void> {
  for (const table of [NODES_SPANS, NODES_UNTESTED, NODES_OPERATORS, ...DAY_TABLES]) {
    await writer.undoUncommitted(table);
  }
  await writer.delete(NODES_NETWORKS, [["finished_at", ">", latest]]);
  await writer.delete(NODES_SPANS, [["first_seen", ">", latest]]);
  await writer.delete(NODES_UNTESTED, [["first_run", ">", latest]]);
  const overrunning = await writer.select(NODES_UNTESTED, { where: [["last_run", ">", latest]] });
  await writer.change([
    NODES_UNTESTED,
    overrunning.map((before) => ({ before, after: { ...before, last_run: latest } })),
  ]);
  for (const table of DAY_TABLES) await writer.delete(table, [["day", ">", dayOfRun({ finished_at: latest })]]);
}

/** Opens each node's last span again, unless a run that remains has found the node down or has forgotten it. */
async function reopenSpans(writer: Writer, latestMs: number): Promise<void> {
  const scheduleOf = scheduleFinder(await readRecentRuns(writer, latestMs, await readScopes(writer)));
  const records = await readRecentRecords(writer, latestMs);
  const changes: RowChange[] = [];
  for (const [address, span] of await readLastSpans(writer, latestMs)) {
    const schedule = scheduleOf(span);
    const last = resultsOf(schedule, records.get(address)!).at(-1);
    if (span.last_seen === null || last?.state !== "up") continue;
    const lastSeenMs = schedule.finishesMs[last.end - 1]!;
    const isKnown = latestMs - lastSeenMs < REMEMBERED_MS;
    const after = isKnown ? { ...span, last_seen: null, length_class: null } : closedAt(span, isoTime(lastSeenMs));
    changes.push({ before: span, after });
  }
  await writer.change([NODES_SPANS, changes]);
}

/** Recounts the days that are marked, if any are. */
export async function finishRecount(writer: Writer, reporter: Reporter): Promise<void> {
  const first = await readMeta(writer, DAYS_MARKER);
  if (!first) return;
  const days = [...await daysFrom(writer, first)];
  for (const [done, day] of days.entries()) {
    reporter.progress({ phase: "recount", done, total: days.length, unit: "days" });
    await recountDay(writer, day);
  }
  await writeMeta(writer, DAYS_MARKER, "");
}

/** Repairs the spans and recounts the days, where a marker says that this is due. */
export async function finishRepair(writer: Writer, reporter: Reporter = silentReporter): Promise<void> {
  if (await readMeta(writer, SPANS_MARKER)) {
    const latest = (await readLatestRun(writer))?.finished_at ?? isoTime(0);
    await removeAfter(writer, latest);
    await reopenSpans(writer, Date.parse(latest));
    await writeMeta(writer, SPANS_MARKER, "");
  }
  await finishRecount(writer, reporter);
}

/** Moves the runs that are dated after a time to `bitcensus_meta`. The caller must then call `finishRepair`. */
export async function withdrawRuns(writer: Writer, after: string): Promise<void> {
  const where = [["finished_at", ">", after]] as const;
  const runs = await writer.select(NODES_CENSUS, { where });
  if (runs.length === 0) return;
  const day = dayOfRun(runs[0]!);
  await markForRepair(writer, day);
  for (const run of runs) await writeMeta(writer, `crawl.withdrawn.${run.run_id}`, JSON.stringify(run));
  await writer.delete(NODES_CENSUS, where);
}

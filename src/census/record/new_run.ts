/** Stores a finished run, with the spans, history and daily figures that follow from it. */
import { hash } from "node:crypto";
import { countBy, sum } from "../../base/counts.ts";
import { isoTime } from "../../base/days.ts";
import { formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import { dayOfRun } from "../../queries/record/day_runs.ts";
import { readScopes, type Scope } from "../../queries/record/scope.ts";
import type { RecordedRun } from "../../queries/record/timeline.ts";
import type { Writer } from "../../store/view.ts";
import {
  type NetworkRow,
  NODES_CENSUS,
  NODES_HISTORY,
  NODES_NETWORKS,
  NODES_SEEN,
  publicSummary,
  type StoredRun,
} from "../../tables/census.ts";
import { NODES_SCOPES, NODES_SPANS, NODES_UNTESTED, type ScopeRow } from "../../tables/census_past.ts";
import type { FailureReason } from "../net/outcome.ts";
import type { Census, CrawlSummary } from "../summary/summary.ts";
import { RunChanges, type Turnover } from "./run_changes.ts";
import { dayChangesOf, recountDay } from "./days.ts";
import { historyRowsOf, trimRecords } from "./history.ts";
import { readRecentPast } from "./recent.ts";
import type { RecordCache, RecordUpdate } from "./record_cache.ts";
import { runKeyOf } from "./runs.ts";
import { standsUntilMs } from "./validity.ts";

type HistoryColumns = Pick<StoredRun, "has_spans" | "stands_until" | "scope_id" | "left_out">;

export function rowsOfRun(
  summary: CrawlSummary,
  historyColumns: HistoryColumns,
): { run: StoredRun; networks: NetworkRow[] } {
  const { run_id, started_at, finished_at, reachable, candidates, tested, located, complete, recheck } = summary;
  const { onion_candidates, i2p_candidates, joined: nodes_joined, left: nodes_left } = summary;
  const counts = { reachable, candidates, tested, located, onion_candidates, i2p_candidates, nodes_joined, nodes_left };
  const text = JSON.stringify(publicSummary(summary));
  return {
    run: { run_id, started_at, finished_at, ...counts, complete, recheck, summary: text, ...historyColumns },
    networks: Object.entries(summary.by_network).map(([network, { joined, left, ...rest }]) => (
      { run_id, finished_at, network, ...rest, nodes_joined: joined, nodes_left: left }
    )),
  };
}

/** Stores the run's scope if it is new, and resolves to its id. */
export async function recordScope(writer: Writer, { run: { limits }, summary }: Census): Promise<string> {
  const listOf = (items: readonly string[]): string => [...new Set(items)].sort().join(" ");
  const scope: Omit<ScopeRow, "scope_id"> = {
    networks: listOf(Object.entries(summary.by_network).flatMap(([name, { dialed }]) => dialed ? name : [])),
    only_ranges: listOf(limits.only),
    excluded_ranges: listOf(limits.exclude),
    v2_only: limits.transport === "v2",
    addr_max_age_days: limits.addrMaxAgeDays ?? null,
  };
  const scope_id = hash("sha256", JSON.stringify(scope)).slice(0, 12);
  const stored = await writer.select(NODES_SCOPES, { where: [["scope_id", "=", scope_id]] });
  if (stored.length === 0) await writer.upsert(NODES_SCOPES, [{ scope_id, ...scope }]);
  return scope_id;
}

/**
 * Prefers the runs of the same scope, because machines that share a store may each have their own scope and schedule.
 */
function comparableFinishTimes(runs: readonly RecordedRun[], scope: Scope): number[] {
  const alike = runs.filter((run) => run.scope === scope);
  return (alike.length > 0 ? alike : runs).map(({ finishedMs }) => finishedMs);
}

function failuresOf({ candidates }: Census): Map<string, FailureReason> {
  const failures = new Map<string, FailureReason>();
  for (const candidate of candidates) {
    if (candidate.outcome?.kind === "failed") failures.set(formatEndpoint(candidate), candidate.outcome.reason);
  }
  return failures;
}

function withTurnover(summary: CrawlSummary, turnover: ReadonlyMap<string, Turnover>): CrawlSummary {
  const networks = Object.entries(summary.by_network)
    .map(([name, counts]) => [name, { ...counts, ...counts.dialed && turnover.get(name) }] as const);
  const total = (key: keyof Turnover): number | null => {
    const known = networks.flatMap(([, counts]) => counts[key] ?? []);
    return known.length === 0 ? null : sum(known);
  };
  const by_network = Object.fromEntries(networks) as CrawlSummary["by_network"];
  return { ...summary, joined: total("joined"), left: total("left"), by_network };
}

/** Publishes the run as the latest. At most `absentMax` nodes that are down are remembered. */
export async function addLatestRun(
  writer: Writer,
  census: Census,
  { previous, cache, absentMax }: { previous: StoredRun | undefined; cache: RecordCache; absentMax: number },
): Promise<{ summary: CrawlSummary; update: RecordUpdate }> {
  const { roster, run: { startedAtMs: startedMs } } = census;
  const finishedMs = census.run.finishedAtMs!;
  const scope_id = await recordScope(writer, census);
  const scopes = await readScopes(writer);
  const scope = scopes(scope_id);
  const past = await readRecentPast(writer, previous, { scopes, cache });
  const recorded = {
    finishedMs,
    scope,
    standsUntilMs: standsUntilMs(finishedMs, comparableFinishTimes(past.runs, scope)),
  };
  const changes = new RunChanges(past, { ...recorded, startedMs, roster, failures: failuresOf(census) });
  trimRecords(past.records, changes, { nowMs: finishedMs, absentMax });

  const left_out = changes.leftOut.length;
  const left_out_by_network = countBy(changes.leftOut.map(({ network }) => network));
  const summary = { ...withTurnover(census.summary, changes.turnover), left_out, left_out_by_network };
  const stands_until = isoTime(recorded.standsUntilMs);
  const { run, networks } = rowsOfRun(summary, { has_spans: true, stands_until, scope_id, left_out });
  const history = historyRowsOf(changes.known, past.records, [...past.runs, recorded]);
  await writer.publishRun(
    runKeyOf(run),
    [[NODES_SEEN, roster], [NODES_HISTORY, history], [NODES_NETWORKS, networks], [NODES_CENSUS, [run]]],
    [
      [NODES_SPANS, changes.spans],
      [NODES_UNTESTED, changes.untested],
      ...await dayChangesOf(writer, run, { roster, scopes }),
    ],
  );
  const changed = past.isFromCache ? changes.changed : undefined;
  return { summary, update: { runId: run.run_id, records: past.records, changed } };
}

/** Stores only the counts of a run that finished before the latest, because the spans have already moved past it. */
export async function addOvertakenRun(writer: Writer, census: Census): Promise<void> {
  const scope_id = await recordScope(writer, census);
  const { run, networks } = rowsOfRun(census.summary, {
    has_spans: false,
    stands_until: null,
    scope_id,
    left_out: null,
  });
  await writer.publishRun(runKeyOf(run), [[NODES_NETWORKS, networks], [NODES_CENSUS, [run]]]);
  await recountDay(writer, dayOfRun(run));
}

/**
 * Migrates the census tables from formats 1 and 2. Format 1 kept a node's last 30 days only as the text in
 * `nodes_history.checks`. Format 2 has spans, but its runs have no `stands_until`, it ends a span at any run that lacks
 * the node, and it writes an untested stretch only at the node's next test.
 */
import { isoTime } from "../../base/days.ts";
import { formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import { dayOfRun, RUN_HEAD } from "../../queries/record/day_runs.ts";
import { closedAt, IS_OPEN } from "../../queries/record/spans.ts";
import { REMEMBERED_MS } from "../../queries/record/timeline.ts";
import type { RowChange, View, Writer } from "../../store/view.ts";
import { type HistoryRow, NODES_CENSUS, NODES_HISTORY, NODES_SEEN, type StoredRun } from "../../tables/census.ts";
import { NODES_SPANS, NODES_UNTESTED, type SpanRow, type UntestedRow } from "../../tables/census_past.ts";
import { isDue } from "../history/backoff.ts";
import { spanOf } from "./run_changes.ts";
import { markForRepair } from "./repair.ts";
import { amendRuns } from "./runs.ts";
import { INTERVALS_COMPARED, standsUntilMs } from "./validity.ts";

const RUN_COLUMNS = [...RUN_HEAD, "started_at", "reachable", "nodes_joined", "nodes_left"] as const;
type OldRun = Pick<StoredRun, typeof RUN_COLUMNS[number]>;

interface Stretch {
  /** `start` and `end` index the runs, newest first. `end` is exclusive. */
  readonly start: number;
  readonly end: number;
  /** The letter is `u` for up, `d` for down or `n` for not tested. */
  readonly letter: string;
}

/** `12u3d5n` is twelve runs up, before them three down, and before those five that did not test the node. */
function stretchesIn(checks: string): Stretch[] {
  let end = 0;
  return Array.from(checks.matchAll(/(\d+)([udn])/g), ([, count, letter]) => {
    const start = end;
    end += Number(count);
    return { start, end, letter: letter! };
  });
}

/**
 * Returns the runs that `checks` covers, newest first. `checks` omits a run that was published after a later one, so
 * runs are matched by their counts of reachable nodes.
 */
function runsInChecks(runs: readonly OldRun[], history: readonly HistoryRow[]): OldRun[] {
  const countChanges = new Int32Array(runs.length + 1);
  for (const { checks } of history) {
    for (const { start, end } of stretchesIn(checks).filter(({ letter }) => letter === "u")) {
      countChanges[Math.min(start, runs.length)]!++;
      countChanges[Math.min(end, runs.length)]!--;
    }
  }
  const since = isoTime(Date.parse(runs.at(-1)!.finished_at) - REMEMBERED_MS);
  const matched: OldRun[] = [];
  let answered = countChanges[0]!;
  for (const run of runs.toReversed()) {
    // The history has forgotten some nodes of the older runs, so their counts cannot match.
    if (run.reachable !== answered && (run.finished_at > since || answered === 0)) continue;
    matched.push(run);
    answered += countChanges[matched.length]!;
  }
  return matched;
}

function inferredSpan(node: HistoryRow, first: string, last: string): SpanRow {
  const { host, port, network, user_agent, protocol_version, services } = node;
  const unknown = { chain: null, fork_height: null, country: null, asn: null, as_name: null };
  const claims = { host, port, network, user_agent, protocol_version, services, ...unknown };
  return closedAt({ ...claims, first_seen: first, last_seen: null, length_class: null, inferred: true }, last);
}

/** Converts a node's `checks` into rows, for the indexes from `from` up to `to` in `runs`, which are newest first. */
function rowsOfChecks(
  node: HistoryRow,
  runs: readonly OldRun[],
  { from, to }: { from: number; to: number },
): { spans: SpanRow[]; untested: UntestedRow[] } {
  const rows = { spans: [] as SpanRow[], untested: [] as UntestedRow[] };
  let last_seen = "";
  let last_tested = "";
  for (const { start, end, letter } of stretchesIn(node.checks).reverse()) {
    if (Math.max(start, from) >= Math.min(end, to)) continue;
    const first = runs[Math.min(end, to) - 1]!;
    const last = runs[Math.max(start, from)]!;
    if (letter === "u") {
      last_seen = last.finished_at;
      rows.spans.push(inferredSpan(node, first.finished_at, last_seen));
    } else if (last_seen === "" && letter === "d") {
      // The node answered before its checks begin. Without a span, the runs that found it down would not count.
      last_seen = isoTime(Date.parse(first.finished_at) - 1);
      rows.spans.push(inferredSpan(node, last_seen, last_seen));
    }
    if (letter !== "n") last_tested = last.finished_at;
    else if (last_seen !== "" && isDue({ last_seen, last_tested }, Date.parse(last.started_at))) {
      rows.untested.push({
        host: node.host,
        port: node.port,
        first_run: first.finished_at,
        last_run: last.finished_at,
      });
    }
  }
  return rows;
}

/**
 * Returns the untested stretch from the node's last test to the latest run, unless it was skipped for being long down.
 */
function untestedSinceLastTest(node: HistoryRow, runs: readonly OldRun[]): UntestedRow[] {
  const latest = runs.at(-1)!;
  const count = Number(/^(\d+)n/.exec(node.checks)?.[1] ?? 0);
  const first = count === 0 ? undefined : runs[Math.max(0, runs.length - count)];
  if (first === undefined || !isDue(node, Date.parse(latest.started_at))) return [];
  return [{ host: node.host, port: node.port, first_run: first.finished_at, last_run: latest.finished_at }];
}

const hasSpans = ({ has_spans }: OldRun): boolean => has_spans;

/**
 * Returns the range of indexes in `checked` whose runs have no spans. Those runs come before the first span or, if the
 * user could not write spans, after the last run that has them. The latest run is left out, because it has its roster.
 */
async function rangeWithoutSpans(
  view: View,
  checked: readonly OldRun[],
  latest: OldRun,
): Promise<{ from: number; to: number }> {
  const indexOrEnd = (test: (run: OldRun) => boolean): number => {
    const index = checked.findIndex(test);
    return index < 0 ? checked.length : index;
  };
  if (!latest.has_spans) return { from: 1, to: indexOrEnd(hasSpans) };
  const [first] = await view.select(NODES_SPANS, { where: [() => "NOT inferred"], limit: 1 });
  return {
    from: indexOrEnd(({ finished_at }) => first !== undefined && finished_at < first.first_seen),
    to: checked.length,
  };
}

const asInserts = (rows: readonly object[]): RowChange[] => rows.map((after) => ({ after }));

/** Gives the latest run its spans. Returns false if its roster is missing, as for a run from another crawler. */
async function addLatestSpans(writer: Writer, latest: OldRun, lastWithSpans: OldRun | undefined): Promise<boolean> {
  const open = await writer.select(NODES_SPANS, { where: [IS_OPEN, ["first_seen", "<", latest.finished_at]] });
  const closed = open.map((span) => closedAt(span, lastWithSpans?.finished_at ?? span.first_seen));
  const roster = await writer.select(NODES_SEEN);
  const hasRoster = roster.length === latest.reachable;
  const begun = hasRoster ? roster.map((row) => spanOf(row, latest.finished_at)) : [];
  await writer.change([NODES_SPANS, asInserts([...closed, ...begun])]);
  return hasRoster;
}

/**
 * Computes `stands_until` and `left_out` for each run, by run id. A run's untested nodes are estimated as the amount by
 * which its count falls short of the previous run's, after allowing for the nodes that joined and left.
 */
function amendmentsOf(runs: readonly OldRun[]): Map<string, Partial<StoredRun>> {
  const finishesMs = runs.map(({ finished_at }) => Date.parse(finished_at));
  const amendments = new Map<string, Partial<StoredRun>>();
  let untested = 0;
  // Untested nodes count as up until the result of the last run that tested them expires.
  let upUntil = "";
  runs.forEach((run, index) => {
    const earlierMs = finishesMs.slice(Math.max(0, index - INTERVALS_COMPARED), index);
    const stands_until = run.stands_until ?? isoTime(standsUntilMs(finishesMs[index]!, earlierMs));
    const expected = (runs[index - 1]?.reachable ?? 0) + (run.nodes_joined ?? 0) - (run.nodes_left ?? 0);
    const isCompared = run.nodes_joined !== null && run.finished_at < upUntil;
    untested = isCompared ? Math.max(0, untested + expected - run.reachable) : 0;
    if (untested === 0) upUntil = stands_until;
    if (run.stands_until === null) {
      amendments.set(run.run_id, { stands_until, left_out: run.complete ? untested : null });
    }
  });
  return amendments;
}

export const needsMigration = (latest: StoredRun | undefined): boolean =>
  latest?.stands_until === null && latest.scope_id === null;

/** The migration is safe to repeat, because it writes the latest run last. The caller must then call `finishRepair`. */
export async function migrateCensus(writer: Writer): Promise<void> {
  const runs: OldRun[] = await writer.select(NODES_CENSUS, { columns: RUN_COLUMNS });
  const latest = runs.at(-1)!;
  const history = await writer.select(NODES_HISTORY, { unordered: true });
  const checked = runsInChecks(runs, history);
  await markForRepair(writer, dayOfRun(runs.find(({ stands_until }) => stands_until === null)!));

  const range = await rangeWithoutSpans(writer, checked, latest);
  const inferredRuns = new Set(checked.slice(range.from, range.to));
  const recorded = runs.filter((run) => run.has_spans || run === latest || inferredRuns.has(run));
  const inferred = inferredRuns.size === 0 ? [] : history.map((node) => rowsOfChecks(node, checked, range));
  const untested = [
    ...inferred.flatMap((rows) => rows.untested),
    ...history.flatMap((node) => untestedSinceLastTest(node, recorded)),
  ];
  const byStart = new Map(untested.map((row) => [`${formatEndpoint(row)} ${row.first_run}`, row]));
  await writer.change([NODES_UNTESTED, asInserts([...byStart.values()])]);
  await writer.change([NODES_SPANS, asInserts(inferred.flatMap((rows) => rows.spans))]);
  const latestHasSpans = latest.has_spans || await addLatestSpans(writer, latest, runs.findLast(hasSpans));

  const amendments = amendmentsOf(recorded);
  amendments.set(latest.run_id, { ...amendments.get(latest.run_id), has_spans: latestHasSpans });
  await amendRuns(writer, amendments);
}

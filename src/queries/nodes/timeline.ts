/** When a node was up, down or untested, and its uptime by time. */
import { median } from "../../base/counts.ts";
import type { HistoryRow, StoredRun } from "../../tables/census.ts";
import type { SpanRow, UntestedRow } from "../../tables/census_past.ts";

const DAY_MS = 86_400_000;
/** The crawl forgets a node that has been missing for this long. */
const REMEMBERED_MS = 30 * DAY_MS;
/** A wait for the next run of over this many times the usual one means that the crawl was not running. */
const USUAL_WAITS_MAX = 3;

export type NodeState = "up" | "down" | "not tested";

export interface Stretch {
  readonly fromMs: number;
  toMs: number;
  readonly state: NodeState;
}

export interface NodeRecords {
  /** Those that have spans. Like the next two, oldest first. */
  readonly runs: readonly Pick<StoredRun, "started_at" | "finished_at">[];
  readonly spans: readonly SpanRow[];
  readonly untested: readonly UntestedRow[];
  readonly history: HistoryRow | undefined;
}

/** A function for the node's state in a run. Ask it about runs in order. */
function stateFinder({ spans, untested, history }: NodeRecords): (time: string) => NodeState {
  let [span, gap] = [-1, -1];
  return (time) => {
    while (spans[span + 1] !== undefined && spans[span + 1]!.first_seen <= time) span++;
    while (untested[gap + 1] !== undefined && untested[gap + 1]!.first_run <= time) gap++;
    // A node that last answered before there were spans has only its history.
    const lastSeen = span >= 0 ? spans[span]!.last_seen ?? time : history?.last_seen;
    if (span >= 0 && lastSeen! >= time) return "up";
    const isRemembered = lastSeen !== undefined && lastSeen < time &&
      Date.parse(time) - Date.parse(lastSeen) < REMEMBERED_MS;
    const wasSkipped = gap >= 0 && untested[gap]!.last_run >= time ||
      history !== undefined && history.last_tested < time;
    return isRemembered && !wasSkipped ? "down" : "not tested";
  };
}

/** It covers all of the time from `fromMs` to `toMs`. A run's result stands until the next run, unless that comes late. */
export function timelineOf(records: NodeRecords, fromMs: number, toMs: number): Stretch[] {
  const [stateAt, timeline] = [stateFinder(records), [] as Stretch[]];
  const { runs } = records, finishes = runs.map(({ finished_at }) => Date.parse(finished_at));
  const usualMs = Math.min(DAY_MS, median(finishes.slice(1).map((ms, index) => ms - finishes[index]!)) ?? DAY_MS / 24);
  const extendTo = (ms: number, state: NodeState): void => {
    const [last, endMs] = [timeline.at(-1), Math.min(ms, toMs)];
    if (endMs <= (last?.toMs ?? fromMs)) return;
    if (last?.state === state) last.toMs = endMs;
    else timeline.push({ fromMs: last?.toMs ?? fromMs, toMs: endMs, state });
  };
  runs.forEach(({ finished_at }, index) => {
    const [finishMs, next] = [finishes[index]!, runs[index + 1]];
    const inTime = next !== undefined && Date.parse(next.started_at) - finishMs <= USUAL_WAITS_MAX * usualMs;
    extendTo(finishMs, "not tested");
    extendTo(inTime ? finishes[index + 1]! : finishMs + usualMs, stateAt(finished_at));
  });
  extendTo(toMs, "not tested");
  return timeline;
}

export interface Uptime {
  /** Of the tested time, the share that it was up. Null if there is none. */
  readonly share: number | null;
  readonly tested_s: number;
}

export function uptimeOf(timeline: readonly Stretch[], sinceMs = 0): Uptime {
  const timeIn = (wanted: NodeState): number =>
    timeline.reduce(
      (sum, { fromMs, toMs, state }) => state === wanted ? sum + Math.max(0, toMs - Math.max(fromMs, sinceMs)) : sum,
      0,
    );
  const [upMs, downMs] = [timeIn("up"), timeIn("down")];
  return { share: upMs + downMs === 0 ? null : upMs / (upMs + downMs), tested_s: Math.round((upMs + downMs) / 1000) };
}

/** Works out from the runs and a node's spans when it was up, down or not tested, and its uptime. */
import { DAY_MS } from "../../base/days.ts";
import type { Condition } from "../../store/query.ts";
import type { NodeRow } from "../../tables/census.ts";
import type { SpanRow, UntestedRow } from "../../tables/census_past.ts";
import type { RunHead } from "./day_runs.ts";
import type { Scope, Scopes } from "./scope.ts";

/** The crawl forgets a node that has not answered for this long. */
export const REMEMBERED_MS = 30 * DAY_MS;
/** A run's result is taken to hold for no longer than this. */
export const STANDS_MS_MAX = 1.5 * DAY_MS;

export type NodeState = "up" | "down" | "not tested";

/** Each list is flat: it holds the times of the first and the last run of each stretch in turn, oldest first. */
export interface NodeRecord {
  /** A span that is still open ends at infinity. */
  readonly spans: number[];
  readonly untested: number[];
}

export function spanTimes({ first_seen, last_seen }: Pick<SpanRow, "first_seen" | "last_seen">): [number, number] {
  return [Date.parse(first_seen), last_seen === null ? Infinity : Date.parse(last_seen)];
}

export function untestedTimes({ first_run, last_run }: UntestedRow): [number, number] {
  return [Date.parse(first_run), Date.parse(last_run)];
}

export interface RecordedRun {
  readonly finishedMs: number;
  readonly standsUntilMs: number;
  readonly scope: Scope;
}

/** This condition on `nodes_census` selects the runs whose roster is recorded in the spans. */
export const IS_RECORDED: Condition = () => "stands_until IS NOT NULL OR has_spans";

export const RECORDED_RUN_COLUMNS = ["finished_at", "stands_until", "scope_id"] as const;

export function recordedRunOf(
  { finished_at, stands_until, scope_id }: Pick<RunHead, typeof RECORDED_RUN_COLUMNS[number]>,
  scopes: Scopes,
): RecordedRun {
  const finishedMs = Date.parse(finished_at);
  // Only a store that has yet to be migrated lacks `stands_until`.
  const standsUntilMs = stands_until === null ? finishedMs + STANDS_MS_MAX : Date.parse(stands_until);
  return { finishedMs, standsUntilMs, scope: scopes(scope_id) };
}

/** Holds the runs that have a given node in their scope, oldest first. */
export class Schedule {
  readonly finishesMs: Float64Array;
  readonly standsUntilMs: Float64Array;
  /** These are the indexes of the runs whose result expired before the next run finished. */
  readonly lapsed: readonly number[];

  constructor(runs: readonly RecordedRun[]) {
    this.finishesMs = Float64Array.from(runs, ({ finishedMs }) => finishedMs);
    this.standsUntilMs = Float64Array.from(runs, ({ standsUntilMs }) => standsUntilMs);
    this.lapsed = runs.flatMap(({ standsUntilMs }, run) => standsUntilMs < (runs[run + 1]?.finishedMs ?? 0) ? run : []);
  }

  /**
   * Counts the runs that finished before a time. The caller knows that there are at least `least`, so the search starts
   * there.
   */
  countBefore(timeMs: number, least = 0): number {
    const { length } = this.finishesMs;
    let reach = 16;
    while (least + reach < length && this.finishesMs[least + reach]! < timeMs) reach *= 4;
    let low = least;
    let high = Math.min(length, least + reach);
    while (low < high) {
      const middle = low + high >> 1;
      if (this.finishesMs[middle]! < timeMs) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** Gives a node's schedule. Nodes that are in the same scopes share one. */
export function scheduleFinder(runs: readonly RecordedRun[]): (node: Pick<NodeRow, "network" | "host">) => Schedule {
  const scopes = [...new Set(runs.map(({ scope }) => scope))];
  const schedules = new Map<string, Schedule>();
  return (node) => {
    const included = scopes.map((scope) => scope.includes(node));
    return schedules.getOrInsertComputed(
      included.join(),
      () => new Schedule(runs.filter(({ scope }) => included[scopes.indexOf(scope)])),
    );
  };
}

/**
 * Holds consecutive runs that all count a node as up, or all as down. `start` and the exclusive `end` index a schedule.
 */
export interface Result {
  readonly start: number;
  readonly end: number;
  readonly state: "up" | "down";
}

/**
 * A node is up in the runs of its spans, and down in the runs that follow a span until it is forgotten. That includes
 * the runs that skip it because it has long been down. The runs that could not test it count neither way.
 */
export function resultsOf(schedule: Schedule, { spans, untested }: NodeRecord): Result[] {
  const results: Result[] = [];
  let gap = 0;
  const add = (start: number, end: number, state: Result["state"]): void => {
    for (; gap < untested.length && start < end; gap += 2) {
      const gapStart = schedule.countBefore(untested[gap]!);
      const gapEnd = schedule.countBefore(untested[gap + 1]! + 1);
      if (gapStart >= end) break;
      if (gapStart > start) results.push({ start, end: gapStart, state });
      start = Math.max(start, gapEnd);
      if (gapEnd > end) break;
    }
    if (start < end) results.push({ start, end, state });
  };
  let start = schedule.countBefore(spans[0] ?? Infinity);
  for (let span = 0; span < spans.length; span += 2) {
    const lastMs = spans[span + 1]!;
    const nextMs = spans[span + 2] ?? Infinity;
    const end = schedule.countBefore(lastMs + 1, start);
    add(start, end, "up");
    start = schedule.countBefore(nextMs, end);
    add(end, nextMs <= lastMs + REMEMBERED_MS ? start : schedule.countBefore(lastMs + REMEMBERED_MS, end), "down");
  }
  return results;
}

export interface Stretch {
  readonly fromMs: number;
  toMs: number;
  readonly state: NodeState;
}

/** The timeline covers all the time from `fromMs` to `toMs`. A result holds until the next one, or until it expires. */
export function timelineOf(schedule: Schedule, results: readonly Result[], fromMs: number, toMs: number): Stretch[] {
  const { finishesMs, standsUntilMs, lapsed } = schedule;
  const timeline: Stretch[] = [];
  let reachedMs = fromMs;
  const extendTo = (timeMs: number, state: NodeState): void => {
    const endMs = Math.min(timeMs, toMs);
    if (endMs <= reachedMs) return;
    const last = timeline.at(-1);
    if (last?.state === state) last.toMs = endMs;
    else timeline.push({ fromMs: reachedMs, toMs: endMs, state });
    reachedMs = endMs;
  };
  let lapse = 0;
  results.forEach(({ start, end, state }, index) => {
    extendTo(finishesMs[start]!, "not tested");
    for (; lapse < lapsed.length && lapsed[lapse]! < end - 1; lapse++) {
      const run = lapsed[lapse]!;
      if (run < start) continue;
      extendTo(standsUntilMs[run]!, state);
      extendTo(finishesMs[run + 1]!, "not tested");
    }
    const next = results[index + 1];
    extendTo(Math.min(standsUntilMs[end - 1]!, next === undefined ? Infinity : finishesMs[next.start]!), state);
  });
  extendTo(toMs, "not tested");
  return timeline;
}

export interface Uptime {
  /** This is the share of the tested time in which the node was up, or null if it was never tested. */
  readonly share: number | null;
  readonly tested_s: number;
}

export function uptimeOf(timeline: readonly Stretch[], sinceMs = 0): Uptime {
  let upMs = 0;
  let testedMs = 0;
  for (let index = timeline.length - 1; index >= 0 && timeline[index]!.toMs > sinceMs; index--) {
    const { fromMs, toMs, state } = timeline[index]!;
    const lengthMs = toMs - Math.max(fromMs, sinceMs);
    if (state !== "not tested") testedMs += lengthMs;
    if (state === "up") upMs += lengthMs;
  }
  return { share: testedMs === 0 ? null : upMs / testedMs, tested_s: Math.round(testedMs / 1000) };
}

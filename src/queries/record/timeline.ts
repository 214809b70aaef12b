/** When a node was up, down or not tested, and its uptime. All of it follows from the runs and the node's spans. */
import { DAY_MS } from "../../base/days.ts";
import type { Condition } from "../../store/query.ts";
import type { NodeRow } from "../../tables/census.ts";
import type { SpanRow, UntestedRow } from "../../tables/census_past.ts";
import type { RunHead } from "./day_runs.ts";
import type { Scope, Scopes } from "./scope.ts";

/** The crawl forgets a node that has not answered for this long. */
export const REMEMBERED_MS = 30 * DAY_MS;
/** No run's result stands for longer. */
export const STANDS_MS_MAX = 1.5 * DAY_MS;

export type NodeState = "up" | "down" | "not tested";

/** Each list has the times of the first and the last run of each stretch in turn, oldest first. */
export interface NodeRecord {
  /** One that lasts ends at infinity. */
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

/** A condition on `nodes_census`: the spans say who answered the run. */
export const IS_RECORDED: Condition = () => "stands_until IS NOT NULL OR has_spans";

export const RECORDED_RUN_COLUMNS = ["finished_at", "stands_until", "scope_id"] as const;

export function recordedRunOf(
  { finished_at, stands_until, scope_id }: Pick<RunHead, typeof RECORDED_RUN_COLUMNS[number]>,
  scopes: Scopes,
): RecordedRun {
  const finishedMs = Date.parse(finished_at);
  // Only a store that has yet to be migrated lacks it.
  const standsUntilMs = stands_until === null ? finishedMs + STANDS_MS_MAX : Date.parse(stands_until);
  return { finishedMs, standsUntilMs, scope: scopes(scope_id) };
}

/** The runs that have a node in their scope, oldest first. */
export class Schedule {
  readonly finishesMs: Float64Array;
  readonly standsUntilMs: Float64Array;
  /** The runs whose result ran out before the next finished. */
  readonly lapsed: readonly number[];

  constructor(runs: readonly RecordedRun[]) {
    this.finishesMs = Float64Array.from(runs, ({ finishedMs }) => finishedMs);
    this.standsUntilMs = Float64Array.from(runs, ({ standsUntilMs }) => standsUntilMs);
    this.lapsed = runs.flatMap(({ standsUntilMs }, run) => standsUntilMs < (runs[run + 1]?.finishedMs ?? 0) ? run : []);
  }

  /** How many of the runs finished before a time, which is at least `least`. The search starts there. */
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

/** Runs in a row, by their places in a schedule, that all count a node as up or all as down. `end` is past the last. */
export interface Result {
  readonly start: number;
  readonly end: number;
  readonly state: "up" | "down";
}

/**
 * A node is up in the runs of its spans, and down in those that follow a span until it is forgotten. That takes in the
 * runs that skip it because it has long been down. The runs that could not test it count neither way.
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

/** It covers all of the time from `fromMs` to `toMs`. A result holds until the next one, or until its run's stands no more. */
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
  /** Of the tested time, the share that it was up. Null if there is none. */
  readonly share: number | null;
  readonly tested_s: number;
}

export function uptimeOf(timeline: readonly Stretch[], sinceMs = 0): Uptime {
  let [upMs, testedMs] = [0, 0];
  for (let index = timeline.length - 1; index >= 0 && timeline[index]!.toMs > sinceMs; index--) {
    const { fromMs, toMs, state } = timeline[index]!;
    const lengthMs = toMs - Math.max(fromMs, sinceMs);
    if (state !== "not tested") testedMs += lengthMs;
    if (state === "up") upMs += lengthMs;
  }
  return { share: testedMs === 0 ? null : upMs / testedMs, tested_s: Math.round(testedMs / 1000) };
}

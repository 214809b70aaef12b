/** Chooses the one run that represents a day in every chart, series, feed and roster. */
import type { Condition } from "../../store/query.ts";
import type { View } from "../../store/view.ts";
import { NODES_CENSUS } from "../../tables/census.ts";
import { NODES_SCOPES } from "../../tables/census_past.ts";
import { asRun, type Run } from "../census_tables.ts";
import { readScopes, type Scopes } from "./scope.ts";

export const RUN_HEAD = [
  "run_id",
  "finished_at",
  "complete",
  "has_spans",
  "stands_until",
  "scope_id",
  "left_out",
] as const;
export type RunHead = Pick<Run, typeof RUN_HEAD[number]>;

export const DAY_RUN_TABLES = [NODES_CENSUS, NODES_SCOPES];

export interface DayRun<Shown = Run> {
  readonly day: string;
  readonly run: Shown;
  /** This is false if the day's count is partial. */
  readonly complete: boolean;
}

export const dayOfRun = ({ finished_at }: Pick<RunHead, "finished_at">): string => finished_at.slice(0, 10);
export const startOfDay = (day: string): string => `${day}T00:00:00.000Z`;

export function finishedOn(day: string): Condition[] {
  return [["finished_at", ">=", startOfDay(day)], ["finished_at", "<=", `${day}T23:59:59.999Z`]];
}

/** Returns true if a run tested every address, and its scope left out no node that is known to be up. */
export function isFullCount({ complete, left_out }: Pick<RunHead, "complete" | "left_out">): boolean {
  return complete && !left_out;
}

/** States `isFullCount` as a condition on `nodes_census`. */
export const IS_FULL_COUNT: Condition = () => "complete AND coalesce(left_out, 0) = 0";

/**
 * Returns the runs of one day that may represent it, and those among them with the widest scope. Both keep their order.
 */
export function eligibleRuns<Head extends RunHead>(
  runs: readonly Head[],
  scopes: Scopes,
): { all: Head[]; widest: Head[] } {
  // A run that was published after a later one is not in the spans, and so has no roster.
  const recorded = runs.filter(({ stands_until }) => stands_until !== null);
  const all = recorded.length > 0 ? recorded : [...runs];
  const width = all.map(({ scope_id }) => scopes(scope_id).width ?? 0n).reduce((a, b) => a > b ? a : b);
  return { all, widest: all.filter(({ scope_id }) => (scopes(scope_id).width ?? width) === width) };
}

/**
 * Picks the day's last complete run of the widest scope, or else its last run, marked partial. `runs` must be one
 * day's, in order.
 */
export function runOfDay<Head extends RunHead>(runs: readonly Head[], scopes: Scopes): DayRun<Head> {
  const { all, widest } = eligibleRuns(runs, scopes);
  const complete = widest.filter((run) => run.complete);
  // A run that did not record its scope is known to be narrow only by the nodes that it left out.
  const best = complete.findLast((run) => run.scope_id !== null || isFullCount(run)) ?? complete.at(-1);
  const run = best ?? all.at(-1)!;
  return { day: dayOfRun(run), run, complete: best !== undefined && isFullCount(best) };
}

/** Returns undefined if no run finished on that day. */
export async function readDayRun(view: View, day: string): Promise<DayRun | undefined> {
  const heads = await view.select(NODES_CENSUS, { columns: RUN_HEAD, where: finishedOn(day) });
  if (heads.length === 0) return undefined;
  const shown = runOfDay<RunHead>(heads, await readScopes(view));
  const [row] = await view.select(NODES_CENSUS, { where: [["run_id", "=", shown.run.run_id]], limit: 1 });
  return { ...shown, run: asRun(row!) };
}

/** This condition on `nodes_census` skips a run if a later one of that day looks the same to `runOfDay`. */
function lastOfEachKind(table: string): string {
  return `finished_at IN (SELECT max(finished_at) FROM ${table}
    GROUP BY substr(CAST(finished_at AS text), 1, 10), scope_id, complete, stands_until IS NULL, left_out > 0)`;
}

/** Reads each day's run, oldest first. Each summary is cut down to what a chart needs. */
export async function readDayRuns(view: View): Promise<DayRun[]> {
  const runs: Run[] = [];
  for await (const page of view.pages(NODES_CENSUS, { where: [lastOfEachKind] })) {
    for (const { summary: { settings_id, by_network }, ...run } of page.map(asRun)) {
      runs.push({ ...run, summary: { settings_id, by_network } });
    }
  }
  const scopes = await readScopes(view);
  return Array.from(Map.groupBy(runs, dayOfRun).values(), (own) => runOfDay(own, scopes));
}

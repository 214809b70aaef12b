/** The one run that shows a day, in every chart, series, feed and roster. */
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
  /** False if the day's count is partial. */
  readonly complete: boolean;
}

export const dayOfRun = ({ finished_at }: Pick<RunHead, "finished_at">): string => finished_at.slice(0, 10);
export const startOfDay = (day: string): string => `${day}T00:00:00.000Z`;

export function finishedOn(day: string): Condition[] {
  return [["finished_at", ">=", startOfDay(day)], ["finished_at", "<=", `${day}T23:59:59.999Z`]];
}

/** Whether a run tested every address, and its scope left out no node that is known to be up. */
export function isWhole({ complete, left_out }: Pick<RunHead, "complete" | "left_out">): boolean {
  return complete && !left_out;
}

/** The same, as a condition on `nodes_census`. */
export const IS_WHOLE: Condition = () => "complete AND coalesce(left_out, 0) = 0";

/** The runs of one day that can show it, and of those the ones of the widest scope. Both are in order. */
export function contenders<Head extends RunHead>(
  runs: readonly Head[],
  scopes: Scopes,
): { all: Head[]; widest: Head[] } {
  // A run that was published after a later one is not in the spans, and so has no roster.
  const recorded = runs.filter(({ stands_until }) => stands_until !== null);
  const all = recorded.length > 0 ? recorded : [...runs];
  const width = all.map(({ scope_id }) => scopes(scope_id).width ?? 0n).reduce((a, b) => a > b ? a : b);
  return { all, widest: all.filter(({ scope_id }) => (scopes(scope_id).width ?? width) === width) };
}

/** The day's last complete run of the widest scope, or else its last run, as partial. `runs` are one day's, in order. */
export function runOfDay<Head extends RunHead>(runs: readonly Head[], scopes: Scopes): DayRun<Head> {
  const { all, widest } = contenders(runs, scopes);
  const complete = widest.filter((run) => run.complete);
  // A run that did not record its scope is known to be narrow only by the nodes that it left out.
  const best = complete.findLast((run) => run.scope_id !== null || isWhole(run)) ?? complete.at(-1);
  const run = best ?? all.at(-1)!;
  return { day: dayOfRun(run), run, complete: best !== undefined && isWhole(best) };
}

/** Undefined if no run finished on that day. */
export async function readDayRun(view: View, day: string): Promise<DayRun | undefined> {
  const heads = await view.select(NODES_CENSUS, { columns: RUN_HEAD, where: finishedOn(day) });
  if (heads.length === 0) return undefined;
  const shown = runOfDay<RunHead>(heads, await readScopes(view));
  const [row] = await view.select(NODES_CENSUS, { where: [["run_id", "=", shown.run.run_id]], limit: 1 });
  return { ...shown, run: asRun(row!) };
}

/** A condition on `nodes_census` that keeps, of each day's runs that are alike to `runOfDay`, only the last. */
function lastOfEachKind(table: string): string {
  return `finished_at IN (SELECT max(finished_at) FROM ${table}
    GROUP BY substr(CAST(finished_at AS text), 1, 10), scope_id, complete, stands_until IS NULL, left_out > 0)`;
}

/** Oldest first. Of each summary it keeps only what a chart needs. */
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

/** Reads and rewrites rows of `nodes_census`. */
import type { Condition } from "../../store/query.ts";
import type { View, Writer } from "../../store/view.ts";
import { NODES_CENSUS, type StoredRun } from "../../tables/census.ts";

/** Each has a summary of some kilobytes, and ClickHouse takes a statement of 256 kB. */
export const RUNS_AT_ONCE = 2000;

export function runKeyOf({ finished_at, run_id }: Pick<StoredRun, "finished_at" | "run_id">): string {
  return `${finished_at} ${run_id}`;
}

export async function readLatestRun(view: View, ...where: Condition[]): Promise<StoredRun | undefined> {
  return (await view.select(NODES_CENSUS, { where, last: true, limit: 1 }))[0];
}

export function readRun(view: View, runId: string): Promise<StoredRun | undefined> {
  return readLatestRun(view, ["run_id", "=", runId]);
}

/** Sets some columns of runs, given by their ids, in that order. */
export async function amendRuns(writer: Writer, amendments: ReadonlyMap<string, Partial<StoredRun>>): Promise<void> {
  for (const ids = [...amendments.keys()]; ids.length > 0;) {
    const some = ids.splice(0, RUNS_AT_ONCE);
    const runs = await writer.select(NODES_CENSUS, { where: [["run_id", "in", some]], limit: some.length });
    await writer.amendRuns(NODES_CENSUS, runs.map((run) => ({ ...run, ...amendments.get(run.run_id) })), runKeyOf);
  }
}

/** Reads and rewrites rows of `nodes_census`. */
import type { Condition } from "../../store/query.ts";
import type { View, Writer } from "../../store/view.ts";
import { NODES_CENSUS, type StoredRun } from "../../tables/census.ts";

/** Runs go in batches, because each has a summary of a few kilobytes and ClickHouse limits a statement to 256 kB. */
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

/** Updates batch columns of stored runs, in the order of the map, which is keyed by run id. */
export async function amendRuns(writer: Writer, amendments: ReadonlyMap<string, Partial<StoredRun>>): Promise<void> {
  const ids = [...amendments.keys()];
  while (ids.length > 0) {
    const batch = ids.splice(0, RUNS_AT_ONCE);
    const runs = await writer.select(NODES_CENSUS, { where: [["run_id", "in", batch]], limit: batch.length });
    await writer.amendRuns(NODES_CENSUS, runs.map((run) => ({ ...run, ...amendments.get(run.run_id) })), runKeyOf);
  }
}

import { inspectTables, networkOfStore } from "../queries/store_reader.ts";
import { RebuildRefusedError } from "../store/block_engine.ts";
import { refuseOtherNetwork } from "../store/own_tables.ts";
import { JOB_TABLES, type JobName } from "../tables/catalog.ts";
import { describeTarget, type StoreTarget } from "../store/target.ts";
import { attempt, type Finding, ok } from "./finding.ts";

/** Checks a store, and in it the tables of the jobs that publish there. */
export function checkStore(target: StoreTarget, networkId: string, jobs: readonly JobName[]): Promise<Finding[]> {
  return attempt("store", async () => {
    const description = describeTarget(target);
    refuseOtherNetwork(description, await networkOfStore(target), networkId);
    const forAll = jobs.length === Object.keys(JOB_TABLES).length;
    const findings = [ok("store", forAll ? description : `${description}, for ${jobs.join(" and ")}`)];
    const caveat = target.engine === "clickhouse" ? ", if the user has CREATE" : "";
    for (const job of jobs) {
      const check = `${job} tables`;
      const inspect = async (): Promise<Finding[]> => [
        ok(
          check,
          await inspectTables(target, networkId, JOB_TABLES[job])
            ? "present and writable"
            : `created on first use${caveat}`,
        ),
      ];
      // A user who may follow the index but not rebuild it can still run every job that is on a schedule.
      const warnOfRebuild = (error: unknown): Promise<Finding[]> =>
        error instanceof RebuildRefusedError
          ? attempt(check, () => Promise.reject(error), "warn")
          : Promise.reject(error);
      findings.push(...await attempt(check, () => inspect().catch(warnOfRebuild)));
    }
    return findings;
  });
}

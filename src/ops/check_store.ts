import { inspectTables, networkOfStore } from "../queries/store_reader.ts";
import { RebuildRefusedError } from "../store/block_engine.ts";
import { refuseOtherNetwork } from "../store/own_tables.ts";
import { JOB_TABLES, type JobName } from "../tables/catalog.ts";
import { describeTarget, type StoreTarget } from "../store/target.ts";
import { type Finding, findingOf, ok, runCheck } from "./finding.ts";

/** Checks a store, and the tables of each job that publishes to it. */
export function checkStore(target: StoreTarget, networkId: string, jobs: readonly JobName[]): Promise<Finding[]> {
  return runCheck("store", async () => {
    const description = describeTarget(target);
    refuseOtherNetwork(description, await networkOfStore(target), networkId);
    const forAllJobs = jobs.length === Object.keys(JOB_TABLES).length;
    const findings = [ok("store", forAllJobs ? description : `${description}, for ${jobs.join(" and ")}`)];
    const caveat = target.engine === "clickhouse" ? ", if the user has CREATE" : "";
    for (const job of jobs) {
      const check = `${job} tables`;
      const inspect = async (): Promise<Finding[]> => {
        try {
          const present = await inspectTables(target, networkId, JOB_TABLES[job]);
          return [ok(check, present ? "present and writable" : `created on first use${caveat}`)];
        } catch (error) {
          // A user who may follow the index but not rebuild it can still run every scheduled job.
          if (error instanceof RebuildRefusedError) return [findingOf(check, "warn", error.message)];
          throw error;
        }
      };
      findings.push(...await runCheck(check, inspect));
    }
    return findings;
  });
}

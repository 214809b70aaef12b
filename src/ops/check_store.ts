import { refuseOtherNetwork } from "../store/common_tables.ts";
import { inspectTables, JOB_SCHEMAS, type JobName } from "../store/inspect.ts";
import { networkOfStore } from "../store/store.ts";
import { describeTarget, type StoreTarget } from "../store/target.ts";
import { attempt, type Finding, ok } from "./finding.ts";

export function checkStore(target: StoreTarget, networkId: string): Promise<Finding[]> {
  return attempt("store", async () => {
    const description = describeTarget(target);
    refuseOtherNetwork(description, await networkOfStore(target), networkId);
    const findings = [ok("store", description)];
    const unasked = target.engine === "clickhouse" ? ", if the user has CREATE" : "";
    for (const job of Object.keys(JOB_SCHEMAS) as JobName[]) {
      const check = `${job} tables`;
      const inspect = async (): Promise<Finding[]> => [
        ok(check, await inspectTables(target, job) ? "present and writable" : `created on first use${unasked}`),
      ];
      findings.push(...await attempt(check, inspect));
    }
    return findings;
  });
}

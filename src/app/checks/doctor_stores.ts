import { checkStore } from "../../ops/check_store.ts";
import { type Finding, runCheck, warn } from "../../ops/finding.ts";
import { describeTarget, type StoreTarget } from "../../store/target.ts";
import type { JobName } from "../../tables/catalog.ts";
import { ENRICH_OPTIONS, type EnrichValues } from "../options/enrich_options.ts";
import type { Values } from "../../base/options.ts";
import type { READER_OPTIONS } from "../options/store_options.ts";
import { findOtherResults, referenceTo, storeFlags } from "../other_stores.ts";
import type { Redactor } from "../redact.ts";
import { inheritedClickHouse } from "../settings/enrich_settings.ts";
import { type StorageLocation, storageLocationFor, storageSettingsOf } from "../settings/places.ts";

/**
 * These read the options that other commands would get, which can differ because each inherits its own predecessor's
 * env files.
 */
export interface JobOptionReaders {
  crawl(): Values<typeof READER_OPTIONS>;
  enrich(): EnrichValues;
}

/** Checks each job's tables in the store that the job would use. */
export async function checkStores(
  location: StorageLocation,
  jobOptions: JobOptionReaders,
  redactor: Redactor,
): Promise<Finding[]> {
  const { network, target: own } = location;
  const targetOf = (options: Values<typeof READER_OPTIONS>): StoreTarget =>
    storageLocationFor(storageSettingsOf(options), network).target;
  const targets = new Map<JobName, StoreTarget>([
    ["crawl", targetOf(jobOptions.crawl())],
    ["index", own],
    ["rich-list", own],
  ]);
  const findings = await runCheck("enrich tables", () => {
    const options = jobOptions.enrich();
    redactor.addOptions(ENRICH_OPTIONS, options);
    targets.set("enrich", inheritedClickHouse(options) ?? targetOf(options));
    return [];
  }, "warn");

  const jobsByStore = Map.groupBy(targets.keys(), (job) => describeTarget(targets.get(job)!));
  const warnings: Finding[] = [];
  for (const [description, jobs] of jobsByStore) {
    const target = targets.get(jobs[0]!)!;
    findings.push(...await checkStore(target, network.id, jobs));
    const ownDescription = describeTarget(own);
    if (description === ownDescription) continue;
    const flags = storeFlags(referenceTo(target));
    warnings.push(warn(
      "other store",
      `the results of ${jobs.join(" and ")} go to ${description}, but status, serve and report read ${ownDescription}`,
      `To read them, add ${flags}. For one store, give every command the same --db or --env-file`,
    ));
  }
  for (const { cause, remedy, store } of findOtherResults(location)) {
    if (store === undefined || !jobsByStore.has(store)) warnings.push(warn("other store", cause, remedy));
  }
  return [...findings, ...warnings];
}

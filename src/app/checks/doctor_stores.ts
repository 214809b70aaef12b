import { checkStore } from "../../ops/check_store.ts";
import { attempt, type Finding, warn } from "../../ops/finding.ts";
import { describeTarget, type StoreTarget } from "../../store/target.ts";
import type { JobName } from "../../tables/catalog.ts";
import { ENRICH_OPTIONS, type EnrichValues } from "../options/enrich_options.ts";
import type { Values } from "../../base/options.ts";
import type { READER_OPTIONS } from "../options/store_options.ts";
import { findOtherResults, referenceTo, storeFlags } from "../other_stores.ts";
import type { Redactor } from "../redact.ts";
import { inheritedClickHouse } from "../settings/enrich_settings.ts";
import { type Places, placesFor, storageSettingsOf } from "../settings/places.ts";

/**
 * Read the options that other commands would get. They can differ, as each inherits its own predecessor's env files.
 */
export interface JobOptionReaders {
  crawl(): Values<typeof READER_OPTIONS>;
  enrich(): EnrichValues;
}

/** Checks each job's tables in the store that the job would use. */
export async function checkStores(
  places: Places,
  jobOptions: JobOptionReaders,
  redactor: Redactor,
): Promise<Finding[]> {
  const { network, target: own } = places;
  const targetOf = (options: Values<typeof READER_OPTIONS>): StoreTarget =>
    placesFor(storageSettingsOf(options), network).target;
  const targets = new Map<JobName, StoreTarget>([["crawl", targetOf(jobOptions.crawl())], ["index", own], [
    "rich-list",
    own,
  ]]);
  const findings = await attempt("enrich tables", () => {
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
    if (description === describeTarget(own)) continue;
    warnings.push(warn(
      "other store",
      `the results of ${jobs.join(" and ")} go to ${description}, but status, serve and report read ${
        describeTarget(own)
      }`,
      `To read them, add ${
        storeFlags(referenceTo(target))
      }. For one store, give every command the same --db or --env-file`,
    ));
  }
  for (const { cause, remedy, store } of findOtherResults(places)) {
    if (store === undefined || !jobsByStore.has(store)) warnings.push(warn("other store", cause, remedy));
  }
  return [...findings, ...warnings];
}

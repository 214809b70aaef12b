/** Tells a command that reads one store about results that are in another. */
import { join } from "node:path";
import { readAdvice, statIfVisible, writeAdvice } from "../base/files.ts";
import type { Reporter } from "../base/reporter.ts";
import { shellWord } from "../base/text.ts";
import { SERVICE_DATA_DIR, SERVICE_ENV_FILE } from "../ops/units.ts";
import { describeTarget, type StoreTarget } from "../store/target.ts";
import { JOB_TABLES, type JobName } from "../tables/catalog.ts";
import type { StorageLocation } from "./settings/places.ts";
import { defaultStoreIn } from "./settings/store_choice.ts";

/** Identifies a store without its password. */
export interface StoreReference {
  /** `describeTarget` gives this text. */
  readonly description: string;
  /** These values of --db and --db-schema select the store. */
  readonly db: string;
  readonly dbSchema?: string;
}

/** Describes somewhere, other than the store in use, that may hold results. */
export interface OtherResults {
  readonly cause: string;
  /** Names the flags that read from it. */
  readonly remedy: string;
  /** Describes the other store, if it is known. */
  readonly store?: string;
}

export function referenceTo(target: StoreTarget): StoreReference {
  const description = describeTarget(target);
  if (target.engine !== "postgres") return { description, db: description };
  return { description, db: describeTarget({ ...target, schema: undefined }), dbSchema: target.schema };
}

export function storeFlags({ db, dbSchema }: StoreReference): string {
  return `--db ${shellWord(db)}${dbSchema === undefined ? "" : ` --db-schema ${dbSchema}`}`;
}

function recordPath(networkFolder: string, job: JobName): string {
  return join(networkFolder, `${job}.store`);
}

/** Records where a job publishes. */
export function recordStore(
  { networkFolder, target }: Pick<StorageLocation, "networkFolder" | "target">,
  job: JobName,
): void {
  const reference = referenceTo(target);
  if (recordedStore(networkFolder, job)?.description === reference.description) return;
  writeAdvice(recordPath(networkFolder, job), reference);
}

/** Returns undefined if the record is absent or damaged. */
export function recordedStore(networkFolder: string, job: JobName): StoreReference | undefined {
  const { description, db, dbSchema } = readAdvice<Partial<StoreReference>>(recordPath(networkFolder, job)) ?? {};
  return typeof description === "string" && typeof db === "string" ? { description, db, dbSchema } : undefined;
}

function otherStores({ networkFolder, target }: StorageLocation): OtherResults[] {
  const current = describeTarget(target);
  const inStore = (store: StoreReference, cause: string): OtherResults => (
    { cause, remedy: `To read it, add ${storeFlags(store)}`, store: store.description }
  );
  const records = (Object.keys(JOB_TABLES) as JobName[]).flatMap((job) => {
    const store = recordedStore(networkFolder, job);
    return store === undefined || store.description === current ? [] : { job, store };
  });
  const byStore = Map.groupBy(records, ({ store }) => store.description);
  const found = [...byStore.values()].map((group) =>
    inStore(group[0]!.store, `The results of ${group.map(({ job }) => job).join(" and ")} went to another store`)
  );
  const defaultStore = defaultStoreIn(networkFolder);
  const reference = referenceTo(defaultStore);
  const unused = reference.description !== current && !byStore.has(reference.description);
  if (unused && statIfVisible(defaultStore.path) !== undefined) {
    found.push(inStore(reference, "The data folder has a store of its own, which is not in use"));
  }
  return found;
}

function systemdServices({ dataFolder, dataFolderIsDefault }: StorageLocation): OtherResults[] {
  if (!dataFolderIsDefault || dataFolder === SERVICE_DATA_DIR) return [];
  const flags = statIfVisible(SERVICE_ENV_FILE) !== undefined
    ? `--env-file ${SERVICE_ENV_FILE}`
    : statIfVisible(SERVICE_DATA_DIR) && `--data-dir ${SERVICE_DATA_DIR}`;
  return flags === undefined ? [] : [{
    cause: "The bitcensus services on this box keep their own results",
    remedy: `To read them, run as their user and add ${flags}`,
  }];
}

export function findOtherResults(location: StorageLocation): OtherResults[] {
  return [...otherStores(location), ...systemdServices(location)];
}

/** Notes where else results may be, so that an empty store is not taken for the only one. Returns the notes. */
export function noteOtherResults(location: StorageLocation, reporter: Reporter): string[] {
  const notes = findOtherResults(location).map(({ cause, remedy }) => `${cause}. ${remedy}`);
  for (const note of notes) reporter.note(note);
  return notes;
}

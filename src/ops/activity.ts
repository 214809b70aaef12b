/** Reads what each job is doing on this box, from its lock, its state and the records of `run`. It needs no store. */
import { join } from "node:path";
import { BitcensusError } from "../base/errors.ts";
import { statIfVisible } from "../base/files.ts";
import { grouped } from "../base/text.ts";
import { CRAWL_STATE, peekCrawlProgress } from "../census/crawl_state.ts";
import { countUnsavedAnswers, ENRICH_STATE } from "../enrich/enrich_state.ts";
import { INDEX_STATE, peekBuild } from "../index/index_state.ts";
import { peekDump, RICH_STATE } from "../rich/rich_state.ts";
import { type LockHolder, lockHolder, type StateFormat } from "../state/job_state.ts";
import { type JobProgress, peekProgress } from "../state/progress_file.ts";
import { type JobRecord, peekJobRecords, RUN_STATE } from "./run_state.ts";

/** Enrichment keeps its state in the data folder itself. The other jobs keep theirs in the network's folder. */
export interface StateFolders {
  readonly dataFolder: string;
  readonly networkFolder: string;
}

interface LockingJob {
  readonly format: StateFormat;
  checkpoint(folder: string): string | undefined;
}

const LOCKING_JOBS: ReadonlyMap<string, LockingJob> = new Map([{
  format: CRAWL_STATE,
  checkpoint(folder: string) {
    const run = peekCrawlProgress(folder);
    return run &&
      (run.finished ? "a census awaits the store" : `${grouped(run.dialed)} of ${grouped(run.known)} addresses`);
  },
}, {
  format: INDEX_STATE,
  checkpoint(folder: string) {
    const build = peekBuild(folder);
    return build && `build in ${build.phase}, at block ${grouped(build.scannedHeight ?? 0)}`;
  },
}, {
  format: RICH_STATE,
  checkpoint: (folder: string) => peekDump(folder) && "a snapshot awaits summing",
}, {
  format: ENRICH_STATE,
  checkpoint(folder: string) {
    const count = countUnsavedAnswers(folder);
    return count === 0 ? undefined : `${grouped(count)} answers await the store`;
  },
}].map((job) => [job.format.job, job]));

/** `run` has these besides. They take no lock, so only its records tell of them. */
const OTHER_JOBS = ["geo", "serve", "alerts"];

export const JOB_STATES = ["running", "waiting", "failed", "off", "idle", "unknown"] as const;

export interface Activity {
  /** A job is `waiting`, `failed` or `off` only under `run`, and `unknown` if this user may not read its state. */
  readonly state: typeof JOB_STATES[number];
  readonly holder: Partial<LockHolder> | null;
  readonly phase: string | null;
  readonly progress: JobProgress | null;
  /** Describes the unfinished work that the next run will resume. */
  readonly checkpoint: string | null;
  readonly hasRunHere: boolean;
  readonly record: JobRecord;
}

const PHASE_BY_ACTIVITY: Readonly<Record<string, string>> = {
  "index --full": "build",
  "index --follow": "follow",
  "index --incremental": "follow",
};

export function isIndexBuild(holder: Partial<LockHolder> | null | undefined): boolean {
  return PHASE_BY_ACTIVITY[holder?.activity ?? ""] === "build";
}

function folderOf({ format }: LockingJob, { dataFolder, networkFolder }: StateFolders): string {
  return format === ENRICH_STATE ? dataFolder : networkFolder;
}

export function holderOf(name: string, folders: StateFolders): Partial<LockHolder> | undefined {
  const job = LOCKING_JOBS.get(name);
  return job && lockHolder(folderOf(job, folders), job.format);
}

function activityOf(name: string, record: JobRecord, folders: StateFolders): Activity {
  const job = LOCKING_JOBS.get(name);
  const holder = holderOf(name, folders) ?? null;
  const progress = peekProgress(folders.networkFolder, name, holder?.pid ?? record.pid);
  return {
    state: holder === null ? record.state ?? "idle" : "running",
    holder,
    phase: progress?.phase ?? PHASE_BY_ACTIVITY[holder?.activity ?? ""] ?? null,
    progress,
    checkpoint: job?.checkpoint(folderOf(job, folders)) ?? null,
    hasRunHere: job !== undefined && statIfVisible(join(folderOf(job, folders), `${name}.sqlite`)) !== undefined,
    record,
  };
}

/** A record says what a job is doing only while `run` lives. */
function currentRecords(networkFolder: string): Map<string, JobRecord> {
  const records = peekJobRecords(networkFolder);
  if (lockHolder(networkFolder, RUN_STATE) !== undefined) return records;
  return new Map([...records].map(([name, { everyMs, lastSuccess }]) => [name, { everyMs, lastSuccess }]));
}

/** With `isLenient`, a state that cannot be read is unknown instead of an error: a server may lack the right to it. */
export function readActivities(folders: StateFolders, { isLenient = false } = {}): Map<string, Activity> {
  const ifReadable = <T>(read: () => T): T | undefined => {
    try {
      return read();
    } catch (error) {
      if (isLenient && (error instanceof BitcensusError || error instanceof Deno.errors.PermissionDenied)) return;
      throw error;
    }
  };
  const records = ifReadable(() => currentRecords(folders.networkFolder));
  const names = [...LOCKING_JOBS.keys(), ...OTHER_JOBS.filter((name) => records?.get(name)?.state !== undefined)];
  return new Map(names.map((name) => {
    const record = records?.get(name) ?? {};
    const unread = { holder: null, phase: null, progress: null, checkpoint: null, hasRunHere: false, record };
    return [
      name,
      ifReadable(() => activityOf(name, record, folders)) ?? { ...unread, state: record.state ?? "unknown" },
    ];
  }));
}

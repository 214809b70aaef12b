import { join } from "node:path";
import { statIfVisible } from "../base/files.ts";
import { duration, grouped } from "../base/text.ts";
import { CRAWL_STATE, peekCrawlProgress } from "../census/crawl_state.ts";
import { ENRICH_STATE, peekUnsaved } from "../enrich/enrich_state.ts";
import { INDEX_STATE, peekBuild } from "../index/index_state.ts";
import { peekDump, RICH_STATE } from "../rich/rich_state.ts";
import { type LockHolder, lockHolder, type StateFormat } from "../state/job_state.ts";
import { gauge, metricsOf } from "../web/metrics.ts";
import type { IndexFigures, Stats } from "../web/stats.ts";

const HOUR_MS = 3_600_000;

interface JobKind {
  readonly format: StateFormat;
  readonly heartbeat: string;
  readonly ageMsMax: number;
  checkpoint(folder: string): string | undefined;
}

const JOBS: readonly JobKind[] = [{
  format: CRAWL_STATE,
  heartbeat: "crawl",
  ageMsMax: 48 * HOUR_MS,
  checkpoint(folder) {
    const run = peekCrawlProgress(folder);
    return run &&
      (run.finished ? "a census awaits the store" : `${grouped(run.dialed)} of ${grouped(run.known)} addresses`);
  },
}, {
  format: INDEX_STATE,
  heartbeat: "address-index",
  ageMsMax: HOUR_MS,
  checkpoint(folder) {
    const build = peekBuild(folder);
    return build && `build in ${build.phase}, at block ${grouped(build.scannedHeight ?? 0)}`;
  },
}, {
  format: RICH_STATE,
  heartbeat: "rich-list",
  ageMsMax: 48 * HOUR_MS,
  checkpoint: (folder) => peekDump(folder) && "a snapshot awaits summing",
}, {
  format: ENRICH_STATE,
  heartbeat: "enrich",
  ageMsMax: 48 * HOUR_MS,
  checkpoint(folder) {
    const count = peekUnsaved(folder);
    return count === 0 ? undefined : `${grouped(count)} answers await the store`;
  },
}];

export const JOB_NAMES: readonly string[] = JOBS.map(({ format }) => format.job);

export interface JobStatus {
  readonly running: boolean;
  readonly holder: Partial<LockHolder> | null;
  /** The work that the next run takes up. */
  readonly checkpoint: string | null;
  readonly last_success: string | null;
  readonly age_s: number | null;
  readonly detail: string | null;
  readonly stale: boolean;
}

export interface Status {
  readonly jobs: Readonly<Record<string, JobStatus>>;
  readonly index: IndexFigures | null;
  readonly problems: readonly string[];
}

export interface StatusSettings {
  /** Enrichment's state is in the data folder itself, and the others' in the network's. */
  readonly folders: { readonly data: string; readonly network: string };
  /** By job. One that is named here is expected to have run. */
  readonly agesMsMax: ReadonlyMap<string, number>;
  readonly lagBlocksMax: number;
  readonly nowMs: number;
}

function jobStatus(kind: JobKind, { heartbeats }: Stats, { folders, agesMsMax, nowMs }: StatusSettings): JobStatus {
  const { format } = kind;
  const folder = format === ENRICH_STATE ? folders.data : folders.network;
  const holder = lockHolder(folder, format) ?? null;
  const { last_success = null, detail = null } = heartbeats.find(({ job }) => job === kind.heartbeat) ?? {};
  const ageMs = last_success === null ? null : Math.max(0, nowMs - Date.parse(last_success));
  const expected = agesMsMax.has(format.job) || statIfVisible(join(folder, `${format.job}.sqlite`)) !== undefined;
  return {
    running: holder !== null,
    holder,
    checkpoint: kind.checkpoint(folder) ?? null,
    last_success,
    age_s: ageMs === null ? null : Math.round(ageMs / 1000),
    detail,
    // A first run may take hours, and is not late while it lasts.
    stale: ageMs === null ? expected && holder === null : ageMs > (agesMsMax.get(format.job) ?? kind.ageMsMax),
  };
}

export function statusOf(stats: Stats, settings: StatusSettings): Status {
  const jobs = JOBS.map((kind) => [kind.format.job, jobStatus(kind, stats, settings)] as const);
  const { index } = stats;
  const problems = jobs.filter(([, { stale }]) => stale).map(([name, { age_s }]) =>
    age_s === null ? `${name} has never succeeded` : `${name} last succeeded ${duration(age_s)} ago`
  );
  if (jobs.every(([, job]) => job.last_success === null && !job.running && !job.stale)) {
    problems.push("no job has run here; check --data-dir and --db");
  }
  const lag = index?.lag_blocks ?? 0;
  if (lag > settings.lagBlocksMax) problems.push(`the index is ${grouped(lag)} blocks behind the node`);
  if (index?.trust === "failed audit") problems.push("the index failed its last audit");
  return { jobs: Object.fromEntries(jobs), index, problems };
}

export function statusRows({ jobs, index }: Status): string[][] {
  const lag = index === null ? "" : `, lag ${index.lag_blocks ?? "unknown"}, ${index.trust}`;
  return [
    ["JOB", "STATE", "LAST SUCCESS", "RESULT", "CHECKPOINT"],
    ...Object.entries(jobs).map(([name, { holder, age_s, stale, detail, checkpoint }]) => [
      name,
      holder === null ? "idle" : `running, pid ${holder.pid ?? "unknown"}`,
      (age_s === null ? "never" : `${duration(age_s)} ago`) + (stale ? " (STALE)" : ""),
      name === "index" && index !== null ? `block ${grouped(index.indexed_height)}${lag}` : detail ?? "-",
      checkpoint ?? "-",
    ]),
  ];
}

export function statusMetrics(stats: Stats, { jobs }: Status): string {
  const each = (key: "running" | "stale") =>
    JOBS.map(({ format, heartbeat }) => [{ task: heartbeat }, jobs[format.job]![key]] as const);
  return metricsOf(stats) + gauge("running", "1 while the job runs on this box.", each("running")) +
    gauge("stale", "1 if the job's last success is too old.", each("stale"));
}

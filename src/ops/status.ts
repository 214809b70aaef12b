import { join } from "node:path";
import { HOUR_MS } from "../base/days.ts";
import { statIfVisible } from "../base/files.ts";
import { duration, grouped } from "../base/text.ts";
import { CRAWL_STATE, peekCrawlProgress } from "../census/crawl_state.ts";
import { CLOCK_TOLERANCE_MS, describeClockSkew } from "../census/guards.ts";
import { countUnsavedAnswers, ENRICH_STATE } from "../enrich/enrich_state.ts";
import { INDEX_STATE, peekBuild } from "../index/index_state.ts";
import { gauge, metricsOf } from "../queries/metrics.ts";
import type { IndexFigures, Stats, StatsReading } from "../queries/stats.ts";
import { peekDump, RICH_STATE } from "../rich/rich_state.ts";
import { type LockHolder, lockHolder, type StateFormat } from "../state/job_state.ts";

const CRAWL_AGE_MS_MAX = 48 * HOUR_MS;

interface JobKind {
  readonly format: StateFormat;
  readonly heartbeat: string;
  readonly ageMsMax: number;
  checkpoint(folder: string): string | undefined;
}

const JOBS: readonly JobKind[] = [{
  format: CRAWL_STATE,
  heartbeat: "crawl",
  ageMsMax: CRAWL_AGE_MS_MAX,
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
    const count = countUnsavedAnswers(folder);
    return count === 0 ? undefined : `${grouped(count)} answers await the store`;
  },
}];

export const JOB_NAMES: readonly string[] = JOBS.map(({ format }) => format.job);

export interface JobStatus {
  readonly running: boolean;
  readonly holder: Partial<LockHolder> | null;
  /** Describes the unfinished work that the next run will resume. */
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
  /** Enrichment keeps its state in the data folder itself. The other jobs keep theirs in the network's folder. */
  readonly folders: { readonly data: string; readonly network: string };
  /**
   * Maps a job to the greatest allowed age of its last success. A job that is named here is stale if it has never run.
   */
  readonly agesMsMax: ReadonlyMap<string, number>;
  readonly lagBlocksMax: number;
  /** The last complete census finished at this time. It is undefined if none has finished. */
  readonly completeCensusAt: string | undefined;
  readonly nowMs: number;
}

function jobStatus(kind: JobKind, { heartbeats }: Stats, { folders, agesMsMax, nowMs }: StatusSettings): JobStatus {
  const { format } = kind;
  const folder = format === ENRICH_STATE ? folders.data : folders.network;
  const holder = lockHolder(folder, format) ?? null;
  const { last_success = null, detail = null } = heartbeats.find(({ job }) => job === kind.heartbeat) ?? {};
  const inFuture = last_success !== null && Date.parse(last_success) > nowMs + CLOCK_TOLERANCE_MS;
  const ageMs = last_success === null || inFuture ? null : Math.max(0, nowMs - Date.parse(last_success));
  const expected = agesMsMax.has(format.job) || statIfVisible(join(folder, `${format.job}.sqlite`)) !== undefined;
  return {
    running: holder !== null,
    holder,
    checkpoint: kind.checkpoint(folder) ?? null,
    last_success,
    age_s: ageMs === null ? null : Math.round(ageMs / 1000),
    detail,
    // A first run may take hours, so a job that has never succeeded is not stale while it is running.
    stale: ageMs === null
      ? inFuture || (expected && holder === null)
      : ageMs > (agesMsMax.get(format.job) ?? kind.ageMsMax),
  };
}

function staleProblem(name: string, { age_s, last_success }: JobStatus): string {
  if (age_s !== null) return `${name} last succeeded ${duration(age_s)} ago`;
  return last_success === null
    ? `${name} has never succeeded`
    : `${name}'s last success is dated ${last_success}, in the future; check the clock`;
}

/**
 * A partial census also updates the heartbeat, though its counts are too low. So the last complete one is checked here.
 */
function partialCensusProblems({ census }: Stats, { completeCensusAt, agesMsMax, nowMs }: StatusSettings): string[] {
  if (census === null || census.complete) return [];
  const why = `; the last was partial (${census.summary.incomplete_because?.join(", ") ?? "no reason is recorded"})`;
  if (completeCensusAt === undefined) return [`no census has been complete${why}`];
  const ageMs = nowMs - Date.parse(completeCensusAt);
  const isOld = ageMs > (agesMsMax.get(CRAWL_STATE.job) ?? CRAWL_AGE_MS_MAX);
  return isOld ? [`the last complete census was ${duration(ageMs / 1000)} ago${why}`] : [];
}

function resultProblems({ stats, failures }: StatsReading): string[] {
  const parts = [
    { part: "census", heartbeat: "crawl", name: "the census" },
    { part: "index", heartbeat: "address-index", name: "the index" },
    { part: "coins", heartbeat: "rich-list", name: "the rich list" },
    { part: "heartbeats", heartbeat: undefined, name: "the heartbeats" },
  ] as const;
  return parts.flatMap(({ part, heartbeat, name }) => {
    if (failures.errors.has(part)) return `${name} cannot be read. ${failures.errors.get(part)!.message}`;
    const gone = stats[part] === null && stats.heartbeats.some(({ job }) => job === heartbeat);
    return gone ? `${name} was published, and is gone from the store` : [];
  });
}

function chainProblems({ stats: { index, coins }, nodeProblem }: StatsReading, lagBlocksMax: number): string[] {
  const lag = index?.lag_blocks ?? 0;
  return [
    nodeProblem,
    lag > lagBlocksMax && `the index is ${grouped(lag)} blocks behind the node`,
    lag < 0 && `the node is ${grouped(-lag)} blocks behind the index`,
    index?.on_node_chain === false && `the index's block ${grouped(index.indexed_height)} is not on the node's chain`,
    index?.trust === "failed audit" && "the index failed its last audit",
    index?.trust === "unknown" && "this user cannot see the index's audits; grant it SELECT on bitcensus_meta",
    coins?.on_node_chain === false &&
    `the rich list's block ${grouped(coins.snapshot_height)} is not on the node's chain; run rich-list`,
  ].filter((problem) => typeof problem === "string");
}

export function statusOf(reading: StatsReading, settings: StatusSettings): Status {
  const { stats, failures } = reading;
  const jobs = JOBS.map((kind) => [kind.format.job, jobStatus(kind, stats, settings)] as const);
  const problems = failures.errors.has("heartbeats")
    ? []
    : jobs.filter(([, { stale }]) => stale).map(([name, job]) => staleProblem(name, job));
  if (failures.errors.size === 0 && jobs.every(([, job]) => job.last_success === null && !job.running && !job.stale)) {
    problems.push("no job has run here; check --data-dir and --db");
  }
  const clockSkew = describeClockSkew({ clock_offset_s: stats.census?.summary.clock_offset_s ?? null });
  if (clockSkew !== undefined) problems.push(`at the last crawl, ${clockSkew}`);
  problems.push(
    ...partialCensusProblems(stats, settings),
    ...resultProblems(reading),
    ...chainProblems(reading, settings.lagBlocksMax),
  );
  return { jobs: Object.fromEntries(jobs), index: stats.index, problems };
}

export function statusMetrics(reading: StatsReading, { jobs }: Status): string {
  const samplesOf = (key: "running" | "stale") =>
    JOBS.map(({ format, heartbeat }) => [{ task: heartbeat }, jobs[format.job]![key]] as const);
  return metricsOf(reading) + gauge("running", "1 while the job runs on this box.", samplesOf("running")) +
    gauge("stale", "1 if the job's last success is too old.", samplesOf("stale"));
}

/** Puts together what each job is doing, what it last published, and what is wrong. */
import { HOUR_MS, isoTime } from "../base/days.ts";
import { BitcensusError, type Problem } from "../base/errors.ts";
import { duration, grouped } from "../base/text.ts";
import { CLOCK_TOLERANCE_MS, describeClockSkew } from "../census/guards.ts";
import type { QuestionContext } from "../queries/context.ts";
import { gauge, metricsOf } from "../queries/metrics.ts";
import { lastRunIn } from "../queries/nodes/past_roster.ts";
import { PartFailures } from "../queries/parts.ts";
import { IS_FULL_COUNT } from "../queries/record/day_runs.ts";
import { type IndexFigures, readStats, type Stats, type StatsReading } from "../queries/stats.ts";
import { NODES_CENSUS } from "../tables/census.ts";
import { type Activity, readActivities, type StateFolders } from "./activity.ts";

/** These jobs have a heartbeat in the store, which is stale after this long. */
const HEARTBEATS: Readonly<Record<string, { readonly name: string; readonly ageMsMax: number }>> = {
  "crawl": { name: "crawl", ageMsMax: 48 * HOUR_MS },
  "index": { name: "address-index", ageMsMax: HOUR_MS },
  "rich-list": { name: "rich-list", ageMsMax: 48 * HOUR_MS },
  "enrich": { name: "enrich", ageMsMax: 48 * HOUR_MS },
};
/** A job that `run` starts less often than that is stale after this many of its intervals. */
const STALE_AFTER_INTERVALS = 1.25;

export const JOB_NAMES: readonly string[] = Object.keys(HEARTBEATS);
export const LAG_BLOCKS_MAX = 3;

export interface JobStatus extends Omit<Activity, "hasRunHere" | "record"> {
  readonly running: boolean;
  /** Says why `run` has the job in this state, or how it set it up. */
  readonly reason: string | null;
  readonly next_run: string | null;
  readonly last_success: string | null;
  readonly age_s: number | null;
  readonly detail: string | null;
  readonly stale: boolean;
  /** This is the first of the status's problems that is this job's. */
  readonly problem: string | null;
}

export interface Status {
  readonly jobs: Readonly<Record<string, JobStatus>>;
  readonly index: IndexFigures | null;
  readonly node_problem: string | null;
  readonly store_problem: string | null;
  readonly problems: readonly string[];
}

export interface StatusSettings {
  readonly folders: StateFolders;
  /**
   * Maps a job to the greatest allowed age of its last success. A job that is named here is stale if it has never run.
   */
  readonly agesMsMax?: ReadonlyMap<string, number>;
  readonly lagBlocksMax?: number;
  /** A store or a state that cannot be read is then a problem, and not an error. */
  readonly isLenient?: boolean;
  /** The problems then name no path, host or user. */
  readonly isPublic?: boolean;
}

interface JobProblem extends Problem {
  readonly job: string | undefined;
}

interface Results extends StatsReading {
  /** The last complete census finished at this time. It is undefined if none has finished. */
  readonly completeCensusAt?: string;
  readonly storeError?: BitcensusError;
}

function problemOf(job: string | undefined, text: string, publicText = text): JobProblem {
  return { job, text, publicText };
}

function ageMsMaxOf(name: string, { record }: Activity, { agesMsMax }: StatusSettings): number {
  return agesMsMax?.get(name) ??
    Math.max(HEARTBEATS[name]?.ageMsMax ?? Infinity, STALE_AFTER_INTERVALS * (record.everyMs ?? 0));
}

function jobStatus(name: string, activity: Activity, results: Results, settings: StatusSettings): JobStatus {
  const { hasRunHere, record, ...doing } = activity;
  const heartbeat = results.stats.heartbeats.find(({ job }) => job === HEARTBEATS[name]?.name);
  const ownSuccess = name in HEARTBEATS ? undefined : record.lastSuccess;
  const last_success = heartbeat?.last_success ?? (ownSuccess ? isoTime(ownSuccess.endedMs) : null);
  const inFuture = last_success !== null && Date.parse(last_success) > Date.now() + CLOCK_TOLERANCE_MS;
  const ageMs = last_success === null || inFuture ? null : Math.max(0, Date.now() - Date.parse(last_success));
  const isExpected = results.storeError === undefined && (settings.agesMsMax?.has(name) || hasRunHere);
  return {
    running: doing.state === "running",
    ...doing,
    reason: record.reason ?? null,
    next_run: record.nextRunMs === undefined ? null : isoTime(record.nextRunMs),
    last_success,
    age_s: ageMs === null ? null : Math.round(ageMs / 1000),
    detail: heartbeat?.detail ?? null,
    // A first run may take hours, so a job that has never succeeded is stale only if nothing is seeing to it.
    stale: ageMs === null
      ? inFuture || (isExpected && doing.state === "idle")
      : ageMs > ageMsMaxOf(name, activity, settings),
    problem: null,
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
function partialCensusProblems({ stats: { census }, completeCensusAt }: Results, ageMsMax: number): string[] {
  if (census === null || census.complete) return [];
  const why = `; the last was partial (${census.summary.incomplete_because?.join(", ") ?? "no reason is recorded"})`;
  if (completeCensusAt === undefined) return [`no census has been complete${why}`];
  const ageMs = Date.now() - Date.parse(completeCensusAt);
  return ageMs > ageMsMax ? [`the last complete census was ${duration(ageMs / 1000)} ago${why}`] : [];
}

function resultProblems({ stats, failures }: StatsReading): JobProblem[] {
  const parts = [
    { part: "census", job: "crawl", name: "the census" },
    { part: "index", job: "index", name: "the index" },
    { part: "coins", job: "rich-list", name: "the rich list" },
    { part: "heartbeats", job: undefined, name: "the heartbeats" },
  ] as const;
  return parts.flatMap(({ part, job, name }) => {
    const error = failures.errors.get(part);
    if (error !== undefined) {
      return problemOf(job, `${name} cannot be read. ${error.message}`, `${name} cannot be read`);
    }
    const gone = stats[part] === null && stats.heartbeats.some((each) => each.job === HEARTBEATS[job!]!.name);
    return gone ? problemOf(job, `${name} was published, and is gone from the store`) : [];
  });
}

function chainProblems({ index, coins }: Stats, lagBlocksMax: number): JobProblem[] {
  const lag = index?.lag_blocks ?? 0;
  const ofIndex = [
    lag > lagBlocksMax && `the index is ${grouped(lag)} blocks behind the node`,
    lag < 0 && `the node is ${grouped(-lag)} blocks behind the index`,
    index?.on_node_chain === false && `the index's block ${grouped(index.indexed_height)} is not on the node's chain`,
    index?.trust === "failed audit" && "the index failed its last audit",
    index?.trust === "unknown" && "this user cannot see the index's audits; grant it SELECT on bitcensus_meta",
  ].filter((text) => typeof text === "string").map((text) => problemOf("index", text));
  if (coins?.on_node_chain !== false) return ofIndex;
  const text = `the rich list's block ${grouped(coins.snapshot_height)} is not on the node's chain; run rich-list`;
  return [...ofIndex, problemOf("rich-list", text)];
}

function statusOf(results: Results, activities: ReadonlyMap<string, Activity>, settings: StatusSettings): Status {
  const { stats, failures, node, storeError } = results;
  const jobs = [...activities].map(([name, activity]) => [name, jobStatus(name, activity, results, settings)] as const);
  const isUnused = storeError === undefined && failures.errors.size === 0 &&
    jobs.every(([, job]) => job.last_success === null && job.state === "idle" && !job.stale);
  const clockSkew = describeClockSkew({ clock_offset_s: stats.census?.summary.clock_offset_s ?? null });
  const storeProblem = storeError && problemOf(undefined, storeError.message, "the store cannot be read");
  const nodeProblem = node.problem && { job: undefined, ...node.problem };
  const crawlAgeMsMax = ageMsMaxOf("crawl", activities.get("crawl")!, settings);
  const problems = [
    storeProblem ?? [],
    [...activities].flatMap(([job, { record: { problem } }]) => problem ? { job, ...problem } : []),
    jobs.filter(([, { stale }]) => stale && !failures.errors.has("heartbeats"))
      .map(([name, job]) => problemOf(name, staleProblem(name, job))),
    isUnused ? problemOf(undefined, "no job has run here; check --data-dir and --db") : [],
    clockSkew === undefined ? [] : problemOf("crawl", `at the last crawl, ${clockSkew}`),
    partialCensusProblems(results, crawlAgeMsMax).map((text) => problemOf("crawl", text)),
    resultProblems(results),
    nodeProblem ?? [],
    chainProblems(stats, settings.lagBlocksMax ?? LAG_BLOCKS_MAX),
  ].flat();
  const textOf = (problem: Problem | undefined): string | null =>
    problem?.[settings.isPublic ? "publicText" : "text"] ?? null;
  return {
    jobs: Object.fromEntries(
      jobs.map(([name, job]) => [name, { ...job, problem: textOf(problems.find((each) => each.job === name)) }]),
    ),
    index: stats.index,
    node_problem: textOf(nodeProblem),
    store_problem: textOf(storeProblem),
    problems: problems.map((problem) => textOf(problem)!),
  };
}

async function readResults(context: Pick<QuestionContext, "published" | "askNode">): Promise<Results> {
  const reading = await readStats(context, { alwaysAsksNode: true });
  const complete = reading.stats.census &&
    await context.published.reader.tables.read([NODES_CENSUS], (view) => lastRunIn(view, 0, Infinity, IS_FULL_COUNT));
  return { ...reading, completeCensusAt: complete?.finished_at };
}

/** Returns the status, and the figures that it was made from. */
export async function readStatus(
  context: Pick<QuestionContext, "published" | "askNode">,
  settings: StatusSettings,
): Promise<{ status: Status; reading: StatsReading }> {
  const results = await readResults(context).catch(async (storeError): Promise<Results> => {
    if (!(settings.isLenient && storeError instanceof BitcensusError)) throw storeError;
    const stats = { census: null, index: null, coins: null, heartbeats: [] };
    return { stats, failures: new PartFailures(), node: await context.askNode([]), storeError };
  });
  const activities = readActivities(settings.folders, settings);
  // Whether the operator has alerts is no visitor's business.
  if (settings.isPublic) activities.delete("alerts");
  return { status: statusOf(results, activities, settings), reading: results };
}

export function statusMetrics(reading: StatsReading, { jobs }: Status): string {
  const samplesOf = (key: "running" | "stale") =>
    Object.entries(HEARTBEATS).map(([job, { name }]) => [{ task: name }, jobs[job]![key]] as const);
  return metricsOf(reading) + gauge("running", "1 while the job runs on this box.", samplesOf("running")) +
    gauge("stale", "1 if the job's last success is too old.", samplesOf("stale"));
}

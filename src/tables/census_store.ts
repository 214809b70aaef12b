/** How the crawl reads and publishes its tables. */
import { BitcensusError } from "../base/errors.ts";
import { asOfFormat } from "../store/declaration.ts";
import { refusalOf } from "../store/outage.ts";
import type { Engine } from "../store/engine.ts";
import type { TableRows, View, Writer } from "../store/view.ts";
import { writeMeta } from "../store/own_tables.ts";
import type { Condition } from "../store/query.ts";
import {
  CENSUS_TABLES,
  type CensusRow,
  type HistoryRow,
  type NetworkRow,
  type NodeRow,
  NODES_CENSUS,
  NODES_HISTORY,
  NODES_NETWORKS,
  NODES_SEEN,
  type StoredRun,
} from "./census.ts";
import { dailyRuns, fillDaysFromSummaries, recordDay, RUN_HEAD, wholeRuns } from "./census_days.ts";
import {
  NODES_DAY_GROUPS,
  NODES_DAYS,
  NODES_SPANS,
  NODES_UNTESTED,
  PAST_TABLES,
  spansEndedBefore,
  type UntestedRow,
} from "./census_past.ts";
import { advanceSpans, placeSpans, withdrawSpans } from "./census_spans.ts";
import { JOB_HEARTBEATS } from "./common.ts";

const JOB = "crawl";
/** ClickHouse takes a statement of 256 kB. */
const RUNS_PER_DELETE = 5000;

export interface CensusResult {
  readonly run: CensusRow;
  readonly networks: readonly NetworkRow[];
  readonly roster: readonly NodeRow[];
  readonly history: readonly HistoryRow[];
  /** The stretches that this run has ended by testing their nodes. */
  readonly untested?: readonly UntestedRow[];
  /** Spans that ended before this time are dropped, and so are its runs, but for each day's. */
  readonly keepFrom?: string;
  /** The latest run when `history` was worked out, or null if there was none. If that has changed, nothing is written. */
  readonly follows?: string | null;
  /** Runs dated after this time came from a wrong clock. They are moved to `bitcensus_meta`. */
  readonly withdrawAfter?: string;
}

/** Another data folder published first. Nothing was written. */
export class CensusMovedError extends BitcensusError {
  override name = "CensusMovedError";

  constructor() {
    super("Other crawls keep publishing to this store");
  }
}

export interface RunFilter {
  readonly settingsId?: string;
  readonly complete?: true;
}

export interface StoredCensus extends Pick<CensusResult, "roster" | "history"> {
  /** Of every run, oldest first. */
  readonly finishTimesMs: readonly number[];
}

export interface CensusStore {
  readonly description: string;
  /** Set if this user may publish only the tables and columns of format 1: why, and the remedy. */
  readonly refusal: string | undefined;
  hasRun(runId: string): Promise<boolean>;
  latestRun(filter?: RunFilter): Promise<StoredRun | undefined>;
  /** Undefined before the first run. */
  stored(): Promise<StoredCensus | undefined>;
  /** Appends the run and, unless a later run is already there, replaces the roster and the histories. All or nothing. */
  publish(result: CensusResult): Promise<void>;
  /** Stores the places that were learnt after a run. Does nothing unless that run is still the latest. */
  updatePlaces(run: CensusRow, roster: readonly NodeRow[]): Promise<void>;
}

async function latestRun(view: View, { settingsId, complete }: RunFilter = {}): Promise<StoredRun | undefined> {
  const where: Condition[] = [];
  if (settingsId !== undefined) where.push(["summary", "has", ["settings_id", settingsId]]);
  if (complete) where.push(() => "complete");
  return (await view.select(NODES_CENSUS, { where, last: true, limit: 1 }))[0];
}

function runKeyOf({ finished_at, run_id }: CensusRow): string {
  return `${finished_at} ${run_id}`;
}

/** Without `hasSpans`, the row is one of format 1. */
function runRows(run: CensusRow, hasSpans: boolean | undefined): TableRows {
  const { has_spans: _, ...row } = { ...run, summary: JSON.stringify(run.summary) } as StoredRun;
  return [NODES_CENSUS, [hasSpans === undefined ? row : { ...row, has_spans: hasSpans }]];
}

function rosterRows(roster: readonly NodeRow[], migrated: boolean): TableRows {
  return [NODES_SEEN, migrated ? roster : roster.map(({ chain: _, fork_height: __, ...row }) => row)];
}

/** All that a run writes besides its own rows. `latest` is the run before it. */
async function recordPast(writer: Writer, result: CensusResult, latest: StoredRun | undefined): Promise<void> {
  const { run, roster, untested = [], withdrawAfter } = result;
  const [previous] = latest?.has_spans && latest.finished_at < run.finished_at
    ? [latest]
    : await writer.select(NODES_CENSUS, {
      columns: ["finished_at"],
      where: [["finished_at", "<", run.finished_at], () => "has_spans"],
      last: true,
      limit: 1,
    });
  if (latest?.has_spans === false) await fillDaysFromSummaries(writer, previous?.finished_at);
  if (withdrawAfter !== undefined) {
    await withdrawSpans(writer, run.finished_at, previous?.finished_at);
    for (const table of [NODES_DAYS, NODES_DAY_GROUPS]) {
      await writer.delete(table, [["day", ">", run.finished_at.slice(0, 10)]]);
    }
  }
  await advanceSpans(writer, roster, { previous: previous?.finished_at, time: run.finished_at });
  await writer.upsert(NODES_UNTESTED, untested);
  await recordDay(writer, run, roster);
}

/** Runs stop claiming their spans before those go, so that no reader takes part of a roster for all of it. */
async function dropBefore(writer: Writer, time: string): Promise<void> {
  const old: Condition = ["finished_at", "<", time];
  const runs = await writer.select(NODES_CENSUS, { columns: RUN_HEAD, where: [old] }), kept = dailyRuns(runs);
  if (runs.length === kept.length && !kept.some((run) => run.has_spans)) return;
  for (const run of await wholeRuns(writer, kept.filter((run) => run.has_spans))) {
    await writer.amendRun(runKeyOf(run), [runRows(run, false)]);
  }
  const dropped = [...new Set(runs).difference(new Set(kept))].map(({ run_id }) => run_id);
  while (dropped.length > 0) {
    const some = dropped.splice(0, RUNS_PER_DELETE);
    for (const table of [NODES_NETWORKS, NODES_CENSUS]) await writer.delete(table, [["run_id", "in", some]]);
  }
  await writer.delete(NODES_SPANS, spansEndedBefore(time));
  await writer.delete(NODES_UNTESTED, [["last_run", "<", time]]);
}

async function withdrawRuns(writer: Writer, after: string): Promise<void> {
  const where: Condition[] = [["finished_at", ">", after]];
  for (const run of await writer.select(NODES_CENSUS, { where })) {
    await writeMeta(writer, `crawl.withdrawn.${run.run_id}`, JSON.stringify(run));
  }
  for (const table of [NODES_CENSUS, NODES_NETWORKS]) await writer.delete(table, where);
}

async function publish(writer: Writer, result: CensusResult, migrated: boolean): Promise<void> {
  const { run, networks, roster, history, follows, withdrawAfter, keepFrom } = result;
  const latest = await latestRun(writer);
  if (follows !== undefined && follows !== (latest?.run_id ?? null)) throw new CensusMovedError();
  const overtaken = withdrawAfter === undefined && latest !== undefined && latest.finished_at > run.finished_at;
  const replaced: TableRows[] = overtaken ? [] : [rosterRows(roster, migrated), [NODES_HISTORY, history]];
  if (migrated && !overtaken) await recordPast(writer, result, latest);
  const own = runRows(run, migrated ? !overtaken : undefined);
  await writer.publishRun(runKeyOf(run), [...replaced, [NODES_NETWORKS, networks], own]);
  if (withdrawAfter !== undefined) await withdrawRuns(writer, withdrawAfter);
  if (overtaken) return;
  if (migrated && keepFrom !== undefined) await dropBefore(writer, keepFrom);
  const detail = `${run.reachable} reachable${run.complete ? "" : " (partial sweep)"}`;
  await writer.upsert(JOB_HEARTBEATS, [{ job: JOB, last_success: run.finished_at, detail }]);
}

export async function openCensusStore(engine: Engine): Promise<CensusStore> {
  const refusal = await engine.prepare([JOB_HEARTBEATS, ...CENSUS_TABLES, ...PAST_TABLES]).catch(async (error) => {
    const why = refusalOf(error, "census.sql");
    await engine.prepare([JOB_HEARTBEATS, ...CENSUS_TABLES.map((table) => asOfFormat(table, 1))]);
    return why;
  }) ?? undefined;
  const migrated = refusal === undefined;
  return {
    description: engine.description,
    refusal,

    async hasRun(runId) {
      const [run] = await engine.latest.select(NODES_CENSUS, { where: [["run_id", "=", runId]], limit: 1 });
      if (run === undefined) return false;
      // Where there are no transactions, the heartbeat is written last. Without it, the run is published again.
      const [beat] = await engine.latest.select(JOB_HEARTBEATS, { where: [["job", "=", JOB]] });
      return (beat?.last_success ?? "") >= run.finished_at;
    },

    latestRun: (filter) => latestRun(engine.latest, filter),

    stored: () =>
      engine.read([NODES_CENSUS, NODES_SEEN, NODES_HISTORY], async (view) => {
        const runs = await view.select(NODES_CENSUS, { columns: ["finished_at"] });
        if (runs.length === 0) return undefined;
        const finishTimesMs = runs.map(({ finished_at }) => Date.parse(finished_at));
        return { finishTimesMs, roster: await view.select(NODES_SEEN), history: await view.select(NODES_HISTORY) };
      }),

    publish: (result) => engine.write(JOB, (writer) => publish(writer, result, migrated)),

    updatePlaces: (run, roster) =>
      engine.write(JOB, async (writer) => {
        const latest = await latestRun(writer);
        if (latest?.run_id !== run.run_id) return;
        await writer.amendRun(runKeyOf(run), [
          rosterRows(roster, migrated),
          runRows(run, migrated ? latest.has_spans : undefined),
        ]);
        if (!migrated || !latest.has_spans) return;
        await placeSpans(writer, roster);
        await recordDay(writer, run, await writer.select(NODES_SEEN, { unordered: true }));
      }),
  };
}

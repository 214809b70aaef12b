/** Reads and publishes the crawl's tables. */
import { dateOfDay, dayOf } from "../../base/days.ts";
import { type Reporter, silentReporter } from "../../base/reporter.ts";
import { readScopes } from "../../queries/record/scope.ts";
import type { Locate } from "../../queries/roster_places.ts";
import type { Engine } from "../../store/engine.ts";
import type { Condition } from "../../store/query.ts";
import type { Writer } from "../../store/view.ts";
import { JOB_TABLES } from "../../tables/catalog.ts";
import { NODES_CENSUS, type StoredRun } from "../../tables/census.ts";
import { JOB_HEARTBEATS } from "../../tables/common.ts";
import type { Census, CrawlSummary } from "../summary/summary.ts";
import { migrateCensus, needsMigration } from "./migration.ts";
import { addLatestRun, addOvertakenRun } from "./new_run.ts";
import { placeNodes } from "./places.ts";
import { type KnownNode, readKnownNodes } from "./recent.ts";
import type { RecordCache, RecordUpdate } from "./record_cache.ts";
import { finishRepair, withdrawRuns } from "./repair.ts";
import { dropBefore } from "./retention.ts";
import { readLatestRun, readRun } from "./runs.ts";

const JOB = "crawl";

export interface PublishOptions {
  readonly cache: RecordCache;
  /** At most this many nodes that are down are remembered. */
  readonly absentMax: number;
  /**
   * Spans, and runs other than the one that represents each day, are kept for this many days. Undefined means for ever.
   */
  readonly keepDays?: number;
  /** Runs dated after this time came from a wrong clock. They are moved to `bitcensus_meta`. */
  readonly withdrawAfter?: string;
}

export interface RunFilter {
  readonly settingsId?: string;
  readonly complete?: true;
}

/** Migrates the rows of an earlier release, which may still be running on another machine, and finishes any repair. */
async function bringUpToDate(writer: Writer, reporter: Reporter): Promise<StoredRun | undefined> {
  const latest = await readLatestRun(writer);
  if (needsMigration(latest)) {
    reporter.note("Migrating the census's past. It is done once, and takes a minute or two for each year");
    await migrateCensus(writer);
  }
  await finishRepair(writer, reporter);
  return needsMigration(latest) ? await readLatestRun(writer) : latest;
}

async function publish(
  writer: Writer,
  census: Census,
  { withdrawAfter, keepDays, ...options }: PublishOptions,
  reporter: Reporter,
): Promise<{ summary: CrawlSummary; update?: RecordUpdate }> {
  const { run_id, finished_at, reachable, complete } = census.summary;
  if (withdrawAfter !== undefined) await withdrawRuns(writer, withdrawAfter);
  const previous = await bringUpToDate(writer, reporter);
  const isLatest = previous === undefined || previous.finished_at < finished_at;
  const stored = isLatest ? undefined : await readRun(writer, run_id);
  if (!isLatest && stored === undefined) await addOvertakenRun(writer, census);
  // The store may have committed the run just before a crash or a lost reply.
  const { bootstrap: _public, ...recorded }: Partial<CrawlSummary> = JSON.parse(stored?.summary ?? "{}");
  const published = isLatest
    ? await addLatestRun(writer, census, { previous, ...options })
    : { summary: { ...census.summary, ...recorded } };
  if (!isLatest && previous.run_id !== run_id) return published;
  if (keepDays !== undefined && isLatest && previous !== undefined && withdrawAfter === undefined) {
    // The days are counted back from the previous run, so that a single run with a clock far ahead drops nothing.
    const firstDay = dateOfDay(Math.max(0, dayOf(Date.parse(previous.finished_at) / 1000) - keepDays));
    await dropBefore(writer, firstDay, await readScopes(writer));
  }
  const detail = `${reachable} reachable${complete ? "" : " (partial sweep)"}`;
  await writer.upsert(JOB_HEARTBEATS, [{ job: JOB, last_success: finished_at, detail }]);
  return published;
}

export class CensusStore {
  readonly #engine: Engine;
  readonly #reporter: Reporter;

  private constructor(engine: Engine, reporter: Reporter) {
    this.#engine = engine;
    this.#reporter = reporter;
  }

  /**
   * Creates and migrates the tables. If this user may not, it throws before any work, and says what their owner must
   * do.
   */
  static async open(engine: Engine, reporter: Reporter = silentReporter): Promise<CensusStore> {
    await engine.prepare([JOB_HEARTBEATS, ...JOB_TABLES.crawl]);
    if (needsMigration(await readLatestRun(engine.latest))) {
      await engine.write(JOB, (writer) => bringUpToDate(writer, reporter));
    }
    return new CensusStore(engine, reporter);
  }

  get description(): string {
    return this.#engine.description;
  }

  async hasRun(runId: string): Promise<boolean> {
    return await readRun(this.#engine.latest, runId) !== undefined;
  }

  latestRun({ settingsId, complete }: RunFilter = {}): Promise<StoredRun | undefined> {
    const where: Condition[] = [];
    if (settingsId !== undefined) where.push(["summary", "has", ["settings_id", settingsId]]);
    if (complete) where.push(() => "complete");
    return readLatestRun(this.#engine.latest, ...where);
  }

  /** Returns the finish times of the last `count` runs, newest first. */
  async finishTimesMs(count: number): Promise<number[]> {
    const runs = await this.#engine.latest.select(NODES_CENSUS, { columns: ["finished_at"], last: true, limit: count });
    return runs.map(({ finished_at }) => Date.parse(finished_at));
  }

  knownNodes(): Promise<KnownNode[]> {
    return readKnownNodes(this.#engine.latest);
  }

  /**
   * Publishes a run atomically, and is safe to repeat. Resolves to the summary, with the figures that compare it with
   * earlier runs.
   */
  async publish(census: Census, options: PublishOptions): Promise<CrawlSummary> {
    const { summary, update } = await this.#engine.write(
      JOB,
      (writer) => publish(writer, census, options, this.#reporter),
    );
    if (update !== undefined) options.cache.save(update);
    return summary;
  }

  /**
   * Stores the countries and operators that were learnt after the latest run. Resolves to how many of its nodes gained
   * one.
   */
  placeNodes(locate: Locate): Promise<number> {
    return placeNodes(this.#engine, JOB, locate, this.#reporter);
  }
}

import { VersionedCache } from "../base/versioned_cache.ts";
import type { Geo } from "../geo/geo.ts";
import { TableError } from "../store/shape.ts";
import { type NodeRow, NODES_HISTORY } from "../tables/census.ts";
import { type Dimension, NODES_DAYS } from "../tables/census_past.ts";
import { type Heartbeat, JOB_HEARTBEATS } from "../tables/common.ts";
import type { IndexTip } from "../store/block_engine.ts";
import { type AddressTotals, checkedTip, lookUpAddresses } from "./addresses/totals.ts";
import { CENSUS_TABLES, type CensusTables, readCensus, readMissing, type Run } from "./census_tables.ts";
import type { Ranks } from "./index/figures.ts";
import { RecentResults, shortHash } from "./paging.ts";
import { NotPublishedError, PartFailures } from "./parts.ts";
import { type CoinTables, readCoins } from "./coins/tables.ts";
import { type DayFigures, dayFiguresOf } from "./record/day_figures.ts";
import { DAY_RUN_TABLES, dayOfRun, type DayRun, readDayRun, readDayRuns } from "./record/day_runs.ts";
import { lacksPlace, type LocatedRoster, locatorOf, type PlacedNode } from "./roster_places.ts";
import { readStaleHashes } from "./stale_blocks.ts";
import type { StoreReader } from "./store_reader.ts";

/** The cache also expires by age, because an edit by hand does not update a heartbeat. */
const CACHE_AGE_MS_MAX = 60_000;

/** What changes from run to run is not kept for a past one. `seen_at` is then when the run finished. */
export type PastNodeRow = Omit<NodeRow, "latency_ms"> & { readonly latency_ms: number | null };

export interface Roster {
  readonly run: Run;
  readonly roster: readonly PastNodeRow[];
  /** For a date's roster: false if the day's count is partial. */
  readonly complete?: boolean;
}

export interface GeoSource {
  /** It changes with the databases' files. */
  version(): string;
  open(): Promise<Geo>;
}

export interface PlacedCensus extends CensusTables {
  /** If the last run shows its day and its nodes have gained places, the day's figures with those. */
  readonly placedDay?: DayFigures;
}

const idOfRun = ({ run }: Roster): string => String(Date.parse(run.finished_at));

/** A cache of the published results. Each is undefined until its job has run. */
export class Published {
  readonly reader: StoreReader;
  // Few rosters are kept, since each takes tens of megabytes.
  readonly pagedRosters: RecentResults<Roster> = new RecentResults(idOfRun, 2);
  readonly pagedPastRosters: RecentResults<Roster> = new RecentResults(idOfRun, 1);
  readonly pagedMissing: RecentResults<Roster> = new RecentResults(idOfRun, 2);
  readonly pagedCoins: RecentResults<CoinTables> = new RecentResults(({ stats, blockHash }) =>
    blockHash === undefined
      ? (stats.snapshot_height * 2 ** 32 + Date.parse(stats.snapshot_time) / 1000).toString(16)
      : shortHash(blockHash)
  );
  readonly pagedRanks: RecentResults<Ranks> = new RecentResults(({ indexed_hash }) => shortHash(indexed_hash));
  readonly #cache = new VersionedCache<unknown>({ ageMs: CACHE_AGE_MS_MAX });
  readonly #geo: GeoSource | undefined;

  /**
   * With `geo`, the nodes of the last run get the places that have been learnt since, in every view of that run. The next
   * job to write stores them, for the earlier runs too.
   */
  constructor(reader: StoreReader, geo?: GeoSource) {
    this.reader = reader;
    this.#geo = geo;
  }

  heartbeats(): Promise<Heartbeat[]> {
    return this.reader.tables.read([JOB_HEARTBEATS], (view) => view.select(JOB_HEARTBEATS) as Promise<Heartbeat[]>);
  }

  /** It changes whenever a job publishes, or a table that it reads fails. */
  async version(): Promise<string> {
    const failures = new PartFailures();
    const heartbeats = await failures.read("heartbeats", () => this.heartbeats());
    const tip = await failures.read("index", () => checkedTip(this.reader.index));
    return JSON.stringify([
      heartbeats?.map((row) => row.last_success),
      this.#geo?.version(),
      tip?.hash,
      tip?.buildId,
      tip?.audit,
      failures.publicReasons(),
    ]);
  }

  census(): Promise<PlacedCensus | undefined> {
    return this.#cached("census", ["crawl", "enrich"], async () => {
      const stored = await this.reader.tables.read(CENSUS_TABLES, readCensus);
      const census = stored && await this.withPlaces(stored);
      if (census === undefined || census === stored) return census;
      const shown = await this.reader.tables.read(DAY_RUN_TABLES, (view) => readDayRun(view, dayOfRun(census.run)));
      return shown?.run.run_id === census.run.run_id
        ? { ...census, placedDay: dayFiguresOf(shown, census.roster) }
        : census;
    });
  }

  days(): Promise<DayRun[]> {
    return this.#cached("days", ["crawl"], () => this.reader.tables.read(DAY_RUN_TABLES, readDayRuns));
  }

  /** Every value of a dimension that any day has counted. */
  countedValues(dimension: Dimension): Promise<ReadonlySet<string>> {
    const where = [["dimension", "=", dimension], ["nodes", ">", 0]] as const;
    const query = { columns: ["value"], distinct: true, where, unordered: true };
    return this.#cached(`values of ${dimension}`, ["crawl", "enrich"], async () => {
      const rows = await this.reader.tables.read([NODES_DAYS], (view) => view.select(NODES_DAYS, query));
      return new Set(rows.map(({ value }) => value));
    });
  }

  missing(): Promise<CensusTables> {
    return this.#cached("missing", ["crawl", "enrich"], async () => {
      const found = await this.reader.tables.read([...CENSUS_TABLES, NODES_HISTORY], readMissing);
      if (found === undefined) throw new NotPublishedError("census", "crawl");
      return { run: found.run, roster: await this.locate(found.roster) };
    });
  }

  coins(): Promise<CoinTables | undefined> {
    return this.#cached("coins", ["rich-list"], () => readCoins(this.reader.tables));
  }

  /** Whether a job has found that a reorg took the block off the chain. */
  async isStale(blockHash: string | undefined): Promise<boolean> {
    return blockHash !== undefined && (await readStaleHashes(this.reader.tables)).has(blockHash);
  }

  /** The lifetime totals are as of the index's `tip`, which need not be the list's block. */
  async withLifetimes<Row extends { address: string }>(
    ranked: readonly Row[],
  ): Promise<{ tip: IndexTip | undefined; rows: (Row & { lifetime: AddressTotals | null })[] }> {
    const found = await lookUpAddresses(this.reader.index, ranked.map(({ address }) => address));
    return { tip: found?.tip, rows: ranked.map((row, index) => ({ ...row, lifetime: found?.totals[index] ?? null })) };
  }

  /** The same rows, with any places that they lack and that are known now. */
  async locate<Node extends PlacedNode>(nodes: readonly Node[]): Promise<readonly Node[]> {
    return (await this.#located(nodes))?.roster ?? nodes;
  }

  /** The same for the roster of the last run. It is returned as it is if no node gains a place. */
  async withPlaces<Found extends { run: Run; roster: readonly PlacedNode[] }>(found: Found): Promise<Found> {
    const gained = await this.#located(found.roster);
    if (gained === undefined) return found;
    const { roster, usesIpinfo } = gained;
    const located = roster.filter(({ country }) => country !== null).length;
    const summary = { ...found.run.summary, ...usesIpinfo && { uses_ipinfo: true } };
    return { ...found, roster, run: { ...found.run, located, summary } };
  }

  /** Undefined if no node gains a place. */
  async #located<Node extends PlacedNode>(nodes: readonly Node[]): Promise<LocatedRoster<Node> | undefined> {
    if (this.#geo === undefined || !nodes.some(lacksPlace)) return undefined;
    const located = await locatorOf(await this.#geo.open(), this.reader.tables)(nodes);
    return located.changed.length === 0 ? undefined : located;
  }

  /** Reuses the last result of `read` until one of `jobs` succeeds again, or the result is too old. */
  async #cached<T>(key: string, jobs: readonly string[], read: () => Promise<T>): Promise<T> {
    // If the heartbeats cannot be read, the cache expires by age alone.
    const heartbeats = await this.heartbeats().catch((error) =>
      error instanceof TableError ? [] : Promise.reject(error)
    );
    const version = heartbeats.filter((row) => jobs.includes(row.job)).map((row) => row.last_success).join() +
      (jobs.includes("enrich") ? this.#geo?.version() : "");
    return await this.#cache.get(key, version, read) as T;
  }
}

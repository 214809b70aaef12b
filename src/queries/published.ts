import { LRUCache } from "lru-cache";
import { VersionedCache } from "../base/cache.ts";
import type { BlockFigure } from "../figures/block_figure.ts";
import type { Geo } from "../geo/geo.ts";
import { TableError } from "../store/shape.ts";
import { type NodeRow, NODES_HISTORY } from "../tables/census.ts";
import { type Dimension, NODES_DAYS } from "../tables/census_past.ts";
import { type Heartbeat, JOB_HEARTBEATS } from "../tables/common.ts";
import { checkedTip } from "./addresses/totals.ts";
import { CENSUS_TABLES, type CensusTables, readCensus, readMissing, type Run } from "./census_tables.ts";
import { type AnchoredList, parseCursor } from "./paging.ts";
import { NotPublishedError, PartFailures } from "./parts.ts";
import { PoolsFile } from "./pools_file.ts";
import { type CoinTables, readCoins } from "./coins/tables.ts";
import { type DayFigures, dayFiguresOf } from "./record/day_figures.ts";
import { DAY_RUN_TABLES, dayOfRun, type DayRun, readDayRun, readDayRuns } from "./record/day_runs.ts";
import { lacksPlace, type LocatableNode, type LocatedRoster, locatorOf } from "./roster_places.ts";
import type { CountedDays } from "./series/block_items.ts";
import { readStaleHashes } from "./stale_blocks.ts";
import type { StoreReader } from "./store_reader.ts";

/** The cache also expires by age, because an edit by hand does not update a heartbeat. */
const CACHE_LIMITS = { count: 32, ageMs: 60_000 };
/** This is five rosters of mainnet, each of which takes tens of megabytes. */
const PAGED_ITEMS_MAX = 125_000;
const PAGED_LISTS_MAX = 25;

/** A past run keeps no height or latency, and its `seen_at` is when the run finished. */
export type PastNodeRow = Omit<NodeRow, "latency_ms"> & { readonly latency_ms: number | null };

export interface StoredRoster {
  readonly run: Run;
  readonly roster: readonly PastNodeRow[];
  /** Only a past roster sets this. It is false if the count is partial. */
  readonly complete?: boolean;
}

export interface GeoSource {
  /** The version changes whenever the databases' files do. */
  version(): string;
  open(): Promise<Geo>;
}

export interface LatestCensus extends CensusTables {
  /** Holds the day's figures recounted with newly found places, if the last run represents its day and gained any. */
  readonly recountedDay?: DayFigures;
}

/** Reads and caches what the jobs have published. A result is undefined until its job has run. */
export class Published {
  readonly reader: StoreReader;
  readonly pools: PoolsFile;
  readonly countedDays: Map<BlockFigure, CountedDays> = new Map();
  readonly #cache = new VersionedCache<unknown>(CACHE_LIMITS);
  readonly #pagedLists = new LRUCache<string, AnchoredList>({
    maxSize: PAGED_ITEMS_MAX,
    sizeCalculation: ({ items }) => Math.max(PAGED_ITEMS_MAX / PAGED_LISTS_MAX, items.length),
  });
  readonly #geo: GeoSource | undefined;

  /**
   * With `geo`, the last run's nodes get the countries and operators that have been learnt since that run. The next job
   * that writes stores them, for the earlier runs too.
   */
  constructor(reader: StoreReader, geo?: GeoSource, poolsFile?: string) {
    this.reader = reader;
    this.pools = new PoolsFile(poolsFile);
    this.#geo = geo;
  }

  heartbeats(): Promise<Heartbeat[]> {
    return this.reader.tables.read([JOB_HEARTBEATS], (view) => view.select(JOB_HEARTBEATS) as Promise<Heartbeat[]>);
  }

  /** The version changes whenever a job publishes, or one of the tables read here becomes unreadable. */
  async version(): Promise<string> {
    const failures = new PartFailures();
    const heartbeats = await failures.read("heartbeats", () => this.heartbeats());
    const tip = await failures.read("index", () => checkedTip(this.reader.index));
    return JSON.stringify([
      heartbeats?.map((row) => row.last_success),
      this.#geo?.version(),
      this.pools.version(),
      tip?.hash,
      tip?.buildId,
      tip?.audit,
      failures.publicReasons(),
    ]);
  }

  census(): Promise<LatestCensus | undefined> {
    return this.#cached("census", ["crawl", "enrich"], async () => {
      const stored = await this.reader.tables.read(CENSUS_TABLES, readCensus);
      const census = stored && await this.addPlacesToRun(stored);
      if (census === undefined || census === stored) return census;
      const shown = await this.reader.tables.read(DAY_RUN_TABLES, (view) => readDayRun(view, dayOfRun(census.run)));
      return shown?.run.run_id === census.run.run_id
        ? { ...census, recountedDay: dayFiguresOf(shown, census.roster) }
        : census;
    });
  }

  dayRuns(): Promise<DayRun[]> {
    return this.#cached("days", ["crawl"], () => this.reader.tables.read(DAY_RUN_TABLES, readDayRuns));
  }

  /** Returns every value of a dimension that any day has counted. */
  countedValues(dimension: Dimension): Promise<ReadonlySet<string>> {
    const where = [["dimension", "=", dimension], ["nodes", ">", 0]] as const;
    const query = { columns: ["value"], distinct: true, where, unordered: true };
    return this.#cached(`values of ${dimension}`, ["crawl", "enrich"], async () => {
      const rows = await this.reader.tables.read([NODES_DAYS], (view) => view.select(NODES_DAYS, query));
      return new Set(rows.map(({ value }) => value));
    });
  }

  missingNodes(): Promise<CensusTables> {
    return this.#cached("missing", ["crawl", "enrich"], async () => {
      const found = await this.reader.tables.read([...CENSUS_TABLES, NODES_HISTORY], readMissing);
      if (found === undefined) throw new NotPublishedError("census", "crawl");
      return { run: found.run, roster: await this.addPlaces(found.roster) };
    });
  }

  richListSnapshot(): Promise<CoinTables | undefined> {
    return this.#cached("coins", ["rich-list"], () => readCoins(this.reader.tables));
  }

  /** Returns true if a job has found that a reorg took the block off the chain. */
  async isStaleBlock(blockHash: string | undefined): Promise<boolean> {
    return blockHash !== undefined && (await readStaleHashes(this.reader.tables)).has(blockHash);
  }

  /**
   * Gives the list that a cursor began on, if it is still kept, so that paging outlasts a new run or block. Otherwise it
   * calls `read` with the cursor's anchor.
   */
  async listForCursor<List extends AnchoredList>(
    name: string,
    cursor: string | undefined,
    read: (anchor: string | undefined) => Promise<List>,
  ): Promise<List> {
    const anchor = parseCursor(cursor)?.anchor;
    const list = this.#pagedLists.get(`${name} ${anchor}`) as List | undefined ?? await read(anchor);
    this.#pagedLists.set(`${name} ${list.anchor}`, list);
    return list;
  }

  /** Fills in the countries and operators that the nodes lack, as far as they are known. */
  async addPlaces<Node extends LocatableNode>(nodes: readonly Node[]): Promise<readonly Node[]> {
    return (await this.#findMissingPlaces(nodes))?.roster ?? nodes;
  }

  /**
   * Does the same for the last run's roster, and updates the run's figures. Returns `found` itself if nothing is added.
   */
  async addPlacesToRun<Found extends { run: Run; roster: readonly LocatableNode[] }>(found: Found): Promise<Found> {
    const gained = await this.#findMissingPlaces(found.roster);
    if (gained === undefined) return found;
    const { roster, usesIpinfo } = gained;
    const located = roster.filter(({ country }) => country !== null).length;
    const summary = { ...found.run.summary, ...usesIpinfo && { uses_ipinfo: true } };
    return { ...found, roster, run: { ...found.run, located, summary } };
  }

  /** Returns undefined if no node gains a country or an operator. */
  async #findMissingPlaces<Node extends LocatableNode>(
    nodes: readonly Node[],
  ): Promise<LocatedRoster<Node> | undefined> {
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

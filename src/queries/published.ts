import { VersionedCache } from "../base/versioned_cache.ts";
import type { Geo } from "../geo/geo.ts";
import { TableError } from "../store/shape.ts";
import { NODES_CENSUS, NODES_HISTORY } from "../tables/census.ts";
import { type Heartbeat, JOB_HEARTBEATS } from "../tables/common.ts";
import type { IndexTip } from "../store/block_engine.ts";
import { readStaleHashes } from "../tables/stale_blocks.ts";
import type { StoreReader } from "../tables/store.ts";
import { type AddressTotals, checkedTip, lookUpAddresses } from "./addresses/totals.ts";
import { CENSUS_TABLES, type CensusTables, readCensus, readDailyRuns, readMissing, type Run } from "./census_tables.ts";
import type { Ranks } from "./figures.ts";
import type { PastRoster } from "./nodes/past_roster.ts";
import { RecentResults, shortHash } from "./paging.ts";
import { NotPublishedError, PartFailures } from "./parts.ts";
import { type CoinTables, readCoins } from "./coin_tables.ts";
import { lacksPlace, locateRoster } from "./roster_places.ts";

/** The cache also expires by age, because an edit by hand does not update a heartbeat. */
const CACHE_AGE_MS_MAX = 60_000;

export type Roster = Pick<PastRoster, "run" | "roster">;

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
  readonly #geo: (() => Promise<Geo>) | undefined;

  /** With `geo`, nodes that were crawled before there was any geo data are located as they are read. */
  constructor(reader: StoreReader, geo?: () => Promise<Geo>) {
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
      tip?.hash,
      tip?.buildId,
      tip?.audit,
      failures.publicReasons(),
    ]);
  }

  census(): Promise<CensusTables | undefined> {
    return this.#cached(
      "census",
      ["crawl", "enrich"],
      async () => await this.#withPlaces(await this.reader.tables.read(CENSUS_TABLES, readCensus)),
    );
  }

  days(): Promise<Run[]> {
    return this.#cached("days", ["crawl"], () => this.reader.tables.read([NODES_CENSUS], readDailyRuns));
  }

  missing(): Promise<CensusTables> {
    return this.#cached("missing", ["crawl", "enrich"], async () => {
      const found = await this.reader.tables.read([...CENSUS_TABLES, NODES_HISTORY], readMissing);
      if (found === undefined) throw new NotPublishedError("census", "crawl");
      return { run: found.run, roster: (await this.#withPlaces(found))!.roster };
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

  async #withPlaces(census: CensusTables | undefined): Promise<CensusTables | undefined> {
    if (this.#geo === undefined || !census?.roster.some(lacksPlace)) return census;
    const { roster, usesIpinfo } = await locateRoster(census.roster, await this.#geo(), this.reader.tables);
    const located = roster.filter(({ country }) => country !== null).length;
    const summary = { ...census.run.summary, ...usesIpinfo && { uses_ipinfo: true } };
    return { ...census, roster, run: { ...census.run, located, summary } };
  }

  /** Reuses the last result of `read` until one of `jobs` succeeds again, or the result is too old. */
  async #cached<T>(key: string, jobs: readonly string[], read: () => Promise<T>): Promise<T> {
    // If the heartbeats cannot be read, the cache expires by age alone.
    const heartbeats = await this.heartbeats().catch((error) =>
      error instanceof TableError ? [] : Promise.reject(error)
    );
    const version = heartbeats.filter((row) => jobs.includes(row.job)).map((row) => row.last_success).join();
    return await this.#cache.get(key, version, read) as T;
  }
}

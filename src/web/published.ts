import { type AddressTotals, lookUpAddresses } from "../store/address_totals.ts";
import { type CensusRow, LAST_COMPLETE_RUN_EACH_DAY, type NetworkRow, type NodeRow } from "../store/census_store.ts";
import type { Heartbeat } from "../store/common_tables.ts";
import type { IndexTip } from "../store/index_store.ts";
import type { StoreReader } from "../store/store.ts";
import type { Selection, TableView } from "../store/table_reader.ts";

/** Rows that are added by hand move no heartbeat. */
const KEPT_MS = 60_000;

export type NetworkFigures = Pick<NetworkRow, "dialed" | "candidates" | "tested" | "reachable" | "complete">;

/** The keys of `nodes_census.summary` that are shown. A run carried over from another crawler has none. */
export interface RunSummary {
  readonly settings_id?: string;
  readonly duration_s?: number;
  readonly incomplete_because?: readonly string[];
  readonly failures?: Readonly<Record<string, number>>;
  readonly not_tested?: Readonly<Record<string, number>>;
  readonly by_network?: Readonly<Record<string, NetworkFigures>>;
  readonly diversity?: {
    readonly distinct_ips: number;
    readonly network_groups: number;
    readonly look_alikes: { readonly groups: number; readonly nodes: number };
    readonly median_height: number | null;
    readonly far_behind: number;
    readonly storage: { readonly archival: number; readonly pruned: number };
  };
}

export type Run = Omit<CensusRow, "summary"> & { readonly summary: RunSummary };

export interface CensusTables {
  readonly run: Run;
  readonly roster: readonly NodeRow[];
  /** The last complete run of each day, oldest first. */
  readonly days: readonly Run[];
}

export interface ChainStats {
  readonly funded_addresses: bigint;
  readonly supply_sat: bigint | null;
  readonly raw_blocks_bytes: bigint | null;
  readonly raw_height: number | null;
  readonly snapshot_height: number;
  readonly snapshot_time: string;
}

export interface RankedRow {
  readonly rank: number;
  readonly address: string;
  readonly balance_sat: bigint;
  readonly utxo_count: number;
  readonly first_seen: string | null;
}

export interface JoinedRow extends RankedRow {
  /** Null with no index. */
  readonly lifetime: AddressTotals | null;
}

export interface BandRow {
  readonly bucket: number;
  readonly floor_sat: bigint;
  readonly addresses: bigint;
  readonly balance_sat: bigint;
}

export interface CoinTables {
  readonly stats: ChainStats;
  readonly list: readonly RankedRow[];
  readonly distribution: readonly BandRow[];
}

export async function readRuns(view: TableView, selection: Selection): Promise<Run[]> {
  const rows = await view.rows<Omit<CensusRow, "summary"> & { summary: string }>("nodes_census", selection);
  return rows.map((row) => ({ ...row, summary: JSON.parse(row.summary) }));
}

async function readCensus(view: TableView): Promise<CensusTables | undefined> {
  const [run] = await readRuns(view, { last: true, limit: 1 });
  return run && {
    run,
    roster: await view.rows("nodes_seen"),
    days: await readRuns(view, { where: LAST_COMPLETE_RUN_EACH_DAY }),
  };
}

async function readCoins(view: TableView): Promise<CoinTables | undefined> {
  const [stats] = await view.rows<ChainStats>("chain_stats");
  return stats && { stats, list: await view.rows("rich_list"), distribution: await view.rows("rich_distribution") };
}

/** The published results, each undefined until its job has run. A job's tables are read again when its heartbeat moves. */
export class Published {
  readonly reader: StoreReader;
  readonly #kept = new Map<string, { beat: string | undefined; atMs: number; tables: Promise<unknown> }>();

  constructor(reader: StoreReader) {
    this.reader = reader;
  }

  heartbeats(): Promise<Heartbeat[]> {
    return this.reader.tables.read(["job_heartbeats"], (view) => view.rows("job_heartbeats"));
  }

  census(): Promise<CensusTables | undefined> {
    return this.#current("crawl", ["nodes_census", "nodes_seen"], readCensus);
  }

  coins(): Promise<CoinTables | undefined> {
    return this.#current("rich-list", ["chain_stats", "rich_list", "rich_distribution"], readCoins);
  }

  /** The lifetime totals are as of the index's `tip`, which need not be the list's block. */
  async withLifetimes(ranked: readonly RankedRow[]): Promise<{ tip: IndexTip | undefined; rows: JoinedRow[] }> {
    const found = await lookUpAddresses(this.reader.index, ranked.map(({ address }) => address));
    return { tip: found?.tip, rows: ranked.map((row, index) => ({ ...row, lifetime: found?.totals[index] ?? null })) };
  }

  async #current<T>(job: string, names: readonly string[], read: (view: TableView) => Promise<T>): Promise<T> {
    const beat = (await this.heartbeats()).find((row) => row.job === job)?.last_success;
    let kept = this.#kept.get(job);
    if (kept === undefined || kept.beat !== beat || performance.now() - kept.atMs > KEPT_MS) {
      kept = { beat, atMs: performance.now(), tables: this.reader.tables.read(names, read) };
      this.#kept.set(job, kept);
      kept.tables.catch(() => this.#kept.delete(job));
    }
    return await kept.tables as T;
  }
}

import type { Heartbeat } from "./common_tables.ts";
import type { SqlRow } from "./sql.ts";
import type { TableView } from "./table_reader.ts";

/** A row of `nodes_seen`. */
export interface NodeRow {
  readonly host: string;
  readonly port: number;
  readonly network: string;
  readonly user_agent: string;
  readonly client: string;
  readonly client_version: string | null;
  readonly protocol_version: number;
  /** All 64 bits, as a signed integer: that is what the engines can store and test bits of. */
  readonly services: bigint;
  readonly height: number | null;
  readonly latency_ms: number;
  readonly country: string | null;
  readonly asn: number | null;
  readonly as_name: string | null;
  readonly seen_at: string;
  /** Null in a roster that was published before transports were recorded. */
  readonly transport: string | null;
}

/** A row of `nodes_history`. What the node says of itself is as of `last_seen`. */
export interface HistoryRow
  extends Pick<NodeRow, "host" | "port" | "network" | "user_agent" | "protocol_version" | "services" | "height"> {
  readonly first_seen: string;
  readonly last_seen: string;
  readonly last_tested: string;
  /** Null if it answered its last test. */
  readonly failure: string | null;
  /** From 0 to 1. Null if no run in that time tested it. */
  readonly uptime_2h: number | null;
  readonly uptime_8h: number | null;
  readonly uptime_1d: number | null;
  readonly uptime_7d: number | null;
  readonly uptime_30d: number | null;
  readonly tests_30d: number;
  readonly checks: string;
}

/** A row of `nodes_networks`. */
export interface NetworkRow {
  readonly run_id: string;
  readonly finished_at: string;
  readonly network: string;
  readonly dialed: boolean;
  readonly candidates: number;
  readonly tested: number;
  readonly reachable: number | null;
  readonly complete: boolean;
  readonly nodes_joined: number | null;
  readonly nodes_left: number | null;
}

/** A row of `nodes_census`. */
export interface CensusRow {
  readonly run_id: string;
  readonly started_at: string;
  readonly finished_at: string;
  readonly reachable: number;
  readonly candidates: number;
  readonly tested: number;
  readonly located: number;
  readonly onion_candidates: number;
  readonly i2p_candidates: number;
  readonly complete: boolean;
  readonly summary: object;
  readonly recheck: boolean;
  readonly nodes_joined: number | null;
  readonly nodes_left: number | null;
}

export interface CensusResult {
  readonly run: CensusRow;
  readonly networks: readonly NetworkRow[];
  readonly roster: readonly NodeRow[];
  readonly history: readonly HistoryRow[];
}

export interface StoredCensus extends Pick<CensusResult, "roster" | "history"> {
  /** Of every run, oldest first. */
  readonly finishTimesMs: readonly number[];
}

export const RUN_TIMES_SQL = "SELECT finished_at FROM nodes_census ORDER BY finished_at";

/** Picks, from `nodes_census` or `nodes_networks`, the last complete run of each day in UTC. */
export const LAST_COMPLETE_RUN_EACH_DAY = `finished_at IN (
  SELECT max(finished_at) FROM nodes_census WHERE complete GROUP BY substr(CAST(finished_at AS text), 1, 10))`;

/** `runs` are the rows of `RUN_TIMES_SQL`. */
export async function storedCensus(view: TableView, runs: readonly SqlRow[]): Promise<StoredCensus | undefined> {
  if (runs.length === 0) return undefined;
  const finishTimesMs = runs.map((run) => Date.parse(run.finished_at as string));
  return { finishTimesMs, roster: await view.rows("nodes_seen"), history: await view.rows("nodes_history") };
}

export interface CensusStore {
  readonly description: string;
  hasRun(runId: string): Promise<boolean>;
  /** How many nodes the last complete run with these settings reached. */
  lastCompleteCount(settingsId: string): Promise<number | undefined>;
  /** Appends the run and, unless a later run is already there, replaces the roster and the histories. All or nothing. */
  publish(result: CensusResult): Promise<void>;
  /** Undefined before the first run. */
  stored(): Promise<StoredCensus | undefined>;
}

export function censusHeartbeat({ reachable, complete, finished_at }: CensusRow): Heartbeat {
  return {
    job: "crawl",
    last_success: finished_at,
    detail: `${reachable} reachable${complete ? "" : " (partial sweep)"}`,
  };
}

import type { Heartbeat } from "./common_tables.ts";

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
}

export interface CensusStore {
  readonly description: string;
  hasRun(runId: string): Promise<boolean>;
  /** How many nodes the last complete run with these settings reached. */
  lastCompleteCount(settingsId: string): Promise<number | undefined>;
  /** Appends the run and, unless a later run is already there, replaces the roster. All or nothing. */
  publish(run: CensusRow, roster: readonly NodeRow[]): Promise<void>;
}

export function censusHeartbeat({ reachable, complete, finished_at }: CensusRow): Heartbeat {
  return {
    job: "crawl",
    last_success: finished_at,
    detail: `${reachable} reachable${complete ? "" : " (partial sweep)"}`,
  };
}

/** Reads what `crawl` publishes. */
import { formatEndpoint } from "../bitcoin/p2p/endpoint.ts";
import { cachedClient } from "../bitcoin/p2p/user_agent.ts";
import type { View } from "../store/view.ts";
import type { Condition, Query } from "../store/query.ts";
import {
  type CensusRow,
  type NetworkRow,
  type NodeRow,
  NODES_CENSUS,
  NODES_HISTORY,
  NODES_SEEN,
  publicSummary,
} from "../tables/census.ts";
import { emptiedTableError } from "./parts.ts";

export type NetworkFigures = Pick<NetworkRow, "dialed" | "candidates" | "tested" | "reachable" | "complete">;

/** The keys of `nodes_census.summary` that are shown. A run imported from another crawler has none. */
export interface RunSummary {
  readonly settings_id?: string;
  readonly duration_s?: number;
  readonly clock_offset_s?: number | null;
  readonly chains?: Readonly<Record<string, number>>;
  readonly uses_ipinfo?: boolean;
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

export type Run = Omit<CensusRow, "summary"> & { readonly summary: RunSummary; readonly has_spans: boolean | null };

export interface CensusTables {
  readonly run: Run;
  readonly roster: readonly NodeRow[];
}

export const CENSUS_TABLES = [NODES_CENSUS, NODES_SEEN];

/** A condition on `nodes_census`. */
export const IS_COMPLETE: Condition = () => "complete";

/** A condition on `nodes_census`. Days are in UTC. */
function lastCompleteRunEachDay(table: string): string {
  return `finished_at IN (
    SELECT max(finished_at) FROM ${table} WHERE complete GROUP BY substr(CAST(finished_at AS text), 1, 10))`;
}

export async function readRuns(view: View, query: Query): Promise<Run[]> {
  const rows = await view.select(NODES_CENSUS, query);
  // Runs that earlier releases stored have the whole summary.
  return rows.map((row) => ({ ...row, summary: publicSummary(JSON.parse(row.summary)) }));
}

/** The last run. Throws if its roster has been emptied since. */
export async function readLastRun(view: View): Promise<Run | undefined> {
  const [run] = await readRuns(view, { last: true, limit: 1 });
  // A run that was imported from another crawler has no summary, and never had a roster here.
  const lost = run?.summary.settings_id !== undefined && run.reachable > 0 &&
    (await view.select(NODES_SEEN, { limit: 1 })).length === 0;
  if (lost) throw emptiedTableError(NODES_SEEN.name, "crawl");
  return run;
}

export async function readCensus(view: View): Promise<CensusTables | undefined> {
  const run = await readLastRun(view);
  return run && { run, roster: await view.select(NODES_SEEN) };
}

/** The last complete run of each day, oldest first. Of each summary it has only what a chart needs. */
export async function readDailyRuns(view: View): Promise<Run[]> {
  const runs: Run[] = [];
  for await (const page of view.pages(NODES_CENSUS, { where: [lastCompleteRunEachDay] })) {
    for (const row of page) {
      const { settings_id, by_network }: RunSummary = JSON.parse(row.summary);
      runs.push({ ...row, summary: { settings_id, by_network } });
    }
  }
  return runs;
}

const CLEARNET = ["ipv4", "ipv6"];
export const isClearnet = (network: string): boolean => CLEARNET.includes(network);

/** A run that has no figures by network dialled only IPv4 and IPv6. */
export function clearnetCount(run: Run, figure: "reachable" | "tested" | "candidates"): number {
  const networks = run.summary.by_network;
  return networks === undefined ? run[figure] : CLEARNET.reduce((sum, name) => sum + (networks[name]![figure] ?? 0), 0);
}

/** The nodes that answered in the last 30 days but not in the last run, each as it was when it last answered. */
export async function readMissing(view: View): Promise<CensusTables | undefined> {
  const run = await readLastRun(view);
  if (run === undefined) return undefined;
  const up = new Set((await view.select(NODES_SEEN, { columns: ["host", "port"] })).map(formatEndpoint));
  const columns = ["host", "port", "network", "user_agent", "protocol_version", "services", "height", "last_seen"];
  const rows = (await view.select(NODES_HISTORY, { columns })).filter((row) => !up.has(formatEndpoint(row)));
  const unknown = Object.fromEntries(Object.keys(NODES_SEEN.columns).map((name) => [name, null])) as object as NodeRow;
  const roster = rows.map(({ last_seen: seen_at, ...claims }) => {
    const { name: client, version: client_version } = cachedClient(claims.user_agent);
    return { ...unknown, ...claims, client, client_version, seen_at };
  });
  return { run, roster };
}

/** Reads what `crawl` publishes. */
import { sum } from "../base/counts.ts";
import { classifyClientCached } from "../bitcoin/p2p/user_agent.ts";
import type { View } from "../store/view.ts";
import type { Query } from "../store/query.ts";
import {
  type NetworkRow,
  type NodeRow,
  NODES_CENSUS,
  NODES_HISTORY,
  NODES_SEEN,
  publicSummary,
  type StoredRun,
} from "../tables/census.ts";
import { emptiedTableError } from "./parts.ts";

export type NetworkFigures = Pick<NetworkRow, "dialed" | "candidates" | "tested" | "reachable" | "complete">;

/** Only these keys of `nodes_census.summary` are shown. A run imported from another crawler has none of them. */
export interface RunSummary {
  readonly settings_id?: string;
  readonly duration_s?: number;
  readonly clock_offset_s?: number | null;
  readonly chains?: Readonly<Record<string, number>>;
  readonly uses_ipinfo?: boolean;
  readonly incomplete_because?: readonly string[];
  readonly failures?: Readonly<Record<string, number>>;
  readonly not_tested?: Readonly<Record<string, number>>;
  readonly left_out_by_network?: Readonly<Record<string, number>>;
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

export type Run = Omit<StoredRun, "summary" | "has_spans"> & {
  readonly summary: RunSummary;
  readonly has_spans: boolean | null;
};

export interface CensusTables {
  readonly run: Run;
  readonly roster: readonly NodeRow[];
}

export const CENSUS_TABLES = [NODES_CENSUS, NODES_SEEN];

export function asRun(row: StoredRun): Run {
  // Runs that earlier releases stored hold the whole summary, so it is filtered on reading too.
  return { ...row, summary: publicSummary(JSON.parse(row.summary)) };
}

export async function readRuns(view: View, query: Query): Promise<Run[]> {
  return (await view.select(NODES_CENSUS, query)).map(asRun);
}

/** Reads the last run. Throws if its roster has been emptied since. */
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

const CLEARNET = ["ipv4", "ipv6"];
export const isClearnet = (network: string): boolean => CLEARNET.includes(network);

/** A run that has no figures by network dialled only IPv4 and IPv6. */
export function clearnetCount(run: Run, figure: "reachable" | "tested" | "candidates"): number {
  const networks = run.summary.by_network;
  return networks === undefined ? run[figure] : sum(CLEARNET.map((name) => networks[name]![figure] ?? 0));
}

/**
 * Reads the nodes that answered in the last 30 days but failed their last test, each as it was when it last answered.
 */
export async function readMissing(view: View): Promise<CensusTables | undefined> {
  const run = await readLastRun(view);
  if (run === undefined) return undefined;
  const claims = ["host", "port", "network", "user_agent", "protocol_version", "services", "height", "chain"];
  const rows = await view.select(NODES_HISTORY, {
    columns: [...claims, "last_seen"],
    where: [() => "failure IS NOT NULL"],
  });
  const unknown = Object.fromEntries(Object.keys(NODES_SEEN.columns).map((name) => [name, null])) as object as NodeRow;
  const roster = rows.map(({ last_seen: seen_at, ...claims }) => {
    const { name: client, version: client_version } = classifyClientCached(claims.user_agent);
    return { ...unknown, ...claims, client, client_version, seen_at };
  });
  return { run, roster };
}

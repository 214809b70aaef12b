/** Writes Prometheus's text format. A figure that is not known is left out, never given as 0. */
import { isFullCount } from "./record/day_runs.ts";
import type { StatsReading } from "./stats.ts";

type Value = number | bigint | boolean | null | undefined;
export type Sample = readonly [labels: Readonly<Record<string, string>>, value: Value];

export function gauge(name: string, help: string, given: Value | readonly Sample[]): string {
  const samples: readonly Sample[] = Array.isArray(given) ? given : [[{}, given as Value]];
  const lines = samples.filter(([, value]) => value !== null && value !== undefined).map(([labels, value]) => {
    const pairs = Object.entries(labels).map(([key, text]) => `${key}="${text.replace(/[\\"\n]/g, "_")}"`);
    const number = typeof value === "boolean" ? Number(value) : value;
    return `bitcensus_${name}${pairs.length === 0 ? "" : `{${pairs.join(",")}}`} ${number}\n`;
  });
  const head = `# HELP bitcensus_${name} ${help}\n# TYPE bitcensus_${name} gauge\n`;
  return lines.length === 0 ? "" : head + lines.join("");
}

export function metricsOf({ stats: { census, index, coins, heartbeats }, failures }: StatsReading): string {
  const networks = Object.entries(census?.summary.by_network ?? {});
  return [
    // The label is `task` because Prometheus reserves `job`.
    gauge(
      "last_success_timestamp_seconds",
      "When each job last succeeded.",
      heartbeats.map(({ job, last_success }) => [{ task: job }, Date.parse(last_success) / 1000 || null]),
    ),
    gauge("reachable_nodes", "Nodes that completed a handshake in the last run.", census?.reachable),
    gauge(
      "network_reachable_nodes",
      "The same, for each network that was dialled.",
      networks.map(([network, { reachable }]) => [{ network }, reachable]),
    ),
    gauge(
      "chain_reachable_nodes",
      "Those whose chain was learnt, by whether it is the node's, behind it, or another.",
      Object.keys(census?.summary.chains ?? {}).length === 0
        ? []
        : ["same", "behind", "other"].map((chain) => [{ chain }, census!.summary.chains![chain] ?? 0]),
    ),
    gauge(
      "census_complete",
      "1 if the last run tested every address, and left no known node out.",
      census && isFullCount(census),
    ),
    gauge("index_height", "The block that the index holds for.", index?.indexed_height),
    gauge("index_lag_blocks", "Blocks that the node has and the index lacks.", index?.lag_blocks),
    gauge(
      "index_audit_failed",
      "1 if the index failed its last audit.",
      index?.trust === "unknown" ? null : index && index.trust === "failed audit",
    ),
    gauge("index_on_node_chain", "1 if that block is on the node's chain.", index?.on_node_chain),
    gauge("rich_list_height", "The block of the rich list's snapshot.", coins?.snapshot_height),
    gauge("rich_list_on_node_chain", "1 if that block is on the node's chain.", coins?.on_node_chain),
    gauge(
      "unreadable_parts",
      "How many of the census, index, rich list and heartbeats cannot be read.",
      failures.errors.size,
    ),
    gauge("funded_addresses", "Addresses with a balance in that snapshot.", coins?.funded_addresses),
  ].join("");
}

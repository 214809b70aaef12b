import { DAY_MS } from "../../base/days.ts";
import type { PeerNetwork } from "../../bitcoin/p2p/endpoint.ts";
import type { RunRecord } from "../crawl_state.ts";
import type { KnownNode } from "../record/recent.ts";
import type { Candidate } from "./dial_queue.ts";

/** Counts, for each network, the nodes that answered within the last day. */
export function recentNodeCounts(history: readonly KnownNode[], nowMs: number): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { network, last_seen } of history) {
    if (nowMs - Date.parse(last_seen) < DAY_MS) counts.set(network, (counts.get(network) ?? 0) + 1);
  }
  return counts;
}

/**
 * Lists the IP families for which this machine has no route. One that worked within a day counts as an outage instead.
 */
export function unroutableNetworksOf(
  { basis }: RunRecord,
  candidates: readonly Candidate[],
  recentNodes: ReadonlyMap<string, number>,
): PeerNetwork[] {
  if (!candidates.some(({ outcome }) => outcome?.kind === "reachable")) return [];
  return (["ipv4", "ipv6"] as const).filter((family) => {
    const outcomes = candidates.flatMap(({ network, outcome }) => network === family && outcome || []);
    if (recentNodes.has(family)) return false;
    if (outcomes.length === 0) return basis?.unroutableNetworks?.includes(family) === true;
    return outcomes.every((outcome) => outcome.kind === "untested" && outcome.reason === "NetworkUnreachable");
  });
}

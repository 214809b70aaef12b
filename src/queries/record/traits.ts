/**
 * Classifies nodes in ways that a bare count hides. The summary counts each trait, and the roster can be filtered by
 * it.
 */
import { median } from "../../base/counts.ts";
import { type Host, isIp } from "../../bitcoin/p2p/endpoint.ts";
import { prefixOf } from "../../bitcoin/p2p/ip_ranges.ts";
import { hasService, NETWORK, NETWORK_LIMITED } from "../../bitcoin/p2p/services.ts";
import type { NodeRow } from "../../tables/census.ts";

const LOOK_ALIKES_MIN = 5;
/** A node is far behind if it lacks two weeks of blocks. */
const BEHIND_BLOCKS = 2016;

export const TRAITS = ["archival", "pruned", "far-behind", "look-alike"] as const;
export const STORAGES = ["archival", "pruned", "neither"] as const;
type Claims = Pick<NodeRow, "network" | "host" | "services" | "protocol_version" | "user_agent" | "height">;

export const subnetOf = (row: Claims): string => prefixOf(row as Host, { ipv4: 24, ipv6: 48 });

/** Finds the groups of nodes in one /24 or /48 that have the same services, protocol version and user agent. */
export function lookAlikeGroups<Node extends Claims>(roster: readonly Node[]): Node[][] {
  const alike = Map.groupBy(
    roster.filter((row) => isIp(row as Host)),
    (row) => `${subnetOf(row)} ${row.services} ${row.protocol_version} ${row.user_agent}`,
  );
  return [...alike.values()].filter(({ length }) => length >= LOOK_ALIKES_MIN);
}

export function storageOf({ services }: Pick<Claims, "services">): typeof STORAGES[number] {
  return hasService(services, NETWORK) ? "archival" : hasService(services, NETWORK_LIMITED) ? "pruned" : "neither";
}

export function medianHeightOf(roster: readonly Claims[]): number | null {
  return median(roster.flatMap(({ height }) => height ?? []));
}

export function isFarBehind({ height }: Claims, medianHeight: number | null): boolean {
  return height !== null && medianHeight! - height > BEHIND_BLOCKS;
}

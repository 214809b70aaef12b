import { countBy, median } from "../base/counts.ts";
import { isIp } from "../bitcoin/endpoint.ts";
import { networkGroupOf, prefixOf } from "../bitcoin/ip_ranges.ts";
import { hasService, NETWORK, NETWORK_LIMITED } from "../bitcoin/services.ts";
import type { NodeRow } from "../store/census_store.ts";
import { endpointOf } from "./history.ts";

const LISTED_MAX = 20;
const LOOK_ALIKES_MIN = 5;
/** Two weeks of blocks. */
const BEHIND_BLOCKS = 2016;

export interface Concentration {
  /** The nodes for which it is known. Shares are of these. */
  readonly known: number;
  readonly distinct: number;
  /** How few of them hold over half of the nodes. */
  readonly fewest_for_half: number | null;
  readonly top: readonly {
    readonly key: string;
    readonly name: string | null;
    readonly nodes: number;
    readonly share: number;
  }[];
}

/** What the count hides. Each figure stands beside it, and takes no node out of it. */
export interface Diversity {
  readonly distinct_ips: number;
  readonly network_groups: number;
  readonly asns: Concentration;
  readonly countries: Concentration;
  readonly look_alikes: {
    readonly groups: number;
    readonly nodes: number;
    readonly largest: readonly { readonly subnet: string; readonly user_agent: string; readonly nodes: number }[];
  };
  readonly median_height: number | null;
  readonly far_behind: number;
  readonly storage: { readonly archival: number; readonly pruned: number; readonly neither: number };
}

function concentration(keys: readonly string[], names?: ReadonlyMap<string, string | null>): Concentration {
  const ranked = Object.entries(countBy(keys, Infinity));
  let held = 0;
  return {
    known: keys.length,
    distinct: ranked.length,
    fewest_for_half: ranked.findIndex(([, nodes]) => 2 * (held += nodes) > keys.length) + 1 || null,
    top: ranked.slice(0, LISTED_MAX).map(([key, nodes]) => (
      { key, name: names?.get(key) ?? null, nodes, share: Math.round(1e4 * nodes / keys.length) / 1e4 }
    )),
  };
}

/** Nodes in one /24 or /48 that say exactly the same of themselves. */
function lookAlikes(clearnet: readonly NodeRow[]): Diversity["look_alikes"] {
  const subnetOf = (row: NodeRow): string => prefixOf(endpointOf(row), { ipv4: 24, ipv6: 48 });
  const alike = Map.groupBy(
    clearnet,
    (row) => `${subnetOf(row)} ${row.services} ${row.protocol_version} ${row.user_agent}`,
  );
  const groups = [...alike.values()].filter(({ length }) => length >= LOOK_ALIKES_MIN)
    .map((rows) => ({ subnet: subnetOf(rows[0]!), user_agent: rows[0]!.user_agent, nodes: rows.length }))
    .sort((a, b) => b.nodes - a.nodes || (a.subnet + a.user_agent < b.subnet + b.user_agent ? -1 : 1));
  const nodes = groups.reduce((sum, group) => sum + group.nodes, 0);
  return { groups: groups.length, nodes, largest: groups.slice(0, LISTED_MAX) };
}

export function diversityOf(roster: readonly NodeRow[]): Diversity {
  const clearnet = roster.filter((row) => isIp(endpointOf(row)));
  const inAs = roster.filter(({ asn }) => asn !== null);
  const heights = roster.flatMap(({ height }) => height ?? []);
  const middle = median(heights);
  const archival = roster.filter(({ services }) => hasService(services, NETWORK)).length;
  const pruned =
    roster.filter(({ services }) => !hasService(services, NETWORK) && hasService(services, NETWORK_LIMITED)).length;
  return {
    distinct_ips: new Set(clearnet.map(({ host }) => host)).size,
    network_groups: new Set(clearnet.map((row) => networkGroupOf(endpointOf(row)))).size,
    asns: concentration(
      inAs.map(({ asn }) => `AS${asn}`),
      new Map(inAs.map(({ asn, as_name }) => [`AS${asn}`, as_name])),
    ),
    countries: concentration(roster.flatMap(({ country }) => country ?? [])),
    look_alikes: lookAlikes(clearnet),
    median_height: middle && Math.floor(middle),
    far_behind: heights.filter((height) => middle! - height > BEHIND_BLOCKS).length,
    storage: { archival, pruned, neither: roster.length - archival - pruned },
  };
}

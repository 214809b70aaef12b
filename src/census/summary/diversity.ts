import { countBy, fewestForHalf, sum } from "../../base/counts.ts";
import { endpointOf, isIp } from "../../bitcoin/p2p/endpoint.ts";
import { networkGroupOf } from "../../bitcoin/p2p/ip_ranges.ts";
import type { NodeRow } from "../../tables/census.ts";
import { isFarBehind, lookAlikeGroups, medianHeightOf, storageOf, subnetOf } from "../../queries/record/traits.ts";

const LISTED_MAX = 20;

export interface Concentration {
  /** This many nodes have a known value. Shares are fractions of this number. */
  readonly known: number;
  readonly distinct: number;
  /** This is the smallest number of values that together cover over half of the known nodes. */
  readonly fewest_for_half: number | null;
  readonly top: readonly {
    readonly key: string;
    readonly name: string | null;
    readonly nodes: number;
    readonly share: number;
  }[];
}

/** Shows how concentrated the reachable nodes are. The figures only inform: no node is left out of the count. */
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
  return {
    known: keys.length,
    distinct: ranked.length,
    fewest_for_half: fewestForHalf(ranked.map(([, nodes]) => nodes)),
    top: ranked.slice(0, LISTED_MAX).map(([key, nodes]) => (
      { key, name: names?.get(key) ?? null, nodes, share: Math.round(1e4 * nodes / keys.length) / 1e4 }
    )),
  };
}

function lookAlikes(clearnet: readonly NodeRow[]): Diversity["look_alikes"] {
  const groups = lookAlikeGroups(clearnet)
    .map((rows) => ({ subnet: subnetOf(rows[0]!), user_agent: rows[0]!.user_agent, nodes: rows.length }))
    .sort((a, b) => b.nodes - a.nodes || (a.subnet + a.user_agent < b.subnet + b.user_agent ? -1 : 1));
  const nodes = sum(groups.map((group) => group.nodes));
  return { groups: groups.length, nodes, largest: groups.slice(0, LISTED_MAX) };
}

export function diversityOf(roster: readonly NodeRow[]): Diversity {
  const clearnet = roster.filter((row) => isIp(endpointOf(row)));
  const withAsn = roster.filter(({ asn }) => asn !== null);
  const medianHeight = medianHeightOf(roster);
  const { archival = 0, pruned = 0, neither = 0 } = countBy(roster.map(storageOf));
  return {
    distinct_ips: new Set(clearnet.map(({ host }) => host)).size,
    network_groups: new Set(clearnet.map((row) => networkGroupOf(endpointOf(row)))).size,
    asns: concentration(
      withAsn.map(({ asn }) => `AS${asn}`),
      new Map(withAsn.map(({ asn, as_name }) => [`AS${asn}`, as_name])),
    ),
    countries: concentration(roster.flatMap(({ country }) => country ?? [])),
    look_alikes: lookAlikes(clearnet),
    median_height: medianHeight && Math.floor(medianHeight),
    far_behind: roster.filter((row) => isFarBehind(row, medianHeight)).length,
    storage: { archival, pruned, neither },
  };
}

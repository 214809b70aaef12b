/** A run's scope is the set of nodes that it could have tested. The run says nothing about any other node. */
import type { Host } from "../../bitcoin/p2p/endpoint.ts";
import {
  addressOf,
  addressSpaceWithin,
  isWithinLimits,
  parseRange,
  type RangeLimits,
} from "../../bitcoin/p2p/ip_ranges.ts";
import type { View } from "../../store/view.ts";
import type { NodeRow } from "../../tables/census.ts";
import { NODES_SCOPES, type ScopeRow } from "../../tables/census_past.ts";
import { emptiedTableError } from "../parts.ts";

const WHOLE_NETWORK = 1n << 128n;
/** This is larger than any `--addr-max-age-days`. */
const ANY_AGE = 1n << 64n;

export interface Scope {
  /**
   * Widths only order scopes: one that contains another is wider. The width is undefined if the scope was not recorded.
   */
  readonly width: bigint | undefined;
  includes(node: Pick<NodeRow, "network" | "host">): boolean;
}

/** Looks up a scope by its id. */
export type Scopes = (id: string | null) => Scope;

/** A run with no recorded scope lists every known node that it left out in `nodes_untested`. */
const UNRECORDED: Scope = { width: undefined, includes: () => true };

const itemsOf = (list: string): string[] => list.split(" ").filter(Boolean);

export function scopeOf(row: ScopeRow): Scope {
  const networks = itemsOf(row.networks);
  const rangesOf = (list: string): RangeLimits["only"] => itemsOf(list).map((text) => parseRange(text)!);
  const limits = { only: rangesOf(row.only_ranges), exclude: rangesOf(row.excluded_ranges) };
  const hasRanges = limits.only.length + limits.exclude.length > 0;
  const space = networks.reduce(
    (sum, network) =>
      sum + (network === "ipv4" || network === "ipv6" ? addressSpaceWithin(limits, network) : WHOLE_NETWORK),
    0n,
  );
  const ages = row.addr_max_age_days === null ? ANY_AGE : BigInt(row.addr_max_age_days);
  return {
    // The address space counts first, then the transports, and then how old an address may be.
    width: (2n * space + (row.v2_only ? 0n : 1n)) * 2n * ANY_AGE + ages,
    includes: (node) =>
      networks.includes(node.network) &&
      (!hasRanges || node.network === "onion" || node.network === "i2p" ||
        isWithinLimits(limits, addressOf(node as Host))),
  };
}

export async function readScopes(view: View): Promise<Scopes> {
  const rows = new Map((await view.select(NODES_SCOPES)).map((row) => [row.scope_id, row]));
  const scopes = new Map<string | null, Scope>([[null, UNRECORDED]]);
  return (id) =>
    scopes.getOrInsertComputed(id, () => {
      if (!rows.has(id!)) throw emptiedTableError(NODES_SCOPES.name, "crawl");
      return scopeOf(rows.get(id!)!);
    });
}

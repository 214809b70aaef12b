/** Arranges a roster for counting and searching. Nodes share their facts, so each is examined once. */
import { formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import { serviceBits } from "../../bitcoin/p2p/services.ts";
import { cachedClient } from "../../bitcoin/p2p/user_agent.ts";
import { UNKNOWN } from "../../tables/census_past.ts";
import { isFarBehind, lookAlikeGroups, medianHeightOf, storageOf } from "../../tables/node_traits.ts";
import { type Facet, nameOf } from "./names.ts";
import type { PastNodeRow } from "./past_roster.ts";
import type { Facts, Searchable } from "./search.ts";

type Values = readonly (readonly [facet: Facet, value: string])[];

export interface Counted {
  readonly value: string;
  readonly name: string;
  readonly nodes: number;
}

export const tagOf = (facet: string, value: string): string => `${facet}=${value.toLowerCase()}`;
export const operatorOf = ({ asn, as_name }: Pick<PastNodeRow, "asn" | "as_name">): string | null =>
  asn === null ? null : `AS${asn} ${as_name ?? ""}`.trim();

export class RosterIndex {
  readonly facts: Facts[] = [];
  /** In the roster's order. */
  readonly nodes: readonly Searchable[];
  /** For each of `facts`. */
  readonly #sources: { values: Values; operator: string | null; nodes: number }[] = [];

  constructor(roster: readonly PastNodeRow[]) {
    const places = new Map<string, number>();
    const [alike, middle] = [new Set(lookAlikeGroups(roster).flat()), medianHeightOf(roster)];
    this.nodes = roster.map((row) => {
      const shared = (key: string, valuesOf: () => Values, text = "", operator: string | null = null): number => {
        const place = places.getOrInsertComputed(key, () => this.#add(valuesOf(), text, operator));
        this.#sources[place]!.nodes++;
        return place;
      };
      const { network, user_agent, client, services, country, asn, as_name, chain } = row;
      const traits = [isFarBehind(row, middle) && "far-behind", alike.has(row) && "look-alike"];
      const facts = [
        shared(
          `agent ${user_agent}`,
          () => [["client", client], ["client_version", cachedClient(user_agent).release]],
          user_agent,
        ),
        shared(`country ${country}`, () => [["country", country ?? UNKNOWN]]),
        shared(
          `asn ${asn} ${as_name}`,
          () => [["asn", asn === null ? UNKNOWN : `AS${asn}`]],
          as_name ?? "",
          operatorOf(row),
        ),
        shared(`${network} ${chain} ${services} ${traits}`, () => [
          ["network", network],
          ["chain", chain ?? UNKNOWN],
          ...serviceBits(services).map((bit) => ["service", String(bit)] as const),
          ...[storageOf(row), ...traits].flatMap((trait) => trait ? [["trait", trait] as const] : []),
        ]),
      ];
      return { address: formatEndpoint(row), facts };
    });
  }

  /** Most nodes first. */
  countBy(wanted: Facet): Counted[] {
    const counts = new Map<string, { value: string; name: string; nodes: number }>();
    for (const { values, operator, nodes } of this.#sources) {
      for (const [, value] of values.filter(([facet]) => facet === wanted)) {
        counts.getOrInsert(value, { value, name: operator ?? nameOf(wanted, value), nodes: 0 }).nodes += nodes;
      }
    }
    return [...counts.values()].sort((a, b) => b.nodes - a.nodes || (a.name < b.name ? -1 : 1));
  }

  #add(values: Values, text: string, operator: string | null): number {
    // A service's bare number would hide the addresses and versions that have it.
    const names = values.flatMap(([facet, value]) =>
      value === UNKNOWN ? [] : [nameOf(facet, value), facet === "service" || facet === "chain" ? [] : value].flat()
    );
    this.#sources.push({ values, operator, nodes: 0 });
    return this.facts.push({
      tags: values.map(([facet, value]) => tagOf(facet, value)),
      names: [...new Set([...names, operator ?? []].flat().map((name) => name.toLowerCase()))],
      text: text.toLowerCase(),
    }) - 1;
  }
}

const indexes = new WeakMap<readonly PastNodeRow[], RosterIndex>();

export function indexOf(roster: readonly PastNodeRow[]): RosterIndex {
  return indexes.getOrInsertComputed(roster, () => new RosterIndex(roster));
}

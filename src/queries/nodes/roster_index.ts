/** Arranges a roster for counting and searching. Nodes share their facts, so each is examined once. */
import { formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import type { Dimension } from "../../tables/census_past.ts";
import type { PastNodeRow } from "../published.ts";
import { normalizedValue, valuesOf } from "../record/dimensions.ts";
import { isFarBehind, lookAlikeGroups, medianHeightOf, storageOf } from "../record/traits.ts";
import { type Facet, nameOf, searchNamesOf } from "./names.ts";
import { type Facts, type Searchable, searchForm } from "./search.ts";

type Values = readonly (readonly [facet: Facet, value: string])[];

export interface Counted {
  readonly value: string;
  readonly name: string;
  readonly nodes: number;
}

export const commonestFirst = (a: Counted, b: Counted): number => b.nodes - a.nodes || (a.name < b.name ? -1 : 1);
export const tagOf = (facet: string, value: string): string => `${facet}=${normalizedValue(facet, value)}`;
export const operatorOf = ({ asn, as_name }: Pick<PastNodeRow, "asn" | "as_name">): string | null =>
  asn === null ? null : `AS${asn} ${as_name ?? ""}`.trim();

class RosterIndex {
  readonly facts: Facts[] = [];
  /** The nodes are in the same order as the roster. */
  readonly nodes: readonly Searchable[];
  /** Each entry belongs to the entry of `facts` at the same index. */
  readonly #sources: { values: Values; operator: string | null; nodes: number }[] = [];

  constructor(roster: readonly PastNodeRow[]) {
    const factIndexes = new Map<string, number>();
    const alike = new Set(lookAlikeGroups(roster).flat());
    const medianHeight = medianHeightOf(roster);
    this.nodes = roster.map((row) => {
      const shared = (key: string, values: () => Values, text = "", operator: string | null = null): number => {
        const index = factIndexes.getOrInsertComputed(key, () => this.#add(values(), text, operator));
        this.#sources[index]!.nodes++;
        return index;
      };
      const { network, user_agent, services, country, asn, as_name, chain } = row;
      const valuesIn = (...dimensions: Dimension[]): Values =>
        dimensions.flatMap((dimension) => valuesOf(row, dimension).map((value) => [dimension, value] as const));
      const traits = [isFarBehind(row, medianHeight) && "far-behind", alike.has(row) && "look-alike"];
      const facts = [
        shared(`agent ${user_agent}`, () => valuesIn("client", "client_version", "release", "tag"), user_agent),
        shared(`country ${country}`, () => valuesIn("country")),
        shared(`asn ${asn} ${as_name}`, () => valuesIn("asn"), as_name ?? "", operatorOf(row)),
        shared(`${network} ${chain} ${services} ${traits}`, () => [
          ...valuesIn("network", "chain", "service", "storage"),
          ...[storageOf(row), ...traits].flatMap((trait) => trait ? [["trait", trait] as const] : []),
        ]),
      ];
      return { address: formatEndpoint(row), facts };
    });
  }

  /** Counts the nodes by each value of a facet, with the most common value first. */
  countBy(wanted: Facet): Counted[] {
    const counts = new Map<string, { value: string; name: string; nodes: number }>();
    for (const { values, operator, nodes } of this.#sources) {
      for (const [, value] of values.filter(([facet]) => facet === wanted)) {
        counts.getOrInsert(value, { value, name: operator ?? nameOf(wanted, value), nodes: 0 }).nodes += nodes;
      }
    }
    return [...counts.values()].sort(commonestFirst);
  }

  #add(values: Values, text: string, operator: string | null): number {
    const names = values.flatMap(([facet, value]) => searchNamesOf(facet, value));
    if (operator !== null) names.push(searchForm(operator));
    this.#sources.push({ values, operator, nodes: 0 });
    return this.facts.push({
      tags: values.map(([facet, value]) => tagOf(facet, value)),
      names: [...new Set(names)],
      text: searchForm(text),
    }) - 1;
  }
}

const indexes = new WeakMap<readonly PastNodeRow[], RosterIndex>();

export function rosterIndexOf(roster: readonly PastNodeRow[]): RosterIndex {
  return indexes.getOrInsertComputed(roster, () => new RosterIndex(roster));
}

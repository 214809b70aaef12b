/** Counts nodes by their dimensions. */
import { serviceBits } from "../bitcoin/p2p/services.ts";
import { cachedClient } from "../bitcoin/p2p/user_agent.ts";
import type { NodeRow } from "./census.ts";
import { type Dimension, DIMENSIONS, UNKNOWN } from "./census_past.ts";

/** Nodes that are alike in every dimension. It is stored as JSON. */
export interface NodeGroups {
  /** For each of `DIMENSIONS`, its values. One of `service` lists all of a node's bits, with spaces between. */
  readonly values: readonly (readonly string[])[];
  /** For each group, the place of its value in each of those, and then its count of nodes. */
  readonly groups: readonly number[];
}

const WIDTH = DIMENSIONS.length + 1;

export function groupsOf(roster: readonly NodeRow[]): NodeGroups {
  const [places, starts, bits] = [
    DIMENSIONS.map(() => new Map<string, number>()),
    new Map<string, number>(),
    new Map<bigint, string>(),
  ];
  const groups: number[] = [];
  for (const row of roster) {
    const own: Record<Dimension, string> = {
      network: row.network,
      client: row.client,
      client_version: cachedClient(row.user_agent).release,
      country: row.country ?? UNKNOWN,
      asn: row.asn === null ? UNKNOWN : `AS${row.asn}`,
      service: bits.getOrInsertComputed(row.services, (services) => serviceBits(services).join(" ")),
      chain: row.chain ?? UNKNOWN,
    };
    const group = DIMENSIONS.map((name, index) => places[index]!.getOrInsert(own[name], places[index]!.size));
    groups[starts.getOrInsertComputed(group.join(), () => groups.push(...group, 0) - 1)]!++;
  }
  return { values: places.map((each) => [...each.keys()]), groups };
}

/** The nodes that pass `filter`, by each combination of values of `by`. A node counts once for each of its service bits. */
export function countGroups(
  { values, groups }: NodeGroups,
  by: readonly Dimension[],
  filter: readonly (readonly [Dimension, string])[] = [],
): [values: string[], nodes: number][] {
  const listsOf = (name: Dimension): string[][] =>
    values[DIMENSIONS.indexOf(name)]!.map((value) => name === "service" ? value.split(" ").filter(Boolean) : [value]);
  const tests = filter.map(([name, wanted]) => ({
    column: DIMENSIONS.indexOf(name),
    passes: listsOf(name).map((list) => list.some((value) => value.toLowerCase() === wanted.toLowerCase())),
  }));
  const [columns, lists] = [by.map((name) => DIMENSIONS.indexOf(name)), by.map(listsOf)];
  // By the places of its values, where a group that has them starts, and the sum of all such.
  const sums = new Map<number, { at: number; nodes: number }>();
  for (let at = 0; at < groups.length; at += WIDTH) {
    if (!tests.every(({ column, passes }) => passes[groups[at + column]!])) continue;
    const key = columns.reduce((sum, column) => sum * values[column]!.length + groups[at + column]!, 0);
    sums.getOrInsertComputed(key, () => ({ at, nodes: 0 })).nodes += groups[at + WIDTH - 1]!;
  }
  const counts = new Map<string, [string[], number]>();
  for (const { at, nodes } of sums.values()) {
    const combinations = columns.reduce<string[][]>(
      (all, column, index) =>
        all.flatMap((start) => lists[index]![groups[at + column]!]!.map((value) => [...start, value])),
      [[]],
    );
    for (const each of combinations) counts.getOrInsert(each.join("\n"), [each, 0])[1] += nodes;
  }
  return [...counts.values()];
}

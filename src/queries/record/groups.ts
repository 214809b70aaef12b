/** Counts nodes by their dimensions. */
import { type Dimension, DIMENSIONS, UNKNOWN } from "../../tables/census_past.ts";
import { comparable, type CountedNode, MANY_VALUED, valuesOf } from "./dimensions.ts";

/** Nodes that are alike in every dimension. It is stored as JSON. */
export interface NodeGroups {
  /**
   * For each of `DIMENSIONS`, its values. One that is many-valued lists all of a node's, with spaces between. A day
   * whose spans were dropped before a dimension was added has none for it.
   */
  readonly values: readonly (readonly string[])[];
  /** For each group, the place of its value in each of those, and then its count of nodes. */
  readonly groups: readonly number[];
}

export type Counted = readonly [values: readonly string[], nodes: number];
export type Filter = readonly (readonly [Dimension, string])[];

export function groupsOf(roster: readonly CountedNode[]): NodeGroups {
  const places = DIMENSIONS.map(() => new Map<string, number>());
  const starts = new Map<string, number>();
  const groups: number[] = [];
  for (const node of roster) {
    const group = DIMENSIONS.map((name, index) =>
      places[index]!.getOrInsert(valuesOf(node, name).join(" "), places[index]!.size)
    );
    groups[starts.getOrInsertComputed(group.join(), () => groups.push(...group, 0) - 1)]!++;
  }
  return { values: places.map((each) => [...each.keys()]), groups };
}

/** False if nothing is known in a dimension, such as `country` without geo data. */
export function isMeasured({ values }: NodeGroups, dimension: Dimension): boolean {
  return values[DIMENSIONS.indexOf(dimension)]?.some((value) => value !== UNKNOWN) ?? false;
}

/** The nodes that pass `filter`, by each combination of values of `by`. A node counts once for each value that it has. */
export function countGroups({ values, groups }: NodeGroups, by: readonly Dimension[], filter: Filter = []): Counted[] {
  const width = values.length + 1;
  const listsOf = (name: Dimension): string[][] =>
    values[DIMENSIONS.indexOf(name)]!.map((value) =>
      MANY_VALUED.includes(name) ? value.split(" ").filter(Boolean) : [value]
    );
  const tests = filter.map(([name, given]) => {
    const wanted = comparable(name, given);
    const passes = listsOf(name).map((list) => list.some((value) => value.toLowerCase() === wanted));
    return { column: DIMENSIONS.indexOf(name), passes };
  });
  const columns = by.map((name) => DIMENSIONS.indexOf(name));
  const lists = by.map(listsOf);
  // By the places of its values, where a group that has them starts, and the sum of all such.
  const sums = new Map<number, { at: number; nodes: number }>();
  for (let at = 0; at < groups.length; at += width) {
    if (!tests.every(({ column, passes }) => passes[groups[at + column]!])) continue;
    const key = columns.reduce((sum, column) => sum * values[column]!.length + groups[at + column]!, 0);
    sums.getOrInsertComputed(key, () => ({ at, nodes: 0 })).nodes += groups[at + width - 1]!;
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

/** Counts nodes by their dimensions. */
import { type Dimension, DIMENSIONS, UNKNOWN } from "../../tables/census_past.ts";
import { type CountedNode, MANY_VALUED, normalizedValue, valuesOf } from "./dimensions.ts";

/** Counts the nodes in groups that are alike in every dimension. The store keeps this as JSON. */
export interface NodeGroups {
  /**
   * Lists the distinct values of each of `DIMENSIONS`. A many-valued dimension joins all of a node's values with
   * spaces. A day has no list for a dimension that was added after its spans were dropped.
   */
  readonly values: readonly (readonly string[])[];
  /** This flat array holds, for each group, an index into each of those lists and then the group's count of nodes. */
  readonly groups: readonly number[];
}

export type Counted = readonly [values: readonly string[], nodes: number];
export type Filter = readonly (readonly [Dimension, string])[];

export function groupsOf(roster: readonly CountedNode[]): NodeGroups {
  const valueIndexes = DIMENSIONS.map(() => new Map<string, number>());
  /** Maps each group's key to the position of its count in `groups`. */
  const countPositions = new Map<string, number>();
  const groups: number[] = [];
  for (const node of roster) {
    const group = DIMENSIONS.map((name, column) => {
      const indexes = valueIndexes[column]!;
      return indexes.getOrInsert(valuesOf(node, name).join(" "), indexes.size);
    });
    const countPosition = countPositions.getOrInsertComputed(group.join(), () => groups.push(...group, 0) - 1);
    groups[countPosition]!++;
  }
  return { values: valueIndexes.map((indexes) => [...indexes.keys()]), groups };
}

/** Returns false if nothing is known in a dimension, such as `country` without geo data. */
export function isMeasured({ values }: NodeGroups, dimension: Dimension): boolean {
  return values[DIMENSIONS.indexOf(dimension)]?.some((value) => value !== UNKNOWN) ?? false;
}

/**
 * Counts the nodes that pass `filter`, by each combination of values of `by`. A node counts once for each of its
 * values.
 */
export function countGroups({ values, groups }: NodeGroups, by: readonly Dimension[], filter: Filter = []): Counted[] {
  const width = values.length + 1;
  const listsOf = (name: Dimension): string[][] =>
    values[DIMENSIONS.indexOf(name)]!.map((value) =>
      MANY_VALUED.includes(name) ? value.split(" ").filter(Boolean) : [value]
    );
  const tests = filter.map(([name, given]) => {
    const wanted = normalizedValue(name, given);
    const passes = listsOf(name).map((list) => list.some((value) => value.toLowerCase() === wanted));
    return { column: DIMENSIONS.indexOf(name), passes };
  });
  const columns = by.map((name) => DIMENSIONS.indexOf(name));
  const lists = by.map(listsOf);
  // Groups with the same values of `by` are summed first. `at` is where one of them starts in `groups`.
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

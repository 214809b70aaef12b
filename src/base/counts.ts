const NAMES_MAX = 250;

export type Counts = Readonly<Record<string, number>>;

/** How often each name occurs, most frequent first. Names past the limit are summed under `(other)`. */
export function countBy(names: Iterable<string>, limit: number = NAMES_MAX): Counts {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  const ranked = [...counts].sort(([nameA, a], [nameB, b]) => b - a || (nameA < nameB ? -1 : 1));
  const rest = ranked.splice(limit).reduce((sum, [, count]) => sum + count, 0);
  if (rest > 0) ranked.push(["(other)", rest]);
  const object = Object.fromEntries(ranked);
  const order = ranked.map(([name]) => name);
  // Objects list integer keys such as "70016" in numeric order, so a proxy is needed to keep the ranking.
  return Object.keys(object).every((name, index) => name === order[index])
    ? object
    : new Proxy(object, { ownKeys: () => order });
}

export function median(values: readonly number[]): number | null {
  const sorted = Float64Array.from(values).sort();
  return sorted.length === 0 ? null : (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

/** How few of the counts together make over half of their sum. Null if there are none. */
export function fewestForHalf(counts: readonly number[]): number | null {
  const total = sum(counts);
  let held = 0;
  return counts.toSorted((a, b) => b - a).findIndex((count) => 2 * (held += count) > total) + 1 || null;
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

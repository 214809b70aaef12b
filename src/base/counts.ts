const NAMES_MAX = 250;
/** Stands for all the names that are too rare to list. */
export const OTHERS = "(other)";

export type Counts = Readonly<Record<string, number>>;

/** Counts how often each name occurs, and ranks them. */
export function countBy(names: Iterable<string>, limit: number = NAMES_MAX): Counts {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return ranked(counts, limit);
}

/** Puts the largest count first. Names past the limit are summed under `(other)`. */
export function ranked(counts: Iterable<[name: string, count: number]>, limit: number = NAMES_MAX): Counts {
  const entries = [...counts].sort(([nameA, a], [nameB, b]) => b - a || (nameA < nameB ? -1 : 1));
  const rest = sum(entries.splice(limit).map(([, count]) => count));
  if (rest > 0) entries.push([OTHERS, rest]);
  const object = Object.fromEntries(entries);
  const order = entries.map(([name]) => name);
  // Objects list integer keys such as "70016" in numeric order, so a proxy is needed to keep the ranking.
  return Object.keys(object).every((name, index) => name === order[index])
    ? object
    : new Proxy(object, { ownKeys: () => order });
}

export function median(values: readonly number[]): number | null {
  const sorted = Float64Array.from(values).sort();
  return sorted.length === 0 ? null : (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

/** Returns the smallest number of counts that add up to over half of the total, or null if the total is zero. */
export function fewestForHalf(counts: readonly number[]): number | null {
  const total = sum(counts);
  let held = 0;
  for (const [index, count] of counts.toSorted((a, b) => b - a).entries()) {
    held += count;
    if (2 * held > total) return index + 1;
  }
  return null;
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

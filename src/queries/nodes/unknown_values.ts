/** Explains an empty answer whose filter has a value that no node has had, such as a misspelt one. */
import { closest, distance } from "fastest-levenshtein";
import { quoted } from "../../base/text.ts";
import type { Dimension } from "../../tables/census_past.ts";
import type { Published } from "../published.ts";
import { type CountedNode, normalizedValue, valuesOf } from "../record/dimensions.ts";
import type { Filter } from "../record/groups.ts";
import { nameOf } from "./names.ts";

/** Input is cut to this length, because no real value is longer and comparing takes time. */
const COMPARED_LENGTH_MAX = 64;

function noteFor(dimension: Dimension, given: string, values: ReadonlySet<string>): string | undefined {
  const wanted = normalizedValue(dimension, given).slice(0, COMPARED_LENGTH_MAX);
  if (values.values().some((value) => value.toLowerCase() === wanted)) return undefined;
  const note = `No node has been counted with ${dimension} ${quoted(given)}`;
  // People may type the name that the pages show, such as Germany for DE.
  const spellings = new Map(
    [...values].sort().flatMap((value) => [value, nameOf(dimension, value)].map((text) => [text.toLowerCase(), value])),
  );
  if (spellings.size === 0) return note;
  const nearest = closest(wanted, [...spellings.keys()]);
  const isNear = distance(wanted, nearest) <= Math.max(wanted.length, nearest.length) / 2;
  return isNear ? `${note}. The nearest is ${quoted(spellings.get(nearest)!)}` : note;
}

/** Returns undefined if each of the filter's values has been counted on some day, or belongs to a node in `roster`. */
export async function noteUnknownValues(
  published: Published,
  filter: Filter,
  roster: readonly CountedNode[] = [],
): Promise<string | undefined> {
  for (const [dimension, given] of filter) {
    const values = new Set(roster.flatMap((node) => valuesOf(node, dimension)));
    if (noteFor(dimension, given, values) === undefined) continue;
    const note = noteFor(dimension, given, values.union(await published.countedValues(dimension)));
    if (note !== undefined) return note;
  }
  return undefined;
}

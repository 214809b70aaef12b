/** Converts coin ages in days into block heights, as of one block. */
import { dayOf } from "../base/days.ts";
import type { BlockId, ChainNode } from "./chain_node.ts";

export interface AgeHeights {
  /** This is the UTC day of the block's median time, counted from 1970. */
  readonly day: number;
  /** For each age, this holds the first height whose coins are younger than that age. */
  readonly firstYounger: readonly number[];
}

/**
 * `ages` are in days. Returns undefined if the block leaves the node's chain meanwhile, or if headers lack median
 * times.
 */
export async function ageHeightsAt(
  node: ChainNode,
  block: BlockId,
  ages: readonly number[],
): Promise<AgeHeights | undefined> {
  const days = new Map<number, number>();
  const fetchDays = async (heights: readonly number[]): Promise<boolean> => {
    const hashes = await node.hashesAt([...new Set(heights)].filter((height) => !days.has(height)));
    const headers = await node.headers(hashes ?? []);
    for (const { height, mediantime } of headers) days.set(height, dayOf(mediantime));
    return hashes !== undefined && headers.every(({ mediantime }) => Number.isInteger(mediantime));
  };
  if (!await fetchDays([block.height])) return undefined;
  const day = days.get(block.height)!;
  // One binary search runs for each age, all in step. They are valid because median times never decrease.
  const searches = ages.map((age) => ({ age, low: 0, high: block.height + 1 }));
  for (;;) {
    const open = searches.filter(({ low, high }) => low < high);
    if (open.length === 0) break;
    if (!await fetchDays(open.map(({ low, high }) => low + high >> 1))) return undefined;
    for (const search of open) {
      const middle = search.low + search.high >> 1;
      if (day - days.get(middle)! < search.age) search.high = middle;
      else search.low = middle + 1;
    }
  }
  return await node.isActive(block) ? { day, firstYounger: searches.map(({ low }) => low) } : undefined;
}

/** Which heights a coin of each age can have, as of one block. */
import { dayOf } from "../base/days.ts";
import type { BlockId, ChainNode } from "./chain_node.ts";

export interface AgeHeights {
  /** The block's own. */
  readonly day: number;
  /** For each age, the first height whose coins are younger than that. */
  readonly firstYounger: readonly number[];
}

/** `ages` are in days. Undefined if the block is not on the node's chain throughout, or its headers lack median times. */
export async function ageHeightsAt(
  node: ChainNode,
  block: BlockId,
  ages: readonly number[],
): Promise<AgeHeights | undefined> {
  const days = new Map<number, number>();
  const learn = async (heights: readonly number[]): Promise<boolean> => {
    const hashes = await node.hashesAt([...new Set(heights)].filter((height) => !days.has(height)));
    const headers = await node.headers(hashes ?? []);
    for (const { height, mediantime } of headers) days.set(height, dayOf(mediantime));
    return hashes !== undefined && headers.every(({ mediantime }) => Number.isInteger(mediantime));
  };
  if (!await learn([block.height])) return undefined;
  const day = days.get(block.height)!;
  // Binary searches, side by side: median times never run backwards.
  const searches = ages.map((age) => ({ age, low: 0, high: block.height + 1 }));
  for (let open; (open = searches.filter(({ low, high }) => low < high)).length > 0;) {
    if (!await learn(open.map(({ low, high }) => low + high >> 1))) return undefined;
    for (const search of open) {
      const middle = search.low + search.high >> 1;
      if (day - days.get(middle)! < search.age) search.high = middle;
      else search.low = middle + 1;
    }
  }
  return await node.isActive(block) ? { day, firstYounger: searches.map(({ low }) => low) } : undefined;
}

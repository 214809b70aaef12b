/** Reads an address's balance over time, in few enough points to draw. */
import { type IndexReader, readIndex } from "../index/reader.ts";
import type { Moment } from "../moments.ts";
import { heightOf, knownBlocksAt } from "./blocks.ts";
import { newestChanges, totalsAt } from "./changes.ts";
import { currentRows } from "./totals.ts";

const POINTS = { exact: 500, sampled: 60 };

export interface Balances {
  /** If the address has too many changes to draw, this is true and the points are evenly spaced blocks. */
  readonly sampled: boolean;
  /** The oldest point comes first. */
  readonly points: readonly { readonly height: number; readonly time: string; readonly balance_sat: bigint }[];
}

export function readBalances(reader: IndexReader, address: string, at?: Moment): Promise<Balances> {
  return readIndex(reader, async (view) => {
    const height = await heightOf(view, at);
    const current = await currentRows(reader.description, view, [address]);
    const changes = await newestChanges(view, current[0]!, { height, limit: POINTS.exact + 1 });
    const sampled = changes.length > POINTS.exact;
    const found: { height: number; balance: bigint }[] = sampled ? [] : changes.reverse();
    for (let point = 0; sampled && point < POINTS.sampled; point++) {
      const firstHeight = current[0]!.first_height!;
      const lastHeight = changes[0]!.height;
      const pointHeight = Math.round(firstHeight + (lastHeight - firstHeight) * point / (POINTS.sampled - 1));
      const totals = (await totalsAt(view, current, pointHeight))[0]!;
      found.push({ height: pointHeight, balance: totals.received_sat - totals.sent_sat });
    }
    const blocks = await knownBlocksAt(view, found.map((each) => each.height));
    return {
      sampled,
      points: found.map(({ height, balance }) => ({ height, time: blocks.get(height)!.time, balance_sat: balance })),
    };
  }, "index --full --history");
}

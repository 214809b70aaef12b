/** The parts that the replies about addresses share, each beside its schema. */
import * as z from "zod";
import { exactNumber } from "../../base/json.ts";
import { ADDED_ADDRESS_COLUMNS } from "../../figures/catalog.ts";
import type { Page } from "../../queries/addresses/history.ts";
import type { AddressTotals, AsOf } from "../../queries/addresses/totals.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { inCamelCase } from "./camel_case.ts";
import { NEXT_CURSOR, shapeOf, TIME, WHOLE } from "./route.ts";

export const AS_OF = {
  at: z.object({ height: WHOLE, hash: z.string(), time: TIME.nullable() }).describe("the block that it holds for"),
  indexedHeight: WHOLE,
  indexedHash: z.string(),
};

export function asOfReply({ at_height, at_hash, at_time, indexed_height, indexed_hash }: AsOf): object {
  return {
    at: { height: at_height, hash: at_hash, time: at_time },
    indexedHeight: indexed_height,
    indexedHash: indexed_hash,
  };
}

/** Its items are newest first, and each is of one block. */
export function pageShape(item: Record<string, z.ZodType>): Record<string, z.ZodType> {
  return {
    items: z.array(z.object({ height: WHOLE, time: TIME, balanceSat: WHOLE, ...item })),
    nextCursor: NEXT_CURSOR,
  };
}

export function pageReply({ items, next_cursor }: Page<object>): object {
  return { items: inCamelCase(items), nextCursor: next_cursor };
}

const BLOCK = z.object({ height: WHOLE, time: TIME.nullable() }).nullable();
export const TOTALS = {
  address: z.string(),
  used: z.boolean(),
  confirmedSat: WHOLE,
  txCount: WHOLE,
  totalReceivedSat: WHOLE,
  totalSentSat: WHOLE,
  firstSeen: BLOCK,
  lastActivity: BLOCK,
  lastSpend: BLOCK,
  heightsExact: z.boolean(),
  ...shapeOf({ ...ADDRESS_STATS, columns: ADDED_ADDRESS_COLUMNS }, { camel: true }),
};

export function totalsReply(totals: AddressTotals, more: object): object {
  const block = (height: number | null, time: string | null): object | null =>
    height === null ? null : { height, time };
  const added = Object.fromEntries(
    Object.keys(ADDED_ADDRESS_COLUMNS).map((name) => [name, totals[name as keyof AddressTotals]]),
  );
  return Object.assign(
    {
      address: totals.address,
      used: totals.used,
      confirmedSat: exactNumber(totals.balance_sat),
      txCount: totals.tx_count,
      totalReceivedSat: exactNumber(totals.received_sat),
      totalSentSat: exactNumber(totals.sent_sat),
      firstSeen: block(totals.first_height, totals.first_time),
      lastActivity: block(totals.last_height, totals.last_time),
      lastSpend: block(totals.last_spend_height, totals.last_spend_time),
      heightsExact: totals.heights_exact,
    },
    ...inCamelCase([added]),
    more,
  );
}

/** Declares the fields that the answers about addresses share. */
import * as z from "zod";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { NEXT_CURSOR } from "../paging.ts";
import { BIGINT, INTEGER, listOf, namedObject, shapeOf, TIME } from "../schemas.ts";

const BLOCK_TIME = TIME.nullable().describe("null if another program has built or moved the index");

/** These name the block that an answer holds for and the newest indexed block. They differ only for a past moment. */
export const AS_OF = {
  at_height: INTEGER.describe("the block that the answer holds for"),
  at_hash: z.string(),
  at_time: BLOCK_TIME,
  indexed_height: INTEGER,
  indexed_hash: z.string(),
};
export const AS_OF_API_KEYS = { at_height: "at.height", at_hash: "at.hash", at_time: "at.time" };
export type AsOf = z.infer<z.ZodObject<typeof AS_OF>>;

export const TOTALS = {
  ...shapeOf(ADDRESS_STATS, "updated_at"),
  balance_sat: BIGINT,
  used: z.boolean().describe("false if no transaction up to that block touches the address"),
  first_time: BLOCK_TIME,
  last_time: BLOCK_TIME,
  last_spend_time: BLOCK_TIME,
  heights_exact: z.boolean(),
  ...AS_OF,
};
export const TOTALS_API_KEYS = {
  balance_sat: "confirmedSat",
  received_sat: "totalReceivedSat",
  sent_sat: "totalSentSat",
  first_height: "firstSeen.height",
  first_time: "firstSeen.time",
  last_height: "lastActivity.height",
  last_time: "lastActivity.time",
  last_spend_height: "lastSpend.height",
  last_spend_time: "lastSpend.time",
};
export const ADDRESS_TOTALS_SCHEMA = namedObject("AddressTotals", TOTALS, { ...TOTALS_API_KEYS, ...AS_OF_API_KEYS });
export type AddressTotals = z.infer<typeof ADDRESS_TOTALS_SCHEMA>;

/** Every item of a history or of a list of transactions has these fields. */
export const BALANCE_AT_BLOCK = { height: INTEGER, time: TIME, balance_sat: BIGINT.describe("after this item") };

const ADDRESS_PAGE = { address: z.string(), ...AS_OF };

/** Declares one page of an address's history or transactions. */
export function addressPageOf<Item extends z.ZodType>(
  id: string,
  item: Item,
): z.ZodObject<typeof ADDRESS_PAGE & { items: z.ZodReadonly<z.ZodArray<Item>> } & typeof NEXT_CURSOR> {
  return namedObject(id, { ...ADDRESS_PAGE, items: listOf(item), ...NEXT_CURSOR }, AS_OF_API_KEYS);
}

/** This one command answers every question about addresses. */
export const ADDRESS_USAGE = "address [address...]";

export function blockNote({ at_height, at_time }: AsOf): string {
  return `Confirmed transactions through block ${at_height}${at_time === null ? "" : ` of ${at_time}`}`;
}

/** Defines and makes the rows of a list of transactions. */
import * as z from "zod";
import type { FoundTransaction } from "../../bitcoin/wallet_scanner.ts";
import { BIGINT, INTEGER, namedObject, TIME } from "../schemas.ts";
import type { ChangedBlock } from "./changes.ts";

export const COLUMNS = {
  txid: z.string(),
  height: INTEGER,
  time: TIME,
  received_sat: BIGINT.describe("the outputs that pay these addresses, change too"),
  sent_sat: BIGINT.describe("the inputs that spend from them"),
  net_sat: BIGINT.describe("what was received less what was sent, so it includes the fee"),
  balance_sat: BIGINT.describe("after this item"),
  fee_sat: BIGINT.nullable().describe("null unless every input is from these addresses"),
};
export const ITEM = namedObject("AddressTransaction", { ...COLUMNS, coinbase: z.boolean() });

export type TransactionItem = z.infer<typeof ITEM>;

/** Lists a block's transactions, newest first. `balance` is the one after the block. */
export function itemsOf(
  { height, time }: ChangedBlock,
  found: readonly FoundTransaction[],
  balance: bigint,
): TransactionItem[] {
  return found.toReversed().map(({ txid, received, sent, fee, isCoinbase }) => {
    const amounts = { received_sat: received, sent_sat: sent, net_sat: received - sent, balance_sat: balance };
    balance -= amounts.net_sat;
    return { txid, height, time, ...amounts, fee_sat: fee, coinbase: isCoinbase };
  });
}

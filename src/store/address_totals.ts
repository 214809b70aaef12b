import { type IndexReader, readSettled } from "./index_store.ts";
import type { AddressRow } from "./row_batch.ts";

/** An address's row, and the block that it holds for. */
export interface AddressTotals extends AddressRow {
  /** False if no transaction up to that block touches it. */
  readonly used: boolean;
  readonly balance_sat: bigint;
  readonly indexed_height: number;
  readonly indexed_hash: string;
  readonly heights_exact: boolean;
}

const UNUSED = {
  received_sat: 0n,
  sent_sat: 0n,
  tx_count: 0,
  first_height: null,
  last_height: null,
  last_spend_height: null,
};

/** Undefined if there is no index. */
export function lookUpAddress(reader: IndexReader, address: string): Promise<AddressTotals | undefined> {
  return readSettled(reader, async ({ rows, tip }) => {
    const row = (await rows([address])).get(address);
    const totals = row ?? { address, ...UNUSED };
    return {
      ...totals,
      balance_sat: totals.received_sat - totals.sent_sat,
      used: row !== undefined,
      indexed_height: tip.height,
      indexed_hash: tip.hash,
      heights_exact: tip.heightsExact,
    };
  });
}

import { type IndexReader, type IndexTip, readSettled } from "./index_store.ts";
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

/** In the order given, and all as of one block. Undefined if there is no index. */
export function lookUpAddresses(
  reader: IndexReader,
  addresses: readonly string[],
): Promise<{ tip: IndexTip; totals: AddressTotals[] } | undefined> {
  return readSettled(reader, async ({ rows, tip }) => {
    const found = await rows(addresses);
    const totals = addresses.map((address) => {
      const row = found.get(address) ?? { address, ...UNUSED };
      return {
        ...row,
        balance_sat: row.received_sat - row.sent_sat,
        used: found.has(address),
        indexed_height: tip.height,
        indexed_hash: tip.hash,
        heights_exact: tip.heightsExact,
      };
    });
    return { tip, totals };
  });
}

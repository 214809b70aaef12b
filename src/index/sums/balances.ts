import { BitcensusError } from "../../base/errors.ts";
import { balanceAt } from "../../figures/addresses/record.ts";
import { addressAt, type RecordBatch } from "../../tally/sorted_records.ts";

/** Returns the balance of a record of lifetime totals. Throws if it is negative, which proves that data is missing. */
export function checkedBalance(records: RecordBatch, row: number): number {
  const balance = balanceAt(records.words, row * records.width);
  if (balance >= 0) return balance;
  throw new BitcensusError(
    `The index would show ${addressAt(records, row)} as having sent more than it received, so earlier rows or blocks ` +
      "are missing. Nothing was written. Rebuild with index --full --restart",
  );
}

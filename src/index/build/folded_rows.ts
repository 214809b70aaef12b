import { TOTALS_AT } from "../../figures/addresses/record.ts";
import { sentinelOf } from "../../queries/index/integrity.ts";
import type { Sentinel } from "../../store/block_engine.ts";
import { encodeRows } from "../../store/encoders.ts";
import type { EncodedRows, RowEncoding, TableBatch } from "../../store/row_batch.ts";
import { addressAt } from "../../tally/sorted_records.ts";

export interface FoldOptions {
  readonly encoding: RowEncoding;
  /** This is set if only some blocks were scanned, so that an address may have sent more than it received. */
  readonly sample?: true;
  /** With history, this gives the day of each height. */
  readonly days?: Uint16Array;
}

/** The rows of some consecutive addresses, encoded for the store. */
export interface FoldedRows {
  readonly firstAddress: string;
  readonly lastAddress: string;
  /** Holds the rows of `address_stats` and then, with history, those of `address_changes`. */
  readonly tables: readonly EncodedRows[];
  readonly sentinel: Sentinel;
}

/** `totals` must not be empty. */
export function foldedRowsOf(
  totals: TableBatch,
  changes: TableBatch | undefined,
  { encoding }: FoldOptions,
): FoldedRows {
  const { records } = totals;
  const firstAddress = addressAt(records, 0);
  return {
    firstAddress,
    lastAddress: addressAt(records, records.textEnds.length - 1),
    tables: (changes ? [totals, changes] : [totals]).map((batch) => encodeRows(batch, encoding)),
    sentinel: sentinelOf({ address: firstAddress, tx_count: records.words[TOTALS_AT.tx_count]! }),
  };
}

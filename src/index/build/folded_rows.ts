import { TOTALS_AT } from "../../figures/addresses/record.ts";
import { sentinelOf } from "../../queries/index/integrity.ts";
import type { Sentinel } from "../../store/block_engine.ts";
import { encodeRows } from "../../store/encoders.ts";
import type { EncodedRows, RowEncoding, TableBatch } from "../../store/row_batch.ts";
import { addressAt } from "../../tally/sorted_records.ts";

export interface FoldOptions {
  readonly encoding: RowEncoding;
  /** Only some blocks were scanned, so an address may have sent more than it received. */
  readonly sample?: true;
  /** With history: the day of each height. */
  readonly days?: Uint16Array;
}

/** Some consecutive addresses, ready for the store. */
export interface FoldedRows {
  readonly firstAddress: string;
  readonly lastAddress: string;
  /** The totals, and with history the changes. */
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

import { sentinelOf } from "../../queries/index/integrity.ts";
import type { Sentinel } from "../../store/block_engine.ts";
import { encodeRows } from "../../store/encoders.ts";
import type { EncodedRows, RowEncoding, TableBatch } from "../../store/row_batch.ts";
import { addressAt, type RecordBatch } from "../../tally/sorted_records.ts";
import { refuseOverspentBatch } from "../projections/overspending.ts";
import type { ProjectionSet } from "../projections/projection.ts";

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
  /** One for each projection, with the totals first. With history, the changes come last. */
  readonly tables: readonly EncodedRows[];
  readonly sentinel: Sentinel | undefined;
}

/** `records` must not be empty. */
export function foldedRowsOf(
  records: RecordBatch,
  projections: ProjectionSet,
  { encoding, sample }: FoldOptions,
  changes?: TableBatch,
): FoldedRows {
  const batches = projections.batchesOf(records), totals = batches[0]!;
  if (!sample) refuseOverspentBatch(totals);
  return {
    firstAddress: addressAt(records, 0),
    lastAddress: addressAt(records, records.textEnds.length - 1),
    tables: [...batches, ...changes ? [changes] : []].map((batch) => encodeRows(batch, encoding)),
    sentinel: totals.records.textEnds.length === 0 ? undefined : sentinelOf({
      address: addressAt(totals.records, 0),
      tx_count: totals.records.words[totals.offsets.tx_count!]!,
    }),
  };
}

/** A build's worker threads run this module, so it imports none of the engines' clients. */
import { nativeBlock } from "./clickhouse/native.ts";
import { copyRows } from "./postgres/copy.ts";
import type { EncodedRows, RowEncoding, TableBatch } from "./row_batch.ts";
import { leafCells } from "./sqlite/cells.ts";

const ENCODERS: Readonly<Record<RowEncoding["format"], (batch: TableBatch, encoding: RowEncoding) => Uint8Array>> = {
  "sqlite cells": leafCells,
  "postgres copy": copyRows,
  "clickhouse native": nativeBlock,
};

export function encodeRows(batch: TableBatch, encoding: RowEncoding): EncodedRows {
  return {
    table: batch.table.name,
    count: batch.records.textEnds.length,
    bytes: ENCODERS[encoding.format](batch, encoding),
  };
}

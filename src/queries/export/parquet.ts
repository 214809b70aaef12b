/** Writes a table as a Parquet file, with one row group in memory at a time. */
import { zstdCompressSync } from "node:zlib";
import { ByteWriter, ParquetWriter, type SchemaElement } from "hyparquet-writer";
import { dayOfDate } from "../../base/days.ts";
import { type ColumnType, type Row, type Table, type Value, visibleColumns } from "../../store/declaration.ts";
import type { Pages, Piece } from "./pieces.ts";

const ROWS_PER_GROUP = 100_000;

const TYPES: Readonly<Record<ColumnType, Omit<SchemaElement, "name">>> = {
  text: { type: "BYTE_ARRAY", converted_type: "UTF8" },
  json: { type: "BYTE_ARRAY", converted_type: "JSON" },
  int: { type: "INT32" },
  uint32: { type: "INT64" },
  bigint: { type: "INT64" },
  int128: { type: "FIXED_LEN_BYTE_ARRAY", type_length: 16, converted_type: "DECIMAL", precision: 38, scale: 0 },
  float: { type: "DOUBLE" },
  boolean: { type: "BOOLEAN" },
  time: { type: "INT64", logical_type: { type: "TIMESTAMP", isAdjustedToUTC: true, unit: "MILLIS" } },
  date: { type: "INT32", converted_type: "DATE" },
};

const CONVERSIONS: Partial<Record<ColumnType, (value: NonNullable<Value>) => unknown>> = {
  json: (value) => JSON.parse(value as string),
  uint32: BigInt,
  time: (value) => BigInt(Date.parse(value as string)),
  date: (value) => dayOfDate(value as string),
};

/** Yields nothing at all if the table has no rows. */
export async function* parquetPieces(table: Table, pages: Pages): AsyncGenerator<Piece> {
  const columns = visibleColumns(table);
  const bytes = new ByteWriter();
  const schema = columns.map(([name, { type }]): SchemaElement => (
    // An older store, or a past roster, has nulls even where the declaration has none.
    { name, repetition_type: "OPTIONAL", ...TYPES[type] }
  ));
  const writer = new ParquetWriter({
    writer: bytes,
    schema: [{ name: table.name, num_children: columns.length }, ...schema],
    codec: "ZSTD",
    compressors: { ZSTD: (input: Uint8Array) => zstdCompressSync(input) },
  });
  const drained = (rows: number): Piece => {
    const data = bytes.getBytes().slice();
    bytes.index = 0;
    return { data, rows };
  };
  const group = (rows: readonly Row[]): Piece => {
    const columnData = columns.map(([name, { type }]) => {
      const convert = CONVERSIONS[type] ?? ((value) => value);
      return {
        name,
        offsetIndex: false,
        data: rows.map(({ [name]: value = null }) => value === null ? null : convert(value)),
      };
    });
    writer.write({ columnData, rowGroupSize: rows.length });
    return drained(rows.length);
  };

  let waiting: Row[] = [];
  for await (const page of pages) {
    for (const row of page) {
      if (waiting.length === ROWS_PER_GROUP) {
        yield group(waiting);
        waiting = [];
      }
      waiting.push(row);
    }
  }
  if (waiting.length === 0) return;
  yield group(waiting);
  writer.finish();
  yield drained(0);
}

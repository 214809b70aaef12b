/** Encodes rows in ClickHouse's columnar Native format. The server converts each column to the table's type. */
import { Buffer } from "node:buffer";
import { constants, zstdCompressSync } from "node:zlib";
import { viewOf } from "../../bitcoin/bytes.ts";
import type { RecordBatch } from "../../tally/sorted_records.ts";
import {
  BIGINT,
  columnSources,
  copyText,
  INT,
  KEY,
  type RowEncoding,
  type TableBatch,
  TEXT,
  type Texts,
} from "../row_batch.ts";

export const ZSTD_FAST_OPTIONS = { params: { [constants.ZSTD_c_compressionLevel]: 1 } };

function varint(value: number): Uint8Array {
  return value < 0x80 ? Uint8Array.of(value) : Uint8Array.of(0x80 | value & 0x7f, ...varint(value >>> 7));
}

function shortString(text: string): Uint8Array {
  return Uint8Array.of(text.length, ...Buffer.from(text));
}

/** Encodes a String column. Each value is shorter than 16,384 bytes, so its length takes one byte or two. */
function stringColumn({ text, textEnds }: Texts): Uint8Array {
  const bytes = new Uint8Array((textEnds.at(-1) ?? 0) + 2 * textEnds.length + 3);
  const view = viewOf(bytes);
  const source = viewOf(text);
  let at = 0;
  for (let row = 0, start = 0; row < textEnds.length; start = textEnds[row++]!) {
    const length = textEnds[row]! - start;
    if (length >= 0x80) bytes[at++] = 0x80 | length;
    bytes[at++] = length >= 0x80 ? length >> 7 : length;
    at = copyText(source, start, length, view, at);
  }
  return bytes.subarray(0, at);
}

/** Gathers `size` words from each record, starting at `offset`, into one column. */
function wordColumn({ words, width, textEnds }: RecordBatch, offset: number, size: number): Int32Array {
  const column = new Int32Array(size * textEnds.length);
  for (let row = 0, at = 0; row < textEnds.length; row++) {
    for (let word = 0; word < size; word++) column[at++] = words[row * width + offset + word]!;
  }
  return column;
}

function nullFlags(column: Int32Array): Uint8Array {
  const flags = new Uint8Array(column.length);
  for (let row = 0; row < column.length; row++) flags[row] = column[row]! >>> 31;
  return flags;
}

const bytesOf = ({ buffer }: ArrayBufferView): Uint8Array => new Uint8Array(buffer);

/** Encodes the table's columns and `build` as one block in a Zstandard frame. Frames may be concatenated. */
export function nativeBlock(batch: TableBatch, { buildId, time }: RowEncoding): Uint8Array {
  const { table, records } = batch;
  const count = records.textEnds.length;
  const column = (name: string, type: string, ...data: Uint8Array[]): Uint8Array[] => [
    shortString(name),
    shortString(type),
    ...data,
  ];
  const columns = columnSources(batch).map(({ name, kind, offset }) => {
    if (kind === KEY) return column(name, "String", stringColumn(records));
    if (kind === TEXT) return column(`is_${name}`, "String", stringColumn(batch.texts!));
    if (kind === BIGINT) return column(`is_${name}`, "Int64", bytesOf(wordColumn(records, offset, 2)));
    if (kind !== INT) {
      const times = new BigInt64Array(count).fill(BigInt(Date.parse(time)));
      return column(`is_${name}`, "DateTime64(3, 'UTC')", bytesOf(times));
    }
    const values = wordColumn(records, offset, 1);
    return table.columns[name]!.nullable
      ? column(`is_${name}`, "Nullable(Int32)", nullFlags(values), bytesOf(values))
      : column(table.key.includes(name) ? name : `is_${name}`, "Int32", bytesOf(values));
  });
  columns.push(column("build", "String", Buffer.alloc(count * (1 + buildId.length), shortString(buildId))));
  const block = Buffer.concat([varint(columns.length), varint(count), ...columns.flat()]);
  // The result is copied, because it may share memory with other buffers and is about to move to another thread.
  return new Uint8Array(zstdCompressSync(block, ZSTD_FAST_OPTIONS));
}

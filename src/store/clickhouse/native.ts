/** ClickHouse's Native format, which is by column, as its tables are. The server converts each column to the table's type. */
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

export const FASTEST_USEFUL = { params: { [constants.ZSTD_c_compressionLevel]: 1 } };

function varint(value: number): Uint8Array {
  return value < 0x80 ? Uint8Array.of(value) : Uint8Array.of(0x80 | value & 0x7f, ...varint(value >>> 7));
}

function shortText(text: string): Uint8Array {
  return Uint8Array.of(text.length, ...Buffer.from(text));
}

/** Each is shorter than 16,384 bytes, so its length takes one byte or two. */
function strings({ text, textEnds }: Texts): Uint8Array {
  const bytes = new Uint8Array((textEnds.at(-1) ?? 0) + 2 * textEnds.length + 3);
  const view = viewOf(bytes), source = viewOf(text);
  let at = 0;
  for (let row = 0, start = 0; row < textEnds.length; start = textEnds[row++]!) {
    const length = textEnds[row]! - start;
    if (length >= 0x80) bytes[at++] = 0x80 | length;
    bytes[at++] = length >= 0x80 ? length >> 7 : length;
    at = copyText(source, start, length, view, at);
  }
  return bytes.subarray(0, at);
}

/** `size` words of each record. */
function wordsAt({ words, width, textEnds }: RecordBatch, offset: number, size: number): Int32Array {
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

/** One block of the table's columns and `build`, as a Zstandard frame. Frames may be joined. */
export function nativeBlock(batch: TableBatch, { buildId, time }: RowEncoding): Uint8Array {
  const { table, records } = batch, count = records.textEnds.length;
  const column = (name: string, type: string, ...data: Uint8Array[]): Uint8Array[] => [
    shortText(name),
    shortText(type),
    ...data,
  ];
  const columns = columnSources(batch).map(({ name, kind, offset }) => {
    if (kind === KEY) return column(name, "String", strings(records));
    if (kind === TEXT) return column(`is_${name}`, "String", strings(batch.texts!));
    if (kind === BIGINT) return column(`is_${name}`, "Int64", bytesOf(wordsAt(records, offset, 2)));
    if (kind !== INT) {
      const times = new BigInt64Array(count).fill(BigInt(Date.parse(time)));
      return column(`is_${name}`, "DateTime64(3, 'UTC')", bytesOf(times));
    }
    const values = wordsAt(records, offset, 1);
    return table.columns[name]!.nullable
      ? column(`is_${name}`, "Nullable(Int32)", nullFlags(values), bytesOf(values))
      : column(table.key.includes(name) ? name : `is_${name}`, "Int32", bytesOf(values));
  });
  columns.push(column("build", "String", Buffer.alloc(count * (1 + buildId.length), shortText(buildId))));
  const block = Buffer.concat([varint(columns.length), varint(count), ...columns.flat()]);
  // A copy, because the result may share its memory with other buffers, and is about to move to another thread.
  return new Uint8Array(zstdCompressSync(block, FASTEST_USEFUL));
}

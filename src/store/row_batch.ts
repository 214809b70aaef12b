/** Carries rows from a build's threads to a table in packed form, so that no object is allocated per row. */
import type { RecordBatch } from "../tally/sorted_records.ts";
import { type Column, type Table, visibleColumns } from "./declaration.ts";

/** Holds text values back to back, with three spare bytes after the last. */
export type Texts = Pick<RecordBatch, "text" | "textEnds">;

export interface TableBatch {
  readonly table: Table;
  /** Each record's address is the first column of its row's key. */
  readonly records: RecordBatch;
  /**
   * Gives each other column's word offset in a record. A `bigint` takes two words; an `int` takes one, and -1 is null.
   */
  readonly offsets: Readonly<Record<string, number>>;
  /** Holds the values of the one `text` column besides the address, if any. Each is ASCII, and at most 800 bytes. */
  readonly texts?: Texts;
}

// These are the kinds of column that the bulk encoders tell apart.
export const KEY = 0;
export const INT = 1;
export const BIGINT = 2;
export const WRITE_TIME = 3;
export const TEXT = 4;

function columnKindOf(table: Table, name: string, { type, writeTime }: Column): number {
  if (name === table.key[0]) return KEY;
  if (writeTime) return WRITE_TIME;
  if (type === "bigint") return BIGINT;
  return type === "text" ? TEXT : INT;
}

/** Returns each column's kind and its offset in a record, in the table's order. */
export function columnSources({ table, offsets }: TableBatch): { name: string; kind: number; offset: number }[] {
  return visibleColumns(table).map(([name, column]) => ({
    name,
    kind: columnKindOf(table, name, column),
    offset: offsets[name] ?? 0,
  }));
}

export function textBytesOf({ records, texts }: TableBatch): number {
  return (records.textEnds.at(-1) ?? 0) + (texts?.textEnds.at(-1) ?? 0);
}

/** Copies by whole words, so it reads and writes up to three bytes past the end. Returns the end in `target`. */
export function copyText(source: DataView, start: number, length: number, target: DataView, at: number): number {
  for (let byte = 0; byte < length; byte += 4) target.setInt32(at + byte, source.getInt32(start + byte, true), true);
  return at + length;
}

/** Tells a build's threads how to encode rows for the store. It is plain data, so that it can be posted to them. */
export interface RowEncoding {
  readonly format: "sqlite cells" | "postgres copy" | "clickhouse native";
  readonly buildId: string;
  /** Every `writeTime` column gets this value. */
  readonly time: string;
}

/** Holds consecutive rows of one table, in the format that its engine loads. */
export interface EncodedRows {
  readonly table: string;
  readonly count: number;
  readonly bytes: Uint8Array;
}

/** Sends each table's rows in pieces of about `pieceBytes`, one at a time, and gathers the next piece meanwhile. */
export async function sendInPieces(
  rows: AsyncIterable<EncodedRows>,
  pieceBytes: number,
  send: (table: string, chunks: readonly Uint8Array[]) => Promise<void>,
): Promise<void> {
  const waiting = new Map<string, { chunks: Uint8Array[]; bytes: number }>();
  let sending = Promise.resolve();
  const flush = async (table: string): Promise<void> => {
    await sending;
    sending = send(table, waiting.get(table)!.chunks);
    // The error is thrown later, where this promise is awaited.
    sending.catch(() => {});
    waiting.delete(table);
  };
  try {
    for await (const { table, bytes } of rows) {
      const piece = waiting.getOrInsert(table, { chunks: [], bytes: 0 });
      piece.chunks.push(bytes);
      piece.bytes += bytes.length;
      if (piece.bytes >= pieceBytes) await flush(table);
    }
    for (const table of [...waiting.keys()]) await flush(table);
    await sending;
  } finally {
    await sending.catch(() => {});
  }
}

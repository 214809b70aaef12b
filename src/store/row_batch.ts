/** Rows on their way from a build's threads into a table, packed so that no object is made for one. */
import type { RecordBatch } from "../tally/sorted_records.ts";
import { type Table, visibleColumns } from "./declaration.ts";

/** Values back to back, with three spare bytes after the last. */
export type Texts = Pick<RecordBatch, "text" | "textEnds">;

export interface TableBatch {
  readonly table: Table;
  /** Each record's address starts its row's key. */
  readonly records: RecordBatch;
  /** Where each of the other columns is in a record. A `bigint` takes two words; an `int` takes one, and -1 is null. */
  readonly offsets: Readonly<Record<string, number>>;
  /** The values of the one `text` column besides the address, if there is one. They are ASCII, and at most 800 bytes. */
  readonly texts?: Texts;
}

export const [KEY, INT, BIGINT, WRITE_TIME, TEXT] = [0, 1, 2, 3, 4];

/** Where the value of each of the table's columns comes from, in their order. */
export function columnSources({ table, offsets }: TableBatch): { name: string; kind: number; offset: number }[] {
  return visibleColumns(table).map(([name, { type, writeTime }]) => ({
    name,
    kind: name === table.key[0]
      ? KEY
      : writeTime
      ? WRITE_TIME
      : type === "bigint"
      ? BIGINT
      : type === "text"
      ? TEXT
      : INT,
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

/** How a build's threads are to encode rows for the store. It is plain data, so that it can be sent to them. */
export interface RowEncoding {
  readonly format: "sqlite cells" | "postgres copy" | "clickhouse native";
  readonly buildId: string;
  /** For the `writeTime` columns. */
  readonly time: string;
}

/** Consecutive rows of one table, in the form that its engine loads. */
export interface EncodedRows {
  readonly table: string;
  readonly count: number;
  readonly bytes: Uint8Array;
}

/** Sends each table's rows in pieces of about `pieceBytes`, one at a time. The next is gathered meanwhile. */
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
    // A failure is reported when it is awaited.
    sending.catch(() => {});
    waiting.delete(table);
  };
  try {
    for await (const { table, bytes } of rows) {
      const piece = waiting.getOrInsert(table, { chunks: [], bytes: 0 });
      piece.chunks.push(bytes);
      if ((piece.bytes += bytes.length) >= pieceBytes) await flush(table);
    }
    for (const table of [...waiting.keys()]) await flush(table);
    await sending;
  } finally {
    await sending.catch(() => {});
  }
}

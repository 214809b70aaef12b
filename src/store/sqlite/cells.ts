/** Encodes rows for SQLite. The cell format is in "Database File Format" at sqlite.org, sections 1.6 and 2.1. */
import { viewOf } from "../../bitcoin/bytes.ts";
import {
  BIGINT,
  columnSources,
  copyText,
  INT,
  KEY,
  type RowEncoding,
  type TableBatch,
  TEXT,
  textBytesOf,
  WRITE_TIME,
} from "../row_batch.ts";

/** With at most this many columns, a row needs no overflow page, and its header's length fits one byte. */
export const CELL_COLUMNS_MAX = 32;

// These are SQLite's serial types.
const NULL = 0;
const ZERO = 8;
const EMPTY_TEXT = 13;
/** Maps an integer's serial type to its size. */
const INTEGER_BYTES = Uint8Array.of(0, 1, 2, 3, 4, 6, 8, 0, 0, 0);

/** Returns the serial type of the shortest form of a non-negative integer, given as two 32-bit words. */
function integerType(low: number, high: number): number {
  if (high !== 0 || low < 0) return high < 0x8000 ? 5 : 6;
  return low < 2 ? ZERO + low : low < 0x80 ? 1 : low < 0x8000 ? 2 : low < 0x80_0000 ? 3 : 4;
}

/** Writes a varint below 16,384, and returns where it ends. */
function putVarint(view: DataView, at: number, value: number): number {
  if (value >= 0x80) view.setUint8(at++, 0x80 | value >> 7);
  view.setUint8(at, value & 0x7f);
  return at + 1;
}

/** Returns the length of the cell that starts at `at`. */
export function cellLength(cells: Uint8Array, at: number): number {
  const first = cells[at]!;
  return first < 0x80 ? 1 + first : 2 + ((first & 0x7f) << 7 | cells[at + 1]!);
}

/** Writes one batch's rows. Each row is a separate call of `add`, so that V8 optimises that once for all batches. */
class CellWriter {
  readonly bytes: Uint8Array;
  length = 0;
  readonly #view: DataView;
  readonly #keys: DataView;
  readonly #words: Int32Array;
  readonly #kinds: Int32Array;
  readonly #offsets: Int32Array;
  readonly #time: DataView;
  readonly #timeLength: number;
  readonly #texts: DataView;

  constructor(batch: TableBatch, time: string) {
    const { text, textEnds, words } = batch.records;
    const sources = columnSources(batch).filter(({ kind }) => kind !== KEY);
    const rowBytesMax = sources.reduce((sum, { kind }) => sum + 1 + (kind === WRITE_TIME ? time.length : 8), 8);
    this.bytes = new Uint8Array(textBytesOf(batch) + rowBytesMax * textEnds.length);
    this.#view = viewOf(this.bytes);
    this.#keys = viewOf(text);
    this.#texts = viewOf(batch.texts?.text ?? text);
    this.#words = words;
    this.#kinds = Int32Array.from(sources, ({ kind }) => kind);
    this.#offsets = Int32Array.from(sources, ({ offset }) => offset);
    this.#time = viewOf(new TextEncoder().encode(time.padEnd(time.length + 3)));
    this.#timeLength = time.length;
  }

  add(keyAt: number, keyLength: number, recordAt: number, textAt: number, textLength: number): void {
    const view = this.#view;
    const words = this.#words;
    const kinds = this.#kinds;
    const start = this.length;
    const keyType = EMPTY_TEXT + 2 * keyLength;
    const textType = EMPTY_TEXT + 2 * textLength;
    // One byte is reserved for the cell's length. The rare longer cell is shifted at the end.
    let typeAt = putVarint(view, start + 2, keyType);
    const headerEnd = typeAt + kinds.length + (textType < 0x80 ? 0 : 1);
    view.setUint8(start + 1, headerEnd - start - 1);
    let at = copyText(this.#keys, keyAt, keyLength, view, headerEnd);
    for (let column = 0; column < kinds.length; column++) {
      const kind = kinds[column]!;
      const from = recordAt + this.#offsets[column]!;
      if (kind === WRITE_TIME) {
        view.setUint8(typeAt++, EMPTY_TEXT + 2 * this.#timeLength);
        at = copyText(this.#time, 0, this.#timeLength, view, at);
        continue;
      }
      if (kind === TEXT) {
        typeAt = putVarint(view, typeAt, textType);
        at = copyText(this.#texts, textAt, textLength, view, at);
        continue;
      }
      const low = words[from]!;
      const high = kind === BIGINT ? words[from + 1]! : 0;
      const type = low < 0 && kind === INT ? NULL : integerType(low, high);
      const size = INTEGER_BYTES[type]!;
      const highSize = Math.max(0, size - 4);
      view.setUint8(typeAt++, type);
      // Each word is written with its significant bytes first. The next write overwrites the rest.
      view.setInt32(at, high << 32 - 8 * highSize);
      view.setInt32(at + highSize, low << 32 - 8 * (size - highSize));
      at += size;
    }
    const length = at - start - 1;
    if (length >= 0x80) this.bytes.copyWithin(start + 2, start + 1, at);
    this.length = putVarint(view, start, length) + length;
  }
}

/** Encodes the leaf cells of a `WITHOUT ROWID` table, back to back. Such a table stores its key first. */
export function leafCells(batch: TableBatch, { time }: RowEncoding): Uint8Array {
  const { textEnds, width } = batch.records;
  const writer = new CellWriter(batch, time);
  let textAt = 0;
  textEnds.reduce((start, end, row) => {
    const textEnd = batch.texts?.textEnds[row] ?? 0;
    writer.add(start, end - start, row * width, textAt, textEnd - textAt);
    textAt = textEnd;
    return end;
  }, 0);
  return writer.bytes.subarray(0, writer.length);
}

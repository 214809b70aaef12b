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

/** With no more than this, a row needs no overflow page, and its header's length fits one byte. */
export const CELL_COLUMNS_MAX = 32;

const [NULL, ZERO, EMPTY_TEXT] = [0, 8, 13];
/** By serial type, the size of an integer. */
const INTEGER_BYTES = Uint8Array.of(0, 1, 2, 3, 4, 6, 8, 0, 0, 0);

/** The serial type of the smallest form of an integer that is not negative. */
function integerType(low: number, high: number): number {
  if (high !== 0 || low < 0) return high < 0x8000 ? 5 : 6;
  return low < 2 ? ZERO + low : low < 0x80 ? 1 : low < 0x8000 ? 2 : low < 0x80_0000 ? 3 : 4;
}

/** For values below 16,384. */
function putVarint(view: DataView, at: number, value: number): number {
  if (value >= 0x80) view.setUint8(at++, 0x80 | value >> 7);
  view.setUint8(at, value & 0x7f);
  return at + 1;
}

/** The length of the cell that starts at `at`. */
export function cellLength(cells: Uint8Array, at: number): number {
  const first = cells[at]!;
  return first < 0x80 ? 1 + first : 2 + ((first & 0x7f) << 7 | cells[at + 1]!);
}

/** Writes one batch's rows. Each has a call of its own, so that the engine optimises that once and for all batches. */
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
    const view = this.#view, words = this.#words, kinds = this.#kinds, start = this.length;
    const keyType = EMPTY_TEXT + 2 * keyLength, textType = EMPTY_TEXT + 2 * textLength;
    // The cell's length is taken to need one byte, as it nearly always does.
    let typeAt = putVarint(view, start + 2, keyType);
    const headerEnd = typeAt + kinds.length + (textType < 0x80 ? 0 : 1);
    view.setUint8(start + 1, headerEnd - start - 1);
    let at = copyText(this.#keys, keyAt, keyLength, view, headerEnd);
    for (let column = 0; column < kinds.length; column++) {
      const kind = kinds[column]!, from = recordAt + this.#offsets[column]!;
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
      const low = words[from]!, high = kind === BIGINT ? words[from + 1]! : 0;
      const type = low < 0 && kind === INT ? NULL : integerType(low, high);
      const size = INTEGER_BYTES[type]!, highSize = Math.max(0, size - 4);
      view.setUint8(typeAt++, type);
      // Each word is written with its used bytes first. What comes next overwrites the rest.
      view.setInt32(at, high << 32 - 8 * highSize);
      view.setInt32(at + highSize, low << 32 - 8 * (size - highSize));
      at += size;
    }
    const length = at - start - 1;
    if (length >= 0x80) this.bytes.copyWithin(start + 2, start + 1, at);
    this.length = putVarint(view, start, length) + length;
  }
}

/** The leaf cells of a `WITHOUT ROWID` table, back to back. Such a table stores its key first. */
export function leafCells(batch: TableBatch, { time }: RowEncoding): Uint8Array {
  const { textEnds, width } = batch.records, writer = new CellWriter(batch, time);
  let textAt = 0;
  textEnds.reduce((start, end, row) => {
    const textEnd = batch.texts?.textEnds[row] ?? 0;
    writer.add(start, end - start, row * width, textAt, textEnd - textAt);
    textAt = textEnd;
    return end;
  }, 0);
  return writer.bytes.subarray(0, writer.length);
}

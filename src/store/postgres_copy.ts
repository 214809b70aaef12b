import { viewOf } from "../bitcoin/bytes.ts";
import {
  FIRST_HEIGHT,
  LAST_HEIGHT,
  LAST_SPEND_HEIGHT,
  RECEIVED,
  type RowBatch,
  SENT,
  TOTAL_WORDS,
  TX_COUNT,
} from "./row_batch.ts";

/** PostgreSQL's binary COPY format, which spares the server all parsing. */
export const COPY_START: Uint8Array = Uint8Array.fromHex("5047434f50590aff0d0a00" + "00".repeat(8));
export const COPY_END: Uint8Array = Uint8Array.of(0xff, 0xff);
const COLUMN_COUNT = 8;
/** A row's bytes besides its address. */
const ROW_BYTES = 2 + 4 * COLUMN_COUNT + 3 * 8 + 4 * 4;
const NULL = -1;
const EPOCH_MS = Date.UTC(2000, 0, 1);

function putInteger(view: DataView, at: number, value: number): number {
  view.setInt32(at, 4);
  view.setInt32(at + 4, value);
  return at + 8;
}

function putWide(view: DataView, at: number, low: number, high: number): number {
  view.setInt32(at, 8);
  view.setInt32(at + 4, high);
  view.setInt32(at + 8, low);
  return at + 12;
}

/** The batch as rows of `address_stats`. */
export function copyRows({ text, textEnds, totals }: RowBatch, time: string): Uint8Array {
  const microseconds = BigInt(Date.parse(time) - EPOCH_MS) * 1000n;
  const [timeLow, timeHigh] = [Number(BigInt.asIntN(32, microseconds)), Number(microseconds >> 32n)];
  const bytes = new Uint8Array((textEnds.at(-1) ?? 0) + ROW_BYTES * textEnds.length);
  const view = viewOf(bytes), source = viewOf(text);
  let at = 0;
  for (let row = 0, start = 0, from = 0; row < textEnds.length; start = textEnds[row++]!, from += TOTAL_WORDS) {
    const length = textEnds[row]! - start;
    view.setInt16(at, COLUMN_COUNT);
    view.setInt32(at + 2, length);
    // By whole words: the next field overwrites what runs over.
    for (let byte = 0; byte < length; byte += 4) {
      view.setInt32(at + 6 + byte, source.getInt32(start + byte, true), true);
    }
    at = putWide(view, at + 6 + length, totals[from + RECEIVED]!, totals[from + RECEIVED + 1]!);
    at = putWide(view, at, totals[from + SENT]!, totals[from + SENT + 1]!);
    at = putInteger(view, at, totals[from + TX_COUNT]!);
    at = putInteger(view, at, totals[from + FIRST_HEIGHT]!);
    at = putInteger(view, at, totals[from + LAST_HEIGHT]!);
    if (totals[from + LAST_SPEND_HEIGHT]! >= 0) at = putInteger(view, at, totals[from + LAST_SPEND_HEIGHT]!);
    else {
      view.setInt32(at, NULL);
      at += 4;
    }
    at = putWide(view, at, timeLow, timeHigh);
  }
  return bytes.subarray(0, at);
}

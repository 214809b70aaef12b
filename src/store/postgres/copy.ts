/** PostgreSQL's binary COPY format, which spares the server all parsing. */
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
} from "../row_batch.ts";

export const COPY_START: Uint8Array = Uint8Array.fromHex("5047434f50590aff0d0a00" + "00".repeat(8));
export const COPY_END: Uint8Array = Uint8Array.of(0xff, 0xff);
/** A length, and at most eight bytes of value. Text comes on top. */
const FIELD_BYTES_MAX = 12;
const NULL = -1;
const EPOCH_MS = Date.UTC(2000, 0, 1);

function putWide(view: DataView, at: number, low: number, high: number): number {
  view.setInt32(at, 8);
  view.setInt32(at + 4, high);
  view.setInt32(at + 8, low);
  return at + 12;
}

export function copyRows(batch: TableBatch, { time }: RowEncoding): Uint8Array {
  const { text, textEnds, words, width } = batch.records;
  const sources = columnSources(batch);
  const kinds = Int32Array.from(sources, ({ kind }) => kind),
    offsets = Int32Array.from(sources, ({ offset }) => offset);
  const microseconds = BigInt(Date.parse(time) - EPOCH_MS) * 1000n;
  const [timeLow, timeHigh] = [Number(BigInt.asIntN(32, microseconds)), Number(microseconds >> 32n)];
  const bytes = new Uint8Array(textBytesOf(batch) + (2 + FIELD_BYTES_MAX * kinds.length) * textEnds.length);
  const view = viewOf(bytes), source = viewOf(text);
  const values = batch.texts ?? batch.records, valueSource = viewOf(values.text);
  let at = 0;
  for (let row = 0, start = 0; row < textEnds.length; start = textEnds[row++]!) {
    view.setInt16(at, kinds.length);
    at += 2;
    for (let column = 0; column < kinds.length; column++) {
      const kind = kinds[column]!, from = row * width + offsets[column]!;
      if (kind === KEY) {
        const length = textEnds[row]! - start;
        view.setInt32(at, length);
        at = copyText(source, start, length, view, at + 4);
      } else if (kind === TEXT) {
        const valueAt = row === 0 ? 0 : values.textEnds[row - 1]!, length = values.textEnds[row]! - valueAt;
        view.setInt32(at, length);
        at = copyText(valueSource, valueAt, length, view, at + 4);
      } else if (kind === BIGINT) at = putWide(view, at, words[from]!, words[from + 1]!);
      else if (kind !== INT) at = putWide(view, at, timeLow, timeHigh);
      else if (words[from]! < 0) {
        view.setInt32(at, NULL);
        at += 4;
      } else {
        view.setInt32(at, 4);
        view.setInt32(at + 4, words[from]!);
        at += 8;
      }
    }
  }
  return bytes.subarray(0, at);
}

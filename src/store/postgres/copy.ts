/**
 * Encodes PostgreSQL's COPY formats: binary for a build, which spares the server all parsing, and text for other rows.
 */
import { Buffer } from "node:buffer";
import { viewOf } from "../../bitcoin/bytes.ts";
import type { Row, Value } from "../declaration.ts";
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
/** A field takes a four-byte length and at most eight bytes of value. Text values are counted separately. */
const FIELD_BYTES_MAX = 12;
const NULL = -1;
const EPOCH_MS = Date.UTC(2000, 0, 1);

function putInt64(view: DataView, at: number, low: number, high: number): number {
  view.setInt32(at, 8);
  view.setInt32(at + 4, high);
  view.setInt32(at + 8, low);
  return at + 12;
}

export function copyRows(batch: TableBatch, { time }: RowEncoding): Uint8Array {
  const { text, textEnds, words, width } = batch.records;
  const sources = columnSources(batch);
  const kinds = Int32Array.from(sources, ({ kind }) => kind);
  const offsets = Int32Array.from(sources, ({ offset }) => offset);
  const microseconds = BigInt(Date.parse(time) - EPOCH_MS) * 1000n;
  const timeLow = Number(BigInt.asIntN(32, microseconds));
  const timeHigh = Number(microseconds >> 32n);
  const bytes = new Uint8Array(textBytesOf(batch) + (2 + FIELD_BYTES_MAX * kinds.length) * textEnds.length);
  const view = viewOf(bytes);
  const source = viewOf(text);
  const values = batch.texts ?? batch.records;
  const valueSource = viewOf(values.text);
  let at = 0;
  for (let row = 0, start = 0; row < textEnds.length; start = textEnds[row++]!) {
    view.setInt16(at, kinds.length);
    at += 2;
    for (let column = 0; column < kinds.length; column++) {
      const kind = kinds[column]!;
      const from = row * width + offsets[column]!;
      if (kind === KEY) {
        const length = textEnds[row]! - start;
        view.setInt32(at, length);
        at = copyText(source, start, length, view, at + 4);
      } else if (kind === TEXT) {
        const valueAt = row === 0 ? 0 : values.textEnds[row - 1]!;
        const length = values.textEnds[row]! - valueAt;
        view.setInt32(at, length);
        at = copyText(valueSource, valueAt, length, view, at + 4);
      } else if (kind === BIGINT) at = putInt64(view, at, words[from]!, words[from + 1]!);
      else if (kind !== INT) at = putInt64(view, at, timeLow, timeHigh);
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

const TEXT_PIECE_CHARACTERS = 1 << 19;
const ESCAPES: Readonly<Record<string, string>> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function textField(value: Value): string {
  if (typeof value === "string") return value.replace(/[\\\n\r\t]/g, (character) => ESCAPES[character]!);
  return value === null ? "\\N" : String(value);
}

/** Encodes each piece only when it is to be sent, so that the server works on the previous one meanwhile. */
export function* textCopyRows(columns: readonly string[], rows: readonly Row[]): Generator<Uint8Array> {
  let piece = "";
  for (const row of rows) {
    for (let index = 0; index < columns.length; index++) {
      piece += textField(row[columns[index]!]!) + (index < columns.length - 1 ? "\t" : "\n");
    }
    if (piece.length < TEXT_PIECE_CHARACTERS) continue;
    yield Buffer.from(piece);
    piece = "";
  }
  if (piece !== "") yield Buffer.from(piece);
}

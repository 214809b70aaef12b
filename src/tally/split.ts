import { ADDRESS_BYTES_MAX, type AddressEncoder } from "../bitcoin/address_encoder.ts";
import { keyWordsOf } from "../bitcoin/address_key.ts";
import { TOTAL_WORDS } from "../store/row_batch.ts";
import { FrameWriter, readFrames, type RecordFile, writeAt } from "./record_file.ts";
import { type AddressTable, ENTRY_WORDS } from "./table.ts";

const PARTS_MAX = 256;
const SAMPLES_PER_PART = 64;
const PART_FRAME_WORDS = 8192;
/** Of the usual, shorter kind. */
export const RECORD_BYTES = 56;

function eachRecord(file: RecordFile, visit: (records: Int32Array, keyAt: number, totalsAt: number) => void): void {
  for (const records of readFrames(file)) {
    for (let at = 0; at < records.length;) {
      const totalsAt = at + keyWordsOf(records[at]!);
      visit(records, at, totalsAt);
      at = totalsAt + TOTAL_WORDS;
    }
  }
}

/** Each address ends in a zero. */
function compareText(left: Uint8Array, right: Uint8Array): number {
  let index = 0;
  while (left[index] === right[index] && left[index] !== 0) index++;
  return left[index]! - right[index]!;
}

/**
 * Cuts a file that outgrew `table` into files of consecutive addresses. The cuts come from a sample of the file
 * itself, so they suit it however its addresses cluster.
 */
export function splitFile(file: RecordFile, table: AddressTable, encoder: AddressEncoder): RecordFile[] {
  const text = new Uint8Array(ADDRESS_BYTES_MAX + 1);
  const spell = (keys: Int32Array, at: number): Uint8Array => {
    text[encoder.write(keys, at, text, 0)] = 0;
    return text;
  };
  const recordCount = file.bytes / RECORD_BYTES;
  const partCount = Math.min(PARTS_MAX, Math.ceil(3 * recordCount / table.capacity));
  const samples: Uint8Array[] = [];
  eachRecord(file, (records, at) => {
    if (Math.random() * recordCount < partCount * SAMPLES_PER_PART) samples.push(spell(records, at).slice());
  });
  samples.sort(compareText);
  // A cut between two addresses that are known to differ leaves no part as large as the whole.
  const certain = [0, ENTRY_WORDS].map((at) => spell(table.entries, at).slice());
  const cuts = [...samples.filter((_, index) => (index + 1) % SAMPLES_PER_PART === 0), ...certain].sort(compareText);

  const parts = [undefined, ...cuts].map((_, index) => ({ path: `${file.path}.${index}`, bucket: 0, bytes: 0 }));
  const writers = parts.map((part) =>
    new FrameWriter((_bucket, frame) => {
      writeAt(part.path, part.bytes, frame);
      part.bytes += frame.length;
    }, PART_FRAME_WORDS)
  );
  eachRecord(file, (records, keyAt, totalsAt) => {
    spell(records, keyAt);
    let low = 0;
    for (let high = cuts.length; low < high;) {
      const middle = (low + high) >> 1;
      if (compareText(text, cuts[middle]!) >= 0) low = middle + 1;
      else high = middle;
    }
    writers[low]!.add(records, keyAt, totalsAt);
  });
  for (const writer of writers) writer.flush();
  return parts.filter(({ bytes }) => bytes > 0);
}

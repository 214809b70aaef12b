import { keyWordsOf } from "../bitcoin/address_key.ts";
import type { AddressOrder } from "../bitcoin/address_order.ts";
import { type FrameReader, FrameWriter, type RecordFile, usualRecordBytes, writeAt } from "./record_file.ts";
import type { AddressTable } from "./table.ts";

const PARTS_MAX = 256;
const SAMPLES_PER_PART = 32;
const PART_FRAME_BYTES = 32_768;

/** The address at which a part begins. Comparing positions is fast, and the text settles a tie. */
interface Cut {
  readonly position: number;
  readonly text: string;
}

function byText(a: Cut, b: Cut): number {
  return a.text < b.text ? -1 : Number(a.text > b.text);
}

/**
 * Cuts a file that outgrew `table` into files of consecutive addresses. The cuts come from a sample of the file
 * itself, so they suit it however its addresses cluster.
 */
export function splitFile(
  file: RecordFile,
  { table, order, reader }: { table: AddressTable; order: AddressOrder; reader: FrameReader },
): RecordFile[] {
  const { layout } = table;
  const eachRecord = (visit: (records: Int32Array, at: number) => void): void => {
    for (const records of reader.frames(file)) {
      for (let at = 0; at < records.length; at += keyWordsOf(records[at]!) + layout.width) visit(records, at);
    }
  };
  const cutAt = (keys: Int32Array, at: number): Cut => ({
    position: order.positionOf(keys, at),
    text: order.encoder.textOf(keys, at),
  });

  const recordCount = file.bytes / usualRecordBytes(layout);
  const sampleRate = SAMPLES_PER_PART * Math.min(PARTS_MAX / recordCount, 2 / table.capacity);
  const samples: Cut[] = [];
  eachRecord((records, at) => {
    if (Math.random() < sampleRate) samples.push(cutAt(records, at));
  });
  const sampledCuts = samples.sort(byText).filter((_, index) => (index + 1) % SAMPLES_PER_PART === 0);
  // Two cuts at addresses that are known to differ make sure that every part is smaller than the file.
  const distinctCuts = [0, table.entryWords].map((at) => cutAt(table.entries, at));
  const cuts = [...sampledCuts, ...distinctCuts].sort(byText);
  const positions = Uint32Array.from(cuts, ({ position }) => position);

  const parts = Array.from(
    { length: cuts.length + 1 },
    (_, index) => ({ path: `${file.path}.${index}`, bucket: 0, bytes: 0 }),
  );
  const writers = parts.map((part) =>
    new FrameWriter(layout, (_bucket, frame) => {
      writeAt(part.path, part.bytes, frame);
      part.bytes += frame.length;
    }, PART_FRAME_BYTES)
  );
  eachRecord((records, at) => {
    const position = order.positionOf(records, at);
    let low = 0;
    let text: string | undefined;
    for (let high = cuts.length; low < high;) {
      const middle = (low + high) >> 1;
      let isPastCut = position > positions[middle]!;
      if (position === positions[middle]) {
        text ??= order.encoder.textOf(records, at);
        isPastCut = text >= cuts[middle]!.text;
      }
      if (isPastCut) low = middle + 1;
      else high = middle;
    }
    writers[low]!.add(records, at, at + keyWordsOf(records[at]!));
  });
  for (const writer of writers) writer.flush();
  return parts.filter(({ bytes }) => bytes > 0);
}

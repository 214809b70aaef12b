import { Buffer } from "node:buffer";
import { ADDRESS_SLOT_BYTES as SLOT } from "../bitcoin/address_encoder.ts";
import type { AddressOrder } from "../bitcoin/address_order.ts";
import { GROUP_SIZE, prefetch } from "./prefetch.ts";
import { overflowError } from "./record.ts";
import { type AddressTable, RECORD_START } from "./table.ts";
import { TextSorter } from "./text_sort.ts";

/** A batch's text stays in the CPU's cache while it is sorted and encoded for the store. */
const BATCH_ROWS = 4096;
const BINS_MAX = 2 ** 17;

/** Records in address order, in a form that moves between threads without being copied. */
export interface RecordBatch {
  /** Holds the addresses, back to back. */
  readonly text: Uint8Array;
  readonly textEnds: Uint32Array;
  /** Holds the records, back to back, each `width` words long. */
  readonly words: Int32Array;
  readonly width: number;
}

export interface SortedBatch extends RecordBatch {
  /** Gives the offset of each record's entry in the table. */
  readonly entryStarts: Int32Array;
}

/** Caches a `Buffer` over the last batch's text. Making one for each address would double the cost of reading it. */
let cachedBuffer: { readonly text: Uint8Array; readonly buffer: Buffer } | undefined;

export function addressAt({ text, textEnds }: Pick<RecordBatch, "text" | "textEnds">, row: number): string {
  if (cachedBuffer?.text !== text) {
    cachedBuffer = { text, buffer: Buffer.from(text.buffer, text.byteOffset, text.length) };
  }
  return cachedBuffer.buffer.toString("latin1", row === 0 ? 0 : textEnds[row - 1], textEnds[row]);
}

function lastBinWithin(ends: Int32Array, bin: number, limit: number, size: number): number {
  while (ends[bin]! < size && ends[bin + 1]! <= limit) bin++;
  return bin;
}

/** Replaces each entry number in `rows` with the entry's offset, and loads the entries into the CPU's cache. */
function toEntryStarts({ entries, entryWords }: AddressTable, rows: Int32Array): void {
  for (let index = 0; index < rows.length; index++) {
    if (index % GROUP_SIZE === 0) prefetch(entries, entryWords, rows, index, rows.length);
    rows[index]! *= entryWords;
  }
}

/**
 * Yields a table's records in address order. A counting sort first bins them by position (see `AddressOrder`), so only
 * a few bins at a time need their addresses as text, and those are nearly sorted already.
 */
export class RecordSorter {
  readonly #order: AddressOrder;
  readonly #textSorter = new TextSorter();
  readonly #binEnds = new Int32Array(BINS_MAX + 1);
  #positions = new Uint32Array(0);
  /** Holds the entry numbers, grouped by bin. */
  #rows = new Int32Array(0);
  #nextBin = 0;

  constructor(order: AddressOrder) {
    this.#order = order;
  }

  *batches(table: AddressTable): Generator<SortedBatch> {
    if (table.size > 0) this.#fillBins(table);
    this.#nextBin = 0;
    for (let start = 0; start < table.size;) {
      const starts = this.#sortBins(table, start);
      const { order } = this.#textSorter;
      const count = starts.length;
      start += count;
      for (let from = 0; from < count; from += BATCH_ROWS) {
        yield this.#copyBatch(table, starts, order.subarray(from, Math.min(count, from + BATCH_ROWS)));
      }
    }
  }

  /** Encodes and sorts the bins that fill the next batch, or a single larger bin. Returns their entries' offsets. */
  #sortBins(table: AddressTable, start: number): Int32Array {
    const ends = this.#binEnds;
    const firstBin = this.#nextBin;
    const lastBin = lastBinWithin(ends, firstBin, Math.min(table.size, start + BATCH_ROWS), table.size);
    const starts = this.#rows.subarray(start, ends[lastBin]);
    this.#nextBin = lastBin + 1;
    toEntryStarts(table, starts);
    this.#order.encoder.writeAll(table.entries, starts, this.#textSorter.reset(starts.length));
    this.#textSorter.sortGroups(ends.subarray(firstBin, lastBin + 1), start);
    return starts;
  }

  /** Groups the entries into bins, with a counting sort. */
  #fillBins({ entries, size, entryWords }: AddressTable): void {
    if (this.#rows.length < size) {
      this.#positions = new Uint32Array(entries.length / entryWords);
      this.#rows = new Int32Array(this.#positions.length);
    }
    const positions = this.#positions;
    const rows = this.#rows;
    const ends = this.#binEnds;
    let lowest = Infinity;
    let highest = 0;
    let shift = 0;
    for (let row = 0; row < size; row++) {
      const position = this.#order.positionOf(entries, row * entryWords);
      positions[row] = position;
      if (position < lowest) lowest = position;
      if (position > highest) highest = position;
    }
    while (highest - lowest >>> shift >= Math.min(BINS_MAX, 2 * size)) shift++;
    const bins = (highest - lowest >>> shift) + 1;
    ends.fill(0, 0, bins + 1);
    for (let row = 0; row < size; row++) ends[1 + (positions[row]! - lowest >>> shift)]!++;
    for (let bin = 1; bin < bins; bin++) ends[bin]! += ends[bin - 1]!;
    for (let row = 0; row < size; row++) rows[ends[positions[row]! - lowest >>> shift]!++] = row;
  }

  /** Copies one batch out of the table. `order` lists its text slots, and `starts` gives each slot's entry. */
  #copyBatch({ entries, layout }: AddressTable, starts: Int32Array, order: Int32Array): SortedBatch {
    const { width } = layout;
    const text = new Uint8Array(order.length * SLOT);
    const textEnds = new Uint32Array(order.length);
    const words = new Int32Array(order.length * width);
    const entryStarts = new Int32Array(order.length);
    const source = this.#textSorter.view;
    const target = new DataView(text.buffer);
    for (let index = 0, length = 0; index < order.length; index++) {
      const slot = order[index]! * SLOT;
      const size = source.getUint8(slot + SLOT - 1);
      for (let byte = 0; byte < size; byte += 4) {
        target.setInt32(length + byte, source.getInt32(slot + byte, true), true);
      }
      length += size;
      textEnds[index] = length;
      const entryStart = starts[order[index]!]!;
      entryStarts[index] = entryStart;
      const from = entryStart + RECORD_START;
      for (let word = 0; word < width; word++) words[index * width + word] = entries[from + word]!;
      if (layout.hasOverflowed(entries, from)) throw overflowError(addressAt({ text, textEnds }, index));
    }
    return { text, textEnds, words, width, entryStarts };
  }
}

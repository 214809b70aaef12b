import { BitcensusError } from "../base/errors.ts";
import { ADDRESS_BYTES_MAX, type AddressEncoder } from "../bitcoin/address_encoder.ts";
import { RECEIVED, type RowBatch, SENT, TOTAL_WORDS, TX_COUNT } from "../store/row_batch.ts";
import { GROUP_SIZE, prefetch } from "./prefetch.ts";
import { type AddressTable, ENTRY_WORDS, TOTALS } from "./table.ts";

const BATCH_ROWS = 32_768;
/** Room for an address, a zero after it, and its length in the last byte. */
const STRIDE = ADDRESS_BYTES_MAX + 4;
const INSERTION_SORT_MAX = 24;

/** Spells out a table's addresses, once each, and hands over its rows in their order. */
export class RowSorter {
  readonly #encoder: AddressEncoder;
  #text = new Uint8Array(0);
  #order = new Int32Array(0);
  #spare = new Int32Array(0);
  /** A set of radix counts for each depth. */
  readonly #counts = new Uint32Array(128 * STRIDE);

  constructor(encoder: AddressEncoder) {
    this.#encoder = encoder;
  }

  *batches(table: AddressTable): Generator<RowBatch> {
    const { size, entries } = table;
    if (this.#order.length < size) {
      const rows = entries.length / ENTRY_WORDS;
      [this.#text, this.#order, this.#spare] = [
        new Uint8Array(rows * STRIDE),
        new Int32Array(rows),
        new Int32Array(rows),
      ];
    }
    this.#spell(entries, size);
    this.#sort(0, size, 0);
    for (let start = 0; start < size; start += BATCH_ROWS) {
      yield this.#batch(entries, start, Math.min(size, start + BATCH_ROWS));
    }
  }

  #spell(entries: Int32Array, size: number): void {
    const text = this.#text;
    for (let row = 0, start = 0; row < size; row++, start += STRIDE) {
      const end = this.#encoder.write(entries, row * ENTRY_WORDS, text, start);
      text[end] = 0;
      text[start + STRIDE - 1] = end - start;
      this.#order[row] = row;
    }
  }

  /** A radix sort from the first character on, which no choice of addresses can make quadratic. */
  #sort(start: number, end: number, depth: number): void {
    if (end - start <= INSERTION_SORT_MAX) return this.#insertionSort(start, end, depth);
    const text = this.#text, order = this.#order, spare = this.#spare, counts = this.#counts, base = 128 * depth;
    counts.fill(0, base, base + 128);
    for (let index = start; index < end; index++) counts[base + text[order[index]! * STRIDE + depth]!]!++;
    if (counts[base + text[order[start]! * STRIDE + depth]!] === end - start) return this.#sort(start, end, depth + 1);
    for (let character = 0, next = start; character < 128; character++) {
      const count = counts[base + character]!;
      counts[base + character] = next;
      next += count;
    }
    for (let index = start; index < end; index++) {
      spare[counts[base + text[order[index]! * STRIDE + depth]!]!++] = order[index]!;
    }
    for (let index = start; index < end; index++) order[index] = spare[index]!;
    for (let character = 1; character < 128; character++) {
      const from = counts[base + character - 1]!, to = counts[base + character]!;
      if (to - from > 1) this.#sort(from, to, depth + 1);
    }
  }

  #insertionSort(start: number, end: number, depth: number): void {
    const text = this.#text, order = this.#order;
    for (let index = start + 1; index < end; index++) {
      const row = order[index]!;
      let place = index;
      for (; place > start; place--) {
        let ours = row * STRIDE + depth, theirs = order[place - 1]! * STRIDE + depth;
        // No two rows have the same address, so this ends at the latest on one's final zero.
        while (text[ours] === text[theirs]) ours++, theirs++;
        if (text[ours]! > text[theirs]!) break;
        order[place] = order[place - 1]!;
      }
      order[place] = row;
    }
  }

  #batch(entries: Int32Array, start: number, end: number): RowBatch {
    const text = new Uint8Array((end - start) * ADDRESS_BYTES_MAX);
    const textEnds = new Uint32Array(end - start);
    const totals = new Int32Array((end - start) * TOTAL_WORDS);
    const source = new DataView(this.#text.buffer), target = new DataView(text.buffer);
    const textWords = new Int32Array(this.#text.buffer);
    for (let index = 0, length = 0; index < end - start; index++) {
      if (index % GROUP_SIZE === 0) {
        prefetch(entries, ENTRY_WORDS, this.#order, start + index, end);
        prefetch(textWords, STRIDE / 4, this.#order, start + index, end);
      }
      const row = this.#order[start + index]!;
      const size = this.#text[(row + 1) * STRIDE - 1]!;
      for (let byte = 0; byte < size; byte += 4) {
        target.setInt32(length + byte, source.getInt32(row * STRIDE + byte, true), true);
      }
      textEnds[index] = length += size;
      const from = row * ENTRY_WORDS + TOTALS;
      for (let word = 0; word < TOTAL_WORDS; word++) totals[index * TOTAL_WORDS + word] = entries[from + word]!;
      if ((entries[from + RECEIVED + 1]! | entries[from + SENT + 1]! | entries[from + TX_COUNT]!) < 0) {
        const address = new TextDecoder().decode(text.subarray(length - size, length));
        throw new BitcensusError(`The totals of ${address} are too large for the table's 64-bit columns`);
      }
    }
    return { text, textEnds, totals };
  }
}

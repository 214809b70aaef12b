import { ADDRESS_SLOT_BYTES as SLOT } from "../bitcoin/address_encoder.ts";
import { viewOf } from "../bitcoin/bytes.ts";

const INSERTION_SORT_MAX = 24;

/** Sorts distinct addresses by their text. Each lies in a slot of fixed size, and ends with a zero byte. */
export class TextSorter {
  view: DataView = viewOf(new Uint8Array(0));
  /** Sorting moves these slot numbers, and leaves the text in place. */
  order: Int32Array = new Int32Array(0);
  #text = new Uint8Array(0);
  #scratch = new Int32Array(0);
  /** The radix sort keeps 128 counters for each character position. */
  readonly #counts = new Uint32Array(128 * SLOT);

  /** Makes room for `count` slots, and returns the view for the caller to fill. */
  reset(count: number): DataView {
    if (this.order.length < count) {
      this.#text = new Uint8Array(2 * count * SLOT);
      this.view = viewOf(this.#text);
      this.order = new Int32Array(2 * count);
      this.#scratch = new Int32Array(2 * count);
    }
    for (let slot = 0; slot < count; slot++) this.order[slot] = slot;
    return this.view;
  }

  /** Sorts each group of consecutive slots. Their `ends` are counted from `origin`. */
  sortGroups(ends: Int32Array, origin: number): void {
    let start = 0;
    for (let group = 0; group < ends.length; group++) {
      const end = ends[group]! - origin;
      this.#sort(start, end, 0);
      start = end;
    }
  }

  /** Large ranges take a radix sort, which no choice of addresses can make quadratic. */
  #sort(start: number, end: number, depth: number): void {
    if (end - start > INSERTION_SORT_MAX) this.#radixSort(start, end, depth);
    else if (end - start > 1) this.#insertionSort(start, end, depth);
  }

  #radixSort(start: number, end: number, depth: number): void {
    const text = this.#text;
    const order = this.order;
    const scratch = this.#scratch;
    const counts = this.#counts;
    const base = 128 * depth;
    counts.fill(0, base, base + 128);
    for (let index = start; index < end; index++) counts[base + text[order[index]! * SLOT + depth]!]!++;
    if (counts[base + text[order[start]! * SLOT + depth]!] === end - start) return this.#sort(start, end, depth + 1);
    for (let character = 0, next = start; character < 128; character++) {
      const count = counts[base + character]!;
      counts[base + character] = next;
      next += count;
    }
    for (let index = start; index < end; index++) {
      scratch[counts[base + text[order[index]! * SLOT + depth]!]!++] = order[index]!;
    }
    for (let index = start; index < end; index++) order[index] = scratch[index]!;
    for (let character = 1; character < 128; character++) {
      this.#sort(counts[base + character - 1]!, counts[base + character]!, depth + 1);
    }
  }

  #insertionSort(start: number, end: number, depth: number): void {
    const view = this.view;
    const order = this.order;
    for (let index = start + 1; index < end; index++) {
      const slot = order[index]!;
      let place = index;
      for (; place > start; place--) {
        let inserted = slot * SLOT + depth;
        let previous = order[place - 1]! * SLOT + depth;
        // No two addresses are equal, so this loop ends at the latest on the word that holds a final zero.
        while (view.getInt32(inserted) === view.getInt32(previous)) {
          inserted += 4;
          previous += 4;
        }
        if (view.getInt32(inserted) > view.getInt32(previous)) break;
        order[place] = order[place - 1]!;
      }
      order[place] = slot;
    }
  }
}

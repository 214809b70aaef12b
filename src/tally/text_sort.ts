import { ADDRESS_SLOT_BYTES as SLOT } from "../bitcoin/address_encoder.ts";
import { viewOf } from "../bitcoin/bytes.ts";

const INSERTION_SORT_MAX = 24;

/** Sorts different addresses, each in a slot of its own with a zero after it. */
export class TextSorter {
  view: DataView = viewOf(new Uint8Array(0));
  /** The slots' numbers. */
  order: Int32Array = new Int32Array(0);
  #text = new Uint8Array(0);
  #spare = new Int32Array(0);
  /** A set of radix counts for each depth. */
  readonly #counts = new Uint32Array(128 * SLOT);

  /** Returns `count` slots to fill. */
  reset(count: number): DataView {
    if (this.order.length < count) {
      this.#text = new Uint8Array(2 * count * SLOT);
      [this.view, this.order, this.#spare] = [viewOf(this.#text), new Int32Array(2 * count), new Int32Array(2 * count)];
    }
    for (let slot = 0; slot < count; slot++) this.order[slot] = slot;
    return this.view;
  }

  /** Sorts each group of consecutive slots. Their `ends` are counted from `origin`. */
  sortGroups(ends: Int32Array, origin: number): void {
    for (let group = 0, start = 0; group < ends.length; start = ends[group++]! - origin) {
      this.#sort(start, ends[group]! - origin, 0);
    }
  }

  /** A radix sort, which no choice of addresses can make quadratic. */
  #sort(start: number, end: number, depth: number): void {
    if (end - start > INSERTION_SORT_MAX) this.#radixSort(start, end, depth);
    else if (end - start > 1) this.#insertionSort(start, end, depth);
  }

  #radixSort(start: number, end: number, depth: number): void {
    const text = this.#text, order = this.order, spare = this.#spare, counts = this.#counts, base = 128 * depth;
    counts.fill(0, base, base + 128);
    for (let index = start; index < end; index++) counts[base + text[order[index]! * SLOT + depth]!]!++;
    if (counts[base + text[order[start]! * SLOT + depth]!] === end - start) return this.#sort(start, end, depth + 1);
    for (let character = 0, next = start; character < 128; character++) {
      const count = counts[base + character]!;
      counts[base + character] = next;
      next += count;
    }
    for (let index = start; index < end; index++) {
      spare[counts[base + text[order[index]! * SLOT + depth]!]!++] = order[index]!;
    }
    for (let index = start; index < end; index++) order[index] = spare[index]!;
    for (let character = 1; character < 128; character++) {
      this.#sort(counts[base + character - 1]!, counts[base + character]!, depth + 1);
    }
  }

  #insertionSort(start: number, end: number, depth: number): void {
    const view = this.view, order = this.order;
    for (let index = start + 1; index < end; index++) {
      const slot = order[index]!;
      let place = index;
      for (; place > start; place--) {
        let ours = slot * SLOT + depth, theirs = order[place - 1]! * SLOT + depth;
        // No two are the same, so this ends at the latest on the word with one's final zero.
        while (view.getInt32(ours) === view.getInt32(theirs)) ours += 4, theirs += 4;
        if (view.getInt32(ours) > view.getInt32(theirs)) break;
        order[place] = order[place - 1]!;
      }
      order[place] = slot;
    }
  }
}

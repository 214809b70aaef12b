import { ByteWriter } from "../bitcoin/bytes.ts";
import type { Place } from "./place.ts";

export type Address = ArrayLike<number>;

/** Maps inclusive address ranges of one IP family to places. Where ranges overlap, the narrowest wins. */
export class Ranges {
  readonly #addressBytes: number;
  readonly #writer = new ByteWriter();
  readonly #places: Place[] = [];
  /** Each range's first and last address are packed here, big-endian. */
  #bounds = new Uint8Array(0) as Uint8Array;
  /** This lists the ranges' numbers, sorted by first address and then by last. */
  #order = new Uint32Array(0);
  /** For each position in `#order`, this holds the nearest earlier position whose range ends later, or -1. */
  #endsLater = new Int32Array(0);

  constructor(addressBytes: number) {
    this.#addressBytes = addressBytes;
  }

  /** Equal places must be the same object. */
  add(first: Address, last: Address, place: Place): void {
    this.#writer.bytes(first).bytes(last);
    this.#places.push(place);
  }

  /** Sorts the ranges. Returns the first address of one that is given twice with different places, if there is one. */
  seal(): Uint8Array | undefined {
    this.#bounds = this.#writer.finish();
    const byLast = (a: number, b: number): number => this.#compare(this.#bound(2 * a + 1), 2 * b + 1);
    const byBounds = (a: number, b: number): number => this.#compare(this.#bound(2 * a), 2 * b) || byLast(a, b);
    const kept: number[] = [];
    for (const range of Array.from(this.#places.keys()).sort(byBounds)) {
      const previous = kept.at(-1);
      if (previous === undefined || byBounds(previous, range) !== 0) kept.push(range);
      else if (this.#places[previous] !== this.#places[range]) return this.#bound(2 * range);
    }
    this.#order = Uint32Array.from(kept);
    this.#endsLater = new Int32Array(kept.length);
    kept.forEach((range, position) => {
      let before = position - 1;
      while (before >= 0 && byLast(kept[before]!, range) <= 0) before = this.#endsLater[before]!;
      this.#endsLater[position] = before;
    });
    return undefined;
  }

  find(address: Address): Place | undefined {
    let low = 0;
    for (let high = this.#order.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (this.#compare(address, 2 * this.#order[middle]!) >= 0) low = middle + 1;
      else high = middle;
    }
    // Every range before `low` starts early enough. Visit those that also end late enough.
    let narrowest: number | undefined;
    for (let position = low - 1; position >= 0;) {
      const range = this.#order[position]!;
      const covers = this.#compare(address, 2 * range + 1) <= 0;
      if (covers && (narrowest === undefined || this.#size(range) < this.#size(narrowest))) narrowest = range;
      position = covers ? position - 1 : this.#endsLater[position]!;
    }
    return narrowest === undefined ? undefined : this.#places[narrowest];
  }

  #size(range: number): bigint {
    return BigInt(`0x${this.#bound(2 * range + 1).toHex()}`) - BigInt(`0x${this.#bound(2 * range).toHex()}`);
  }

  /** Range `n` has the bounds `2n` and `2n + 1`. */
  #bound(index: number): Uint8Array {
    return this.#bounds.subarray(index * this.#addressBytes, (index + 1) * this.#addressBytes);
  }

  #compare(address: Address, bound: number): number {
    for (let index = 0, at = bound * this.#addressBytes; index < this.#addressBytes; index++, at++) {
      if (address[index] !== this.#bounds[at]) return address[index]! - this.#bounds[at]!;
    }
    return 0;
  }
}

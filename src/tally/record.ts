/**
 * A record holds one address's aggregates over its events. An event is an output that pays the address, or an input
 * that spends from it.
 */
import { BitcensusError } from "../base/errors.ts";

/** These flags describe an event. Each event is either `RECEIVED` or `SENT`. */
export const RECEIVED = 1;
export const SENT = 2;
/** The event's amount is more than zero. */
export const NONZERO = 4;
/** The event is the first of its transaction to touch the address. */
export const FIRST_IN_TRANSACTION = 8;

export interface Aggregate {
  /** `sum` adds the events' amounts, `count` counts them, and `min` and `max` keep a height. */
  readonly fold: "sum" | "count" | "min" | "max";
  /** Only events that have all of these flags take part. */
  readonly when: number;
}

export const SUM = 0;
export const COUNT = 1;
export const MIN = 2;
export const MAX = 3;
const FOLDS = { sum: SUM, count: COUNT, min: MIN, max: MAX };
/** Marks a `min` or `max` that no event has set. Read as unsigned it is above every height, and as signed below. */
export const NO_HEIGHT = -1;
/** A sum that no longer fits 63 bits keeps this bit of its high word for good, so it can never wrap unseen. */
const OVERFLOWED = -0x80000000;
const INT64 = new BigInt64Array(1);
const INT64_HALVES = new Int32Array(INT64.buffer);

/** Says where each aggregate lies among a record's 32-bit words. A sum is a low word and then a high one. */
export class RecordLayout {
  readonly aggregates: readonly Aggregate[];
  readonly offsets: Int32Array;
  /** These two arrays hold each aggregate's `fold` and `when` as numbers, for the hot loops. */
  readonly folds: Int32Array;
  readonly conditions: Int32Array;
  /** Holds the words of a record that no event has touched. */
  readonly empty: Int32Array;
  readonly width: number;
  /** Lists the words whose top bit is set once a sum or a count has overflowed. */
  readonly #signWords: Int32Array;

  constructor(aggregates: readonly Aggregate[]) {
    this.aggregates = aggregates;
    const words = aggregates.map(({ fold }) => fold === "sum" ? [0, 0] : [fold === "count" ? 0 : NO_HEIGHT]);
    this.offsets = Int32Array.from(words, (_, index) => words.slice(0, index).flat().length);
    this.folds = Int32Array.from(aggregates, ({ fold }) => FOLDS[fold]);
    this.conditions = Int32Array.from(aggregates, ({ when }) => when);
    this.empty = Int32Array.from(words.flat());
    this.width = this.empty.length;
    this.#signWords = this.offsets.map((offset, index) => this.folds[index] === SUM ? offset + 1 : offset)
      .filter((_, index) => this.folds[index] === SUM || this.folds[index] === COUNT);
  }

  /** Reads one aggregate of the record at `words[at]`. */
  valueAt(words: Int32Array, at: number, aggregate: number): bigint | number | null {
    const from = at + this.offsets[aggregate]!;
    return this.folds[aggregate] === SUM ? amountAt(words, from) : words[from] === NO_HEIGHT ? null : words[from]!;
  }

  setValue(words: Int32Array, at: number, aggregate: number, value: bigint | number | null): void {
    const to = at + this.offsets[aggregate]!;
    if (this.folds[aggregate] !== SUM) words[to] = value as number ?? this.empty[to - at]!;
    else {
      INT64[0] = value as bigint;
      words[to] = INT64_HALVES[0]!;
      words[to + 1] = INT64_HALVES[1]!;
    }
  }

  /** Adds the record at `source[from]` to the one at `target[to]`. */
  merge(target: Int32Array, to: number, source: Int32Array, from: number): void {
    const { folds, offsets } = this;
    for (let index = 0; index < folds.length; index++) {
      const fold = folds[index]!;
      const offset = offsets[index]!;
      const at = to + offset;
      const value = source[from + offset]!;
      if (fold === SUM) addAmount(target, at, value, source[from + offset + 1]!);
      else if (fold === COUNT) target[at]! += value;
      else if (fold === MIN ? value >>> 0 < target[at]! >>> 0 : value > target[at]!) target[at] = value;
    }
  }

  /** Returns true if a sum has passed 63 bits, or a count 31. */
  hasOverflowed(words: Int32Array, at: number): boolean {
    let signs = 0;
    for (let index = 0; index < this.#signWords.length; index++) signs |= words[at + this.#signWords[index]!]!;
    return signs < 0;
  }
}

export function overflowError(address: string): BitcensusError {
  return new BitcensusError(`The totals of ${address} are too large for the table's 64-bit columns`);
}

/** Adds 64 bits to the amount at `words[at]`. */
export function addAmount(words: Int32Array, at: number, low: number, high: number): void {
  const sum = words[at]! + low | 0;
  const before = words[at + 1]!;
  words[at] = sum;
  words[at + 1] = before + high + (sum >>> 0 < low >>> 0 ? 1 : 0) | (before | high) & OVERFLOWED;
}

export function amountAt(words: Int32Array, at: number): bigint {
  const low = words[at]! >>> 0;
  const high = words[at + 1]! >>> 0;
  return high < 2 ** 21 ? BigInt(high * 2 ** 32 + low) : BigInt(high) << 32n | BigInt(low);
}

/** What a tally keeps for each address: a list of aggregates over the events that touch it. */

/** An event pays an address, or spends from it. */
export const RECEIVED = 1;
export const SENT = 2;
/** Its amount is more than zero. */
export const NONZERO = 4;
/** It is the first of its transaction to touch the address. */
export const FIRST_IN_TRANSACTION = 8;

export interface Aggregate {
  /** `sum` adds the events' amounts, `count` counts them, and `min` and `max` keep a height. */
  readonly fold: "sum" | "count" | "min" | "max";
  /** Only events that have all of these flags take part. */
  readonly when: number;
}

export const [SUM, COUNT, MIN, MAX] = [0, 1, 2, 3];
const FOLDS = { sum: SUM, count: COUNT, min: MIN, max: MAX };
/** A `min` or `max` that no event has set. Read as unsigned it is above every height, and as signed below. */
export const NO_HEIGHT = -1;

/** Where each aggregate lies among a record's 32-bit words. A sum is a low word and then a high one. */
export class RecordLayout {
  readonly aggregates: readonly Aggregate[];
  readonly offsets: Int32Array;
  /** The same list as numbers, for the hot loops. */
  readonly folds: Int32Array;
  readonly conditions: Int32Array;
  /** A record that no event has touched. */
  readonly empty: Int32Array;
  readonly width: number;

  constructor(aggregates: readonly Aggregate[]) {
    this.aggregates = aggregates;
    const words = aggregates.map(({ fold }) => fold === "sum" ? [0, 0] : [fold === "count" ? 0 : NO_HEIGHT]);
    this.offsets = Int32Array.from(words, (_, index) => words.slice(0, index).flat().length);
    this.folds = Int32Array.from(aggregates, ({ fold }) => FOLDS[fold]);
    this.conditions = Int32Array.from(aggregates, ({ when }) => when);
    this.empty = Int32Array.from(words.flat());
    this.width = this.empty.length;
  }

  /** The value of one aggregate in the record at `words[at]`. */
  valueAt(words: Int32Array, at: number, aggregate: number): bigint | number | null {
    const from = at + this.offsets[aggregate]!;
    return this.folds[aggregate] === SUM ? amountAt(words, from) : words[from] === NO_HEIGHT ? null : words[from]!;
  }
}

export function amountAt(words: Int32Array, at: number): bigint {
  const low = words[at]! >>> 0;
  const high = words[at + 1]! >>> 0;
  return high < 2 ** 21 ? BigInt(high * 2 ** 32 + low) : BigInt(high) << 32n | BigInt(low);
}

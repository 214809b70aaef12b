import { addValues, type PartValues, zeroValues } from "./part_values.ts";
import { AGES } from "./stocks/ages.ts";
import { SCRIPTS } from "./stocks/scripts.ts";

const MEASURES = ["coins", "balance_sat"] as const;

/** This is plain data, so that it can be sent between threads. */
export type CoinSums = Readonly<Record<"types" | "ages", PartValues<typeof MEASURES[number]>>>;

/** Sums a UTXO set's coins by script type and by age, for the rich list and the audit. */
export class CoinCounts {
  readonly sums: CoinSums = {
    types: zeroValues(MEASURES, SCRIPTS.parts.length),
    ages: zeroValues(MEASURES, AGES.parts.length),
  };
  readonly #firstYounger: readonly number[];

  /**
   * `firstYounger` gives, for each age band, the first height whose coins are too young for it. If it is empty, ages
   * are not counted.
   */
  constructor(firstYounger: readonly number[]) {
    this.#firstYounger = firstYounger;
  }

  /** A `sign` of -1 takes the coin out. */
  add(sign: number, amount: number, type: number, height: number): void {
    const { types, ages } = this.sums;
    const limits = this.#firstYounger;
    types.coins[type]! += sign;
    types.balance_sat[type]! += sign * amount;
    if (limits.length === 0) return;
    let age = limits.length - 1;
    while (age > 0 && height >= limits[age]!) age--;
    ages.coins[age]! += sign;
    ages.balance_sat[age]! += sign * amount;
  }

  merge({ types, ages }: CoinSums): void {
    addValues(this.sums.types, types);
    addValues(this.sums.ages, ages);
  }
}

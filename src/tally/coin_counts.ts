import type { CoinSink } from "../bitcoin/coin_changes.ts";
import { SCRIPT_TYPES } from "../bitcoin/script_type.ts";

/** For each script type, or each age, its coins and then their value. */
export interface CoinSums {
  readonly types: number[];
  readonly ages: number[];
}

/** Sums coins by script type and by age. */
export class CoinCounts implements CoinSink {
  readonly sums: CoinSums;
  readonly #firstYounger: readonly number[];

  /** For each age, the first height whose coins are younger than that. With none, ages are not counted. */
  constructor(firstYounger: readonly number[]) {
    this.#firstYounger = firstYounger;
    this.sums = { types: new Array(2 * SCRIPT_TYPES.length).fill(0), ages: new Array(2 * firstYounger.length).fill(0) };
  }

  add(count: number, amount: number, type: number, height: number): void {
    const { types, ages } = this.sums, limits = this.#firstYounger;
    types[2 * type]! += count;
    types[2 * type + 1]! += count * amount;
    if (limits.length === 0) return;
    let age = limits.length - 1;
    while (age > 0 && height >= limits[age]!) age--;
    ages[2 * age]! += count;
    ages[2 * age + 1]! += count * amount;
  }

  merge(other: CoinSums): void {
    for (const part of ["types", "ages"] as const) other[part].forEach((sum, index) => this.sums[part][index]! += sum);
  }
}

/** Without the types that have no coin. */
export function scriptRows(types: readonly number[]): { script_type: string; coins: number; balance_sat: number }[] {
  return SCRIPT_TYPES.map((script_type, type) => ({
    script_type,
    coins: types[2 * type]!,
    balance_sat: types[2 * type + 1]!,
  }))
    .filter(({ coins }) => coins > 0);
}

/** Without the ages that have no coin. `floors` are the ages, in days. */
export function ageRows(
  ages: readonly number[],
  floors: readonly number[],
): { min_age_days: number; coins: number; balance_sat: number }[] {
  return floors.map((min_age_days, age) => ({ min_age_days, coins: ages[2 * age]!, balance_sat: ages[2 * age + 1]! }))
    .filter(({ coins }) => coins > 0);
}

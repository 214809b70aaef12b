/** What a scan sums for each day. Blocks may come in any order; the stocks are worked out from these at the end. */
import { SCRIPT_TYPES } from "../../bitcoin/script_type.ts";
import { AGE_FLOORS } from "../../tables/chain_figures.ts";
import { ageBandOf, type BlockCoins } from "./block_coins.ts";
import { type DaySums, exactSum } from "./day_sums.ts";

/** The slots of a day's row. From `MADE` on they are pairs: coins, and their value. */
export const [TRANSACTIONS, BYTES, FEES, UNDATED] = [0, 1, 2, 3];
/** The day's coins that outlasted it. */
const MADE = 4;
export const TYPES = MADE + 2;
/** By their age, the earlier days' coins that were spent on this day. */
const SPENT_ON = TYPES + 2 * SCRIPT_TYPES.length;
/** By their age then, this day's coins that were spent on later days. */
const SPENT_OF = SPENT_ON + 2 * AGE_FLOORS.length;
export const SCANNED_SLOTS = SPENT_OF + 2 * AGE_FLOORS.length;

export function addScannedBlock(sums: DaySums, day: number, block: BlockCoins): void {
  const row = sums.rowOf(day);
  row[TRANSACTIONS]! += block.transactions;
  row[BYTES]! += block.bytes;
  row[FEES]! += block.fees;
  row[UNDATED]! += block.undated;
  block.types.forEach((change, index) => row[TYPES + index] = exactSum(row[TYPES + index]!, change));
  const addPair = (to: Float64Array, slot: number, coins: number, amount: number): void => {
    to[slot]! += coins;
    to[slot + 1]! += amount;
  };
  for (const [madeOn, coins, amount] of block.days) {
    if (madeOn === day) addPair(row, MADE, coins, amount);
    else {
      const band = 2 * ageBandOf(day - madeOn);
      addPair(row, SPENT_ON + band, -coins, -amount);
      addPair(sums.rowOf(madeOn), SPENT_OF + band, -coins, -amount);
    }
  }
}

/** How many of a day's coins (`part` 0), or how much of their value (1), were not spent at an age below `band`. */
export function surviving(sums: DaySums, madeOn: number, band: number, part: number): number {
  const row = sums.rowOf(madeOn);
  let left = row[MADE + part]!;
  for (let younger = 0; younger < band; younger++) left -= row[SPENT_OF + 2 * younger + part]!;
  return left;
}

/** Moves `ages`, a pair for each band, from the end of the day before to the end of `day`. */
export function advanceAges(sums: DaySums, ages: number[], day: number, firstDay: number): void {
  AGE_FLOORS.forEach((floor, band) => {
    for (const part of [0, 1]) {
      const entering = day - floor < firstDay ? 0 : surviving(sums, day - floor, band, part);
      ages[2 * band + part]! += entering - sums.rowOf(day)[SPENT_ON + 2 * band + part]!;
      if (band > 0) ages[2 * (band - 1) + part]! -= entering;
    }
  });
}

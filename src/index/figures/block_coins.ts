/** What one block does to the daily figures of coins. The build and the follower both start from this. */
import { type CoinSink, walkCoins } from "../../bitcoin/coin_changes.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { SCRIPT_TYPES } from "../../bitcoin/script_type.ts";
import type { Block } from "../../node/block_source.ts";
import { AGE_FLOORS } from "../../tables/chain_figures.ts";

export interface BlockCoins {
  readonly transactions: number;
  readonly bytes: number;
  readonly fees: number;
  /** For each script type, the change in its coins and then in their value. */
  readonly types: readonly number[];
  /** The same for each day whose coins it makes or spends. */
  readonly days: readonly (readonly [day: number, coins: number, amount: number])[];
  /** How many of the coins that it spends are of an unknown height. */
  readonly undated: number;
}

/** The place in `AGE_FLOORS` of an age in days. */
export function ageBandOf(ageDays: number): number {
  let band = 0;
  while (band < AGE_FLOORS.length - 1 && ageDays >= AGE_FLOORS[band + 1]!) band++;
  return band;
}

export class BlockCoinCounter implements CoinSink {
  readonly #network: Network;
  /** By day: whether it is in `#days`, its coins and their value. */
  readonly #byDay = new Float64Array(3 * 2 ** 16);
  readonly #days: number[] = [];
  readonly #types = new Float64Array(2 * SCRIPT_TYPES.length);
  #dayAt!: (height: number) => number;
  #height = 0;
  #undated = 0;

  constructor(network: Network) {
    this.#network = network;
  }

  count(block: Block, dayAt: (height: number) => number): BlockCoins {
    const byDay = this.#byDay;
    for (const day of this.#days.splice(0)) byDay.fill(0, 3 * day, 3 * day + 3);
    this.#types.fill(0);
    this.#undated = 0;
    this.#dayAt = dayAt;
    this.#height = block.height;
    return {
      ...walkCoins(block, this.#network, this),
      bytes: block.block.length,
      types: [...this.#types],
      days: this.#days.map((day) => [day, byDay[3 * day + 1]!, byDay[3 * day + 2]!]),
      undated: this.#undated,
    };
  }

  add(count: number, amount: number, type: number, height: number): void {
    this.#types[2 * type]! += count;
    this.#types[2 * type + 1]! += count * amount;
    if (height === 0) this.#undated++;
    // One of unknown height is taken from the block's own day, so that the day's sum stays within the supply.
    const day = this.#dayAt(height || this.#height), byDay = this.#byDay;
    if (byDay[3 * day] === 0) byDay[3 * day] = this.#days.push(day);
    byDay[3 * day + 1]! += count;
    byDay[3 * day + 2]! += count * amount;
  }
}

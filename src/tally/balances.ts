/** Balances by size, and the largest of them. No balance passes 21 million coins, so a double holds any exactly. */

/** Bucket 0 is 1 to 999 satoshis, and the predecessor gives its floor as 0. */
export const BAND_FLOORS: readonly number[] = Array.from({ length: 13 }, (_, bucket) => bucket && 10 ** (bucket + 2));

export interface Band {
  readonly bucket: number;
  readonly floor_sat: number;
  readonly addresses: number;
  readonly balance_sat: number;
}

export interface Balance {
  readonly address: string;
  readonly balance: number;
}

/** For each bucket, its addresses and then their balance. */
export type BandSums = number[];

export function emptyBands(): BandSums {
  return new Array(2 * BAND_FLOORS.length).fill(0);
}

/** Counts an address in, or with a `count` of -1 out. The sums begin at `sums[at]`. */
export function addToBands(sums: number[] | Float64Array, balance: number, count = 1, at = 0): void {
  if (balance === 0) return;
  let bucket = 0;
  while (bucket < BAND_FLOORS.length - 1 && balance >= BAND_FLOORS[bucket + 1]!) bucket++;
  sums[at + 2 * bucket]! += count;
  sums[at + 2 * bucket + 1]! += count * balance;
}

/** Without the empty ones. */
export function bandRows(sums: readonly number[]): Band[] {
  return BAND_FLOORS.map((floor_sat, bucket) => ({
    bucket,
    floor_sat,
    addresses: sums[2 * bucket]!,
    balance_sat: sums[2 * bucket + 1]!,
  })).filter(({ addresses }) => addresses > 0);
}

/** By balance, then by address, bytewise. */
export function byRank(a: Balance, b: Balance): number {
  return b.balance - a.balance || (a.address < b.address ? -1 : Number(a.address > b.address));
}

/** Plain data, so that it can be saved, or sent to a thread. */
export interface Ranked<Holder extends Balance = Balance> {
  /** In rank order. */
  readonly holders: readonly Holder[];
  readonly bands: readonly number[];
}

/** Keeps the largest balances, and the distribution of all. Each address is to be added once. */
export class Ranking<Holder extends Balance = Balance> {
  /** No smaller balance can rank. */
  lowest: number;
  readonly #size: number;
  readonly #bands = emptyBands();
  #holders: Holder[] = [];

  constructor(size: number, lowest = 1) {
    this.#size = size;
    this.lowest = lowest;
  }

  /** If it returns true, the address might rank, and `keep` must come next. */
  count(balance: number): boolean {
    addToBands(this.#bands, balance);
    return balance >= this.lowest;
  }

  keep(holder: Holder): void {
    if (this.#holders.push(holder) >= 2 * this.#size) this.#trim();
  }

  /** Adds the ranking of other addresses. */
  merge({ holders, bands }: Ranked<Holder>): void {
    for (const holder of holders) if (holder.balance >= this.lowest) this.keep(holder);
    bands.forEach((sum, index) => this.#bands[index]! += sum);
  }

  result(): Ranked<Holder> {
    this.#trim();
    return { holders: [...this.#holders], bands: [...this.#bands] };
  }

  #trim(): void {
    this.#holders = this.#holders.sort(byRank).slice(0, this.#size);
    this.lowest = this.#holders[this.#size - 1]?.balance ?? this.lowest;
  }
}

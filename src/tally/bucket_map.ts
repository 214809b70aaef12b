/** Divides all addresses into buckets: ranges in the order of their text. */
import { PUBKEY_HASH, SCRIPT_HASH, WITNESS } from "../bitcoin/address_key.ts";
import { AddressOrder } from "../bitcoin/address_order.ts";
import type { Network } from "../bitcoin/networks.ts";

/** The first position (see `AddressOrder`) of each bucket, in rising order from 0. */
export type BucketStarts = readonly number[];

/** About how mainnet's addresses divide. Another mix makes the buckets uneven, and changes no result. */
const MAINNET_SHARES = [[PUBKEY_HASH, 0.42], [SCRIPT_HASH, 0.25], [WITNESS, 0.27], [WITNESS + 1, 0.06]] as const;
const SAMPLES_PER_BUCKET = 32;
/** A bucket of about this many addresses is folded within the CPU's caches. */
const ADDRESSES_PER_BUCKET = 8000;
const BUCKETS_MIN = 64;
export const BUCKETS_MAX = 8192;
/**
 * A spill opens each bucket's file. With fewer records than these for each, that costs more than small buckets save in
 * cache misses, or even more than splitting buckets later would.
 */
const RECORDS_PER_WRITE = { forCaches: 500, forTables: 48 };
const INDEX_SHIFT = 14;

/** `capacities` are those of the tables that spill, and of the tables that fold. */
export function bucketCountFor(addresses: number, capacities: { scan: number; fold: number }): number {
  const forCaches = Math.min(addresses / ADDRESSES_PER_BUCKET, capacities.scan / RECORDS_PER_WRITE.forCaches);
  // Another chain's mix of addresses may make some buckets several times the usual size.
  const forTables = Math.min(4 * addresses / capacities.fold, capacities.scan / RECORDS_PER_WRITE.forTables);
  return Math.ceil(Math.min(BUCKETS_MAX, Math.max(BUCKETS_MIN, forCaches, forTables)));
}

/** Buckets that would each hold an equal share of mainnet's addresses. */
export function balancedStarts(network: Network, count: number): BucketStarts {
  const [order, key] = [new AddressOrder(network), new Int32Array(6)];
  const positions = Uint32Array.from(MAINNET_SHARES.flatMap(([kind, share]) => {
    const length = Math.round(share * count * SAMPLES_PER_BUCKET);
    key[0] = kind | 20 << 8;
    return Array.from({ length }, (_, index) => {
      // Hashes are spread evenly.
      new DataView(key.buffer).setUint32(4, (index + 0.5) / length * 2 ** 32);
      return order.positionOf(key, 0);
    });
  })).sort();
  return Array.from({ length: count }, (_, bucket) => bucket === 0 ? 0 : positions[bucket * SAMPLES_PER_BUCKET]!);
}

export class BucketMap {
  readonly order: AddressOrder;
  readonly count: number;
  /** Ends with a start that no position reaches. */
  readonly #starts: Float64Array;
  /** By a position's top bits, the first bucket that it can be in. */
  readonly #index = new Int32Array(2 ** (32 - INDEX_SHIFT));

  constructor(network: Network, starts: BucketStarts) {
    this.order = new AddressOrder(network);
    this.count = starts.length;
    this.#starts = Float64Array.from([...starts, Infinity]);
    const firstSlot = (bucket: number): number => Math.ceil(this.#starts[bucket]! / 2 ** INDEX_SHIFT);
    starts.forEach((_, bucket) => this.#index.fill(bucket, firstSlot(bucket), firstSlot(bucket + 1)));
  }

  /** Text that sorts before each of a bucket's addresses, and after all those of earlier buckets. */
  lowerBoundOf(bucket: number): string {
    return this.order.prefixAt(this.#starts[bucket]!);
  }

  bucketOf(keys: Int32Array, at: number): number {
    const position = this.order.positionOf(keys, at);
    let bucket = this.#index[position >>> INDEX_SHIFT]!;
    while (position >= this.#starts[bucket + 1]!) bucket++;
    return bucket;
  }
}

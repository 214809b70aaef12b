/** Divides all addresses into buckets: ranges in the order of their text. */
import { PUBKEY_HASH, SCRIPT_HASH, WITNESS } from "../bitcoin/address_key.ts";
import { AddressOrder } from "../bitcoin/address_order.ts";
import type { Network } from "../bitcoin/networks.ts";

/** The first position (see `AddressOrder`) of each bucket, in rising order from 0. */
export type BucketStarts = readonly number[];

/** These are roughly the shares of mainnet's address types. Another mix only makes the buckets uneven. */
const MAINNET_SHARES = [[PUBKEY_HASH, 0.42], [SCRIPT_HASH, 0.25], [WITNESS, 0.27], [WITNESS + 1, 0.06]] as const;
const SAMPLES_PER_BUCKET = 32;
/** A bucket of about this many addresses is folded within the CPU's caches. */
const ADDRESSES_PER_BUCKET = 8000;
const BUCKETS_MIN = 64;
export const BUCKETS_MAX = 8192;
/**
 * A spill opens every bucket's file, so each write must carry enough records to pay for that. Below `forCaches`, the
 * writes cost more than small buckets save in cache misses. Below `forTables`, they cost more than splitting oversized
 * buckets later.
 */
const RECORDS_PER_WRITE = { forCaches: 500, forTables: 48 };
const LOOKUP_SHIFT = 14;

/** `capacities` gives how many entries a hash table holds during the scan, and during the fold. */
export function bucketCountFor(addresses: number, capacities: { scan: number; fold: number }): number {
  const forCaches = Math.min(addresses / ADDRESSES_PER_BUCKET, capacities.scan / RECORDS_PER_WRITE.forCaches);
  // Another chain's mix of addresses may make some buckets several times the usual size.
  const forTables = Math.min(4 * addresses / capacities.fold, capacities.scan / RECORDS_PER_WRITE.forTables);
  return Math.ceil(Math.min(BUCKETS_MAX, Math.max(BUCKETS_MIN, forCaches, forTables)));
}

/** Chooses the starts so that each bucket would hold an equal share of mainnet's addresses. */
export function balancedStarts(network: Network, count: number): BucketStarts {
  const order = new AddressOrder(network);
  const key = new Int32Array(6);
  const positions = Uint32Array.from(MAINNET_SHARES.flatMap(([kind, share]) => {
    const length = Math.round(share * count * SAMPLES_PER_BUCKET);
    key[0] = kind | 20 << 8;
    return Array.from({ length }, (_, index) => {
      // Real hashes are uniformly distributed, so evenly spaced ones stand in for them.
      new DataView(key.buffer).setUint32(4, (index + 0.5) / length * 2 ** 32);
      return order.positionOf(key, 0);
    });
  })).sort();
  return Array.from({ length: count }, (_, bucket) => bucket === 0 ? 0 : positions[bucket * SAMPLES_PER_BUCKET]!);
}

export class BucketMap {
  readonly order: AddressOrder;
  readonly count: number;
  /** The last start is Infinity, so that a search needs no bounds check. */
  readonly #starts: Float64Array;
  /** Maps a position's top bits to the first bucket that the position can be in. */
  readonly #firstBuckets = new Int32Array(2 ** (32 - LOOKUP_SHIFT));

  constructor(network: Network, starts: BucketStarts) {
    this.order = new AddressOrder(network);
    this.count = starts.length;
    this.#starts = Float64Array.from([...starts, Infinity]);
    const firstSlot = (bucket: number): number => Math.ceil(this.#starts[bucket]! / 2 ** LOOKUP_SHIFT);
    starts.forEach((_, bucket) => this.#firstBuckets.fill(bucket, firstSlot(bucket), firstSlot(bucket + 1)));
  }

  /** Returns text that sorts before each of a bucket's addresses, and after all those of earlier buckets. */
  lowerBoundOf(bucket: number): string {
    return this.order.prefixAt(this.#starts[bucket]!);
  }

  bucketOf(keys: Int32Array, at: number): number {
    const position = this.order.positionOf(keys, at);
    let bucket = this.#firstBuckets[position >>> LOOKUP_SHIFT]!;
    while (position >= this.#starts[bucket + 1]!) bucket++;
    return bucket;
  }
}

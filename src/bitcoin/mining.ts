/** Gives what consensus says of a block's reward and its proof of work. */
import { SATOSHIS_PER_COIN } from "./amounts.ts";
import type { Network } from "./networks.ts";

const FIRST_SUBSIDY = 50 * SATOSHIS_PER_COIN;
/** A block with these bits has a difficulty of 1. */
const EASIEST_BITS = 0x1d00ffff;

export function subsidyAt(height: number, { halvingBlocks }: Network): number {
  return Math.floor(FIRST_SUBSIDY / 2 ** Math.floor(height / halvingBlocks));
}

/** A header's `bits` hold the target's length in bytes, and then its first three bytes. */
function targetOf(bits: number): bigint {
  return BigInt(bits & 0x7fffff) << BigInt(8 * ((bits >>> 24) - 3));
}

/** Returns how many hashes it takes, on average, to find a block with these bits. */
export function workOf(bits: number): bigint {
  return 2n ** 256n / (targetOf(bits) + 1n);
}

export function difficultyOf(bits: number): number {
  return Number(targetOf(EASIEST_BITS)) / Number(targetOf(bits));
}

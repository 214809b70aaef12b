import { DecodeError, messageOf } from "../base/errors.ts";
import type { BlockBytes } from "./block.ts";
import { ByteWriter, hashFromHex } from "./bytes.ts";

interface Prevout {
  readonly value: number;
  readonly height?: number;
  readonly scriptPubKey: { readonly hex: string };
}

/** Declares the fields of `getblock HASH 3` that are read. */
export interface VerboseBlock {
  readonly version: number;
  readonly previousblockhash?: string;
  readonly merkleroot: string;
  readonly time: number;
  readonly bits: string;
  readonly nonce: number;
  readonly size: number;
  readonly tx: readonly { readonly hex: string; readonly vin: readonly { readonly prevout?: Prevout }[] }[];
}

/** Rounding is exact for any amount up to 21 million coins; truncating is not. */
export function satoshisOf(coins: number): number {
  return Math.round(coins * 1e8);
}

function rebuild(json: VerboseBlock): BlockBytes {
  const block = new ByteWriter().uint32(json.version).bytes(hashFromHex(json.previousblockhash ?? "00".repeat(32)))
    .bytes(hashFromHex(json.merkleroot)).uint32(json.time).bytes(hashFromHex(json.bits)).uint32(json.nonce)
    .compactSize(json.tx.length);
  const spent = new ByteWriter().compactSize(json.tx.length);
  const spentHeights: number[] = [];
  json.tx.forEach(({ hex, vin }, index) => {
    block.bytes(Uint8Array.fromHex(hex));
    const inputs = index === 0 ? [] : vin;
    spent.compactSize(inputs.length);
    for (const { prevout } of inputs) {
      if (prevout === undefined) {
        throw new Error(
          `transaction ${index} lacks a prevout: the node is older than 23, or never connected the block`,
        );
      }
      if (typeof prevout.value !== "number") throw new Error(`a prevout of transaction ${index} has no value`);
      spentHeights.push(prevout.height ?? 0);
      spent.uint64(satoshisOf(prevout.value)).sized(Uint8Array.fromHex(prevout.scriptPubKey.hex));
    }
  });
  if (block.length !== json.size) throw new Error(`its parts have ${block.length} bytes, not ${json.size}`);
  return { block: block.finish(), spent: spent.finish(), spentHeights };
}

/** Turns the JSON back into the REST layouts, so that every source goes through one reader and the same checks. */
export function blockBytesOf(json: VerboseBlock): BlockBytes {
  try {
    return rebuild(json);
  } catch (cause) {
    throw new DecodeError(`Cannot decode the node's JSON block: ${messageOf(cause)}`, { cause });
  }
}

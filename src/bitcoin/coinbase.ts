/** Reads what a block's first transaction says about its miner. */
import type { AddressEncoder } from "./address_encoder.ts";
import { KEY_WORDS_MAX, readScriptKey } from "./address_key.ts";
import { HEADER_BYTES, OUTPOINT_BYTES, walkTransaction } from "./block.ts";
import { ByteReader } from "./bytes.ts";

export interface Coinbase {
  /** This is the input's script, in hex. */
  readonly script: string;
  /** This is the address of the largest output, or of the first such. It is null if that output has no address. */
  readonly address: string | null;
}

export function readCoinbase(block: Uint8Array, encoder: AddressEncoder): Coinbase {
  const reader = new ByteReader(block, "the block");
  reader.skip(HEADER_BYTES);
  reader.compactSize();
  let outpointAt = 0;
  let largest = { value: -1n, scriptAt: 0, scriptLength: 0 };
  walkTransaction(reader, {
    beginTransaction(): void {},
    input(_view, at): void {
      outpointAt = at;
    },
    output(view, valueAt, scriptAt, scriptLength): void {
      const value = view.getBigUint64(valueAt, true);
      if (value > largest.value) largest = { value, scriptAt, scriptLength };
    },
  });
  reader.offset = outpointAt + OUTPOINT_BYTES;
  const key = new Int32Array(KEY_WORDS_MAX);
  const hasAddress = readScriptKey(key, 0, reader.view, largest.scriptAt, largest.scriptLength);
  return { script: reader.take(reader.compactSize()).toHex(), address: hasAddress ? encoder.textOf(key, 0) : null };
}

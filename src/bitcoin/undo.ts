/** Decodes Core's undo records, which hold the outputs that a block spends. */
import { createHash, hash } from "node:crypto";
import { ADDRESS_SCRIPT_BYTES_MAX } from "./address_key.ts";
import { ByteReader, equalBytes, viewOf } from "./bytes.ts";
import { readPackedAmount, readVarint, SPECIAL_SCRIPTS, unpackScript, writeAmount } from "./packed_coin.ts";
import { MULTISIG, NONSTANDARD, PUBKEY, scriptTypeOf } from "./script_type.ts";

export const UNDO_CHECKSUM_BYTES = 32;
/** A block has at most a million non-witness bytes, and an input takes at least 41, so no block has more inputs. */
const INPUTS_MAX = 25_000;
const PUBLIC_KEY_KIND = 2;
const PUBLIC_KEY_BYTES = 32;
const PLACEHOLDER_KEY = [33, 2, ...new Array(PUBLIC_KEY_BYTES).fill(0)];
/** Maps each script type that has no address to the shortest script of that type. */
const PLACEHOLDER_SCRIPTS: Readonly<Record<number, Uint8Array>> = {
  [PUBKEY]: Uint8Array.of(...PLACEHOLDER_KEY, 0xac),
  [MULTISIG]: Uint8Array.of(0x51, ...PLACEHOLDER_KEY, 0x51, 0xae),
  [NONSTANDARD]: Uint8Array.of(),
};

/**
 * Checks the checksum that ends `record`. It commits to the parent's hash, so it does not identify the block itself.
 */
export function undoMatchesParent(record: Uint8Array, parentHash: Uint8Array): boolean {
  const digest = createHash("sha256").update(parentHash).update(record.subarray(0, -UNDO_CHECKSUM_BYTES)).digest();
  return equalBytes(hash("sha256", digest, "buffer"), record.subarray(-UNDO_CHECKSUM_BYTES));
}

/**
 * Rewrites undo data in the layout of REST's `spenttxouts`. A bare public key, or a script too long to have an address,
 * is replaced by a short script of the same type.
 */
export class UndoDecoder {
  readonly #bytes = new Uint8Array(4 + INPUTS_MAX * (3 + 8 + 1 + ADDRESS_SCRIPT_BYTES_MAX));
  readonly #view = viewOf(this.#bytes);
  /** Starts with the heights of the outputs that the last call decoded. */
  readonly heights: Int32Array = new Int32Array(INPUTS_MAX);

  /** The result is valid until the next call. */
  spentOutputs(body: Uint8Array): Uint8Array {
    const reader = new ByteReader(body, "the block's undo data");
    const transactions = reader.compactSize();
    if (transactions > INPUTS_MAX) reader.fail(`it claims ${transactions} transactions`);
    // Undo data leaves out the coinbase, so add an empty entry for it.
    let at = this.#writeCount(this.#writeCount(0, transactions + 1), 0);
    let total = 0;
    for (let transaction = 0; transaction < transactions; transaction++) {
      const inputs = reader.compactSize();
      total += inputs;
      if (total > INPUTS_MAX) reader.fail(`it claims ${total} inputs or more`);
      at = this.#writeCount(at, inputs);
      for (let input = 0; input < inputs; input++) at = this.#writeOutput(reader, at, total - inputs + input);
    }
    reader.expectEnd();
    return this.#bytes.subarray(0, at);
  }

  #writeCount(at: number, count: number): number {
    this.#bytes[at] = Math.min(count, 253);
    if (count < 253) return at + 1;
    this.#view.setUint16(at + 1, count, true);
    return at + 3;
  }

  #writeOutput(reader: ByteReader, at: number, index: number): number {
    const height = readVarint(reader) >>> 1;
    this.heights[index] = height;
    // A height above 0 is followed by a version number, which Core keeps only for compatibility.
    if (height > 0) readVarint(reader);
    writeAmount(this.#view, at, readPackedAmount(reader));
    const scriptAt = reader.offset;
    const kind = readVarint(reader);
    const isKey = kind >= PUBLIC_KEY_KIND && kind < SPECIAL_SCRIPTS;
    if (isKey || kind - SPECIAL_SCRIPTS > ADDRESS_SCRIPT_BYTES_MAX) {
      const length = isKey ? PUBLIC_KEY_BYTES : kind - SPECIAL_SCRIPTS;
      const start = reader.skip(length);
      const script = PLACEHOLDER_SCRIPTS[isKey ? PUBKEY : scriptTypeOf(reader.view, start, length)]!;
      this.#bytes.set(script, at + 9);
      return this.#writeCount(at + 8, script.length) + script.length;
    }
    reader.offset = scriptAt;
    return at + 9 + unpackScript(reader, this.#view, at + 8);
  }
}

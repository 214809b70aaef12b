/** Core's undo records, which hold the outputs that a block spends. */
import { createHash, hash } from "node:crypto";
import { ADDRESS_SCRIPT_BYTES_MAX } from "./address_key.ts";
import { ByteReader, equalBytes, viewOf } from "./bytes.ts";
import { readPackedAmount, readVarint, SPECIAL_SCRIPTS, unpackScript, writeAmount } from "./packed_coin.ts";

export const UNDO_CHECKSUM_BYTES = 32;
/** An input takes 41 of a block's million bytes outside its witnesses. */
const INPUTS_MAX = 25_000;
const PUBLIC_KEY_KIND = 2;
const PUBLIC_KEY_BYTES = 32;

/** `record` ends in its checksum, which names the block's parent and not the block. */
export function undoFollows(record: Uint8Array, parentHash: Uint8Array): boolean {
  const digest = createHash("sha256").update(parentHash).update(record.subarray(0, -UNDO_CHECKSUM_BYTES)).digest();
  return equalBytes(hash("sha256", digest, "buffer"), record.subarray(-UNDO_CHECKSUM_BYTES));
}

/** Rewrites undo data in the layout of REST's `spenttxouts`. A script that can have no address comes out empty. */
export class UndoDecoder {
  readonly #bytes = new Uint8Array(4 + INPUTS_MAX * (3 + 8 + 1 + ADDRESS_SCRIPT_BYTES_MAX));
  readonly #view = viewOf(this.#bytes);

  /** The result is valid until the next call. */
  spentOutputs(body: Uint8Array): Uint8Array {
    const reader = new ByteReader(body, "the block's undo data");
    const transactions = reader.compactSize();
    if (transactions > INPUTS_MAX) reader.fail(`it claims ${transactions} transactions`);
    // The coinbase is not in it.
    let at = this.#writeCount(this.#writeCount(0, transactions + 1), 0);
    for (let transaction = 0, total = 0; transaction < transactions; transaction++) {
      const inputs = reader.compactSize();
      if ((total += inputs) > INPUTS_MAX) reader.fail(`it claims ${total} inputs or more`);
      at = this.#writeCount(at, inputs);
      for (let input = 0; input < inputs; input++) at = this.#writeOutput(reader, at);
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

  #writeOutput(reader: ByteReader, at: number): number {
    // A coin with a height is followed by a number that is no longer used.
    if (readVarint(reader) > 1) readVarint(reader);
    writeAmount(this.#view, at, readPackedAmount(reader));
    const scriptAt = reader.offset, kind = readVarint(reader);
    const isKey = kind >= PUBLIC_KEY_KIND && kind < SPECIAL_SCRIPTS;
    if (isKey || kind - SPECIAL_SCRIPTS > ADDRESS_SCRIPT_BYTES_MAX) {
      reader.skip(isKey ? PUBLIC_KEY_BYTES : kind - SPECIAL_SCRIPTS);
      return this.#writeCount(at + 8, 0);
    }
    reader.offset = scriptAt;
    return at + 9 + unpackScript(reader, this.#view, at + 8);
  }
}

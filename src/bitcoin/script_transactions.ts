/** Finds the transactions of a block that pay one script or spend from it. */
import { type BlockBytes, hasWitnesses, HEADER_BYTES, skipTransaction, walkBlock } from "./block.ts";
import { ByteReader, concat, hashToHex, sha256d } from "./bytes.ts";

export interface ScriptTransaction {
  readonly txid: string;
  readonly received: bigint;
  readonly sent: bigint;
}

/** Returns the matching transactions in the block's order. */
export function findScriptTransactions(bytes: BlockBytes, script: Uint8Array): ScriptTransaction[] {
  const sums = new Map<number, { received: bigint; sent: bigint }>();
  let position = -1;
  walkBlock(bytes, {
    beginTransaction(): void {
      position++;
    },
    output(view, valueAt, scriptAt, scriptLength, spent): void {
      if (scriptLength !== script.length || script.some((byte, at) => byte !== view.getUint8(scriptAt + at))) return;
      const sum = sums.getOrInsert(position, { received: 0n, sent: 0n });
      sum[spent ? "sent" : "received"] += view.getBigInt64(valueAt, true);
    },
  });
  const { block } = bytes;
  const reader = new ByteReader(block, "the block");
  const found: ScriptTransaction[] = [];
  reader.skip(HEADER_BYTES);
  reader.compactSize();
  for (position = 0; found.length < sums.size; position++) {
    const start = reader.offset;
    const outputsEnd = skipTransaction(reader);
    const sum = sums.get(position);
    if (sum === undefined) continue;
    // A txid leaves out the marker, the flag and the witnesses.
    const withoutWitnesses = concat([
      block.subarray(start, start + 4),
      block.subarray(start + (hasWitnesses(block, start) ? 6 : 4), outputsEnd),
      block.subarray(reader.offset - 4, reader.offset),
    ]);
    found.push({ txid: hashToHex(sha256d(withoutWitnesses)), ...sum });
  }
  return found;
}

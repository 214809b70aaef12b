import { HEADER_BYTES, walkTransaction } from "./block.ts";
import { ByteReader, concat, equalBytes, sha256d } from "./bytes.ts";

const ROOT_AT = 36;

function readTxid(reader: ByteReader): Uint8Array {
  const { bytes, offset: start } = reader;
  let outputsEnd = 0;
  walkTransaction(reader, { beginTransaction() {}, output() {}, endOutputs: () => void (outputsEnd = reader.offset) });
  const inputsAt = start + (bytes[start + 4] === 0 ? 6 : 4);
  const [version, lockTime] = [bytes.subarray(start, start + 4), bytes.subarray(reader.offset - 4, reader.offset)];
  return sha256d(concat([version, bytes.subarray(inputsAt, outputsEnd), lockTime]));
}

/** Throws unless the block's transactions, witnesses aside, are those that its header names. */
export function checkMerkleRoot(block: Uint8Array): void {
  const reader = new ByteReader(block, "the block");
  reader.skip(HEADER_BYTES);
  let level: Uint8Array[] = [];
  for (let left = reader.compactSize(); left > 0; left--) level.push(readTxid(reader));
  reader.expectEnd();
  // Repeating the last transactions would leave the root as it is (CVE-2012-2459).
  if (new Set(level.map((txid) => txid.toHex())).size < level.length) reader.fail("it repeats a transaction");
  while (level.length > 1) {
    level = level.flatMap((left, index) => index % 2 ? [] : [sha256d(concat([left, level[index + 1] ?? left]))]);
  }
  if (level.length === 0 || !equalBytes(level[0]!, block.subarray(ROOT_AT, ROOT_AT + 32))) {
    reader.fail("its transactions are not those of its header");
  }
}

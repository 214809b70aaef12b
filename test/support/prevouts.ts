import { RawTx } from "@scure/btc-signer";
import { skipTransaction } from "../../src/bitcoin/block.ts";
import { ByteReader, ByteWriter, hashToHex, sha256d } from "../../src/bitcoin/bytes.ts";

/** For each of a chain's first blocks, from before SegWit, what REST's `spenttxouts` would give. */
export function spentOutputsOf(blocks: Uint8Array[]) {
  const outputsByTxid = new Map();
  return blocks.map((block) => {
    const reader = new ByteReader(block.subarray(80), "a fixture"), count = reader.compactSize();
    const spent = new ByteWriter().compactSize(count);
    for (let index = 0; index < count; index++) {
      const start = reader.offset;
      skipTransaction(reader);
      const bytes = reader.bytes.subarray(start, reader.offset), { inputs, outputs } = RawTx.decode(bytes);
      outputsByTxid.set(hashToHex(sha256d(bytes)), outputs);
      const prevouts = index === 0 ? [] : inputs.map((input) => outputsByTxid.get(input.txid.toHex())[input.index]);
      spent.compactSize(prevouts.length);
      for (const { amount, script } of prevouts) spent.uint64(amount).sized(script);
    }
    return spent.finish();
  });
}

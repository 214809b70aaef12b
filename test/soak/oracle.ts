import { BLOCKS } from "../support/chain.ts";
import { fromVerbose } from "../support/replay.ts";

const VERBOSE = new Map(BLOCKS.map(({ hash, verbose }) => [hash, verbose()]));

function chainTo(hash: string) {
  const chain = [];
  for (let block = VERBOSE.get(hash); block; block = VERBOSE.get(block.previousblockhash)) chain.unshift(block);
  return chain;
}

/** The chain that ends at any recorded block, in the shape that `replay` takes. */
export const blocksTo = (hash: string) => chainTo(hash).map(fromVerbose);

/** The index's rows at any recorded block, from the addresses and amounts that the node itself named. */
export function statsAt(hash: string) {
  const rows = new Map();
  for (const { height, tx } of chainTo(hash)) {
    for (const { txid, vin, vout } of tx) {
      for (const [side, outputs] of [["received", vout], ["sent", vin.flatMap((input) => input.prevout ?? [])]]) {
        for (const { value, scriptPubKey: { address } } of outputs.filter((output) => output.scriptPubKey.address)) {
          const row = rows.get(address) ?? { received: 0n, sent: 0n, txids: new Set(), first: height, spend: "" };
          row[side] += BigInt(Math.round(value * 1e8));
          row.txids.add(txid);
          rows.set(address, { ...row, last: height, ...side === "sent" && value > 0 && { spend: height } });
        }
      }
    }
  }
  return Array.from(
    rows,
    ([address, { received, sent, txids, first, last, spend }]) =>
      [address, received, sent, txids.size, first, last, spend].join(),
  ).sort();
}

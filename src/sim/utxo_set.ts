import { NETWORKS } from "../bitcoin/networks.ts";
import type { Coin } from "./chain.ts";
import type { SimulatedNode } from "./node.ts";
import { writeSnapshot } from "./snapshot_writer.ts";

/** Gives a simulated node `dumptxoutset` and `scantxoutset`, over the coins at its tip. */
export function addUtxoMethods(node: SimulatedNode, coins: () => readonly Coin[]): void {
  node.methods.dumptxoutset = (path: string) => {
    const byTxid = Map.groupBy(coins().toSorted((a, b) => a.index - b.index), ({ txid }) => txid.toHex());
    const header = { magic: NETWORKS.regtest.magic, baseHash: node.chain.at(-1)!, coinCount: coins().length };
    return { txoutset_hash: writeSnapshot(path, header, [...byTxid.keys()].sort().map((txid) => byTxid.get(txid)!)) };
  };
  node.methods.scantxoutset = (_action: string, descriptors: string[]) => {
    const wanted = new Set(descriptors);
    const unspents = coins().map(({ script, value }) => ({ scriptPubKey: script.toHex(), amount: value / 1e8 }))
      .filter(({ scriptPubKey }) => wanted.has(`raw(${scriptPubKey})`));
    return { success: true, height: node.height, bestblock: node.chain.at(-1), unspents };
  };
}

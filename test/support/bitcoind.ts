import { Bitcoind } from "../../tasks/support/bitcoind.ts";
import { BLOCKS } from "./chain.ts";
import { scratch } from "./fixtures.ts";

/** A test against a real Bitcoin Core on regtest. It runs when `BITCOIND` names the program. */
export function realNodeTest(name: string, flags: string[], fn: (node: Bitcoind) => Promise<void>) {
  const absent = !Deno.env.get("BITCOIND");
  Deno.test({
    name: absent ? `${name} (needs BITCOIND)` : name,
    ignore: absent,
    async fn() {
      using folder = scratch();
      await using node = await Bitcoind.start(folder.path, flags);
      await fn(node);
    },
  });
}

/** Brings a real node to a recorded tip, from the one before it or from nothing. */
export async function moveNode(node: Bitcoind, tip, previous?) {
  const dropped = previous?.chain.find((hash, height) => tip.chain[height] !== hash);
  if (dropped !== undefined) await node.call("invalidateblock", dropped);
  for (const { block } of BLOCKS.filter(({ hash }) => tip.chain.includes(hash))) {
    await node.call("submitblock", block.toHex());
  }
}

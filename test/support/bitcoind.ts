import { Bitcoind } from "../../tasks/support/bitcoind.ts";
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

/** The node is shared with its other clients, and may restart under a job. */
import assert from "node:assert/strict";
import { crawl } from "../../mod.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { NodeUnavailableError } from "../../src/node/errors.ts";
import { RpcClient } from "../../src/node/rpc/client.ts";
import { LoopbackServers } from "../../src/sim/loopback.ts";
import { assertIndexAt, runIndex, TIPS } from "../support/chain.ts";
import { coinNode, runRich } from "../support/coins.ts";
import { never, scratch } from "../support/fixtures.ts";
import { LOCAL, Peers } from "../support/peers.ts";
import { emptyStore } from "../support/stores.ts";

Deno.test("a build keeps at most four connections to the node, and a crawl and a rich list one each", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode();
  await using peers = new Peers();
  const mostOpenDuring = async (job) => {
    await using servers = new LoopbackServers();
    let [open, most] = [0, 0];
    const { port } = servers.listen("127.0.0.1", 0, async (client) => {
      using server = await Deno.connect({ hostname: "127.0.0.1", port: Number(new URL(node.url).port) });
      most = Math.max(most, ++open);
      for (const each of [client, server]) each.setNoDelay();
      await Promise.allSettled([client.readable.pipeTo(server.writable), server.readable.pipeTo(client.writable)]);
      open--;
    });
    await job({ url: node.url.replace(/:\d+(?=\/|$)/, `:${port}`) });
    return most;
  };
  const seed = [formatEndpoint(peers.node())], places = { db: store.db, dataDir: store.dataDir };
  assert.deepEqual([
    await mostOpenDuring((via) => runIndex(store, via, { full: true, workers: 8, foldThreads: 1, source: "rest" })),
    await mostOpenDuring((via) => runRich(store, via)),
    await mostOpenDuring((via) => crawl({ ...LOCAL, ...places, seed, noNode: false, rpcUrl: via.url })),
  ], [4, 1, 1]);
  await assertIndexAt(store, TIPS[0]);
});

Deno.test("a node that hangs up is taken to lack an rpcallowip", async () => {
  await using servers = new LoopbackServers();
  const { port } = servers.listen("127.0.0.1", 0, (client) => client.read(new Uint8Array(1)));
  using rpc = new RpcClient({ url: `http://127.0.0.1:${port}/`, user: "u", password: "p" });
  await assert.rejects(rpc.call("getblockcount", [], { signal: never }), /hung up.*rpcallowip/);
});

Deno.test("once a cookie has worked, one that is closed or out of date is waited for", async () => {
  using folder = scratch();
  using patch = new DisposableStack();
  let [password, closed] = ["one", false];
  const { readTextFileSync } = Deno, cookiePath = folder.write(".cookie", "__cookie__:one");
  Deno.readTextFileSync = (path) => {
    if (closed) throw new Deno.errors.PermissionDenied("Permission denied (os error 13)");
    return readTextFileSync(path);
  };
  patch.defer(() => Deno.readTextFileSync = readTextFileSync);
  await using server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    ({ headers }) =>
      headers.get("authorization") === `Basic ${btoa(`__cookie__:${password}`)}`
        ? Response.json({ result: 7 })
        : new Response(null, { status: 401 }),
  );
  const address = { url: `http://127.0.0.1:${server.addr.port}/`, cookiePath };
  const outcomeOf = (client) =>
    client.call("getblockcount", [], { signal: never }).catch((error) =>
      error instanceof NodeUnavailableError ? "waits" : "fails"
    );
  using first = new RpcClient(address);
  assert.equal(await outcomeOf(first), 7);
  Deno.utimeSync(cookiePath, 0, 0);
  password = "two";
  for (closed of [false, true]) {
    using inherited = new RpcClient(first.address);
    using fresh = new RpcClient(address);
    assert.deepEqual([await outcomeOf(first), await outcomeOf(inherited), await outcomeOf(fresh)], [
      "waits",
      "waits",
      "fails",
    ]);
  }
  closed = false;
  folder.write(".cookie", "__cookie__:two");
  assert.equal(await outcomeOf(first), 7);
});

import assert from "node:assert/strict";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { likelyNetwork, locateNode } from "../../src/node/config/locate.ts";
import { RpcClient } from "../../src/node/rpc/client.ts";
import { cli } from "../support/cli.ts";
import { fixtureText, never, scratch } from "../support/fixtures.ts";
import { LOCAL_FLAGS, Peers, seedFlags } from "../support/peers.ts";

const serve = (handler) => Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handler);
const urlOf = (server) => `http://127.0.0.1:${server.addr.port}/`;

const EXPECTED = {
  "wrong password": ["BitcensusError", /refused the credentials/],
  "method not on the whitelist": ["MethodUnavailableError", /getnodeaddresses.*rpcwhitelist/],
  "unknown method, JSON-RPC 1.0": ["MethodUnavailableError", /has no nosuch/],
  "unknown method, JSON-RPC 2.0": ["MethodUnavailableError", /has no nosuch/],
  "height past the tip, JSON-RPC 1.0": ["RpcError", /out of range \(error -8\)/],
  "height past the tip, JSON-RPC 2.0": ["RpcError", /out of range \(error -8\)/],
  "unknown block": ["RpcError", /Block not found/],
  "pruned block": ["RpcError", /pruned data/],
  "no coinstatsindex": ["RpcError", /coinstatsindex/],
  "dump file exists": ["RpcError", /already exists/],
  "work queue full": ["NodeUnavailableError", /Work queue depth exceeded/],
};

Deno.test("each failure that a real node gave becomes an error of the right kind", async () => {
  const recorded = JSON.parse(fixtureText("node/errors.json"));
  let reply;
  await using server = serve(() => new Response(reply.body, { status: reply.status }));
  using rpc = new RpcClient({ url: urlOf(server), user: "u", password: "p" });
  for (const [name, [kind, message]] of Object.entries(EXPECTED)) {
    reply = recorded.find((entry) => entry.case === name);
    await assert.rejects(rpc.call(reply.request.method, [], { signal: never }), { name: kind, message }, name);
  }
  reply = recorded.find((entry) => entry.case === "batch with one failure");
  await assert.rejects(rpc.batch("getblockhash", [[1], [2]], { signal: never }), /out of range/);
  reply = { status: 200, body: "<html>" };
  await assert.rejects(rpc.call("getblockcount", [], { signal: never }), /Is it a node's RPC port/);
});

Deno.test("a new cookie is picked up after a 401, and a node that hangs times out", async () => {
  using folder = scratch();
  let cookie = "__cookie__:one";
  const release = Promise.withResolvers();
  await using server = serve(async (request) => {
    if ((await request.json()).method === "hang") await release.promise;
    const allowed = request.headers.get("authorization") === `Basic ${btoa(cookie)}`;
    return allowed ? Response.json({ result: 5 }) : new Response(null, { status: 401 });
  });
  using rpc = new RpcClient({ url: urlOf(server), cookiePath: folder.write(".cookie", cookie) });
  assert.equal(await rpc.call("getblockcount", [], { signal: never }), 5);
  folder.write(".cookie", cookie = "__cookie__:two");
  assert.equal(await rpc.call("getblockcount", [], { signal: never }), 5);
  await assert.rejects(rpc.call("hang", [], { signal: never, timeoutMs: 50 }), { name: "NodeUnavailableError" });
  release.resolve();
});

Deno.test("RPC credentials go to the node, never to HTTP_PROXY", async () => {
  await using peers = new Peers();
  const seen = { node: new Set(), proxy: [] };
  await using proxy = serve(({ url }) => new Response(`${seen.proxy.push(url)}`));
  await using node = serve(async (request) => {
    seen.node.add(request.headers.get("authorization"));
    return Response.json({ result: (await request.json()).method === "getblockchaininfo" ? { chain: "regtest" } : [] });
  });
  const env = { HTTP_PROXY: urlOf(proxy), ALL_PROXY: urlOf(proxy), RPC_URL: urlOf(node).replace("//", "//me:p%40ss@") };
  await cli(["crawl", ...LOCAL_FLAGS, "--no-publish", ...seedFlags(peers.node())], { env });
  assert.deepEqual([...seen.node], [`Basic ${btoa("me:p@ss")}`]);
  // Deno itself may ask the proxy for a package.
  assert.deepEqual(seen.proxy.filter((url) => url.includes(`:${node.addr.port}`)), []);
});

Deno.test("a node is found by its folder: its cookie names the network, and bitcoin.conf the port and password", () => {
  using folder = scratch();
  const hints = { bitcoinDir: folder.path };
  Deno.mkdirSync(folder.at("signet"));
  const cookiePath = folder.write("signet/.cookie", "x");
  assert.equal(likelyNetwork(hints).name, "signet");
  assert.deepEqual(locateNode(hints, NETWORKS.signet), { url: "http://127.0.0.1:38332/", cookiePath });
  folder.write(
    "bitcoin.conf",
    "rpcport=1 # main\r\nrpcuser = me\r\nrpcpassword=pw\r\nregtest.rpcport=3\r\n[signet]\r\nrpcport=2\r\n",
  );
  const ports = ["mainnet", "signet", "regtest", "testnet4"].map((name) =>
    new URL(locateNode(hints, NETWORKS[name]).url).port
  );
  assert.deepEqual(ports, ["1", "2", "3", "48332"]);
  assert.equal(locateNode(hints, NETWORKS.signet).password, "pw");
  assert.throws(() => locateNode({ rpcHost: "elsewhere.example" }, NETWORKS.mainnet), /no credentials/);
});

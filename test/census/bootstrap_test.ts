import assert from "node:assert/strict";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { fromDns, fromOwnNode } from "../../src/census/schedule/bootstrap.ts";
import { sampleCrawl } from "../../src/census/crawl.ts";
import { fromSeedsFile } from "../../src/census/schedule/seeds_file.ts";
import { MethodUnavailableError } from "../../src/node/errors.ts";
import { bookAddresses, peerAddresses } from "../../src/node/known_addresses.ts";
import { realNodeTest } from "../support/bitcoind.ts";
import { cli } from "../support/cli.ts";
import { fixtureText, never, scratch } from "../support/fixtures.ts";
import { crawlJob, fakeInternet, LOCAL_FLAGS, now, Peers } from "../support/peers.ts";

const context = (resolve, network = NETWORKS.testnet4) => ({ network, resolve, time: now() });
const answering = (results) => ({ call: (method) => Promise.try(results[method]) });

async function bootstrapped(bootstraps) {
  await using peers = new Peers();
  const { dialled, dialer } = fakeInternet();
  const job = crawlJob({ seed: [formatEndpoint(peers.node())], bootstrapTimeoutMs: 500 }, dialer, bootstraps);
  const { bootstrap } = await sampleCrawl(job, [], never);
  return { bootstrap, dialled: dialled.filter((text) => !text.startsWith("127.")).sort() };
}

Deno.test("a source that fails or hangs stops no other, and the summary says what each gave", async () => {
  const hang = () => new Promise(() => {});
  const dns = context((name) => name.includes("wiz") ? hang() : Promise.resolve(["11.0.0.1", "10.0.0.1"]));
  const node = answering({
    getblockchaininfo: () => ({ chain: "testnet4" }),
    getnodeaddresses: () => Promise.reject(new MethodUnavailableError("not whitelisted")),
    getpeerinfo: () => [{ addr: "11.0.0.2:1234", inbound: false }],
  });
  const { bootstrap, dialled } = await bootstrapped([
    fromDns(dns),
    ...fromOwnNode(() => node, dns),
    fromSeedsFile("/nonexistent/seeds", dns),
  ]);
  assert.deepEqual(dialled, ["11.0.0.1:48333", "11.0.0.2:1234"]);
  assert.deepEqual([bootstrap.dns.addresses, bootstrap.dns.accepted], [2, 1]);
  assert.deepEqual(bootstrap.dns.errors, ["seed.testnet4.wiz.biz.: no answer within 0.5 s"]);
  assert.deepEqual(bootstrap.getnodeaddresses, { addresses: 0, accepted: 0, errors: ["not whitelisted"] });
  assert.match(bootstrap.seeds_file.errors[0], /nonexistent\/seeds/);
});

Deno.test("a node on another network gives no addresses", async () => {
  const node = answering({ getblockchaininfo: () => ({ chain: "main" }) });
  const { bootstrap } = await bootstrapped(fromOwnNode(() => node, context(null)));
  assert.match(bootstrap.getnodeaddresses.errors[0], /is on main, not testnet4/);
});

Deno.test("a seeds file may have a BOM, CRLF, comments and seeder rows, and a doubtful line is named", async () => {
  using folder = scratch();
  const lines = [
    "\ufeff# mine",
    " 11.0.0.1 ",
    "",
    "[2a01::1]:9 # AS1",
    "2A01::2",
    "node.test:7",
    "11.0.0.3:8 1 17",
    "11.0.0.4 8333",
  ];
  const path = folder.write("seeds", lines.join("\r\n"));
  const { bootstrap, dialled } = await bootstrapped([
    fromSeedsFile(path, context(() => Promise.resolve(["11.0.0.2"]))),
  ]);
  assert.deepEqual(dialled, ["11.0.0.1:48333", "11.0.0.2:7", "11.0.0.3:8", "[2a01::1]:9", "[2a01::2]:48333"]);
  assert.deepEqual(bootstrap.seeds_file.errors, [`${path} line 8: "11.0.0.4 8333" is not HOST or HOST:PORT`]);
});

Deno.test("a real node's book is read whole, and inbound nodes get the usual port", async () => {
  const rows = JSON.parse(fixtureText("node/getnodeaddresses.json.gz")).result;
  const book = await bookAddresses(answering({ getnodeaddresses: () => rows }), never);
  assert.deepEqual(book.map(({ host, port }) => [host, port]), rows.map(({ address, port }) => [address, port]));
  const getpeerinfo = () => [
    ...JSON.parse(fixtureText("node/getpeerinfo.json")).result,
    { addr: "11.0.0.1:50000", inbound: true, services: "0000000000000409" },
    { addr: "127.0.0.1:4000", network: "onion", inbound: true },
    { addr: "friend.example", inbound: false },
  ];
  const peers = await peerAddresses(answering({ getpeerinfo }), { defaultPort: 18444, time: 0, signal: never });
  assert.deepEqual(peers.map(formatEndpoint), ["11.0.0.1:18444"]);
});

realNodeTest("crawl shakes hands with a real node and harvests it", [], async (node) => {
  for (let n = 0; n < 200; n++) await node.call("addpeeraddress", `11.${n}.0.1`, 8333);
  const book = await node.call("getnodeaddresses", 0);
  const info = await node.call("getnetworkinfo");
  const args = ["crawl", ...LOCAL_FLAGS, ...node.flags, "--no-publish", "--seed", `127.0.0.1:${node.p2pPort}`];
  const { json } = await cli(args);
  assert.deepEqual([json.reachable, json.dialed, json.clients], [1, 1, { Core: 1 }]);
  assert.deepEqual(json.protocol_versions, { [info.protocolversion]: 1 });
  assert.equal(json.discovery.addresses_disclosed, Math.floor(book.length * 0.23));
  assert.deepEqual(json.bootstrap.getnodeaddresses, { addresses: book.length, accepted: 0, errors: [] });
});

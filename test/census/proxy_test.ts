import assert from "node:assert/strict";
import { crawl, probe } from "../../mod.ts";
import { systemClock } from "../../src/base/clock.ts";
import { formatEndpoint, i2pText, onionText } from "../../src/bitcoin/p2p/endpoint.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { greeting, servePeer } from "../../src/sim/peer.ts";
import { SimulatedSam, SimulatedSocks } from "../../src/sim/proxies.ts";
import { cli } from "../support/cli.ts";
import { scratch } from "../support/fixtures.ts";
import { at, drain, fakeInternet, heard, LOCAL, Peers, sample, send } from "../support/peers.ts";
import { testEachStore } from "../support/stores.ts";

const keys = (count: number) => Array.from({ length: count }, (_, n) => new Uint8Array(32).fill(n));
const onions = (count: number) => keys(count).map((key) => at(onionText(key)));
const i2ps = (count: number) => keys(count).map((key) => at(i2pText(key), 0));
const node = (profile = {}) => (connection) => servePeer(connection, NETWORKS.regtest, profile);
const counts = ({ candidates, tested, reachable, complete }) => [candidates, tested, reachable, complete];
/** Outlasts the deadlines of these tests. */
const stall = () => systemClock.sleep(1500).then(() => 1);

async function crawlFrom(endpoints, options) {
  await using peers = new Peers();
  const local = { ...LOCAL, seed: [formatEndpoint(peers.telling(endpoints))], noPublish: true };
  return await crawl({ ...local, retryDelayMs: 20, rate: 10_000, ...options });
}

testEachStore("each network is counted apart, and turning Tor on is not growth", async (store) => {
  await using peers = new Peers();
  await using tor = new SimulatedSocks((host) => host === onions(3)[2].host ? 0xf0 : node());
  await using sam = new SimulatedSam(() => node());
  const seed = [formatEndpoint(peers.telling([...onions(3), ...i2ps(1), { ...i2ps(1)[0], port: 8333 }]))];
  const options = { ...LOCAL, db: store.db, dataDir: store.dataDir, seed };
  await crawl(options);
  const summary = await crawl({ ...options, tor: [tor.address], i2pSam: sam.address });
  assert.deepEqual([summary.reachable, summary.joined, summary.left, summary.complete], [4, 0, 0, true]);
  const rows = await store.sql(
    "SELECT network, dialed, candidates, tested, reachable FROM nodes_networks WHERE candidates > 0 ORDER BY finished_at, network",
  );
  assert.deepEqual(rows.map((row) => Object.values(row).join()), [
    "i2p,0,1,0,",
    "ipv4,1,1,1,1",
    "onion,0,3,0,",
    "i2p,1,1,1,1",
    "ipv4,1,1,1,1",
    "onion,1,3,3,2",
  ]);
  assert.equal(new Set(tor.credentials).size, tor.dialled.length);
  assert.equal(sam.sessions.size, 1);
});

Deno.test("slow circuits have their own sockets and deadline, and hold up no clearnet dial", async () => {
  await using peers = new Peers();
  const order = [];
  await using tor = new SimulatedSocks(() => systemClock.sleep(1500).then(() => (order.push("onion"), node())));
  const direct = Array.from({ length: 5 }, () => peers.raw((connection) => (order.push("ipv4"), node()(connection))));
  const options = { tor: [tor.address], torConcurrency: 2, concurrency: 1, connectTimeoutMs: 1000 };
  assert.deepEqual((await crawlFrom([...onions(3), ...direct], options)).reachable_by_network, { ipv4: 6, onion: 3 });
  assert.deepEqual(order.slice(0, 6), [...Array(5).fill("ipv4"), "onion"]);
});

Deno.test("each Tor has at most 31 connects pending, and an open connection is not one of them", async () => {
  // No node speaks until all are connected, which takes more sockets than both proxies have circuits.
  const everyone = Promise.withResolvers<void>();
  let open = 0;
  const route = async () => {
    await systemClock.sleep(1000);
    return (connection) => (++open === 80 && everyone.resolve(), everyone.promise.then(() => node()(connection)));
  };
  await using first = new SimulatedSocks(route);
  await using second = new SimulatedSocks(route);
  const summary = await crawlFrom(onions(80), { tor: [first.address, second.address], torTimeoutMs: 15_000 })
    .finally(everyone.resolve);
  assert.deepEqual([first.pendingPeak, second.pendingPeak], [31, 31]);
  assert.deepEqual([counts(summary.by_network.onion), first.dialled.length + second.dialled.length], [
    [80, 80, 80, true],
    80,
  ]);
});

Deno.test("--tor-circuits keeps healthy onions from timing out in the proxy's queue", async () => {
  const through = async (torCircuits: number) => {
    await using tor = new SimulatedSocks(() => systemClock.sleep(100).then(() => node()));
    tor.circuitsMax = 4;
    const summary = await crawlFrom(onions(100), { tor: [tor.address], torCircuits, torTimeoutMs: 1000 });
    return { summary, pendingPeak: tor.pendingPeak };
  };
  const { summary, pendingPeak } = await through(4);
  assert.deepEqual([counts(summary.by_network.onion), summary.failures], [[100, 100, 100, true], {}]);
  assert.ok(pendingPeak <= 4, `${pendingPeak} were pending`);
  // The same proxy does cost nodes when the limit is too high for it.
  assert.ok((await through(128)).summary.by_network.onion.reachable < 100);
});

Deno.test("a dial that fails frees its circuit, and one circuit is enough", async () => {
  await using tor = new SimulatedSocks((host) => host === onions(1)[0].host ? node() : 0xf0);
  const summary = await crawlFrom(onions(6), { tor: [tor.address], torCircuits: 1 });
  assert.deepEqual([counts(summary.by_network.onion), summary.failures], [[6, 6, 1, true], { NotPublished: 5 }]);
});

Deno.test("each SOCKS5 code and SAM result is the peer's failure or the proxy's", async () => {
  using folder = scratch();
  await using tor = new SimulatedSocks(() => 1);
  await using sam = new SimulatedSam(() => "");
  const expected = {
    "not tested ProxyRefused": [1, 2, 7, 8, 0x63],
    "not tested NetworkUnreachable": [3],
    "not tested ProxyUnavailable": ["I2P_ERROR", "INVALID_ID", "__proto__"],
    "failed HostUnreachable": [4, 0xf2, 0xf3, "CANT_REACH_PEER"],
    "failed ConnectionRefused": [5, "CONNECTION_REFUSED"],
    "failed CircuitTimeout": [6, 0xf7, "TIMEOUT"],
    "failed NotPublished": [0xf0, 0xf1, 0xf6, "KEY_NOT_FOUND", "INVALID_KEY"],
    "failed KeyRequired": [0xf4, 0xf5],
  };
  const options = {
    network: "regtest",
    dataDir: folder.path,
    tor: [tor.address],
    i2pSam: sam.address,
    retryDelayMs: 1,
  };
  for (const [verdict, codes] of Object.entries(expected)) {
    for (const code of codes) {
      tor.route = sam.route = () => code;
      const { status, reason } = await probe((typeof code === "number" ? onions : i2ps)(1)[0].host, options);
      assert.equal(`${status} ${reason}`, verdict, String(code));
    }
  }
});

Deno.test("a silent onion is down only if the proxy is shown to work", async () => {
  await using tor = new SimulatedSocks((host) => host === onions(1)[0].host ? node() : stall());
  const options = { tor: [tor.address], torTimeoutMs: 1000 };
  const proven = await crawlFrom(onions(4), options);
  assert.deepEqual([counts(proven.by_network.onion), proven.failures], [[4, 4, 1, true], { ConnectTimeout: 3 }]);
  const unproven = await crawlFrom(onions(4).slice(1), options);
  assert.deepEqual([counts(unproven.by_network.onion), unproven.complete], [[3, 0, 0, false], false]);
  tor.route = () => 0xf0;
  assert.deepEqual((await crawlFrom(onions(30), options)).not_tested, { ProxyUnavailable: 30 });
});

Deno.test("a general failure is the node's once the proxy works, and the proxy's if it has reached nobody", async () => {
  const live = new Set(onions(10).map(({ host }) => host));
  await using tor = new SimulatedSocks((host) => live.has(host) ? node() : 1);
  const summary = await crawlFrom(onions(40), { tor: [tor.address] });
  assert.deepEqual([counts(summary.by_network.onion), summary.failures], [[40, 40, 10, true], { GeneralFailure: 30 }]);
  assert.equal(tor.dialled.filter((host) => !live.has(host)).length, 60);
  live.clear();
  assert.deepEqual((await crawlFrom(onions(5), { tor: [tor.address] })).not_tested, { ProxyRefused: 5 });
});

Deno.test("a proxy that sheds load with general failures blames no live node", async () => {
  let building = 0;
  await using tor = new SimulatedSocks(async () => {
    if (building === 10) return 1;
    building++;
    await systemClock.sleep(30);
    building--;
    return node();
  });
  const { by_network: { onion } } = await crawlFrom(onions(60), { tor: [tor.address], retryDelayMs: 100 });
  assert.ok(onion.reachable >= 30);
  assert.equal(onion.tested, onion.reachable);
});

for (const fate of ["dies", "hangs", "loses its network", "cuts every stream"]) {
  Deno.test(`a proxy that ${fate} in mid-run leaves the rest not tested, and nobody down`, async () => {
    const after = {
      "dies": () => (tor.down = true, Promise.reject()),
      "hangs": stall,
      "loses its network": () => 0xf0,
      "cuts every stream": () => ++cuts < 4 ? (connection) => send(connection, greeting({})[0]) : 4,
    };
    let cuts = 0;
    await using tor = new SimulatedSocks(() => tor.dialled.length <= 3 ? node() : after[fate]());
    const summary = await crawlFrom(onions(8), { tor: [tor.address], torConcurrency: 1, torTimeoutMs: 700 });
    assert.deepEqual([counts(summary.by_network.onion), summary.not_tested], [[8, 3, 3, false], {
      ProxyUnavailable: 5,
    }]);
    assert.deepEqual([summary.complete, summary.by_network.ipv4.complete], [false, true]);
  });
}

Deno.test("a proxy that recovers, or has a working twin, costs no node", async () => {
  await using peers = new Peers();
  await using tor = new SimulatedSocks(() => tor.dialled.length > 3 && tor.dialled.length < 6 ? stall() : node());
  const recovered = await crawlFrom(onions(8), { tor: [tor.address], torConcurrency: 1, torTimeoutMs: 700 });
  assert.deepEqual(counts(recovered.by_network.onion), [8, 8, 8, true]);
  const twins = ["127.0.0.1:1", formatEndpoint(peers.raw(drain)), tor.address];
  assert.deepEqual(counts((await crawlFrom(onions(20), { tor: twins, torTimeoutMs: 700 })).by_network.onion), [
    20,
    20,
    20,
    true,
  ]);
});

Deno.test("a SAM session that the router forgets is made again, and a dead bridge tests nobody", async () => {
  await using sam = new SimulatedSam(() => (sam.dialled.length === 2 && sam.sessions.clear(), node()));
  const options = { i2pSam: sam.address, i2pConcurrency: 1 };
  assert.deepEqual(counts((await crawlFrom(i2ps(5), options)).by_network.i2p), [5, 5, 5, true]);
  sam.down = true;
  assert.deepEqual(counts((await crawlFrom(i2ps(5), options)).by_network.i2p), [5, 0, 0, false]);
});

Deno.test("the wait for a SAM session counts against no node's deadline or latency", async () => {
  // The slow nodes answer well within the deadline, but not within what the session leaves of it.
  await using sam = new SimulatedSam((host) =>
    host === i2ps(1)[0].host ? node() : systemClock.sleep(1200).then(() => node())
  );
  sam.buildTunnels = () => systemClock.sleep(2500);
  const summary = await crawlFrom(i2ps(4), { i2pSam: sam.address, i2pTimeoutMs: 3000 });
  assert.deepEqual([counts(summary.by_network.i2p), summary.failures], [[4, 4, 4, true], {}]);
  assert.ok(summary.median_latency_ms < 2500, `The latency is ${summary.median_latency_ms} ms`);
  assert.equal(sam.sessions.size, 1);
});

Deno.test("--proxy carries every dial and every name, and a named seed's word opens no private range", async () => {
  using folder = scratch();
  const addresses = () => [at("11.0.0.1"), at("2a01::1"), at("10.0.0.1")].map((each) => heard(each));
  await using proxy = new SimulatedSocks(() => 4);
  // This process may resolve no name and dial nothing but loopback: a leak would be an error in the summary.
  const flags = [
    "--network",
    "testnet4",
    "--data-dir",
    folder.path,
    "--proxy",
    proxy.address,
    "--seed",
    "friend.example",
  ];
  proxy.route = (host) =>
    host.includes("wiz") ? 4 : (connection) => servePeer(connection, NETWORKS.testnet4, { addresses });
  const { json } = await cli(["crawl", ...flags]);
  assert.deepEqual(
    new Set(proxy.dialled),
    new Set([
      "friend.example",
      "seed.testnet4.bitcoin.sprovoost.nl.",
      "seed.testnet4.wiz.biz.",
      "11.0.0.1",
      "2a01::1",
    ]),
  );
  assert.deepEqual([json.reachable, json.bootstrap.dns.errors], [2, ["seed.testnet4.wiz.biz.: HostUnreachable"]]);
});

Deno.test("CJDNS is dialled only on --cjdns, within --only, and not by a box that is not on it", async () => {
  await using peers = new Peers();
  const seed = peers.telling(["fc00::5", "fc11::6"].map((host) => ({ network: "cjdns", host, port: 8333 })));
  const { dialled, dialer } = fakeInternet();
  const summary = await sample([seed, at("fc00::7")], { cjdns: true, only: ["127.0.0.0/8", "fc00::/16"] }, dialer);
  assert.deepEqual([dialled.sort().slice(1), summary.by_network.cjdns.tested], [
    ["[fc00::5]:8333", "[fc00::7]:8333"],
    2,
  ]);
  await assert.rejects(crawlFrom([], { cjdns: true }), /--cjdns dials fc00::\/8/);
  const off = await crawlFrom([{ network: "cjdns", host: "fc00::5", port: 8333 }], {
    cjdns: true,
    only: ["127.0.0.0/8", "fc00::/8"],
  });
  assert.deepEqual(counts(off.by_network.cjdns), [1, 0, 0, false]);
});

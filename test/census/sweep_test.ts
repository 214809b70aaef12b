import assert from "node:assert/strict";
import { systemClock } from "../../src/base/clock.ts";
import { formatEndpoint, i2pText, onionText } from "../../src/bitcoin/p2p/endpoint.ts";
import { dialDirect } from "../../src/census/net/dialer.ts";
import { greeting } from "../../src/sim/peer.ts";
import { at, drain, fakeInternet, heard, now, osError, Peers, sample, send, silence } from "../support/peers.ts";
import { fullTest } from "../support/suite.ts";

const publicHosts = (count: number) => Array.from({ length: count }, (_, n) => at(`11.0.${n >> 8}.${n & 255}`));
const EVERYWHERE = { only: ["0.0.0.0/0", "::/0", "127.1.0.0/16"] };
const OLD = { userAgent: "/Satoshi:0.21.1/", protocolVersion: 70015 };

Deno.test("gossip of private ranges, wrapped private addresses and other services' ports is never dialled", async () => {
  await using peers = new Peers();
  const forbidden = `0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 169.254.169.254 172.31.0.1 192.0.0.8 192.0.2.1 192.168.1.1
    198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fc00::1 fd00::1 fe80::1 febf::1 fec0::1
    ff02::1 2001:10::1 2001:20::1 2001:db8::1 3fff::1 64:ff9b::a00:1 ::ffff:0:a00:1 2002:c0a8:101::1 2001::f5ff:fffe`;
  const allowed = [at("11.0.0.1"), at("172.32.0.1"), at("2a01::1"), at("64:ff9b::b00:1"), at("2002:b00:1::1")];
  const ports = [0, 22, 25, 5432, 6667].map((port) => at("11.0.0.2", port));
  const seed = peers.telling([...forbidden.split(/\s+/).map((host) => at(host)), ...ports, ...allowed]);
  for (const options of [{}, { only: ["0.0.0.0/0", "::/0"] }]) {
    const { dialled, dialer } = fakeInternet();
    await sample([seed], options, dialer);
    assert.deepEqual([...new Set(dialled)].sort(), [seed, ...allowed].map(formatEndpoint).sort());
  }
});

Deno.test("--only confines seeds too and opens a private range, and --exclude beats both", async () => {
  await using peers = new Peers();
  const seed = peers.telling([at("10.1.0.1"), at("10.2.0.1"), at("10.1.0.2", 22), at("11.0.0.1")]);
  const { dialled, dialer } = fakeInternet();
  const options = { only: ["127.1.0.0/16", "10.0.0.0/8"], exclude: ["10.2.0.0/16"] };
  await sample([seed, at("12.0.0.1"), at("10.2.0.9"), at("10.3.0.1", 25)], options, dialer);
  assert.deepEqual([...new Set(dialled)].sort(), ["10.1.0.1:8333", "10.3.0.1:25", formatEndpoint(seed)]);
});

Deno.test("IPv6 is dialled, and onion, I2P and CJDNS addresses are counted once each", async () => {
  await using peers = new Peers();
  const hidden = [
    at(onionText(new Uint8Array(32))),
    at(onionText(new Uint8Array(32).fill(1))),
    at(i2pText(new Uint8Array(32)), 0),
    { network: "cjdns", host: "fc00::5", port: 8333 },
  ];
  const seeds = [peers.telling(hidden), peers.telling(hidden), peers.node({}, "::1")];
  const summary = await sample(seeds, { only: ["127.0.0.0/8", "::1"] }, dialDirect);
  assert.deepEqual(summary.reachable_by_network, { ipv4: 2, ipv6: 1 });
  assert.deepEqual([summary.onion_candidates, summary.i2p_candidates, summary.cjdns_candidates], [2, 1, 1]);
  assert.deepEqual([summary.candidates, summary.complete], [3, true]);
});

Deno.test("the freshest gossip is dialled first, and --addr-max-age-days drops the stale", async () => {
  await using peers = new Peers();
  const days = [30, 1, -400, 9];
  const seed = peers.node({ addresses: () => days.map((age, n) => heard(at(`11.0.0.${n}`), now() - age * 86_400)) });
  for (const [options, order] of [[{}, [1, 2, 3, 0]], [{ addrMaxAgeDays: 10 }, [1, 2, 3]]]) {
    const { dialled, dialer } = fakeInternet();
    await sample([seed], options, dialer);
    assert.deepEqual(dialled.filter((text) => text.startsWith("11.")), order.map((n) => `11.0.0.${n}:8333`));
  }
});

Deno.test("a peer that closes before its version gets one later retry, and no other failure does", async () => {
  await using peers = new Peers();
  const calls = { full: 0, rude: 0, halfway: 0 };
  const reading = (connection) => connection.read(new Uint8Array(999));
  const seeds = [
    peers.raw(async (c) => await reading(c) && ++calls.full > 1 && await send(c, ...greeting({}))),
    peers.raw(async (c) => await reading(c) && calls.rude++),
    peers.raw(async (c) => await reading(c) && ++calls.halfway && await send(c, greeting({})[0])),
  ];
  const summary = await sample(seeds, { transport: "v1" });
  // The full node's later calls are controls.
  assert.deepEqual([calls.full >= 2, calls.rude, calls.halfway], [true, 2, 1]);
  assert.deepEqual([summary.dialed, summary.reachable], [3, 1]);
});

fullTest("connecting and the handshake have deadlines of their own", async () => {
  await using peers = new Peers();
  const seeds = [peers.node({ latencyMs: 600 }), peers.raw(drain), at("11.0.0.1")];
  const summary = await sample(
    seeds,
    { connectTimeoutMs: 400, handshakeTimeoutMs: 1800 },
    fakeInternet(silence).dialer,
  );
  assert.deepEqual([summary.reachable, summary.failures, summary.stalled_handshakes], [1, { ConnectTimeout: 2 }, 1]);
});

Deno.test("a stalled process blames no peer for the time that it lost", async () => {
  await using peers = new Peers();
  const frozen = peers.raw(async (connection) => {
    await connection.read(new Uint8Array(999));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500);
    await systemClock.sleep(100);
    await send(connection, ...greeting({}));
  });
  assert.equal((await sample([frozen], { connectTimeoutMs: 1000 })).reachable, 1);
});

Deno.test("dials that outrun the process slow the sweep down, and time no live node out", async () => {
  await using peers = new Peers();
  const seeds = Array.from({ length: 6000 }, () => peers.node());
  const summary = await sample(seeds, { concurrency: 2000, rate: 10_000, connectTimeoutMs: 2000 });
  assert.deepEqual([summary.reachable, summary.failures], [6000, {}]);
});

Deno.test("old nodes wait in their own pool, which holds up no dial and is bounded", async () => {
  await using peers = new Peers();
  const hidden = [peers.node(), peers.node()];
  const old = () => peers.telling(hidden, { ...OLD, getaddrDelayMs: 1500 });
  const seeds = [old(), old(), old()];
  const summary = await sample(seeds, { ...EVERYWHERE, concurrency: 1, harvestConcurrency: 2 });
  assert.equal(summary.reachable, 5);
  assert.deepEqual([summary.discovery.late_peers, summary.discovery.late_peers_not_awaited], [2, 1]);
  assert.equal((await sample(seeds, { ...EVERYWHERE, getaddrTimeoutMs: 100 })).reachable, 3);
  assert.equal((await sample(seeds, { harvestPeers: 1, harvestRounds: 1 })).discovery.late_peers, 1);
});

Deno.test("a route that is lost in mid-run leaves the run incomplete", async () => {
  await using peers = new Peers();
  const { dialer } = fakeInternet(() => Promise.reject(osError("ENETUNREACH")));
  const summary = await sample([peers.telling(publicHosts(200))], {}, dialer);
  assert.equal(summary.complete, false);
  assert.ok(summary.not_tested.NetworkUnreachable >= 190);
});

Deno.test("a shortage of sockets slows the crawl, and a total lack leaves candidates not tested", async () => {
  await using peers = new Peers();
  const seed = peers.telling(publicHosts(60));
  let open = 0;
  const scarce = fakeInternet(async () => {
    if (open === 5) throw osError("EMFILE");
    open++;
    await systemClock.sleep(20);
    open--;
    throw osError("ECONNREFUSED");
  });
  assert.deepEqual((await sample([seed], {}, scarce.dialer)).failures, { ConnectionRefused: 60 });
  const none = await sample([seed], {}, fakeInternet(() => Promise.reject(osError("EADDRNOTAVAIL"))).dialer);
  assert.deepEqual([none.tested, none.not_tested, none.complete], [1, { SocketUnavailable: 60 }, false]);
});

Deno.test("--rate and --concurrency are ceilings", async () => {
  await using peers = new Peers();
  const starts: number[] = [];
  let [open, mostOpen] = [0, 0];
  const { dialer } = fakeInternet(async () => {
    starts.push(performance.now());
    mostOpen = Math.max(mostOpen, ++open);
    await systemClock.sleep(100);
    open--;
    throw osError("ECONNREFUSED");
  });
  const seed = peers.telling(publicHosts(41));
  await sample([seed], { rate: 40 }, dialer);
  assert.ok(starts.at(-1) - starts[0] >= 900);
  mostOpen = 0;
  await sample([seed], { concurrency: 7 }, dialer);
  assert.equal(mostOpen, 7);
});

Deno.test("a budget, a cap and a sample each end the run and say so", async () => {
  await using peers = new Peers();
  const seed = peers.telling(publicHosts(50));
  const outOfTime = await sample([seed], { budgetMs: 1500 }, fakeInternet(silence).dialer);
  assert.deepEqual([outOfTime.incomplete_because, outOfTime.tested, outOfTime.candidates], [["budget"], 1, 51]);
  const capped = await sample([seed], { maxCandidates: 20 });
  assert.deepEqual([capped.incomplete_because, capped.candidates], [["cap"], 20]);
  const few = await sample([seed], { dials: 10 });
  assert.deepEqual([few.complete, few.dialed, few.reachable_pct], [false, 10, 10]);
  const nodes = Array.from({ length: 9 }, () => peers.node());
  assert.equal((await sample(nodes, { okTarget: 3, concurrency: 1 })).reachable, 3);
});

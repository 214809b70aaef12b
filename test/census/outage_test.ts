import assert from "node:assert/strict";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { runCrawl } from "../../src/census/crawl.ts";
import { CrawlState } from "../../src/census/crawl_state.ts";
import { dialDirect, type Dialer } from "../../src/census/net/dialer.ts";
import { CensusStore } from "../../src/census/record/store.ts";
import { openEngine } from "../../src/store/open.ts";
import { never } from "../support/fixtures.ts";
import { at, crawlJob, osError, Peers, sample, silence } from "../support/peers.ts";
import { emptyStore, targetOf } from "../support/stores.ts";

const rejecting = (code: string): Dialer => () => Promise.reject(osError(code));
const FAULTS = {
  "dropped": silence,
  "host unreachable": rejecting("EHOSTUNREACH"),
  "network unreachable": rejecting("ENETUNREACH"),
  "refused": rejecting("ECONNREFUSED"),
};
const QUICK = { connectTimeoutMs: 250, handshakeTimeoutMs: 10_000, rate: 400 };
const ipv4s = (count: number) => Array.from({ length: count }, (_, n) => at(`11.0.0.${n}`));
const ipv6s = (count: number) => Array.from({ length: count }, (_, n) => at(`2a01::${n + 1}`));
const counts = ({ candidates, tested, reachable, complete }) => [candidates, tested, reachable, complete];

/** Every address leads to one simulated node, unless `faultOf` gives it a failing dialer. */
function internet(peers: Peers, faultOf: (endpoint, dials: number) => Dialer | false | undefined): Dialer {
  const node = peers.node();
  let dials = 0;
  return (endpoint, signal) => {
    const fault = faultOf(endpoint, ++dials);
    return fault ? fault(endpoint, signal) : dialDirect(node, signal);
  };
}

for (const [name, fault] of Object.entries(FAULTS)) {
  Deno.test(`dials that are all ${name} from mid-run on are not tested`, async () => {
    await using peers = new Peers();
    const summary = await sample(ipv4s(40), QUICK, internet(peers, (_, dials) => dials > 20 && fault));
    assert.deepEqual([summary.complete, summary.tested], [false, summary.reachable]);
    assert.ok(summary.reachable <= 20);
    assert.equal(summary.dialed, 40);
  });

  Deno.test(`dials that are ${name} for a while are made again, and dead addresses still fail`, async () => {
    await using peers = new Peers();
    const seen = new Set();
    let failedControls = 0;
    const dialer = internet(peers, ({ host }, dials) => {
      if (dials <= 20) seen.add(host);
      else if (failedControls < 4) return (failedControls += seen.has(host) ? 1 : 0, fault);
      return /\.3[5-9]$/.test(host) && FAULTS.refused;
    });
    const summary = await sample(ipv4s(40), QUICK, dialer);
    assert.deepEqual([counts(summary), summary.failures], [[40, 40, 35, true], { ConnectionRefused: 5 }]);
  });

  Deno.test(`IPv6 dials that are ${name} in mid-run are not tested, though IPv4 works`, async () => {
    await using peers = new Peers();
    let ipv6Dials = 0;
    const dialer = internet(peers, ({ network }) => network === "ipv6" && ++ipv6Dials > 5 && fault);
    const mixed = ipv6s(20).flatMap((ipv6, n) => [ipv6, ipv4s(20)[n]]);
    const { by_network: { ipv4, ipv6 }, unroutable_networks } = await sample(mixed, QUICK, dialer);
    assert.deepEqual([counts(ipv4), unroutable_networks], [[20, 20, 20, true], []]);
    assert.deepEqual([ipv6.candidates, ipv6.tested, ipv6.complete], [20, ipv6.reachable, false]);
  });
}

Deno.test("a silence before any node has answered costs no node", async () => {
  await using peers = new Peers();
  const dialer = internet(peers, (_, dials) => dials <= 5 && silence);
  assert.deepEqual(counts(await sample(ipv4s(10), { ...QUICK, concurrency: 5 }, dialer)), [10, 10, 10, true]);
});

Deno.test("a node that leaves after answering is no outage, and a healthy run needs few controls", async () => {
  await using peers = new Peers();
  const calls = new Map();
  let left = false;
  const dialer = internet(peers, ({ host }) => {
    calls.set(host, (calls.get(host) ?? 0) + 1);
    if (calls.get(host) === 2 && !left) return (left = true, FAULTS.refused);
    return Number(host.split(".")[3]) >= 30 && FAULTS.refused;
  });
  assert.deepEqual(counts(await sample(ipv4s(100), { rate: 400 }, dialer)), [100, 100, 30, true]);
  assert.ok(ipv4s(100).slice(30).every(({ host }) => calls.get(host) === 1));
  assert.ok(calls.values().reduce((sum, count) => sum + count) <= 110);
});

Deno.test("where no IPv6 node answers, a few silent ones have failed, and many are not tested", async () => {
  await using peers = new Peers();
  const dialer = internet(peers, ({ network }) => network === "ipv6" && silence);
  assert.deepEqual(counts(await sample([...ipv4s(1), ...ipv6s(4)], QUICK, dialer)), [5, 5, 1, true]);
  const many = await sample([...ipv4s(1), ...ipv6s(25)], QUICK, dialer);
  assert.deepEqual([counts(many), many.not_tested], [[26, 1, 1, false], { NetworkOutage: 25 }]);
});

Deno.test("a box with no IPv6 is complete for IPv4, and says so", async () => {
  await using peers = new Peers();
  const healthy = await sample(ipv4s(2), {}, internet(peers, () => false));
  for (const code of ["ENETUNREACH", "EHOSTUNREACH", "EADDRNOTAVAIL", "EAFNOSUPPORT"]) {
    const dialer = internet(peers, ({ network }) => network === "ipv6" && rejecting(code));
    const summary = await sample([...ipv4s(2), ...ipv6s(3)], {}, dialer);
    const { dialed, candidates, reachable } = summary.by_network.ipv6;
    assert.deepEqual([counts(summary), summary.unroutable_networks], [[2, 2, 2, true], ["ipv6"]], code);
    assert.deepEqual([dialed, candidates, reachable, summary.settings_id], [false, 3, null, healthy.settings_id]);
  }
});

Deno.test("IPv6 that worked within a day is in an outage, and its nodes do not leave", async () => {
  await using peers = new Peers();
  await using store = await emptyStore("sqlite");
  using state = new CrawlState(store.dataDir);
  await using engine = openEngine(targetOf(store.db), "regtest");
  const publishing = { state, store: await CensusStore.open(engine), force: false, candidatesMax: 100 };
  const options = { ...QUICK, seed: [...ipv4s(6), ...ipv6s(3)].map(formatEndpoint) };
  const run = (fault?: Dialer) =>
    runCrawl(crawlJob(options, internet(peers, ({ network }) => network === "ipv6" && fault)), publishing, never);
  assert.equal((await run()).reachable, 9);
  for (const fault of [FAULTS["network unreachable"], FAULTS.dropped]) {
    const summary = await run(fault);
    assert.deepEqual([counts(summary), summary.left, summary.unroutable_networks], [[9, 6, 6, false], 0, []]);
  }
});

import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { sampleCrawl } from "../../src/census/crawl.ts";
import { ShortDeadline } from "../../src/census/schedule/short_deadline.ts";
import { servePeer } from "../../src/sim/peer.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { never } from "../support/fixtures.ts";
import { at, crawlJob, heard, pipe } from "../support/peers.ts";

/** Dials 9,000 live nodes among 115,000 silent addresses, one at a time. `delayOf` gives the nth node's time to connect. */
function sweep(seed, delayOf) {
  const random = new SeededRandom(seed), deadline = new ShortDeadline(8000, () => false, () => random.fraction());
  const queue = Array.from(
    { length: 124_000 },
    (_, n) => ({ place: random.fraction(), node: n < 9000 ? n : undefined }),
  )
    .sort((a, b) => a.place - b.place);
  let [found, waitedMs] = [0, 0];
  while (queue.length > 0) {
    for (const candidate of queue.splice(-64)) {
      const limitMs = deadline.dialStarted(candidate);
      const delayMs = candidate.node === undefined ? Infinity : delayOf(candidate.node, random);
      waitedMs += Math.min(limitMs, delayMs);
      if (delayMs < limitMs) deadline.connected(candidate, delayMs), found++;
      deadline.settled(candidate, { silent: delayMs >= limitMs });
    }
    queue.push(...deadline.takeRetries({ idle: queue.length === 0 }));
  }
  return { missed: 9000 - found, speedUp: 115_000 * 8000 / waitedMs, ...deadline.reportAfter(undefined) };
}

Deno.test("with packet loss the deadline stays short, and one in a thousand nodes is missed at most", () => {
  const withLoss = (_node, random) => {
    let delayMs = 100;
    while (random.fraction() < 0.04) delayMs += 1000;
    return delayMs;
  };
  for (const seed of [1, 2, 3]) {
    const { missed, speedUp, deadline_ms } = sweep(seed, withLoss);
    assert.ok(missed <= 9 && speedUp > 2.5, `${missed} missed, ${speedUp} x`);
    assert.equal(deadline_ms, 2250);
  }
});

Deno.test("a slow tail lengthens the deadline, even one that only the full deadline can find", () => {
  for (const seed of [1, 2, 3]) {
    const spread = sweep(seed, (node) => node < 90 ? 1000 + 33 * node : 100);
    assert.ok(spread.missed <= 9 && spread.deadline_ms > 3500 && spread.deadline_ms <= 5000, JSON.stringify(spread));
    // These are slow only once the deadline is short.
    let dials = 0;
    const apart = sweep(seed, (node) => ++dials > 500 && node < 450 ? 6000 : 100);
    assert.ok(apart.missed <= 9 && apart.deadline_ms === 6750 && apart.found_on_retry > 0, JSON.stringify(apart));
    assert.ok(Math.abs(apart.estimated_misses - apart.missed) <= 9);
  }
});

/** A crawl in simulated time of 5,000 silent addresses, and of nodes that take `delaysMs` to connect. The first is a seed. */
function crawlNodes(delaysMs, options = {}) {
  let [nowMs, timers] = [Date.now(), []];
  const clock = {
    wallMs: () => nowMs,
    monotonicMs: () => nowMs,
    async sleep(ms) {
      await setImmediate();
      nowMs += 5 * ms;
      timers = timers.filter(({ atMs, fire }) => atMs > nowMs || void fire());
    },
  };
  const hostOf = (prefix, n) => at(`${prefix}.0.${n >> 8}.${n & 255}`);
  const nodes = new Map(delaysMs.map((delayMs, n) => [hostOf(11, n).host, delayMs]));
  const silent = Array.from({ length: 5000 }, (_, n) => hostOf(12, n));
  const dialer = ({ host }, signal) =>
    new Promise((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      const fire = () => {
        const [ours, theirs] = pipe();
        servePeer(theirs, NETWORKS.regtest, { wallMs: clock.wallMs });
        resolve(ours);
      };
      if (nodes.has(host)) timers.push({ atMs: nowMs + nodes.get(host), fire });
    });
  // The address that was heard of last is dialled first: the quick nodes, then the silent addresses, then the slow nodes.
  const named = Array.from(nodes, ([host, delayMs]) => heard(at(host), delayMs < 1000 ? 3 : 1));
  const entries = [...named, ...silent.map((each) => heard(each, 2))];
  const gossip = { name: "gossip", source: "own node", parts: () => [{ find: () => entries.slice(1) }] };
  return sampleCrawl(
    { ...crawlJob({ seed: [formatEndpoint(hostOf(11, 0))], rate: 200, ...options }, dialer, [gossip]), clock },
    [],
    never,
  );
}

Deno.test("a crawl cuts short only addresses that never answered, and none if it is given a deadline", async () => {
  const delaysMs = [7000, ...Array(100).fill(50)];
  const [short, full] = [await crawlNodes(delaysMs), await crawlNodes(delaysMs, { connectTimeoutMs: 8000 })];
  for (const { reachable, complete, tested, failures } of [short, full]) {
    assert.deepEqual([reachable, complete, tested, failures], [101, true, 5101, { ConnectTimeout: 5000 }]);
  }
  const { deadline_ms, cut_short, retried, estimated_misses } = short.short_deadline;
  assert.deepEqual([deadline_ms, cut_short + retried, estimated_misses, full.short_deadline], [2250, 5000, 0, null]);
  assert.equal(short.settings_id, full.settings_id);
  assert.ok(short.sweep_s < 0.7 * full.sweep_s, `${short.sweep_s} s against ${full.sweep_s} s`);
});

Deno.test("a crawl dials again what it cut short before it learnt of slow nodes", async () => {
  const { reachable, short_deadline } = await crawlNodes([...Array(100).fill(50), ...Array(400).fill(3000)]);
  // It stops once under a quarter of a node is likely to be left, and the last few addresses may all be nodes.
  assert.ok(reachable >= 495, `${reachable} nodes`);
  // The random sample alone is about a hundred.
  assert.ok(short_deadline.retried > 2000 && short_deadline.deadline_ms > 3000, JSON.stringify(short_deadline));
});

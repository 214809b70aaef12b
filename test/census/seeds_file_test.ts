import assert from "node:assert/strict";
import { systemClock } from "../../src/base/clock.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { sampleCrawl } from "../../src/census/crawl.ts";
import { fromSeedsFile } from "../../src/census/schedule/seeds_file.ts";
import { never, scratch } from "../support/fixtures.ts";
import { at, crawlJob, fakeInternet, now, Peers } from "../support/peers.ts";

const CONTEXT = { network: NETWORKS.regtest, resolve: () => Promise.resolve([]), time: now() };
const ONLY = ["11.0.0.0/8", "12.0.0.0/8", "127.1.0.0/16"];
const row = (address: string, good: number, lastSuccess: number) =>
  `${
    address.padEnd(47)
  }  ${good}  ${lastSuccess}  9.5% 9.5% 9.5% 9.5% 9.5%  850000  00000409  70016 "/Satoshi:27.0.0/"`;
const dead = (n: number) => `11.0.${n >> 8}.${n & 255}:8333`;
/** Row `n` last answered at a time that rises with `n`. */
const deadRows = (count: number) => Array.from({ length: count }, (_, n) => row(dead(n), 0, 1_700_000_000 + n));

async function crawlFile(lines: string[], options = {}) {
  using folder = scratch();
  const { dialled, dialer } = fakeInternet();
  const file = fromSeedsFile(folder.write("seeds", lines.join("\n")), CONTEXT);
  const summary = await sampleCrawl(crawlJob({ only: ONLY, ...options }, dialer, [file]), [], never);
  return { summary, dialled: [...new Set(dialled)] };
}

Deno.test("a dump's good rows are dialled first and in order, then gossip, then the freshest dead rows", async () => {
  await using peers = new Peers();
  const good = Array.from({ length: 20 }, () => formatEndpoint(peers.telling([at("12.0.0.1")])));
  const rows = good.map((address) => row(address, 1, now()));
  const lines = ["# address good lastSuccess", ...rows.slice(0, 10), ...deadRows(2000), ...rows.slice(10)];
  const { summary, dialled } = await crawlFile(lines, { dials: 24 });
  assert.deepEqual(dialled, [...good, "12.0.0.1:8333", dead(1999), dead(1998), dead(1997)]);
  assert.equal(summary.reachable, 20);
});

Deno.test("dead rows take at most half the cap, and give way to gossip", async () => {
  await using peers = new Peers();
  for (const [gossip, deadKept] of [[9, 50], [79, 20]]) {
    const seed = peers.telling(Array.from({ length: gossip }, (_, n) => at(`12.0.0.${n}`)), { latencyMs: 100 });
    const { summary, dialled } = await crawlFile([...deadRows(500), formatEndpoint(seed)], { maxCandidates: 100 });
    assert.equal(dialled.filter((text) => text.startsWith("12.")).length, gossip);
    assert.deepEqual(dialled.slice(1 + gossip), Array.from({ length: deadKept }, (_, n) => dead(499 - n)));
    assert.deepEqual(summary.incomplete_because, ["cap"]);
  }
});

Deno.test("a file of over 64 MB is read to its end", async () => {
  await using peers = new Peers();
  const { summary } = await crawlFile([...Array(7000).fill(`# ${"x".repeat(10_000)}`), formatEndpoint(peers.node())]);
  assert.deepEqual([summary.reachable, summary.complete], [1, true]);
});

Deno.test("the bootstrap deadline ends a file that stalls, and not one that is slow", async () => {
  await using peers = new Peers();
  for (const stalls of [false, true]) {
    const read = async function* () {
      for (let n = 0; n < 12; n++) yield await systemClock.sleep(50).then(() => []);
      if (stalls) await new Promise(() => {});
    };
    const slow = { ...fromSeedsFile("", CONTEXT), file: { path: "slow", read } };
    const options = { seed: [formatEndpoint(peers.node())], bootstrapTimeoutMs: 500 };
    assert.equal((await sampleCrawl(crawlJob(options, fakeInternet().dialer, [slow]), [], never)).complete, !stalls);
  }
});

Deno.test("a seeds file that cannot be read leaves the run incomplete, and is named", async () => {
  await using peers = new Peers();
  using folder = scratch();
  const paths = [
    `${folder.path}/absent`,
    folder.path,
    folder.write("utf16", [..."11.0.0.1\r\n"].join("\0")),
    folder.write("empty", "# nothing yet\n"),
    folder.write("page", "<html>404 Not Found</html>\n"),
  ];
  for (const path of paths) {
    const job = crawlJob({ seed: [formatEndpoint(peers.node())] }, fakeInternet().dialer, [
      fromSeedsFile(path, CONTEXT),
    ]);
    const summary = await sampleCrawl(job, [], never);
    assert.deepEqual([summary.incomplete_because, summary.by_network.ipv4.complete], [["seeds file"], false], path);
    assert.ok(summary.bootstrap.seeds_file.errors[0].startsWith(path));
  }
});

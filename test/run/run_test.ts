/** What `run` chooses to do on each kind of box, and what its site says meanwhile. */
import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { run } from "../../mod.ts";
import { nightAfter } from "../../src/app/run/schedule.ts";
import { freeBytes, namesIn } from "../../src/base/files.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { SimulatedIpinfo } from "../../src/sim/ipinfo.ts";
import { assertIndexAt, jobFlags, runIndex, TIPS } from "../support/chain.ts";
import { cli, start } from "../support/cli.ts";
import { assertRichAt, coinNode } from "../support/coins.ts";
import { scratch, until } from "../support/fixtures.ts";
import { tinyMmdb } from "../support/mmdb.ts";
import { Peers, seedFlags } from "../support/peers.ts";
import { tcpRelay } from "../support/relay.ts";
import { assertFigures, recordedBlocks } from "../support/replay.ts";
import { childrenOf, isAlive, LOCAL_VARIABLES, running } from "../support/running.ts";
import { serving } from "../support/site.ts";
import { emptyStore, fullTestEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const DAY_MS = 86_400_000;
const [ADDRESS] = TIPS[0].stats[0].split(",");
const COINS_ONLY = ["--without", "crawl,geo"];
const flagsOf = (store, node) => [...store.flags, "--rpc-url", node.url];
const daysUntil = ({ next_run }) => (Date.parse(next_run) - Date.now()) / DAY_MS;

function changeInfo(node, changes) {
  const info = node.methods.getblockchaininfo;
  node.methods.getblockchaininfo = () => ({ ...info(), ...changes });
}

fullTestEachStore("run builds everything beside a node, follows it, and stops all of it on a signal", async (store) => {
  await using node = coinNode(TIPS[0]);
  await using peers = new Peers();
  await using ipinfo = new SimulatedIpinfo();
  await using dbIp = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => new Response(gzipSync(tinyMmdb({ country_code: "DE" }))),
  );
  const env = {
    BITCENSUS_GEO_URL: `http://127.0.0.1:${dbIp.addr.port}`,
    IPINFO_API_TOKEN: ipinfo.token,
    IPINFO_BASE_URL: ipinfo.url,
  };
  const flags = [...flagsOf(store, node), ...seedFlags(peers.telling([peers.node(), peers.node()])), "--every", "2s"];
  await using site = await running(flags, { env });
  const { network, jobs } = await site.status(({ jobs }) =>
    ["rich-list", "enrich", "geo"].every((job) => jobs[job]?.next_run && jobs[job].state === "waiting")
  );
  assert.equal(network, "regtest");
  assert.ok(Math.abs(daysUntil(jobs["rich-list"]) - 7) <= 0.55 && Math.abs(daysUntil(jobs.enrich) - 1) <= 0.55);
  assert.deepEqual([node.dumps.length, namesIn(`${store.dataDir}/regtest/snapshots`)], [1, []]);
  await assertRichAt(store, TIPS[0]);

  node.chain = TIPS[1].chain;
  const { index, problems } = await site.status(({ index }) => index.indexed_height === 240);
  assert.deepEqual([index.trust, problems], ["verified", []]);
  await assertIndexAt(store, TIPS[1]);
  await assertFigures(store, recordedBlocks(TIPS[1]));
  assert.ok((await site.get(`/v1/address/${ADDRESS}/transactions`)).json.items.length > 0);
  await site.said(/The recheck tested 3 of 3/);
  assert.equal((await site.get("/v1/nodes")).json.nodes.length, 3);

  assert.match(
    (await cli(["run", ...flags], { env: LOCAL_VARIABLES })).stderr,
    /Cannot start run: process \d+ .* holds its lock/,
  );
  const children = await childrenOf(site.pid);
  const { code, stdout, stderr } = await site.kill("SIGTERM");
  assert.deepEqual([code, JSON.parse(stdout).url], [0, site.url]);
  assert.doesNotMatch(stderr, /failed|\[K|simulated:simulated/);
  assert.deepEqual(await Promise.all([children.get("index"), children.get("serve")].map(isAlive)), [false, false]);

  // A week has not passed, so neither a restart nor `status` takes the snapshot to be due.
  await using again = await running([...flagsOf(store, node), ...COINS_ONLY]);
  await again.status(({ jobs }) => jobs["rich-list"].next_run !== null && jobs.index.running);
  assert.equal(node.dumps.length, 1);
});

fullTest("the site says that the node is syncing, that data is on its way, and that the node is down", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[0]);
  await using relay = tcpRelay(() => Number(new URL(node.url).port));
  const info = { headers: 5000 }, gate = Promise.withResolvers();
  changeInfo(node, info);
  let blocks = 0;
  node.intercept = (what) =>
    what === "getblock" && ++blocks > 20
      ? Promise.race([gate.promise, new Promise((go) => setTimeout(go, 300))])
      : undefined;
  const flags = [...flagsOf(store, { url: relay.through(node.url) }), ...COINS_ONLY, "--workers", "1"];
  await using site = await running(flags);
  const page = async (path: string) => (await site.get(path)).text.replace(/.*<main/s, "").replace(/<footer.*/s, "");

  await site.status(({ jobs }) => /at block 200 of 5,000/.test(jobs.index.reason));
  assert.match(await page("/coins"), /node is still syncing.*on its way/s);
  info.headers = 200;
  const { jobs } = await site.status(({ jobs }) => jobs.index.progress?.seconds_left > 0);
  assert.deepEqual([jobs.index.phase, jobs.index.reason], ["scan", "building with history"]);
  for (const path of ["/", "/coins", "/rich-list", `/address/${ADDRESS}`]) {
    assert.match(await page(path), /It is on its way\. The index.*scan: .* about \d.* left/, path);
    assert.doesNotMatch(await page(path), /bitcensus (index|rich-list)/, path);
  }
  assert.match((await site.get(`/v1/address/${ADDRESS}`)).json.error, /on its way/);
  assert.match((await cli(["address", ADDRESS, ...store.flags])).stderr, /on its way/);
  assert.match(await page("/status"), /<progress value="\d+" max="\d+"/);
  gate.resolve();
  await site.status(({ jobs }) => jobs["rich-list"].next_run !== null);
  assert.doesNotMatch(await page("/coins"), /own node has a problem|on its way/);

  relay.cut();
  await site.status(({ node_problem }) => node_problem === "the node does not answer");
  for (const path of ["/", "/coins", "/about", "/status", `/address/${ADDRESS}`]) {
    assert.match(await page(path), /the node does not answer\. The index is at block 200/, path);
  }
  for (const text of [await page("/status"), (await site.get("/v1/status")).text]) {
    assert.doesNotMatch(text, /bitcensus-test|127\.0\.0\.1|simulated|pid/);
  }
});

fullTest("pages tell of a build that is run by hand, and warn while the index is behind", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[0]);
  await using site = await serving([...store.flags, "--rpc-url", node.url]);
  assert.match((await site.get("/coins")).text, /Run: .*?<code>[^<]*bitcensus/);
  const gate = Promise.withResolvers();
  node.intercept = (what) => what.startsWith("/rest/block") ? gate.promise : undefined;
  const build = runIndex(store, node, { full: true });
  await until(async () => /It is on its way/.test((await site.get("/coins")).text)).finally(gate.resolve);
  await build;
  assert.doesNotMatch((await site.get("/about")).text, /blocks behind/);
  node.chain = TIPS[1].chain;
  await until(async () => /The index is 40 blocks behind the node, at block 200/.test((await site.get("/about")).text));
  assert.match((await site.get("/coins")).text, /Run: .*?<code>[^<]*bitcensus index --full --history/);
});

fullTest("on a pruned node it takes a nightly snapshot, and builds no index", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[0]);
  changeInfo(node, { pruned: true, pruneheight: 100 });
  await using site = await running([...flagsOf(store, node), ...COINS_ONLY]);
  const { jobs, index, problems } = await site.status(({ jobs }) => jobs["rich-list"].next_run !== null);
  assert.deepEqual([jobs.index.state, jobs.enrich.state, index, problems], ["off", "off", null, []]);
  assert.ok(Math.abs(daysUntil(jobs["rich-list"]) - 1) <= 0.55);
  await assertRichAt(store, TIPS[0]);
  assert.match((await site.get(`/v1/address/${ADDRESS}`)).json.error, /the node is pruned/);
});

fullTest("it builds totals alone if history would not fit the disk, and no index if those would not", async () => {
  // An address takes 110 bytes for each transaction, and 160 with history. A quarter more is kept in hand.
  for (
    const [bytesPerTransaction, reason] of [[170, /^building totals alone, since history needs/], [
      120,
      /^an index needs/,
    ]]
  ) {
    await using store = await emptyStore("sqlite");
    await using node = coinNode(TIPS[0]);
    node.methods.getchaintxstats = () => ({ txcount: Math.round(freeBytes(store.dataDir) / bytesPerTransaction) });
    await using site = await running([...flagsOf(store, node), ...COINS_ONLY]);
    await site.said(new RegExp(reason.source.replace("^", "index: (off, since )?")));
    const { index } = await site.status(({ jobs }) => jobs["rich-list"].next_run !== null);
    assert.equal(index?.indexed_height, bytesPerTransaction === 170 ? 200 : undefined);
    assert.equal((await site.get(`/v1/address/${ADDRESS}/history`)).status, 503);
  }
});

fullTest(
  "with no node it runs the census alone, on mainnet, and moves to the network of a node that appears",
  async () => {
    using home = scratch();
    await using node = coinNode(TIPS[0]);
    await using peers = new Peers();
    const flags = ["--without", "geo,rich-list", ...seedFlags(peers.node())];
    await using site = await running(flags, { env: { HOME: home.path } });
    const { network, jobs, node_problem } = await site.status(({ jobs }) => jobs.crawl.state === "failed");
    assert.deepEqual([network, jobs.index.reason, node_problem], ["mainnet", "there is no node on this box", null]);

    Deno.mkdirSync(home.at(".bitcoin/regtest"), { recursive: true });
    home.write(".bitcoin/regtest/.cookie", node.credentials);
    home.write(".bitcoin/bitcoin.conf", `[regtest]\nrpcport=${new URL(node.url).port}`);
    await site.status(({ network, index, jobs }) =>
      network === "regtest" && index?.lag_blocks === 0 && jobs.crawl.last_success
    );
    for (const command of ["nodes", "stats"]) {
      assert.match((await cli([command], { env: { HOME: home.path } })).stdout, /"reachable": 1|127\.1\.0\.1/, command);
    }
  },
);

fullTest("it follows a published index, and neither rebuilds it nor replaces one that is gone", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[0]);
  await runIndex(store, node, { full: true });
  await runIndex(store, node, { scanOnly: true, history: true });
  node.chain = TIPS[1].chain;
  const flags = [...flagsOf(store, node), "--without", "crawl,geo,rich-list"];
  {
    await using byHand = start(["index", "--follow", ...jobFlags(store, node)]);
    await until(() => byHand.seen.stderr.includes("at block 240"));
    await using site = await running(flags);
    await site.said(/index: being run by another process/);
    await byHand.kill("SIGTERM");
    await site.said(/index: The index is at block 240/);
    assert.equal((await site.get(`/v1/address/${ADDRESS}/history`)).status, 503);
  }
  await runIndex(store, node, { full: true });
  for (const name of namesIn(store.folder.path).filter((name) => name.startsWith("results.index"))) {
    Deno.removeSync(store.folder.at(name));
  }
  await using site = await running(flags);
  const { jobs } = await site.status(({ jobs }) => jobs.index.state === "off");
  assert.match(jobs.index.problem, /published, and is gone/);
});

fullTest("a node that refuses the login is a problem, and not a wait", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[0]);
  const { credentials } = node;
  node.credentials = "another:login";
  await using site = await running([...flagsOf(store, node), ...COINS_ONLY, "--network", "regtest"]);
  await site.status(({ jobs }) => jobs.index.problem === "index is waiting for a node that it can use");
  const { code, stderr } = await cli(["status", "--check", ...store.flags]);
  assert.deepEqual([code, /refused the credentials/.test(stderr)], [1, true]);
  node.credentials = credentials;
  await site.status(({ index, problems }) => index?.lag_blocks === 0 && problems.length === 0);
});

fullTest("the snapshot audits an index that is some blocks behind, with no follower running", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[0]);
  await runIndex(store, node, { full: true });
  node.chain = TIPS[1].chain;
  await using site = await running([...flagsOf(store, node), "--without", "crawl,geo,index"]);
  const { index } = await site.status(({ jobs }) => jobs["rich-list"].next_run !== null);
  assert.deepEqual([index.lag_blocks, index.trust], [40, "verified"]);
});

fullTest("a failed audit is reported, and the snapshot is not taken again for it", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[0]);
  await runIndex(store, node, { full: true });
  await store.tamper({ removed: [TIPS[0].balances[0].split(",")[0]] });
  await using site = await running([...flagsOf(store, node), ...COINS_ONLY]);
  const { jobs } = await site.status(({ jobs }) => jobs["rich-list"].next_run !== null);
  assert.deepEqual([jobs.index.problem, jobs["rich-list"].state], ["the index failed its last audit", "waiting"]);
  assert.deepEqual([node.dumps.length, namesIn(`${store.dataDir}/regtest/snapshots`)], [1, []]);
});

fullTest("a job that keeps failing waits longer each time, and the others go on", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[0]);
  using taken = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const notes = [], stop = new AbortController();
  const places = { db: store.db, dataDir: store.dataDir, rpcUrl: node.url, minFree: 0, port: taken.addr.port };
  const reporter = { note: (text) => notes.push(text), progress() {} };
  const done = run({ ...places, without: ["crawl", "geo", "rich-list"], reporter }, stop.signal);
  await until(() => /serve: .* in 4s/.test(notes.join()) && notes.includes("index: The index is at block 200")).finally(
    () => stop.abort(),
  );
  await done;
  assert.deepEqual(
    notes.flatMap((text) => /^serve: failed.* in (\w+)\. Cannot listen/.exec(text)?.[1] ?? []).slice(0, 3),
    ["1s", "2s", "4s"],
  );
});

Deno.test("run refuses bad options before it starts any job", async () => {
  using folder = scratch();
  for (
    const [flags, message] of [
      [["--without", "indx"], /--without must be some of crawl/],
      [["--history", "--no-history"], /not both/],
      [["--watch", "watch.txt"], /--notify/],
      [["--db", `sqlite:${folder.at("results.sqlite")}`, "--bitcoin-dir", folder.at("node")], /holds the node's files/],
    ]
  ) {
    const { code, stderr } = await cli(["run", "--data-dir", folder.at("data"), ...flags], { env: LOCAL_VARIABLES });
    assert.deepEqual([code, message.test(stderr), namesIn(folder.path)], [2, true, []], stderr);
  }
});

Deno.test("a nightly job is next due at three in the morning, half a day to a day and a half later", () => {
  for (let hour = 0; hour < 24; hour++) {
    const endedMs = new Date(2026, 5, 10, hour, 30).getTime(), due = new Date(nightAfter(endedMs, 1));
    assert.deepEqual([due.getDate(), due.getHours(), due.getMinutes()], [hour < 15 ? 11 : 12, 3, 0]);
  }
});

Deno.test("crawl, probe and a reader take the network from the node", async () => {
  using folder = scratch();
  await using node = coinNode(TIPS[0]);
  await using peers = new Peers();
  const peer = formatEndpoint(peers.node());
  const env = { ...LOCAL_VARIABLES, BITCENSUS_DATA_DIR: folder.at("data"), BITCENSUS_RPC_URL: node.url };
  assert.equal((await cli(["status"], { env })).json.network, "regtest");
  assert.equal((await cli(["probe", peer], { env })).json.status, "reachable");
  assert.equal((await cli(["crawl", "--seed", peer], { env })).json.network, "regtest");

  // A node that has stopped leaves no cookie.
  Deno.mkdirSync(folder.at(".bitcoin/regtest/blocks"), { recursive: true });
  assert.equal(
    (await cli(["probe", peer], { env: { ...LOCAL_VARIABLES, HOME: folder.path } })).json.status,
    "reachable",
  );
  // It is missed even where a mainnet node has run too.
  Deno.mkdirSync(folder.at(".bitcoin/blocks"));
  const stopped = await cli(["status", "--network", "regtest"], { env: { HOME: folder.path } });
  assert.match(stopped.json.node_problem, /^the node does not answer/);
  assert.equal((await cli(["status", "--data-dir", folder.at("other")])).json.network, "mainnet");
});

import assert from "node:assert/strict";
import { index } from "../../mod.ts";
import { recordedNode, runIndex, TIPS } from "../support/chain.ts";
import { fundedAt, setInfoAt } from "../support/coins.ts";
import { until } from "../support/fixtures.ts";
import { HOSTILE_AGENT, publishCensus, publishCoins, serving } from "../support/site.ts";
import { emptyStore, fullTestEachStore, postgresRelay, testEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const [TIP] = TIPS;
const FIRST = TIP.stats[0].split(",")[0];

testEachStore("the census routes follow each run, and /nodes counts clearnet alone", async (store) => {
  await using site = await serving([...store.flags, "--network", "regtest"]);
  assert.deepEqual((await site.get("/nodes")).json, { measured: false });
  assert.match((await site.get("/v1/nodes")).json.error, /bitcensus crawl/);
  await publishCensus(store);
  const startedMs = Date.now();
  await publishCensus(store);
  const endedMs = Date.now();
  const { crawledAt, crawlSeconds, medianLatencyMs, history, ...feed } = (await site.get("/nodes")).json;
  assert.deepEqual(feed, {
    measured: true,
    reachable: 3,
    ipv6: 0,
    located: 3,
    countryCount: 2,
    // The second run dials its own four addresses, and the three that answered in the first.
    tested: 7,
    candidates: 7,
    completeSweep: true,
    darkCandidates: { onion: 1, i2p: 0 },
    countries: [{ code: "DE", nodes: 2 }, { code: "SG", nodes: 1 }],
    versions: [{ name: "Core 30", nodes: 1 }, { name: "Knots", nodes: 1 }, { name: "Unknown", nodes: 1 }],
  });
  assert.ok(startedMs <= Date.parse(crawledAt) && Date.parse(crawledAt) <= endedMs, crawledAt);
  assert.ok(Number.isFinite(crawlSeconds) && crawlSeconds <= Math.ceil((endedMs - startedMs) / 1000));
  assert.ok(Number.isFinite(medianLatencyMs) && medianLatencyMs <= endedMs - startedMs);
  assert.deepEqual(history.filter(({ d }) => d === crawledAt.slice(0, 10)).map((day) => day.reachable), [3]);

  const hosts = async (query: string) =>
    (await site.get(`/v1/nodes?${query}`)).json.nodes.map(({ host }) => host.slice(0, 9));
  assert.deepEqual(await hosts("country=de"), ["127.1.0.1", "127.1.1.2"]);
  assert.deepEqual(await hosts("asn=64512&service=0"), ["127.1.0.1"]);
  assert.deepEqual(await hosts("client=knots"), ["127.1.1.2"]);
  assert.deepEqual(await hosts("network=onion"), ["aaaaaaaaa"]);
  assert.deepEqual(await hosts("limit=2&offset=1"), ["127.1.1.2", "127.1.2.1"]);
  const found = (await site.get("/v1/nodes?search=%3CSCRIPT")).json;
  assert.deepEqual([found.total, found.nodes[0].user_agent], [1, HOSTILE_AGENT]);

  // Forced, because a run of two addresses may reach under half of the last one's nodes.
  await publishCensus(store, { maxCandidates: 2, force: true });
  const partial = (await site.get("/nodes")).json;
  assert.deepEqual([partial.completeSweep, partial.history], [false, history]);
  assert.match((await site.get("/")).text, /partial sweep/);
});

fullTestEachStore("the coin routes give the node's own figures", async (store) => {
  await using site = await serving([...store.flags, "--network", "regtest"]);
  assert.deepEqual([(await site.get(`/v1/address/${FIRST}`)).status, (await site.get("/v1/rich-list")).status], [
    503,
    503,
  ]);
  await publishCoins(store);
  const lines = TIP.stats.filter((_, at) => at % 10 === 0);
  const replies = await Promise.all(lines.map((line) => site.get(`/v1/address/${line.split(",")[0]}`)));
  assert.deepEqual(
    replies.map(({ json: r }) =>
      [
        r.address,
        r.totalReceivedSat,
        r.totalSentSat,
        r.txCount,
        r.firstSeen.height,
        r.lastActivity.height,
        r.lastSpend?.height,
      ].join()
    ),
    lines,
  );
  assert.ok(replies.every(({ json }) => json.confirmedSat === json.totalReceivedSat - json.totalSentSat));
  const unused = (await site.get("/v1/address/mipcBbFg9gMiCh81Kj8tqqdgoZub1ZJRfn")).json;
  assert.deepEqual([unused.used, unused.confirmedSat, unused.firstSeen, unused.indexedHeight], [false, 0, null, 200]);

  const { total, rows } = (await site.get("/v1/rich-list?limit=3&offset=2")).json;
  assert.equal(total, fundedAt(TIP).length);
  assert.deepEqual(
    rows.map((row) => [row.address, row.lifetime.balance_sat, row.utxo_count, row.first_seen].join()),
    fundedAt(TIP).slice(2, 5),
  );
  const stats = (await site.get("/v1/stats")).json;
  assert.deepEqual([stats.coins.supply_sat, stats.index.indexed_hash], [
    Math.round(setInfoAt(TIP).total_amount * 1e8),
    TIP.hash,
  ]);
  assert.ok((await index({ db: store.db, dataDir: store.dataDir, verify: true, against: site.url })).passed);

  const huge = {
    address: FIRST,
    received_sat: 2n ** 53n + 1n,
    sent_sat: 0n,
    tx_count: 1,
    first_height: 1,
    last_height: 1,
    last_spend_height: null,
  };
  await store.tamper({ rows: [huge] });
  assert.match((await site.get(`/v1/address/${FIRST}`)).text, /"totalReceivedSat":9007199254740993,/);
});

fullTest("node-crawler's runs, carried over as the manual says, join the history", async () => {
  await using store = await emptyStore("postgres");
  await publishCensus(store);
  await store.sql(
    `CREATE TABLE old_nodes_census AS SELECT timestamptz '2026-03-01 12:00Z' AS crawled_at, 9000 AS reachable,
    135000 AS candidates, 135000 AS tested, 8900 AS located, 20000 AS onion, 5000 AS i2p, true AS complete`,
  );
  await store.sql(/```sql([^`]+)/.exec(Deno.readTextFileSync(new URL("../../docs/migration.md", import.meta.url)))[1]);
  await using site = await serving(store.flags);
  const { reachable, history } = (await site.get("/nodes")).json;
  assert.deepEqual([reachable, history[0].d, history[0].reachable], [3, "2026-03-01", 9000]);
  assert.equal((await site.get("/")).status, 200);
});

Deno.test("bad input gets a 4xx with the reason, and a signal ends the server with 0", async () => {
  await using store = await emptyStore("sqlite");
  await using site = await serving([...store.flags, "--network", "regtest"]);
  assert.match(site.url, /^http:\/\/127\.0\.0\.1:/);
  for (
    const [path, status, reason] of [
      ["/v1/address/nonsense%ff", 400, /not a valid address/],
      ["/v1/address/1A1zP1eP5QGefi2DMPTfTL5SLmv7DivfNa", 400, /of mainnet/],
      ["/v1/nodes?limit=1001", 400, /1 to 1,000/],
      ["/v1/nodes?offset=-1", 400, /whole number/],
      ["/v1/nodes?contry=DE", 400, /no option named "contry"/],
      ["/v1/nodes?network=tor", 400, /onion/],
      ["/v1/nodes?country=DE&country=FR", 400, /given once/],
      ["/v1/rich-list?limit=1e3", 400, /whole number/],
      ["/v2", 404, /\/v1\/stats/],
    ]
  ) {
    const reply = await site.get(path);
    assert.equal(reply.status, status, path);
    assert.match(reply.json.error, reason);
  }
  assert.equal((await site.get("/nodes", { method: "POST" })).status, 405);
  assert.equal((await site.kill("SIGTERM")).code, 0);
  assert.deepEqual([...Deno.readDirSync(store.folder.path)], []);
});

fullTest("a store outage gets a 503, and the server recovers", async () => {
  await using store = await emptyStore("postgres");
  await publishCoins(store);
  await using relay = postgresRelay(store.db);
  await using site = await serving(["--db", relay.db]);
  const statuses = async () => {
    const paths = ["/", "/healthz", "/metrics", "/v1/rich-list", `/v1/address/${FIRST}`];
    return [...new Set(await Promise.all(paths.map(async (path) => (await site.get(path)).status)))];
  };
  assert.deepEqual(await statuses(), [200]);
  relay.cut();
  assert.deepEqual(await statuses(), [503]);
  assert.doesNotMatch((await site.get("/healthz")).text, /postgres/);
  relay.up = true;
  await until(async () => (await statuses()).join() === "200");
});

fullTest("/metrics gives the lag behind the node, and lookups follow a rebuild", async () => {
  await using store = await emptyStore("sqlite");
  await publishCoins(store);
  await publishCensus(store);
  await store.sql("UPDATE job_heartbeats SET last_success = '2026-03-01T00:00:00.000Z' WHERE job = 'crawl'");
  await using node = recordedNode(TIPS[1]);
  await using site = await serving([...store.flags, "--rpc-url", node.url]);
  const lines = (await site.get("/metrics")).text.split("\n");
  for (
    const line of [
      "index_lag_blocks 40",
      "reachable_nodes 4",
      'network_reachable_nodes{network="onion"} 1',
      'last_success_timestamp_seconds{task="crawl"} 1772323200',
    ]
  ) assert.ok(lines.includes(`bitcensus_${line}`), line);
  assert.ok(!lines.some((line) => line.includes('"i2p"')));
  await runIndex(store, node, { full: true });
  assert.equal((await site.get(`/v1/address/${FIRST}`)).json.indexedHeight, 240);
});

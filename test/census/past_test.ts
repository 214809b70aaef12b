import assert from "node:assert/strict";
import { nodeHistory, series } from "../../mod.ts";
import { readPastRoster } from "../../src/queries/nodes/past_roster.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { openStoreReader } from "../../src/tables/store.ts";
import { PASSWORD } from "../../tasks/support/postgres_server.ts";
import { cli } from "../support/cli.ts";
import { core, DOWN, knots, NODES, publishRounds, ROUNDS, UNTESTED } from "../support/past.ts";
import { serving } from "../support/site.ts";
import { emptyStore, targetOf, testEachStore, uniqueName } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const HOUR = 3_600_000;
const placesOf = ({ db, dataDir }) => ({ db, dataDir, network: "regtest" });
const trend = async (store, options) =>
  (await series("nodes_days", { ...placesOf(store), ...options })).items
    .map(({ period, day: _, complete: __, ...rest }) => [period.slice(5), ...Object.values(rest)].join(" "));
const timeline = (history) => history.timeline.map(({ from, state }) => `${from.slice(8, 16)} ${state}`);

testEachStore("past rosters, timelines and trends, from every way of asking", async (store) => {
  await publishRounds(store, ROUNDS);
  await using site = await serving(store.flags);
  const roster = async (at) => {
    const { json, status } = await site.get(`/v1/nodes?at=${at}`);
    return json.nodes?.map((node) => `${node.host.slice(0, 8)} ${node.client_version}`) ?? status;
  };
  assert.deepEqual(await roster("2026-03-01T00:59:00Z"), ["11.0.0.1 29.0.0", "12.0.0.1 28.1.0", "2a01:4f8 27.0.0"]);
  assert.deepEqual(await roster("2026-03-01T03:00:00Z"), ["11.0.0.1 30.0.0"]);
  assert.deepEqual(await roster("2026-03-01"), ["11.0.0.1 30.0.0", "12.0.0.1 29.1.0"]);
  assert.deepEqual([await roster("2026-03-02"), await roster("2026-02-28"), await roster("soon")], [404, 404, 400]);
  const { nodes } = (await site.get("/v1/nodes?at=2026-03-03&chain=other")).json;
  assert.deepEqual(nodes.map((n) => [n.host, n.fork_height, n.height, n.latency_ms]), [["12.0.0.1", 7, null, null]]);
  const exported = await cli(["export", "nodes_seen", "--at", "2026-03-01T01:00:00Z", ...store.flags]);
  assert.deepEqual(exported.stdout.trim().split("\n").map((line) => line.split(",")[0]), [
    "host",
    "11.0.0.1",
    "12.0.0.1",
  ]);
  // One for each agent and chain: three of b, two of a, and one each of c and o.
  assert.equal((await store.sql("SELECT host FROM nodes_spans")).length, 7);

  const b = await nodeHistory("12.0.0.1:8333", { ...placesOf(store), from: "2026-03-01", to: "2026-03-03" });
  assert.deepEqual(timeline(b), [
    "01T00:00 up",
    "01T02:00 down",
    "01T04:00 not tested",
    "01T05:00 up",
    "01T06:00 not tested",
    "03T00:00 up",
    "03T02:00 not tested",
  ]);
  assert.deepEqual(b.uptime.period, { share: 5 / 7, tested_s: 7 * 3600 });
  assert.deepEqual(b.uptime["30d"], { share: null, tested_s: 0 });
  for (const spelling of ["[2a01:4f8::1]:8333", "[2A01:04F8:0:0:0:0:0:1]:8333", "2a01:4f8::1-8333"]) {
    const { json } = await site.get(`/v1/nodes/${encodeURIComponent(spelling)}?from=2026-03&to=2026-03`);
    assert.deepEqual([json.status, json.failure, json.uptime.period.share], ["down", "ConnectionRefused", 1 / 8]);
  }
  assert.deepEqual([(await site.get("/v1/nodes/9.9.9.9:1")).status, (await site.get("/v1/nodes/x:1")).status], [
    404,
    400,
  ]);
  assert.equal((await cli(["node", `${NODES.o.host.toUpperCase()}:8333`, ...store.flags])).json.status, "up");

  assert.deepEqual(await trend(store, {}), [
    "03-01 ipv4 2",
    "03-01 ipv6 0",
    "03-03 ipv4 2",
    "03-03 onion 1",
    "03-03 ipv6 0",
  ]);
  assert.deepEqual(await trend(store, { by: "client_version,country", where: "client=knots", step: "month" }), [
    "03-01 Knots 29 US 1",
  ]);
  assert.deepEqual(await trend(store, { by: "chain" }), ["03-01 same 2", "03-03 same 2", "03-03 other 1"]);
  assert.deepEqual(await trend(store, { by: "asn", from: "2026-03-03" }), [
    "03-03 AS1 1",
    "03-03 AS2 1",
    "03-03 unknown 1",
  ]);
  assert.match((await site.get("/metrics")).text, /chain_reachable_nodes\{.*chain="other".*\} 1\n/);

  const snapshots = (await site.get("/api/v1/snapshots/?limit=3&page=2")).json;
  const seconds = (time) => Date.parse(`${time}Z`) / 1000;
  // The run at 04:00 did not test b, so it is no snapshot.
  assert.equal((await site.get(`/api/v1/snapshots/${seconds("2026-03-01T04:00")}/`)).status, 404);
  assert.deepEqual([snapshots.count, snapshots.next], [7, `${site.url}api/v1/snapshots/?limit=3&page=3`]);
  assert.deepEqual(snapshots.results[1], {
    url: `${site.url}api/v1/snapshots/${seconds("2026-03-01T02:00")}/`,
    timestamp: seconds("2026-03-01T02:00"),
    total_nodes: 1,
    latest_height: 930_000,
  });
  const first = (await site.get(`/api/v1/snapshots/${seconds("2026-03-01T00:00")}/`)).json;
  assert.deepEqual(Object.keys(first.nodes), ["11.0.0.1:8333", "12.0.0.1:8333", "[2a01:4f8::1]:8333"]);
  const latest = await site.get("/api/v1/snapshots/latest/");
  const since = seconds("2026-03-01T03:00");
  assert.ok(
    latest.text.includes(`[70016,"/Satoshi:30.0.0/",${since},3081,930000,null,null,"DE",0.0,0.0,null,"AS1","One"]`),
  );
  assert.deepEqual(latest.json.nodes[`${NODES.o.host}:8333`].slice(-2), ["TOR", "Tor network"]);
  assert.equal((await cli(["export", "bitnodes", ...store.flags])).stdout, `${latest.text}\n`);
  const statuses = ["11.0.0.1-8333", "2a01:4f8::1-8333"].map((node) => site.get(`/api/v1/nodes/${node}/`));
  assert.deepEqual((await Promise.all(statuses)).map(({ json }) => json.status), ["UP", "DOWN"]);
});

testEachStore("--keep-days drops old spans and runs, and keeps each day's figures", async (store) => {
  const later = { "2026-04-20T00:00": { a: core(30) }, "2026-04-21T00:00": { a: core(30) } };
  await publishRounds(store, { ...ROUNDS, ...later }, { keepDays: 31 });
  assert.equal((await store.sql("SELECT run_id FROM nodes_census")).length, 4);
  assert.deepEqual(await store.sql("SELECT host FROM nodes_spans"), [{ host: "11.0.0.1" }]);
  assert.deepEqual(await trend(store, { by: "client,chain", to: "2026-03-01" }), [
    "03-01 Core same 1",
    "03-01 Knots same 1",
  ]);
  const old = await cli(["export", "nodes_seen", "--at", "2026-03-01", ...store.flags]);
  assert.deepEqual([old.code, old.stdout, /not kept/.test(old.stderr)], [1, "", true]);
});

Deno.test("every roster of a seeded churn comes back from the spans", async () => {
  await using store = await emptyStore("sqlite");
  const [random, nodes, rounds] = [new SeededRandom(3), { "11.0.0.1": core(30) }, {}];
  for (let round = 0, atMs = Date.UTC(2026, 0); round < 150; round++, atMs += (1 + random.below(40)) * HOUR / 4) {
    for (let n = 1; n <= 20; n++) {
      if (random.below(n * n) === 0) nodes[`12.0.0.${n}`] = random.pick([DOWN, UNTESTED, core(29), knots(29)]);
    }
    rounds[new Date(atMs).toISOString().slice(0, -1)] = { ...nodes };
  }
  await publishRounds(store, rounds);
  await using reader = openStoreReader(targetOf(store.db), "regtest");
  for (const [time, given] of Object.entries(rounds)) {
    const { roster } = await readPastRoster(reader.tables, { timeMs: Date.parse(`${time}Z`) });
    assert.deepEqual(
      Object.fromEntries(roster.map((node) => [node.host, node.user_agent])),
      Object.fromEntries(
        Object.entries(given).flatMap(([host, { userAgent }]) => userAgent ? [[host, userAgent]] : []),
      ),
    );
  }
});

Deno.test("a dead node that is dialled less and less often loses uptime all the while", async () => {
  await using store = await emptyStore("sqlite");
  const rounds = {};
  // It is up for two days of ten. From its second day down, only every third run tests it.
  for (let run = 0; run < 40; run++) {
    const b = run < 8 ? { b: core(30) } : run <= 12 || run % 3 === 0 ? { b: DOWN } : {};
    rounds[new Date(Date.UTC(2026, 0) + 6 * HOUR * run).toISOString().slice(0, -1)] = { a: core(30), ...b };
  }
  await publishRounds(store, rounds);
  const { uptime } = await nodeHistory("12.0.0.1:8333", { ...placesOf(store), from: "2026-01", to: "2026-01" });
  assert.equal(uptime.period.share, 0.2);
  assert.deepEqual(await store.sql("SELECT uptime_30d FROM nodes_history WHERE host = '12.0.0.1'"), [{
    uptime_30d: 8 / 22,
  }]);
});

Deno.test("runs from a clock far ahead leave no spans or days once they are withdrawn", async () => {
  await using store = await emptyStore("sqlite");
  await publishRounds(store, {
    "2026-03-01T00:00": { a: core(29), b: core(29) },
    "2036-03-01T00:00": { a: core(30), c: core(30) },
    "2026-03-01T01:00": { a: core(29), b: DOWN },
  });
  assert.deepEqual(await trend(store, { by: "client_version" }), ["03-01 Core 29 1"]);
  const spans = await store.sql("SELECT host, max(first_seen) AS newest FROM nodes_spans GROUP BY host");
  assert.deepEqual(spans.map(({ host, newest }) => [host, newest < "2027"]), [["11.0.0.1", true], ["12.0.0.1", true]]);
  assert.equal(
    (await cli(["export", "nodes_seen", "--at", "2026-03-01T00:30:00Z", "--format=json", ...store.flags])).json.length,
    2,
  );
});

fullTest(
  "a role that may not create tables goes on publishing, and its days are filled in once the owner has",
  async () => {
    await using store = await emptyStore("postgres");
    const [rounds, role] = [Object.entries(ROUNDS), uniqueName()];
    await publishRounds(store, Object.fromEntries(rounds.slice(0, 1)));
    await store.sql(`
    DROP TABLE nodes_spans, nodes_untested, nodes_days, nodes_day_groups;
    ALTER TABLE nodes_seen DROP chain, DROP fork_height; ALTER TABLE nodes_census DROP has_spans;
    CREATE ROLE ${role} LOGIN PASSWORD '${PASSWORD.replaceAll("'", "''")}'; REVOKE CREATE ON SCHEMA public FROM PUBLIC;
    GRANT ALL ON ALL TABLES IN SCHEMA public TO ${role}`);
    const db = Object.assign(new URL(store.db), { username: role }).href;
    assert.match(await publishRounds(store, Object.fromEntries(rounds.slice(1, 6)), { db }), /census\.sql/);
    assert.deepEqual((await store.sql("SELECT host FROM nodes_seen ORDER BY host")).map(({ host }) => host), [
      "11.0.0.1",
      "12.0.0.1",
    ]);
    assert.equal((await nodeHistory("12.0.0.1:8333", { ...placesOf(store), db })).status, "up");

    assert.equal(await publishRounds(store, Object.fromEntries(rounds.slice(6))), undefined);
    assert.deepEqual(await trend(store, { by: "country" }), [
      "03-01 DE 1",
      "03-01 US 1",
      "03-03 DE 1",
      "03-03 US 1",
      "03-03 unknown 1",
    ]);
    assert.deepEqual(await trend(store, { by: "client,country", to: "2026-03-02" }), []);
    const { uptime } = await nodeHistory("11.0.0.1:8333", { ...placesOf(store), from: "2026-03", to: "2026-03" });
    assert.deepEqual(uptime.period, { share: 1, tested_s: 7200 });
  },
);

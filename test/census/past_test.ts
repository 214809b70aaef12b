import assert from "node:assert/strict";
import { nodeHistory, roster, series } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { core, DOWN, knots, NODES, publishRounds, ROUNDS } from "../support/past.ts";
import { serving } from "../support/site.ts";
import { emptyStore, testEachStore } from "../support/stores.ts";

const HOUR = 3_600_000;
const placesOf = ({ db, dataDir }) => ({ db, dataDir, network: "regtest" });
const trend = async (store, options) =>
  (await series("nodes_days", { ...placesOf(store), ...options })).items
    .map(({ period, day: _, complete: __, total: _total, share: _share, ...rest }) =>
      [period.slice(5), ...Object.values(rest)].join(" ")
    );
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
    "01T04:30 not tested",
    "01T05:00 up",
    "01T06:30 not tested",
    "03T00:00 up",
    "03T02:30 not tested",
  ]);
  assert.deepEqual(b.uptime.period, { share: 6 / 8.5, tested_s: 8.5 * 3600 });
  assert.deepEqual(b.uptime["30d"], { share: null, tested_s: 0 });
  for (const spelling of ["[2a01:4f8::1]:8333", "[2A01:04F8:0:0:0:0:0:1]:8333", "2a01:4f8::1-8333"]) {
    const { json } = await site.get(`/v1/nodes/${encodeURIComponent(spelling)}?from=2026-03&to=2026-03`);
    assert.deepEqual([json.status, json.failure, json.uptime.period.share], ["down", "ConnectionRefused", 1 / 9]);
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
    "03-03 AS1 1 One",
    "03-03 AS2 1 Two",
    "03-03 unknown 1 ",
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
  const later = { "2026-05-20T00:00": { a: core(30) }, "2026-05-21T00:00": { a: core(30) } };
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

Deno.test("a dead node that is dialled less and less often loses uptime all the while", async () => {
  await using store = await emptyStore("sqlite");
  const rounds = {};
  // It is up for two days of ten. From its third day down, only every second run tests it, and not the last.
  for (let run = 0; run < 40; run++) {
    const b = run < 8 ? { b: core(30) } : run <= 16 || run % 2 === 0 ? { b: DOWN } : {};
    rounds[new Date(Date.UTC(2026, 0) + 6 * HOUR * run).toISOString().slice(0, -1)] = { a: core(30), ...b };
  }
  await publishRounds(store, rounds);
  const { status, timeline } = await nodeHistory("12.0.0.1:8333", {
    ...placesOf(store),
    from: "2026-01",
    to: "2026-01",
  });
  assert.deepEqual([status, ...timeline.map(({ state }) => state)], ["down", "up", "down", "not tested"]);
  assert.deepEqual(await store.sql("SELECT uptime_30d FROM nodes_history WHERE host = '12.0.0.1'"), [{
    uptime_30d: 8 / 39,
  }]);
});

Deno.test("a run without Tor leaves the onions' spans and uptimes alone, and lists none as down", async () => {
  await using store = await emptyStore("sqlite");
  const both = { a: core(30), o: core(30) };
  await publishRounds(store, {
    "2026-03-01T22:00": both,
    "2026-03-01T23:00": both,
    "2026-03-02T00:00": { a: core(30) },
  });
  assert.deepEqual((await roster({ ...placesOf(store), status: "missing" })).nodes, []);
  const days = (await series("nodes_days", { ...placesOf(store), by: "client" })).items;
  assert.deepEqual(days.map(({ nodes, complete }) => [nodes, complete]), [[2, true], [1, false]]);
  await publishRounds(store, { "2026-03-02T00:20": both });
  assert.deepEqual(await store.sql("SELECT last_seen FROM nodes_spans"), [{ last_seen: null }, { last_seen: null }]);
  assert.deepEqual(await store.sql("SELECT DISTINCT uptime_1d FROM nodes_history"), [{ uptime_1d: 1 }]);
});

Deno.test("a seed is good by its uptime over time, and by its chain", async () => {
  await using store = await emptyStore("sqlite");
  const rest = { a: core(30), "13.0.0.1": core(30, { chain: "other", forkHeight: 7 }) };
  // Most runs find b up, but they are minutes apart, and it was down for days.
  const times = ["01T00:00", "02T00:00", "03T00:00", "04T00:00", "04T00:05", "04T00:10", "04T00:15", "04T00:20"];
  await publishRounds(
    store,
    Object.fromEntries(
      times.map((time, run) => [`2026-03-${time}`, { ...rest, b: run === 1 || run === 2 ? DOWN : core(30) }]),
    ),
  );
  const lines = (await cli(["export", "seeds", ...store.flags])).stdout.trim().split("\n").slice(1);
  assert.deepEqual(lines.map((line) => line.split(/ +/)).map((cells) => [cells[0], cells[1], cells[7]]), [
    ["11.0.0.1:8333", "1", "100.00%"],
    ["12.0.0.1:8333", "0", "33.64%"],
    ["13.0.0.1:8333", "0", "100.00%"],
  ]);
});

Deno.test("series by tag, release, storage and service, of churn and of concentration", async () => {
  await using store = await emptyStore("sqlite");
  const signalling = knots(29, { userAgent: "/Satoshi:29.2.0/Knots:20251110/UASF-BIP110:0.1/", services: "1032" });
  const four = { a: core(30), b: signalling, c: core(30, { userAgent: "/Satoshi:0.21.1/" }), "12.0.0.2": core(30) };
  await publishRounds(store, {
    "2026-03-01T00:00": { a: core(30) },
    "2026-03-02T00:00": { a: core(30), b: signalling, "12.0.0.2": core(30), "12.0.0.3": core(30) },
    "2026-03-02T12:00": { a: core(30), b: DOWN, "12.0.0.2": core(30), "12.0.0.3": DOWN },
    "2026-03-03T00:00": { ...four, "12.0.0.3": DOWN },
  });
  const last = (options) => trend(store, { from: "2026-03-03", ...options });
  assert.deepEqual(await last({ by: "release" }), ["03-03 Core 30.0 2", "03-03 Core 0.21.1 1", "03-03 Knots 29.2 1"]);
  assert.deepEqual(await last({ by: "tag,storage" }), ["03-03 BIP110 pruned 1"]);
  assert.deepEqual(await last({ by: "service", where: "service=node_network,country=US" }), [
    "03-03 0 1 NODE_NETWORK",
    "03-03 10 1 NODE_NETWORK_LIMITED",
    "03-03 11 1 NODE_P2P_V2",
    "03-03 3 1 NODE_WITNESS",
  ]);
  const csv = async (...args) =>
    (await cli(["series", ...args, "--format=csv", ...store.flags])).stdout.trim().split("\n");
  assert.deepEqual(await csv("nodes_days", "--by=asn", "--where=client=Knots", "--from=2026-03-03"), [
    "period,day,complete,asn,nodes,total,share,as_name",
    "2026-03-03,2026-03-03,true,AS2,1,4,0.25,Two",
  ]);
  // The first run has none to compare with, and IPv6 was first reached in the last.
  assert.deepEqual(await csv("nodes_churn"), [
    "period,complete,runs,joined,left",
    "2026-03-01,false,0,,",
    "2026-03-02,true,2,3,2",
    "2026-03-03,false,1,1,0",
  ]);
  assert.deepEqual((await csv("nodes_churn", "--step=month")).at(-1), "2026-03-01,false,3,4,2");
  assert.deepEqual(await csv("nodes_concentration"), [
    "period,day,complete,asns_for_half,nodes_with_asn,countries_for_half,nodes_with_country,total",
    "2026-03-01,2026-03-01,true,1,1,1,1,1",
    "2026-03-02,2026-03-02,true,2,2,2,2,2",
    "2026-03-03,2026-03-03,true,2,4,2,4,4",
  ]);
});

testEachStore("a value that no node has had is named, with the nearest", async (store) => {
  await publishRounds(store, {
    "2026-03-01T00:00": { a: core(30), b: knots(29) },
    "2026-03-02T00:00": { a: core(30), b: DOWN },
  });
  const noteOf = async (where) => (await series("nodes_days", { ...placesOf(store), where, from: "2026-03-02" })).note;
  const misspelt = 'No node has been counted with client "Knot". The nearest is "Knots"';
  assert.equal(await noteOf("client=Knot"), misspelt);
  assert.match(await noteOf("client=Core,country=Germny"), /country "Germny". The nearest is "DE"$/);
  assert.match(await noteOf("tag=BIP110"), /tag "BIP110"$/);
  assert.equal(await noteOf("client=knots"), undefined);
  assert.equal((await roster({ ...placesOf(store), client: "Knot" })).note, misspelt);
  if (store.engine !== "sqlite") return;
  assert.match(
    (await cli(["series", "nodes_days", "--where=client=Knot", "--format=csv", ...store.flags])).stderr,
    /"Knots"/,
  );
  await using site = await serving(store.flags);
  assert.equal((await site.get("/v1/series/nodes_days?where=client=Knot")).json.note, misspelt);
  assert.equal((await site.get("/v1/nodes?client=Knot")).json.note, misspelt);
  assert.match((await site.get("/network/nodes?client=Knot")).text, /The nearest is &quot;Knots&quot;/);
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

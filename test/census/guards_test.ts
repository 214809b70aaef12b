/** A wrong clock, an old backup, a shared store and a collapsed run must not rewrite what was published. */
import assert from "node:assert/strict";
import { enrich } from "../../mod.ts";
import { systemClock } from "../../src/base/clock.ts";
import { silentReporter } from "../../src/base/reporter.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { runCrawlJob } from "../../src/app/jobs/crawl.ts";
import { CRAWL_OPTIONS } from "../../src/app/options/crawl_options.ts";
import { completeOptions } from "../../src/base/options.ts";
import { SimulatedIpinfo } from "../../src/sim/ipinfo.ts";
import { servePeer } from "../../src/sim/peer.ts";
import { run } from "../../tasks/support/process.ts";
import { cli } from "../support/cli.ts";
import { never } from "../support/fixtures.ts";
import { LOCAL, Peers } from "../support/peers.ts";
import { serving } from "../support/site.ts";
import { emptyStore, testEachStore } from "../support/stores.ts";

const DAY_MS = 86_400_000;

/** Three steady nodes and one that is up on request. `peersOffMs` is how wrong the nodes' own clocks are. */
function network(store) {
  const peers = new Peers();
  const now = { up: true, peersOffMs: 0 };
  const serve = (connection) => servePeer(connection, NETWORKS.regtest, { wallMs: () => Date.now() + now.peersOffMs });
  const flaky = peers.raw((connection) => now.up ? serve(connection) : Promise.resolve());
  const seed = [flaky, peers.raw(serve), peers.raw(serve), peers.raw(serve)].map(formatEndpoint);
  return Object.assign(peers, {
    crawl({ up = true, offMs = 0, peersOffMs = 0, ...options } = {}) {
      Object.assign(now, { up, peersOffMs });
      const given = { ...LOCAL, db: store.db, dataDir: store.dataDir, seed, retryDelayMs: 1, ...options };
      const clock = { ...systemClock, wallMs: () => Date.now() + offMs };
      return runCrawlJob(completeOptions(CRAWL_OPTIONS, given), { signal: never, reporter: silentReporter, clock });
    },
    /** The share of its tests that the flaky node answered, and their count. These runs are too close together to go by time. */
    async flakyAnswers() {
      const [{ tests_30d }] = await store.sql(`SELECT tests_30d FROM nodes_history WHERE host = '${flaky.host}'`);
      const spans = await store.sql(`SELECT first_seen, last_seen FROM nodes_spans WHERE host = '${flaky.host}'`);
      const answered = (await store.sql("SELECT finished_at AS time FROM nodes_census")).filter(({ time }) =>
        spans.some(({ first_seen, last_seen }) => first_seen <= time && time <= (last_seen ?? time))
      );
      return [answered.length / tests_30d, tests_30d];
    },
  });
}

Deno.test("a run is refused when the nodes say that this box's clock is far ahead, or behind the last run", async () => {
  await using store = await emptyStore("sqlite");
  await using nodes = network(store);
  for (const up of [true, false]) await nodes.crawl({ up });
  await assert.rejects(nodes.crawl({ offMs: 40 * DAY_MS }), /clock is (39|40)d \d+h ahead of the nodes' clocks/);
  await assert.rejects(
    nodes.crawl({ offMs: -40 * DAY_MS, force: true }),
    /behind the nodes' clocks, and before the last run/,
  );
  await assert.rejects(nodes.crawl({ offMs: -40 * DAY_MS, peersOffMs: -40 * DAY_MS }), /the last run is dated/);
  assert.deepEqual(await nodes.flakyAnswers(), [0.5, 2]);
});

testEachStore("a run that was dated in the future is withdrawn by the next, and costs no history", async (store) => {
  await using nodes = network(store);
  for (const up of [true, false, true]) await nodes.crawl({ up });
  const wrong = await nodes.crawl({ up: false, offMs: 40 * DAY_MS, peersOffMs: 40 * DAY_MS });
  assert.match(
    (await cli(["status", "--check", ...store.flags])).stderr,
    /crawl's last success is dated .* in the future/,
  );
  const right = await nodes.crawl();
  assert.deepEqual(await nodes.flakyAnswers(), [0.75, 4]);
  assert.equal((await store.sql("SELECT host FROM nodes_seen")).length, 4);
  const runs = await store.sql("SELECT run_id FROM nodes_census ORDER BY finished_at DESC");
  assert.deepEqual([runs.length, runs[0].run_id], [4, right.run_id]);
  assert.deepEqual(
    await store.sql(`SELECT last_seen FROM nodes_history WHERE last_seen > '${wrong.started_at.slice(0, 10)}'`),
    [],
  );
  assert.equal(
    (await store.sql(`SELECT name FROM bitcensus_meta WHERE name = 'crawl.withdrawn.${wrong.run_id}'`)).length,
    1,
  );
  assert.equal((await cli(["status", "--check", ...store.flags])).code, 0);
});

Deno.test("a box whose clock is a little behind another's still replaces the roster", async () => {
  await using store = await emptyStore("sqlite");
  await using nodes = network(store);
  await nodes.crawl({ offMs: 120_000, dataDir: store.folder.at("other") });
  await nodes.crawl({ up: false });
  assert.deepEqual(await nodes.flakyAnswers(), [0.5, 2]);
});

testEachStore("an older data folder, or a second one, carries on from the store's history", async (store) => {
  await using nodes = network(store);
  const [backup, second] = [store.folder.at("backup"), store.folder.at("second")];
  await nodes.crawl();
  await run("cp", ["-r", store.dataDir, backup]);
  for (const up of [false, false, true]) await nodes.crawl({ up });
  await nodes.crawl({ dataDir: backup });
  assert.deepEqual(await nodes.flakyAnswers(), [0.6, 5]);
  await nodes.crawl({ up: false, dataDir: second });
  await nodes.crawl({ up: false });
  await nodes.crawl({ up: false, dataDir: second });
  assert.deepEqual(await nodes.flakyAnswers(), [3 / 8, 8]);
  // ClickHouse has no locks, and two SQLite writers cannot share a thread.
  if (store.engine !== "postgres") return;
  await Promise.all([nodes.crawl(), nodes.crawl({ dataDir: second })]);
  assert.equal((await store.sql("SELECT * FROM nodes_census")).length, 10);
  // A run that commits after a later one is recorded, and leaves the history as that one made it.
  const [last, first] = await store.sql(
    "SELECT finished_at FROM nodes_census ORDER BY xmin::text::bigint DESC LIMIT 2",
  );
  assert.deepEqual(await nodes.flakyAnswers(), last.finished_at > first.finished_at ? [0.5, 10] : [4 / 9, 9]);
});

Deno.test("an incomplete run that reaches under half of the last one is refused, whatever its settings", async () => {
  await using store = await emptyStore("sqlite");
  await using nodes = network(store);
  await nodes.crawl();
  for (const connectTimeoutMs of [undefined, 7000]) {
    await assert.rejects(
      nodes.crawl({ maxCandidates: 1, connectTimeoutMs }),
      /reached 1 nodes, under half of the last run's 4/,
    );
  }
  assert.equal((await store.sql("SELECT host FROM nodes_seen")).length, 4);
  assert.equal((await nodes.crawl({ maxCandidates: 1, force: true })).complete, false);
});

testEachStore("geo data and enrichment that come after a crawl reach the page and the roster", async (store) => {
  await using nodes = network(store);
  assert.equal((await nodes.crawl()).located, 0);
  Deno.mkdirSync(`${store.dataDir}/geo`);
  Deno.writeTextFileSync(`${store.dataDir}/geo/countries.csv`, "127.1.0.1,127.1.0.2,SE\n");
  await using site = await serving(store.flags);
  assert.equal((await site.get("/v1/nodes?country=SE")).json.total, 2);
  assert.match((await site.get("/")).text, /Known for 2 of 4 nodes/);
  const { finished_at, nodes: [{ host, port }] } = (await site.get("/v1/nodes")).json;
  assert.equal((await site.get(`/v1/nodes?country=SE&at=${finished_at}`)).json.total, 2);
  assert.match((await site.get(`/node/${host}:${port}`)).text, /Sweden/);
  assert.equal((await site.get("/api/v1/snapshots/latest/")).json.nodes[`${host}:${port}`][7], "SE");
  const { items } = (await cli(["series", "nodes_days", "--where", "country=SE", ...store.flags])).json;
  assert.deepEqual(items.map(({ nodes, share }) => [nodes, share]), [[2, 0.5]]);

  await using service = new SimulatedIpinfo();
  for (const last of [1, 2, 3, 4]) {
    service.entries.set(`127.1.0.${last}`, { ip: `127.1.0.${last}`, country: "NO", org: "AS64500 Fjord" });
  }
  const asking = { ipinfoUrl: service.url, ipinfoToken: service.token, rateLimit: 0, source: "census" };
  await enrich({ db: store.db, dataDir: store.dataDir, logDir: store.folder.at("logs"), ...asking });
  const expected = ["SE", "SE", "NO", "NO"].map((country) => ({ country, asn: 64500, as_name: "Fjord" }));
  const roster = async () =>
    (await store.sql("SELECT country, asn, as_name FROM nodes_seen ORDER BY host")).map((row) => ({
      ...row,
      asn: Number(row.asn),
    }));
  assert.deepEqual(await roster(), expected);
  assert.deepEqual(await store.sql("SELECT nodes FROM nodes_days WHERE value = 'NO'"), [{ nodes: 2 }]);
  assert.deepEqual(await store.sql("SELECT located FROM nodes_census"), [{ located: 4 }]);
  assert.match((await site.get("/")).text, /Known for 4 of 4 nodes.*ipinfo\.io/s);
  assert.deepEqual((await nodes.crawl()).countries, { NO: 2, SE: 2 });
  assert.deepEqual(await roster(), expected);
});

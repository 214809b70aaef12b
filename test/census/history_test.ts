import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import { crawl } from "../../mod.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { runCrawl } from "../../src/census/crawl.ts";
import { CRAWL_STATE, CrawlState } from "../../src/census/crawl_state.ts";
import { CensusStore } from "../../src/census/record/store.ts";
import { diversityOf } from "../../src/census/summary/diversity.ts";
import { crawlRounds } from "../../src/census/rounds.ts";
import { servePeer } from "../../src/sim/peer.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { JobState } from "../../src/state/job_state.ts";
import { openEngine } from "../../src/store/open.ts";
import { CHECKOUT } from "../../tasks/support/process.ts";
import { cli, start } from "../support/cli.ts";
import { until } from "../support/fixtures.ts";
import { at, crawlJob, heard, LOCAL, LOCAL_FLAGS, osError, Peers, pipe, seedFlags } from "../support/peers.ts";
import { emptyStore, targetOf, testEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const [HOUR, DAY] = [3_600_000, 86_400_000];

fullTest("a seeded month of churn gives the uptimes, joins and leaves that the simulation knows", async () => {
  await using store = await emptyStore("sqlite");
  const [random, startMs, stop] = [new SeededRandom(7), Date.parse("2026-03-01T00:00:00Z"), new AbortController()];
  let nowMs = startMs;
  const clock = {
    wallMs: () => nowMs,
    monotonicMs: () => nowMs,
    sleep: (ms) => setImmediate().then(() => void (nowMs += ms)),
  };
  // Steady nodes, flapping ones, one that is gone after a day and one after ten, and one that this box often cannot test.
  const nodes = Array.from(
    { length: 16 },
    (_, n) => ({ ...at(`11.0.0.${n}`), flips: n < 9 ? n / 900 : 0.2, up: true, tests: [] }),
  );
  const [steady, early, late, shy] = [nodes[0], nodes[1], nodes[2], nodes[15]];
  const isUp = (node) => node === early ? nowMs < startMs + DAY : node === late ? nowMs < startMs + 10 * DAY : node.up;
  const addresses = () => nodes.filter(isUp).map((node) => heard(node, Math.floor(nowMs / 1000) - 7200));
  const moves = [];
  const dialer = ({ host }) => {
    const node = nodes.find((each) => each.host === host);
    if (node === shy && random.below(3) === 0) return Promise.reject(osError("EPERM"));
    // A second dial in one round is a control.
    if (node.tests.at(-1)?.round !== moves.length) {
      if (isUp(node) !== (node.tests.at(-1)?.up ?? false)) moves.at(-1)[isUp(node) ? 0 : 1]++;
      node.tests.push({ round: moves.length, atMs: nowMs, up: isUp(node) });
    }
    if (!isUp(node)) return Promise.reject(osError("ECONNREFUSED"));
    const [ours, theirs] = pipe();
    servePeer(theirs, NETWORKS.regtest, { addresses, wallMs: clock.wallMs });
    return Promise.resolve(ours);
  };
  const job = { ...crawlJob({ seed: [formatEndpoint(steady)], every: "50m" }, dialer), clock };
  using state = new CrawlState(store.dataDir);
  await using engine = openEngine(targetOf(store.db), "regtest");
  const publishing = { state, store: await CensusStore.open(engine), force: true, candidatesMax: 100 };
  const ROUNDS = 950;
  const round = async () => {
    if (moves.push([0, 0]) > 1) { for (const node of nodes) node.up = node.up !== random.fraction() < node.flips; }
    const summary = await runCrawl(job, publishing, stop.signal);
    if (moves.length === ROUNDS) stop.abort();
    return summary;
  };
  await crawlRounds(round, { everyMs: 50 * 60_000, clock, reporter: job.reporter }, stop.signal);

  const rows = await store.sql("SELECT * FROM nodes_history");
  assert.deepEqual(
    new Set(rows.map(({ host }) => host)),
    new Set(nodes.filter((node) => node !== early).map(({ host }) => host)),
  );
  for (const row of rows) {
    const { tests } = nodes.find(({ host }) => host === row.host);
    // A test's result holds until the next test or, where the rounds could not test the node, for a round and a half.
    const standsMinutes = row.host === shy.host ? 75 : Infinity;
    for (const [name, hours] of Object.entries({ "1d": 24, "7d": 168, "30d": 720 })) {
      const minutes = tests.map(({ round }, index) => {
        const end = Math.min(50 * round + standsMinutes, 50 * (tests[index + 1]?.round ?? ROUNDS));
        return Math.max(0, end - Math.max(50 * round, 50 * ROUNDS - 60 * hours));
      });
      const total = (wanted) => minutes.reduce((sum, each, index) => wanted(tests[index]) ? sum + each : sum, 0);
      const share = total(({ up }) => up) / total(() => true);
      assert.ok(
        Math.abs(row[`uptime_${name}`] - share) < 0.002,
        `${row.host} ${name}: ${row[`uptime_${name}`]}, not ${share}`,
      );
    }
    const seen = tests.filter(({ up }) => up).map(({ atMs }) => new Date(atMs).toISOString());
    assert.deepEqual([row.first_seen, row.last_seen], [seen[0], seen.at(-1)]);
  }
  const runs = await store.sql("SELECT nodes_joined, nodes_left, recheck FROM nodes_census ORDER BY finished_at");
  assert.deepEqual(runs.map((run) => [run.nodes_joined, run.nodes_left]), [[null, null], ...moves.slice(1)]);
  assert.equal(runs.filter(({ recheck }) => !recheck).length, Math.ceil(ROUNDS / 8));
  const lastWeek = late.tests.filter(({ atMs }) => atMs > nowMs - 7 * DAY).length;
  assert.ok(lastWeek >= 2 && lastWeek <= 4, `${lastWeek} tests`);
  assert.ok(early.tests.at(-1).atMs < startMs + 31 * DAY + HOUR);
  // It was up for the first ten of these 33 days, of which seven are in the last thirty.
  assert.equal(rows.find(({ host }) => host === late.host).uptime_30d.toFixed(2), "0.23");
});

Deno.test("--every rechecks known nodes, finds new ones, leaves dead addresses alone, and exits 0 on a signal", async () => {
  await using store = await emptyStore("sqlite");
  await using peers = new Peers();
  const book = [heard(at("127.2.0.1"), 1)];
  const seed = peers.node({ addresses: () => book });
  await using job = start(["crawl", ...LOCAL_FLAGS, ...store.flags, ...seedFlags(seed), "--every", "300ms"]);
  const rounds = () => job.seen.stdout.split("\n").slice(0, -1).map((line) => JSON.parse(line));
  await until(() => rounds().length >= 2);
  book.push(heard(peers.node()));
  await until(() => rounds().some(({ joined }) => joined === 1));
  assert.equal((await job.kill("SIGTERM")).code, 0);
  const shown = [0, 1, -1].map((at) => rounds().at(at)).map((round) => [round.recheck, round.dialed, round.reachable]);
  assert.deepEqual(shown, [[false, 2, 1], [true, 1, 1], [true, 2, 2]]);
});

testEachStore(
  "earlier tables and state files migrate, and a lost state takes its history from the store",
  async (store) => {
    await using peers = new Peers();
    const old = peers.node();
    const schema = Deno.readTextFileSync(`${CHECKOUT}/schema/${store.engine}/census.sql`).replace(/--.*/g, "");
    for (
      const statement of schema.split(";").filter((each) =>
        /CREATE/.test(each) && !/nodes_(history|networks|operators|scopes|spans|untested|day)|CREATE INDEX/.test(each)
      )
    ) {
      await store.sql(statement);
    }
    const then = new Date(Date.now() - HOUR).toISOString();
    const [runs, run] = store.engine === "clickhouse" ? ["_runs", `'${then} old', `] : ["", ""];
    await store.sql(
      `INSERT INTO nodes_census${runs} VALUES (${run}'old', '${then}', '${then}', 1, 1, 1, 0, 0, 0, true, '{}')`,
    );
    await store.sql(
      `INSERT INTO nodes_seen${runs} VALUES (${run}'${old.host}', ${old.port}, 'ipv4', '/a/', 'a', NULL, 1, 1, 1, 1, NULL, NULL, NULL, '${then}')`,
    );
    {
      using state = new JobState(`${store.dataDir}/regtest`, {
        job: "crawl",
        migrations: CRAWL_STATE.migrations.slice(0, 1),
      }, "");
      state.file.run("INSERT INTO last_roster VALUES ('ipv4', ?, ?)", old.host, old.port);
    }
    const exported = await cli(["export", "nodes_seen", "--format", "json", "--network", "regtest", ...store.flags]);
    assert.deepEqual(exported.json.map(({ host, transport }) => [host, transport]), [[old.host, null]]);

    const options = { ...LOCAL, db: store.db, dataDir: store.dataDir };
    const history = async () => (await store.sql("SELECT first_seen, tests_30d FROM nodes_history")).map(Object.values);
    await crawl(options);
    assert.deepEqual(await history(), [[then, 2]]);
    assert.deepEqual(await store.sql("SELECT transport FROM nodes_seen"), [{ transport: "v1" }]);
    Deno.removeSync(store.dataDir, { recursive: true });
    await crawl(options);
    assert.deepEqual(await history(), [[then, 3]]);
    const census = await store.sql("SELECT nodes_joined, recheck FROM nodes_census ORDER BY finished_at");
    assert.deepEqual(census.map(Object.values), [[null, 0], [0, 0], [0, 0]]);
  },
);

Deno.test("probe tells never heard of from failed, and why", async () => {
  await using store = await emptyStore("sqlite");
  await using peers = new Peers();
  const seed = peers.telling([at("127.2.0.1")], { userAgent: "/Satoshi:27.1.0/Knots:20240621/" });
  await crawl({ ...LOCAL, dataDir: store.dataDir, seed: [formatEndpoint(seed)] });
  const probed = async (address: string) => {
    const { code, json } = await cli(["probe", address, "--network", "regtest", "--data-dir", store.dataDir]);
    return [code, json.status, json.reason ?? json.node.client, json.census.status, json.census.reason];
  };
  assert.deepEqual(await probed(formatEndpoint(seed)), [0, "reachable", "Knots", "reachable", null]);
  assert.deepEqual(await probed(formatEndpoint(peers.node())), [0, "reachable", "Core", "never heard of", null]);
  assert.deepEqual(await probed("127.2.0.1:8333"), [1, "failed", "ConnectionRefused", "failed", "ConnectionRefused"]);
  assert.equal((await cli(["probe", "1.2.3.4:0"])).code, 2);
});

Deno.test("the flags beside the count", () => {
  const node = (host: string, more = {}) => (
    {
      ...at(host),
      user_agent: "/a/",
      services: 1033n,
      protocol_version: 70016,
      height: 900_000,
      asn: null,
      country: null,
      ...more,
    }
  );
  const found = diversityOf([
    ...[1, 2, 3, 4, 4].map((last) => node(`11.0.0.${last}`, { asn: 1, as_name: "One", country: "DE" })),
    node("11.0.0.9", { user_agent: "/b/", asn: 2, country: "US", services: 1032n }),
    node("11.0.1.1", { height: 897_983 }),
    node("2002:b00:1::1", { height: 897_984 }),
    node("2001:470:1000::1", { height: null }),
    node("2001:470:2000::1", { services: 8n }),
    node("pg6mmjiyjmcrsslvykfwnntlaru7p5svn6y2ymmju6nubxndf4pscryd.onion"),
  ]);
  assert.deepEqual([found.distinct_ips, found.network_groups, found.median_height, found.far_behind], [
    9,
    3,
    900_000,
    1,
  ]);
  assert.deepEqual(found.look_alikes, {
    groups: 1,
    nodes: 5,
    largest: [{ subnet: "11.0.0.0/24", user_agent: "/a/", nodes: 5 }],
  });
  assert.deepEqual([found.asns.fewest_for_half, found.asns.top[0]], [1, {
    key: "AS1",
    name: "One",
    nodes: 5,
    share: 0.8333,
  }]);
  assert.deepEqual(found.storage, { archival: 9, pruned: 1, neither: 1 });
});

import assert from "node:assert/strict";
import { crawl, FailedRunError } from "../../mod.ts";
import { ByteWriter } from "../../src/bitcoin/bytes.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { message } from "../../src/bitcoin/p2p/frames.ts";
import { CRAWL_STATE } from "../../src/census/crawl_state.ts";
import { greeting, servePeer } from "../../src/sim/peer.ts";
import { peekState } from "../../src/state/job_state.ts";
import { cli, replacing, start } from "../support/cli.ts";
import { until } from "../support/fixtures.ts";
import { at, drain, LOCAL, LOCAL_FLAGS, Peers, seedFlags, send } from "../support/peers.ts";
import { emptyStore, postgresRelay, testEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const REFUSING = at("127.2.0.1");
const run = (store, seeds, options = {}) =>
  crawl({ ...LOCAL, db: store.db, dataDir: store.dataDir, seed: seeds.map(formatEndpoint), ...options });
const hosts = async (store) => (await store.sql("SELECT host FROM nodes_seen ORDER BY host")).map((row) => row.host);
const checkpointed = (store) =>
  peekState(
    `${store.dataDir}/regtest`,
    CRAWL_STATE,
    (file) => file.get("SELECT count(outcome) AS n FROM candidates").n,
  );

/** A node that keeps its callers waiting until it is opened. */
function gatedNode(peers: Peers) {
  const gate = Promise.withResolvers<void>();
  const endpoint = peers.raw((connection) => gate.promise.then(() => servePeer(connection, NETWORKS.regtest, {})));
  return { endpoint, open: gate.resolve, [Symbol.dispose]: gate.resolve };
}

testEachStore("crawl publishes the roster, the run and a heartbeat, and prints btz's keys", async (store) => {
  await using peers = new Peers();
  const knots = peers.node({ userAgent: "/Satoshi:27.1.0/Knots:20240621/", services: 2n ** 63n + 1033n, height: 7 });
  const seed = peers.telling([knots, peers.node({ protocolVersion: 70015 }), REFUSING]);
  const geo = [
    "--geo-csv",
    store.folder.write("c.csv", `${knots.host},${knots.host},SE\n`),
    "--geo-csv",
    store.folder.write("a.csv", `${knots.host},${knots.host},4200000000,"Acme, Inc."\n`),
  ];
  const out = store.folder.at("out.json");
  const { code, json, stdout } = await cli([
    "crawl",
    ...LOCAL_FLAGS,
    ...store.flags,
    ...seedFlags(seed),
    ...geo,
    "--out",
    out,
  ]);
  assert.equal(code, 0);
  assert.equal(Deno.readTextFileSync(out), stdout);
  assert.deepEqual([json.dialed, json.reachable, json.reachable_pct, json.failures], [4, 3, 75, {
    ConnectionRefused: 1,
  }]);
  assert.deepEqual(json.clients, { Core: 2, Knots: 1 });
  assert.match(stdout, /"70016": 2,\s+"70015": 1/);
  assert.deepEqual(json.features, {
    NODE_NETWORK: 3,
    NODE_NETWORK_LIMITED: 3,
    NODE_WITNESS: 3,
    NODE_P2P_V2: 2,
    "(other bits)": 1,
  });
  const { unique_addresses_found, addresses_disclosed, peers_sharing } = json.discovery;
  assert.deepEqual([unique_addresses_found, addresses_disclosed, peers_sharing], [3, 3, 1]);

  const [{ latency_ms, seen_at, ...row }] = await store.sql("SELECT * FROM nodes_seen WHERE client = 'Knots'");
  assert.deepEqual(row, {
    ...knots,
    user_agent: "/Satoshi:27.1.0/Knots:20240621/",
    client: "Knots",
    client_version: "27.1.0",
    protocol_version: 70016,
    services: -(2n ** 63n) + 1033n,
    height: 7,
    country: "SE",
    asn: 4200000000,
    as_name: "Acme, Inc.",
    chain: null,
    fork_height: null,
    transport: "v1",
  });
  assert.ok(latency_ms >= 0 && seen_at >= json.started_at && seen_at <= json.finished_at);
  const [census] = await store.sql("SELECT * FROM nodes_census");
  assert.deepEqual([census.reachable, census.candidates, census.tested, census.located, census.complete], [
    3,
    4,
    4,
    1,
    1,
  ]);
  const { bootstrap, ...stored } = JSON.parse(census.summary);
  assert.deepEqual(stored, JSON.parse(JSON.stringify({ ...json, bootstrap: undefined, published_to: undefined })));
  assert.deepEqual([bootstrap.seeds.accepted, bootstrap.seeds.failed], [json.bootstrap.seeds.accepted, false]);
  assert.deepEqual(await store.sql("SELECT job, last_success FROM job_heartbeats"), [{
    job: "crawl",
    last_success: json.finished_at,
  }]);
});

testEachStore("hostile user agents stay text", async (store) => {
  await using peers = new Peers();
  const agents = new Map([
    ["2f00ff2f", "/\\x00\ufffd/"],
    ["1b5b324a0ae280ae", "\\x1b[2J\\x0a\\u202e"],
    ...["__proto__", "'); DROP TABLE nodes_seen;--", '\\"$1', ""].map((
      text,
    ) => [new TextEncoder().encode(text).toHex(), text]),
  ]);
  const seeds = [...agents.keys()].map((agent) => {
    const version = new ByteWriter().uint32(70016).bytes(new Uint8Array(76)).sized(Uint8Array.fromHex(agent)).finish();
    return peers.raw(async (connection) => {
      await send(connection, message("version", version), message("verack"), message("pong"));
      await drain(connection);
    });
  });
  assert.deepEqual((await run(store, seeds, { getaddrTimeoutMs: 0 })).clients, { Unknown: 6 });
  const rows = await store.sql("SELECT user_agent, height FROM nodes_seen ORDER BY host");
  assert.deepEqual(rows, [...agents.values()].map((user_agent) => ({ user_agent, height: null })));
});

testEachStore("a run starts from the last one's nodes and replaces them, unless it is under half", async (store) => {
  await using staying = new Peers();
  const stayer = staying.node({}, "127.3.0.1");
  {
    await using leaving = new Peers();
    await run(store, [stayer, leaving.node(), leaving.node()]);
  }
  await assert.rejects(run(store, []), /reached 1 nodes, under half of the last run's 3.*--force/);
  assert.equal((await hosts(store)).length, 3);
  const forced = await run(store, [], { force: true });
  assert.equal(forced.bootstrap.last_run.addresses, 3);
  assert.deepEqual(await hosts(store), [stayer.host]);
  assert.equal((await store.sql("SELECT * FROM nodes_census")).length, 2);
});

testEachStore(
  "a smaller run is published when it is complete under other settings, or at least half as large",
  async (store) => {
    await using peers = new Peers();
    const nodes = [peers.node(), peers.node(), peers.node()];
    await run(store, nodes);
    await run(store, nodes, { maxCandidates: 2 });
    await run(store, nodes, { exclude: [nodes[0].host, nodes[1].host] });
    const rows = await store.sql("SELECT reachable, complete FROM nodes_census ORDER BY finished_at");
    assert.deepEqual(rows.map(Object.values), [[3, 1], [2, 0], [1, 1]]);
  },
);

testEachStore("a run that reaches nobody exits 1 with its summary and publishes nothing", async (store) => {
  const { code, json, stderr } = await cli([
    "crawl",
    ...LOCAL_FLAGS,
    ...store.flags,
    ...seedFlags(REFUSING),
    "--force",
  ]);
  assert.deepEqual([code, json.reachable, json.published_to], [1, 0, null]);
  assert.match(stderr, /reached nobody/);
  await assert.rejects(
    run(store, []),
    (error) => error instanceof FailedRunError && /no address to dial/.test(error.message),
  );
  for (const table of ["nodes_census", "job_heartbeats"]) {
    assert.deepEqual(await store.sql(`SELECT * FROM ${table}`), []);
  }
});

for (const [signal, code] of [["SIGKILL", 137], ["SIGTERM", 143], ["SIGINT", 130]]) {
  Deno.test(`after ${signal} the same command resumes, with no node dialled or counted twice`, async () => {
    await using store = await emptyStore("sqlite");
    await using peers = new Peers();
    using gated = gatedNode(peers);
    let calls = 0;
    const counting = () => peers.node({ addresses: () => (calls++, []) });
    const seed = peers.telling([gated.endpoint, REFUSING, ...Array.from({ length: 10 }, counting)]);
    const args = ["crawl", ...LOCAL_FLAGS, ...store.flags, ...seedFlags(seed), "--connect-timeout-ms", "100000"];
    await using first = start(args);
    await until(() => checkpointed(store) === 12);

    const second = await cli(args);
    assert.equal(second.code, 1);
    assert.match(second.stderr, new RegExp(`process ${first.pid} on .* holds its lock`));
    const stopped = await first.kill(signal);
    assert.deepEqual([stopped.code, stopped.stdout, await hosts(store)], [code, "", []]);

    const sampled = await cli([...args, "--dials", "1"]);
    assert.deepEqual([sampled.code, sampled.json.published_to, checkpointed(store), await hosts(store)], [
      0,
      null,
      12,
      [],
    ]);
    gated.open();
    const { json } = await cli(args);
    assert.deepEqual([json.resumed, json.complete, json.reachable, json.dialed, calls], [true, true, 12, 13, 10]);
    assert.equal(json.discovery.addresses_disclosed, 12);
    assert.equal((await hosts(store)).length, 12);
  });
}

Deno.test("a checkpoint that is too old, or of other settings, is not resumed", async () => {
  for (const change of [{ resumeWithinMs: 1 }, { exclude: ["127.9.0.0/16"] }]) {
    await using store = await emptyStore("sqlite");
    await using peers = new Peers();
    using gated = gatedNode(peers);
    const stop = new AbortController();
    const options = { ...LOCAL, db: store.db, dataDir: store.dataDir, connectTimeoutMs: 100_000 };
    const first = crawl({ ...options, seed: [peers.node(), gated.endpoint].map(formatEndpoint) }, stop.signal);
    await until(() => checkpointed(store) === 1);
    stop.abort(new Error("enough"));
    await assert.rejects(first, /enough/);
    const summary = await run(store, [peers.node()], { ...options, ...change });
    assert.deepEqual([summary.resumed, summary.candidates], [false, 1]);
  }
});

fullTest("a finished census outlives a store outage and is published by the next run", async () => {
  await using store = await emptyStore("postgres");
  await using relay = postgresRelay(store.db);
  await using peers = new Peers();
  let calls = 0;
  const seed = peers.raw(async (connection) => {
    calls++;
    relay.cut();
    await send(connection, ...greeting({}), message("pong"));
    await drain(connection);
  });
  const args = ["crawl", ...LOCAL_FLAGS, ...replacing(store.flags, "--db", relay.db), ...seedFlags(seed)];
  const failed = await cli(args);
  assert.equal(failed.code, 1);
  assert.match(failed.stderr, /The census is saved, and the next run publishes it/);
  relay.up = true;
  assert.deepEqual([(await cli(args)).code, calls, await hosts(store)], [0, 1, [seed.host]]);
});

Deno.test("a real shortage of descriptors costs no node", async () => {
  await using store = await emptyStore("sqlite");
  await using peers = new Peers();
  const seed = peers.telling(Array.from({ length: 150 }, () => peers.node({ latencyMs: 100 })));
  const args = ["crawl", ...LOCAL_FLAGS, ...store.flags, ...seedFlags(seed), "--rate", "5000"];
  const { json } = await cli(args, { under: ["prlimit", "--nofile=70:70"] });
  assert.deepEqual([json.reachable, json.complete, json.failures], [151, true, {}]);
});

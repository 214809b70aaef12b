import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { addressTotals } from "../../mod.ts";
import { systemClock } from "../../src/base/clock.ts";
import { parseAddress } from "../../src/bitcoin/address.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { randomScript, SimulatedChain } from "../../src/sim/chain.ts";
import { SimulatedNode, SimulatedRpcError } from "../../src/sim/node.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { assertIndexAt, BLOCKS, jobFlags, recordedNode, runIndex, statsOf, TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { until } from "../support/fixtures.ts";
import { connect, emptyStore, fullTestEachStore, testEachStore, uniqueName } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const FULL = { full: true, tipMargin: 0 };
const bucketFiles = (store) =>
  Array.from(
    Deno.readDirSync(`${store.dataDir}/regtest/index-buckets`),
    ({ name }) => `${store.dataDir}/regtest/index-buckets/${name}`,
  ).sort();

for (const source of ["rest", "rpc"]) {
  fullTestEachStore(`a build over ${source} at each tip equals the node's own figures`, async (store) => {
    for (const tip of TIPS) {
      await using node = recordedNode(tip);
      const summary = await runIndex(store, node, { ...FULL, source });
      assert.deepEqual([summary.source, summary.build.addresses, summary.blocks_applied], [
        source,
        tip.stats.length,
        0,
      ]);
      await assertIndexAt(store, tip);
    }
    assert.deepEqual(await store.sql("SELECT job FROM job_heartbeats"), [{ job: "address-index" }]);
  });
}

fullTestEachStore("spilling and splitting change no row, however skewed the addresses", async (store) => {
  const random = new SeededRandom(1);
  const chain = new SimulatedChain();
  const everywhere = { value: 1, script: randomScript(random) };
  const clustered = () => ({ value: 7, script: randomScript(random, random.pick(["p2pkh", "p2wsh"])).fill(9, 3, 19) });
  for (let block = 0; block < 20; block++) {
    chain.add([{ inputs: [], outputs: [everywhere, ...Array.from({ length: 1500 }, clustered)] }]);
  }
  await using node = new SimulatedNode(chain.grow(20, 200, random).blocks, chain.hashes);
  await runIndex(store, node, { full: true, tipMargin: 1000 });
  const followed = await statsOf(store);
  assert.ok((await runIndex(store, node, { ...FULL, memory: 1 })).build.spills > 8);
  assert.deepEqual(await statsOf(store), followed);
  if (store.engine === "postgres") {
    // Rows arrive in order, though the server tucks a few short ones into the gaps of earlier pages.
    const stored = (await store.sql("SELECT address FROM address_stats ORDER BY tableoid, ctid"))
      .map(({ address }) => address);
    assert.ok(stored.filter((address, row) => address < stored[row - 1]).length < stored.length / 100);
  }
  await using recorded = recordedNode(TIPS[3]);
  assert.ok(
    (await runIndex(store, recorded, { ...FULL, checkpointBlocks: 7, workers: 3, foldThreads: 1 })).build.spills > 30,
  );
  await assertIndexAt(store, TIPS[3]);
});

testEachStore("a lifetime total past 2^53 is exact, built or followed, and one past 2^63 is refused", async (store) => {
  const address = "bcrt1qpy72q5q0twm5vrdzuxrf8xnkr2eeteh2t670hu42gdu9t9w50llqsp6kjl";
  const output = { value: 21e14 - 1, script: parseAddress(address, NETWORKS.regtest).script };
  const chain = new SimulatedChain();
  for (let block = 0; block < 11; block++) chain.add([{ inputs: [], outputs: [output] }]);
  await using node = new SimulatedNode(chain.blocks, chain.hashes);
  await runIndex(store, node, { full: true, tipMargin: 4 });
  assert.equal((await addressTotals(address, { db: store.db })).received_sat, 23_099_999_999_999_989n);
  assert.match(
    (await cli(["address", address.toUpperCase(), ...store.flags])).stdout,
    /"received_sat": 23099999999999989,/,
  );

  const huge = chain.add([{ inputs: [], outputs: new Array(9000).fill(output) }]);
  node.blocks.set(huge.hash, huge);
  node.chain = chain.hashes;
  for (const mode of [FULL, { incremental: true }]) await assert.rejects(runIndex(store, node, mode), /too large/);
});

fullTest("with REST off and the predecessor's whitelist, auto builds and follows over RPC and says so", async () => {
  await using store = await emptyStore("sqlite");
  await using node = Object.assign(recordedNode(TIPS[1]), {
    rest: false,
    whitelist: ["getblockcount", "getblockhash", "getblock"],
  });
  const { host, port, username, password } = new URL(node.url);
  const env = store.folder.write(
    "rpc.env",
    `RPC_HOST=${host.split(":")[0]}\nRPC_PORT=${port}\nOBWEB_RPC_USER=${username}\nOBWEB_RPC_PASSWORD=${password}\n`,
  );
  const flags = [...store.flags, "--env-file", env, "--min-free", "0"];
  const { json, stderr } = await cli(["index", "--full", "--tip-margin", "32", ...flags]);
  assert.deepEqual([json.source, json.blocks_applied], ["rpc", 32]);
  assert.match(stderr, /over RPC.*rest=1/);
  node.chain = TIPS[3].chain;
  assert.equal((await cli(["index", "--incremental", ...flags])).code, 0);
  await assertIndexAt(store, TIPS[3]);
  await assert.rejects(runIndex(store, node, { ...FULL, source: "rest" }), /rest=1/);
});

Deno.test("a node or disk that cannot carry a build is refused before it starts", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  const healthy = node.methods.getblockchaininfo();
  const cases = [
    [{ pruned: true, pruneheight: 50 }, /pruned.*below 50/],
    [{ headers: 5000 }, /still syncing: block 200 of 5,000/],
    [{ backgroundvalidation: {} }, /UTXO snapshot/],
  ];
  for (const [change, message] of cases) {
    node.methods.getblockchaininfo = () => ({ ...healthy, ...change });
    await assert.rejects(runIndex(store, node, FULL), message);
  }
  node.methods.getblockchaininfo = () => healthy;
  await assert.rejects(runIndex(store, node, { ...FULL, minFree: "999T" }), /Make room/);
  await assert.rejects(runIndex(store, node, { ...FULL, network: "signet" }), /on regtest, not signet/);
  await assert.rejects(runIndex(store, node, { foldOnly: true }), /no finished scan/);
  await assert.rejects(runIndex(store, node, { incremental: true }), /index --full/);
  node.methods.getchainstates = () => ({ chainstates: [{ validated: true }, { validated: false }] });
  await assert.rejects(runIndex(store, node, FULL), /UTXO snapshot/);
});

fullTest("a cut, wrong or incomplete reply is an error that names the height", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  const block = BLOCKS.find(({ hash, height, spent }) =>
    TIPS[0].chain[height] === hash && height > 150 && spent.length > 99
  );
  const noPrevout = block.verbose();
  delete noPrevout.tx[1].vin[0].prevout;
  const broken = () =>
    ReadableStream.from((async function* () {
      yield block.block.subarray(0, 90);
      await systemClock.sleep(20);
      throw new Error("cut on purpose");
    })());
  const cases = [
    ["/rest/block/", () => new Response(block.block.subarray(0, -1)), /ends early/],
    ["/rest/block/", () => new Response(broken()), /cut short/],
    ["/rest/block/", () => new Response(BLOCKS[5].block), /header hashes to/],
    ["/rest/spenttxouts/", () => new Response(Uint8Array.of(1, 0)), /are for 1 transactions/],
    ["/rest/spenttxouts/", () => new Response("undo not available", { status: 404 }), /undo not available/],
    ["getblock", () => Response.json({ result: noPrevout }), /lacks a prevout/],
    ["getblock", () => new Response('{"result":{"hash"'), /broken JSON/],
  ];
  for (const [route, reply, cause] of cases) {
    node.intercept = (what, [hash]) =>
      what === `${route}${block.hash}.bin` || (what === route && hash === block.hash) ? reply() : undefined;
    const run = runIndex(store, node, { ...FULL, source: route === "getblock" ? "rpc" : "rest" });
    await assert.rejects(run, ({ message }) => message.includes(`block ${block.height} `) && cause.test(message));
  }
  assert.equal((await runIndex(store, node, { status: true })).indexed_height, null);
});

fullTest("a build rides out 503s, warm-up and a new cookie, and pauses for a slow node", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  const rpcCookie = store.folder.write(".cookie", node.credentials);
  let [requests, slowCounts] = [0, 0];
  node.intercept = async (what) => {
    if (what === "getblockcount" && slowCounts-- > 0) await systemClock.sleep(900);
    if (what !== "getblock") return;
    if (++requests === 20) {
      slowCounts = 1;
      await systemClock.sleep(1100);
    }
    if (requests === 100) store.folder.write(".cookie", node.credentials = "__cookie__:new");
    if (requests % 31 === 0) return new Response("Work queue depth exceeded", { status: 503 });
    if (requests % 47 === 0) return Response.json({ error: new SimulatedRpcError(-28, "Loading") });
  };
  const summary = await runIndex(store, { url: node.url.replace(/\/\/.*@/, "//") }, {
    ...FULL,
    source: "rpc",
    rpcCookie,
    workers: 1,
  });
  assert.equal(summary.build.pauses, 1);
  await assertIndexAt(store, TIPS[0]);
});

Deno.test("a scan resumes from the last checkpoint that is still on the chain", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode(TIPS[2]);
  const workDir = store.folder.at("elsewhere");
  const options = { tipMargin: 0, checkpointBlocks: 50, workDir };
  assert.equal((await runIndex(store, node, { ...options, scanOnly: true })).published_to, null);
  assert.deepEqual((await runIndex(store, node, { status: true })).unfinished_build.scanned_height, TIPS[2].height);
  node.chain = TIPS[3].chain;
  const { build, heights_exact } = await runIndex(store, node, { ...options, full: true });
  assert.deepEqual([build.resumed, build.blocks_scanned, heights_exact], [true, TIPS[3].height - 199, true]);
  await assertIndexAt(store, TIPS[3]);
  assert.deepEqual([...Deno.readDirSync(workDir)], []);
});

fullTest("a reorg in the middle of a scan is noticed", async () => {
  for (const trigger of ["getblockhash", "/rest/block/"]) {
    await using store = await emptyStore("sqlite");
    await using node = recordedNode(TIPS[2]);
    node.intercept = (what, [height]) => {
      if (what === trigger ? height === 225 : what === `${trigger}${TIPS[2].chain[100]}.bin`) {
        node.chain = TIPS[3].chain;
      }
    };
    assert.equal((await runIndex(store, node, { ...FULL, checkpointBlocks: 60 })).heights_exact, true);
    await assertIndexAt(store, TIPS[3]);
  }
});

fullTest("a short, missing or damaged bucket file is detected, and --restart starts over", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  const flip = (path) =>
    Deno.writeFileSync(path, Deno.readFileSync(path).map((byte, at) => at === 20 ? byte ^ 1 : byte));
  for (
    const [harm, message] of [[(path) => Deno.truncateSync(path, 20), /cut short/], [Deno.removeSync, /missing/], [
      flip,
      /damaged/,
    ]]
  ) {
    await runIndex(store, node, { scanOnly: true, restart: true });
    harm(bucketFiles(store).at(-2));
    const { code, stderr } = await cli(["index", "--fold-only", ...jobFlags(store, node)]);
    assert.equal(code, 1);
    assert.match(stderr, message);
    assert.match(stderr, /--restart/);
    assert.equal((await runIndex(store, node, { status: true })).indexed_height, null);
  }
  await runIndex(store, node, { scanOnly: true, restart: true });
  await runIndex(store, node, { foldOnly: true });
  await assertIndexAt(store, TIPS[0]);
});

fullTest("a SQLite reader keeps the old index through a rebuild, and the next one sees the new", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  await runIndex(store, node, { full: true });
  using reader = new DatabaseSync(store.folder.at("results.index.sqlite"));
  const count = () => reader.prepare("SELECT count(*) AS n FROM address_stats").get().n;
  count();
  node.chain = TIPS[1].chain;
  await runIndex(store, node, { incremental: true });
  node.chain = TIPS[4].chain;
  await runIndex(store, node, { full: true });
  assert.equal(count(), TIPS[1].stats.length);
  reader.close();
  await assertIndexAt(store, TIPS[4]);
  assert.equal([...Deno.readDirSync(store.folder.path)].filter(({ name }) => /\.[\da-f]{16}$/.test(name)).length, 1);
});

fullTest("a PostgreSQL rebuild waits out a reader, and keeps grants and views", async () => {
  await using store = await emptyStore("postgres");
  await using node = recordedNode();
  await runIndex(store, node, FULL);
  const role = uniqueName();
  await store.sql(`CREATE ROLE ${role}; GRANT SELECT, UPDATE (tx_count) ON address_stats TO ${role};
    CREATE VIEW "Funded" WITH (security_barrier) AS SELECT address FROM address_stats;
    CREATE MATERIALIZED VIEW frozen AS SELECT 1 FROM address_stats`);
  node.chain = TIPS[1].chain;
  await assert.rejects(runIndex(store, node, FULL), /materialized view frozen depends on it/);
  await store.sql("DROP MATERIALIZED VIEW frozen");

  await using reader = connect(store.db);
  let rebuild;
  await reader.transaction(async (session) => {
    const count = async () => Number((await session.query("SELECT count(*) FROM address_stats"))[0].count);
    await count();
    rebuild = runIndex(store, node, FULL);
    const waiting = async () =>
      (await store.sql("SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'address_stats'::regclass")).length;
    await until(waiting);
    await until(async () => !await waiting());
    assert.equal(await count(), TIPS[0].stats.length);
  });
  await rebuild;
  await assertIndexAt(store, TIPS[1]);
  const [after] = await store.sql(`SELECT (SELECT count(*) FROM "Funded") AS rows, reloptions::text,
    has_table_privilege('${role}', 'address_stats', 'SELECT') AS reads,
    has_column_privilege('${role}', 'address_stats', 'tx_count', 'UPDATE') AS updates FROM pg_class WHERE relname = 'Funded'`);
  assert.deepEqual(after, { rows: TIPS[1].stats.length, reloptions: "{security_barrier=true}", reads: 1, updates: 1 });
});

Deno.test("--bench times recent blocks and leaves nothing behind", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  const { json } = await cli(["index", "--bench", "50", ...jobFlags(store, node)]);
  const transactions = (hashes) => hashes.reduce((sum, hash) => sum + node.blocks.get(hash).verbose().nTx, 0);
  assert.deepEqual([json.blocks, json.transactions, json.estimate.transactions], [
    50,
    transactions(node.chain.slice(-50)),
    transactions(node.chain),
  ]);
  assert.deepEqual(Object.keys(json.estimate.stores), ["sqlite", "postgres", "clickhouse"]);
  for (const { build_s } of Object.values(json.estimate.stores)) assert.ok(build_s > json.estimate.scan_s);
  assert.deepEqual([...Deno.readDirSync(`${store.dataDir}/regtest`)], []);
});

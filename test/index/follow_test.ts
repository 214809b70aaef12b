import assert from "node:assert/strict";
import { addressTotals } from "../../mod.ts";
import { IndexState } from "../../src/index/index_state.ts";
import { SimulatedChain } from "../../src/sim/chain.ts";
import { SimulatedNode } from "../../src/sim/node.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { moveNode, realNodeTest } from "../support/bitcoind.ts";
import { assertIndexAt, BLOCKS, jobFlags, recordedNode, runIndex, statsOf, TIPS } from "../support/chain.ts";
import { cli, replacing, start } from "../support/cli.ts";
import { until } from "../support/fixtures.ts";
import { assertFigures, recordedBlocks, TIP_TABLES } from "../support/replay.ts";
import { emptyStore, ENGINES, fullTestEachStore, postgresRelay, testEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const FULL = { full: true, tipMargin: 32 };
const STEP = { incremental: true };

for (const source of ["rest", "rpc"]) {
  testEachStore(`followed over ${source} through every reorg, each column stays exact`, async (store) => {
    await using node = recordedNode();
    await runIndex(store, node, { ...FULL, source });
    const undone = [];
    for (const tip of TIPS.slice(1)) {
      node.chain = tip.chain;
      undone.push((await runIndex(store, node, { ...STEP, source })).blocks_undone);
      await assertIndexAt(store, tip);
    }
    assert.deepEqual(undone, [0, 3, 30, 5]);
  });
}

testEachStore("the fork is found with the trail lost, and with a node that never saw our branch", async (store) => {
  await using node = recordedNode(TIPS[2]);
  await runIndex(store, node, FULL);
  Deno.removeSync(store.dataDir, { recursive: true });
  node.chain = TIPS[3].chain;
  await runIndex(store, node, STEP);
  await assertIndexAt(store, TIPS[3]);
  await using stranger = new SimulatedNode(BLOCKS.filter(({ hash }) => TIPS[1].chain.includes(hash)), TIPS[1].chain);
  await runIndex(store, stranger, STEP);
  await assertIndexAt(store, TIPS[1]);
});

testEachStore("with no undo data a reorg is exact, and without the stale blocks nothing changes", async (store) => {
  await using node = recordedNode(TIPS[2]);
  await runIndex(store, node, { full: true, tipMargin: 2 });
  node.chain = TIPS[3].chain;
  node.intercept = (what) =>
    what.includes(TIPS[2].chain[215]) ? new Response("not available (pruned data)", { status: 404 }) : undefined;
  await assert.rejects(runIndex(store, node, STEP), /block 215.*pruned data.*cannot undo/);
  await assertIndexAt(store, TIPS[2]);
  node.intercept = undefined;
  await runIndex(store, node, STEP);
  await assertIndexAt(store, TIPS[3]);
  node.chain = TIPS[4].chain;
  await runIndex(store, node, STEP);
  await assertIndexAt(store, TIPS[4]);
  await assertFigures(store, recordedBlocks(TIPS[4]), TIP_TABLES);
  assert.equal((await runIndex(store, node, { status: true })).heights_exact, true);
});

testEachStore("a node that is only behind is waited for, unless it has rejected our branch", async (store) => {
  await using node = recordedNode(TIPS[1]);
  await runIndex(store, node, { full: true, tipMargin: 45 });
  const heartbeats = await store.sql("SELECT * FROM job_heartbeats");
  node.chain = TIPS[0].chain;
  node.invalidTips = [];
  assert.equal((await runIndex(store, node, STEP)).standing, "node behind");
  await assertIndexAt(store, TIPS[1]);
  assert.deepEqual(await store.sql("SELECT * FROM job_heartbeats"), heartbeats);
  node.invalidTips = [TIPS[1].hash];
  assert.equal((await runIndex(store, node, STEP)).blocks_undone, 40);
  await assertIndexAt(store, TIPS[0]);
});

fullTest("a reorg deeper than the undo data is exact, and that data stays 288 blocks deep", async () => {
  await using store = await emptyStore("sqlite");
  await using fresh = await emptyStore("sqlite");
  const branch = (seed, length) =>
    new SimulatedChain().grow(10, 3, new SeededRandom(1)).grow(length, 3, new SeededRandom(seed));
  const [ours, theirs] = [branch(2, 320), branch(3, 5)];
  await using node = new SimulatedNode([...ours.blocks, ...theirs.blocks], ours.hashes);
  node.chain = ours.hashes.slice(0, 1);
  await runIndex(store, node, FULL);
  node.chain = ours.hashes;
  for (let height = 10; height <= 330; height += 10) await runIndex(store, node, { ...STEP, maxBlocks: 10 });
  assert.deepEqual(await store.sql("SELECT count(*) AS n, min(height) AS oldest FROM address_undo"), [{
    n: 29,
    oldest: 50,
  }]);
  Object.assign(node, { chain: theirs.hashes, invalidTips: [ours.hashes.at(-1)] });
  assert.equal((await runIndex(store, node, STEP)).blocks_undone, 320);
  await runIndex(fresh, node, FULL);
  assert.deepEqual(await statsOf(store), await statsOf(fresh));
});

fullTestEachStore("a reorg in the middle of a run, and two writers at once, corrupt nothing", async (store) => {
  await using node = recordedNode();
  await runIndex(store, node, FULL);
  node.chain = TIPS[2].chain;
  node.intercept = (what) => {
    if (what.includes(TIPS[2].chain[230])) node.chain = TIPS[3].chain;
  };
  const runs = await Promise.all(
    ["a", "b"].map((name) =>
      cli(["index", "--incremental", ...replacing(jobFlags(store, node), "--data-dir", store.folder.at(name))])
    ),
  );
  for (const { code, stderr } of runs) {
    if (store.engine === "clickhouse") assert.match(`${code} ${stderr}`, /^1 .*is written by .*--take-over/);
    else assert.equal(code, 0, stderr);
  }
  if (store.engine === "clickhouse") {
    await runIndex(store, node, { ...STEP, dataDir: store.folder.at("a"), takeOver: true });
    await assert.rejects(runIndex(store, node, STEP), /is written by .*\/a\/regtest/);
  }
  await assertIndexAt(store, TIPS[3]);
});

fullTest("--incremental obeys --max-blocks, and is silent when idle or locked out", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  await runIndex(store, node, { full: true });
  const step = (...flags) => cli(["index", "--incremental", ...jobFlags(store, node), ...flags]);
  const assertSilent = ({ code, stdout, stderr }) => assert.deepEqual([code, stdout, stderr], [0, "", ""]);
  assertSilent(await step());
  node.chain = TIPS[1].chain;
  {
    using _held = new IndexState(`${store.dataDir}/regtest`, "index --full");
    assertSilent(await step());
    assert.match((await cli(["index", "--follow", ...jobFlags(store, node)])).stderr, /index --full.*holds its lock/);
  }
  const { json } = await step("--max-blocks", "7");
  assert.deepEqual([json.blocks_applied, json.indexed_height, json.standing], [7, 207, "more"]);
  assert.equal((await cli(["index", "--status", ...jobFlags(store, node)])).json.lag_blocks, 33);
  assert.equal((await cli(["index", "--status", "--full"])).code, 2);
});

fullTest("--follow applies blocks as they come, rides out a store outage, and exits 0 on SIGTERM", async () => {
  await using store = await emptyStore("postgres");
  await using relay = postgresRelay(store.db);
  await using node = recordedNode();
  await runIndex(store, node, FULL);
  await using follower = start(["index", "--follow", ...replacing(jobFlags(store, node), "--db", relay.db)]);
  const reaching = (tip) =>
    until(async () => (await store.sql("SELECT * FROM address_index_meta"))[0].indexed_hash === tip.hash);
  node.chain = TIPS[1].chain;
  await reaching(TIPS[1]);
  relay.cut();
  node.chain = TIPS[3].chain;
  await until(() => follower.seen.stderr.includes("Will try again"));
  relay.up = true;
  await reaching(TIPS[3]);
  const { code, json } = await follower.kill("SIGTERM");
  assert.deepEqual([code, json.mode], [0, "follow"]);
  await assertIndexAt(store, TIPS[3]);
});

fullTest("an index that the predecessor built is taken over as it is, and called unverified", async () => {
  await using store = await emptyStore("postgres");
  await using node = recordedNode(TIPS[1]);
  const [tip] = TIPS;
  const rows = tip.stats.map((line) => `(${line.replace(/^\w+/, "'$&'").replace(/,$/, ",NULL")}, now())`);
  const recent = JSON.stringify(tip.chain.map((hash, height) => ({ height, hash })).slice(-20));
  await store.sql(`
    CREATE TABLE address_stats (address text COLLATE "und-x-icu" PRIMARY KEY, received_sat bigint NOT NULL, sent_sat bigint NOT NULL,
      tx_count int NOT NULL, first_height int, last_height int, last_spend_height int, updated_at timestamptz);
    CREATE TABLE address_index_meta (id int PRIMARY KEY, indexed_height int NOT NULL, indexed_hash text,
      recent_hashes jsonb NOT NULL, updated_at timestamptz NOT NULL);
    INSERT INTO address_stats VALUES ${rows.join(",")};
    INSERT INTO address_index_meta VALUES (1, ${tip.height}, '${tip.hash}', '${recent}', now())`);
  const trust = async () => (await runIndex(store, node, { status: true, network: "regtest" })).trust;
  assert.equal(await trust(), "unverified");
  for (const next of TIPS.slice(1)) {
    node.chain = next.chain;
    await runIndex(store, node, STEP);
    await assertIndexAt(store, next);
  }
  assert.equal(await trust(), "unverified");
});

fullTestEachStore("address tells a used, an unused, an invalid and another network's address apart", async (store) => {
  await using node = recordedNode();
  const unused = "mzK2FFDEhxqHcmrJw1ysqFkVyhUULo45hZ";
  await assert.rejects(addressTotals(unused, { db: store.db, network: "regtest" }), /no index.*index --full/);
  await runIndex(store, node, FULL);
  const lookUp = (address) => cli(["address", address, ...store.flags]);
  const line = TIPS[0].stats.find((text) => !text.endsWith(","));
  const { json } = await lookUp(line.split(",")[0]);
  assert.deepEqual([Object.values(json).slice(0, 7).join(","), json.used, json.indexed_height], [line, true, 200]);
  assert.deepEqual([(await lookUp(unused)).json.used, (await lookUp(unused)).json.tx_count], [false, 0]);
  for (
    const [text, message] of [[`${unused}x`, /not a valid address/], [
      "1FsSia9rv4NeEwvJ2GvXrX7LyxYspbN2mo",
      /of mainnet, not of regtest/,
    ]]
  ) {
    const { code, stderr } = await lookUp(text);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
});

for (const engine of ENGINES) {
  for (const flags of [["-rest"], []]) {
    realNodeTest(
      `a real node (${flags[0] ?? "no REST"}) is followed through every reorg (${engine})`,
      flags,
      async (node) => {
        await using store = await emptyStore(engine);
        const options = { rpcCookie: node.cookiePath };
        for (const [step, tip] of TIPS.entries()) {
          await moveNode(node, tip, TIPS[step - 1]);
          const summary = await runIndex(store, node, { ...options, ...step === 0 ? FULL : STEP });
          assert.equal(summary.source, step === 0 ? "files" : flags.length > 0 ? "rest" : "rpc");
          await assertIndexAt(store, tip);
        }
        await node.call("invalidateblock", TIPS[0].chain[200]);
        await node.stop();
        await node.launch();
        assert.equal((await runIndex(store, node, { ...options, ...STEP })).indexed_height, 199);
      },
    );
  }
}

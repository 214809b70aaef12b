import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { richList } from "../../mod.ts";
import { parseAddress } from "../../src/bitcoin/address.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { moveNode, realNodeTest } from "../support/bitcoind.ts";
import { TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { assertRichAt, coinNode, fundedAt, richTablesOf, runRich, setInfoAt, snapshotOf } from "../support/coins.ts";
import { scratch } from "../support/fixtures.ts";
import { emptyStore, fullTestEachStore, testEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

fullTestEachStore("at every tip the list equals the node's balances, and the hash the node's", async (store) => {
  await using node = coinNode();
  for (const tip of TIPS) {
    node.chain = tip.chain;
    const summary = await runRich(store, node);
    await assertRichAt(store, tip);
    assert.equal(summary.txoutset_hash, setInfoAt(tip).hash_serialized_3);
    assert.deepEqual(summary.gates, ["hash", "count and total"]);
    const rows = tip.balances.map((line) => line.split(",").map(Number));
    assert.deepEqual(summary.no_address, {
      coins: setInfoAt(tip).txouts - rows.reduce((sum, row) => sum + row[2], 0),
      value_sat: summary.supply_sat - rows.reduce((sum, row) => sum + row[1], 0),
    });
    assert.throws(() => Deno.statSync(node.dumps.at(-1)), Deno.errors.NotFound);
  }
  assert.deepEqual(await store.sql("SELECT job FROM job_heartbeats"), [{ job: "rich-list" }]);
});

fullTestEachStore("a damaged snapshot is refused, and the tables stay as they were", async (store) => {
  await using node = coinNode();
  await runRich(store, node);
  const before = await richTablesOf(store);
  node.chain = TIPS[1].chain;
  const whole = Buffer.from(Deno.readFileSync(snapshotOf(TIPS[1])));
  const changed = (at: number, ...bytes: number[]) =>
    Buffer.from(whole).fill(Buffer.from(bytes), at, at + bytes.length);
  const scriptAt = whole.indexOf(
    parseAddress(TIPS[1].balances[0].split(",")[0], NETWORKS.regtest).script.subarray(3, 20),
  );
  const cases: [Uint8Array, RegExp][] = [
    [changed(scriptAt, whole[scriptAt] ^ 1), /its coins hash to/],
    [whole.subarray(0, -1), /ends/],
    [whole.subarray(0, 40), /ends/],
    [Buffer.alloc(0), /ends/],
    [Buffer.concat([whole, Buffer.of(0)]), /more bytes follow/],
    [changed(51 + 32, 0xfe, 0xff, 0xff, 0xff, 0x01), /claims 33554431 coins/],
    [Buffer.concat([whole.subarray(0, 51 + 32), Buffer.of(1, 0, 2, 1, 0xff, 0xff, 0xff, 0x7f)]), /claims \d+ bytes/],
    [changed(43, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f), /ends/],
    [changed(5, 3), /its version is 3/],
    [changed(0, 0x1f, 0x8b), /not a dumptxoutset file/],
    [changed(7, 0xf9, 0xbe, 0xb4, 0xd9), /snapshot of mainnet, not of regtest/],
    [changed(11, whole[11] ^ 1), /never seen/],
  ];
  for (const [bytes, reason] of cases) {
    const snapshot = store.folder.write("utxo.dat", bytes);
    await assert.rejects(runRich(store, node, { snapshot }), reason);
    assert.equal(Deno.statSync(snapshot).size, bytes.length);
  }
  assert.deepEqual(await richTablesOf(store), before);
});

testEachStore("a snapshot that is stale, or older than the list, is refused", async (store) => {
  await using node = coinNode(TIPS[2]);
  await runRich(store, node);
  await assert.rejects(runRich(store, node, { snapshot: snapshotOf(TIPS[1]) }), /stale branch/);
  await assert.rejects(runRich(store, node, { snapshot: snapshotOf(TIPS[0]) }), /block 200, older than .* 241/);
  await assertRichAt(store, TIPS[2]);
});

fullTest("a given file passes whichever gates there are, and is not published with none", async () => {
  await using store = await emptyStore("sqlite");
  await using plain = coinNode(TIPS[1], { coinstatsindex: false });
  await using indexed = coinNode(TIPS[1]);
  const [snapshot, txoutsetHash] = [snapshotOf(TIPS[0]), TIPS[0].dumptxoutset.txoutset_hash];
  await assert.rejects(runRich(store, plain, { snapshot }), /Nothing can vouch/);
  assert.deepEqual((await runRich(store, plain, { snapshot, dryRun: true })).gates, []);
  await assert.rejects(runRich(store, plain, { snapshot, txoutsetHash: "0".repeat(64) }), /hash to/);
  assert.deepEqual(await store.sql("SELECT * FROM job_heartbeats"), []);
  assert.deepEqual((await runRich(store, plain, { snapshot, txoutsetHash })).gates, ["hash"]);
  assert.deepEqual((await runRich(store, indexed, { snapshot })).gates, ["count and total"]);
  indexed.methods.gettxoutsetinfo = () => ({ ...setInfoAt(TIPS[0]), txouts: 2009 });
  await assert.rejects(runRich(store, indexed, { snapshot }), /2,008 coins .* the node counts 2,009/);
  assert.deepEqual((await runRich(store, plain, { snapshot: snapshotOf(TIPS[1]) })).gates, ["hash", "count and total"]);
});

Deno.test("a dry run needs no node, and a short list cuts ties by address", async () => {
  using folder = scratch();
  const funded = fundedAt(TIPS[0]).map((line) => line.split(","));
  const flags = ["rich-list", "--dry-run", "--snapshot", snapshotOf(TIPS[0]), "--data-dir", folder.path];
  const { json } = await cli(flags);
  assert.deepEqual([json.funded_addresses, json.published_to, json.snapshot_height], [funded.length, null, null]);
  assert.deepEqual(json.leaders.map(({ address }) => address), funded.slice(0, 10).map(([address]) => address));

  await using store = await emptyStore("sqlite");
  await using node = coinNode();
  const top = 1 + funded.findIndex((row, index) => row[1] === funded[index + 1][1]);
  await runRich(store, node, { top });
  const { list } = await richTablesOf(store);
  assert.deepEqual(list.map(({ address }) => address), funded.slice(0, top).map(([address]) => address));
  await assert.rejects(richList({ txoutsetHash: "0".repeat(64) }), /goes with --snapshot/);
});

Deno.test("raw_blocks_bytes counts the blk files, and is null when they cannot be read", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode();
  const measured = async () => {
    await runRich(store, node);
    return Object.values((await store.sql("SELECT raw_blocks_bytes, raw_height FROM chain_stats"))[0]);
  };
  assert.deepEqual(await measured(), [null, null]);
  Deno.mkdirSync(store.folder.at("regtest/blocks"), { recursive: true });
  for (const name of ["blk00000", "blk00001", "rev00000"]) store.folder.write(`regtest/blocks/${name}.dat`, "12345");
  assert.deepEqual(await measured(), [10, 200]);
});

realNodeTest("a real node's dumps give the recorded balances at every tip", ["-coinstatsindex"], async (node) => {
  await using store = await emptyStore("postgres");
  for (const [step, tip] of TIPS.entries()) {
    await moveNode(node, tip, TIPS[step - 1]);
    const summary = await runRich(store, node, { bitcoinDir: node.folder });
    assert.equal(summary.txoutset_hash, tip.dumptxoutset.txoutset_hash);
    assert.ok(summary.raw_blocks_bytes > 500_000);
    await assertRichAt(store, tip);
  }
});

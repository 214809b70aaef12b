import assert from "node:assert/strict";
import { index } from "../../mod.ts";
import { parseAddress } from "../../src/bitcoin/address.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { moveNode, realNodeTest } from "../support/bitcoind.ts";
import { jobFlags, runIndex, TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { coinNode, fundedAt, runRich, scanAt, snapshotOf } from "../support/coins.ts";
import { emptyStore, fullTestEachStore, testEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const FULL = { full: true, tipMargin: 45 };
const RICHEST = TIPS[0].balances[0].split(",");
/** The BIP173 test vector's program, which no fixture pays. */
const UNUSED = "bcrt1qw508d6qejxtdg4y5r3zarvary0c5xw7kygt080";
const trustOf = async (store, node) => (await runIndex(store, node, { status: true })).trust;
const mismatchesOf = (audit: Promise<unknown>) =>
  audit.then(() => [], (error) => error.summary?.mismatches ?? Promise.reject(error));

fullTestEachStore(
  "a snapshot proves every balance, from before the index, after it, or another branch",
  async (store) => {
    await using node = coinNode();
    const verify = (tip, more = {}) => runIndex(store, node, { verify: true, snapshot: snapshotOf(tip), ...more });
    await runIndex(store, node, FULL);
    assert.equal(await trustOf(store, node), "built here");
    assert.equal((await verify(TIPS[0])).checked, fundedAt(TIPS[0]).length);
    assert.equal(await trustOf(store, node), "verified");
    node.chain = TIPS[1].chain;
    const ahead = await verify(TIPS[1]);
    assert.deepEqual([ahead.checked, ahead.blocks_reconciled], [fundedAt(TIPS[0]).length, 40]);
    await runIndex(store, node, { incremental: true });
    assert.equal((await verify(TIPS[0])).checked, fundedAt(TIPS[1]).length);
    node.chain = TIPS[2].chain;
    assert.equal((await verify(TIPS[2])).blocks_reconciled, 3 + 4);
    await assert.rejects(verify(TIPS[1]), /stale branch/);
  },
);

fullTestEachStore("a changed satoshi, a missing row and an extra row each fail the audit", async (store) => {
  await using node = coinNode();
  const [address, balance] = [RICHEST[0], BigInt(RICHEST[1])];
  const row = { address, received_sat: balance + 1n, sent_sat: 0n, tx_count: 1, first_height: 1, last_height: 1 };
  const faults = [
    [{ rows: [{ ...row, last_spend_height: null }] }, { address, index: balance + 1n, expected: balance }],
    [{ removed: [address] }, { address, index: null, expected: balance }],
    [
      { rows: [{ ...row, address: UNUSED, last_spend_height: null }] },
      { address: UNUSED, index: balance + 1n, expected: 0n },
    ],
  ];
  node.methods.scantxoutset = scanAt(TIPS[0]);
  for (const [change, mismatch] of faults) {
    await runIndex(store, node, { full: true, tipMargin: 0 });
    await store.tamper(change);
    for (const how of [{ snapshot: snapshotOf(TIPS[0]) }, { address: [mismatch.address] }]) {
      const found = await mismatchesOf(runIndex(store, node, { verify: true, ...how }));
      assert.deepEqual(found, [{ ...mismatch, field: "balance_sat" }]);
    }
    assert.equal(await trustOf(store, node), "failed audit");
  }
  const { code, json } = await cli(["index", "--verify", "--snapshot", snapshotOf(TIPS[0]), ...jobFlags(store, node)]);
  assert.deepEqual([code, json.passed, json.mismatch_count], [1, false, 1]);
});

testEachStore("the node's scan checks the rich list's top and a sample, reconciled to its block", async (store) => {
  await using node = coinNode();
  await runIndex(store, node, FULL);
  await runRich(store, node);
  node.chain = TIPS[1].chain;
  node.methods.scantxoutset = scanAt(TIPS[1]);
  const top = await runIndex(store, node, { verify: true, sample: 0, address: [UNUSED] });
  assert.deepEqual([top.checked, top.reference_height, top.blocks_reconciled], [21, 240, 40]);
  assert.ok((await runIndex(store, node, { verify: true })).checked > 200);
  assert.equal(await trustOf(store, node), "spot-checked");
});

Deno.test("a damaged snapshot is blamed, and not the index", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode();
  await runIndex(store, node, FULL);
  const bytes = Deno.readFileSync(snapshotOf(TIPS[0]));
  const script = parseAddress(RICHEST[0], NETWORKS.regtest).script;
  bytes[bytes.toHex().indexOf(script.toHex()) / 2 + 9] ^= 1;
  const snapshot = store.folder.write("utxo.dat", bytes);
  await assert.rejects(runIndex(store, node, { verify: true, snapshot }), /does not agree with the node/);
  assert.equal(await trustOf(store, node), "built here");
});

fullTest("the follower waits while a snapshot is compared", async () => {
  await using store = await emptyStore("postgres");
  await using node = coinNode();
  await runIndex(store, node, FULL);
  node.chain = TIPS[1].chain;
  let meanwhile;
  node.intercept = async (what) => {
    if (!what.includes(TIPS[1].chain[230])) return;
    node.intercept = undefined;
    meanwhile = await runIndex(store, node, { incremental: true });
  };
  await runIndex(store, node, { verify: true, snapshot: snapshotOf(TIPS[1]) });
  assert.deepEqual([meanwhile.standing, meanwhile.blocks_applied], ["held by an audit", 0]);
  assert.equal((await runIndex(store, node, { incremental: true })).blocks_applied, 40);
});

Deno.test("a site is compared field by field, and an address that has moved on is skipped", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode();
  await runIndex(store, node, FULL);
  const parse = (tip) => new Map(tip.stats.map((line) => [line.split(",")[0], line.split(",").map(Number)]));
  const [then, now] = [parse(TIPS[0]), parse(TIPS[1])];
  let alter = (reply) => Response.json(reply);
  await using site = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const [, received, sent, txCount, first, last] = now.get(request.url.split("/v1/address/")[1]);
    const heights = { firstSeen: { height: first }, lastActivity: { height: last } };
    return alter({
      confirmedSat: received - sent,
      txCount,
      totalReceivedSat: received,
      totalSentSat: sent,
      ...heights,
    });
  });
  const [moved, still] = [true, false].map((wanted) =>
    [...then.keys()].find((each) => now.get(each)[5] > 200 === wanted)
  );
  const verify = (address: string[], sample = 0) =>
    index({
      db: store.db,
      dataDir: store.dataDir,
      verify: true,
      against: `http://127.0.0.1:${site.addr.port}/`,
      address,
      sample,
    });
  const { checked, skipped } = await verify([moved, still]);
  assert.deepEqual([checked, skipped], [1, 1]);
  assert.ok((await verify([], 40)).checked > 10);
  await assert.rejects(verify([moved]), /proved nothing/);
  alter = (reply) => Response.json({ ...reply, txCount: reply.txCount + 1, firstSeen: { height: 0 } });
  assert.deepEqual((await mismatchesOf(verify([still]))).map(({ field }) => field), ["tx_count", "first_height"]);
  alter = () => new Response("<html>");
  await assert.rejects(verify([still]), /Cannot check .* against the site/);
});

realNodeTest("a real node's scan agrees with the index", [], async (node) => {
  await using store = await emptyStore("sqlite");
  const options = { rpcCookie: node.cookiePath };
  await moveNode(node, TIPS[0]);
  await runIndex(store, node, { ...options, ...FULL });
  await moveNode(node, TIPS[1]);
  const address = TIPS[0].stats.map((line) => line.split(",")[0]);
  const { checked, blocks_reconciled } = await runIndex(store, node, { ...options, verify: true, address });
  assert.deepEqual([checked, blocks_reconciled], [address.length, 40]);
});

testEachStore("a failed audit stands until its own rows pass", async (store) => {
  await using node = coinNode(TIPS[0]);
  node.methods.scantxoutset = scanAt(TIPS[0]);
  await runIndex(store, node, { full: true });
  const [first, second] = (await store.sql("SELECT * FROM address_stats ORDER BY address DESC LIMIT 2"))
    .map(({ updated_at: _, ...row }) => ({
      ...row,
      received_sat: BigInt(row.received_sat),
      sent_sat: BigInt(row.sent_sat),
    }));
  const audit = async (row) => {
    const passed = await runIndex(store, node, { verify: true, sample: 0, address: [row.address] }).then(
      () => true,
      () => false,
    );
    return [passed, await trustOf(store, node)];
  };
  await store.tamper({ rows: [first, second].map((row) => ({ ...row, received_sat: row.received_sat + 1n })) });
  assert.deepEqual([await audit(first), await audit(second)], [[false, "failed audit"], [false, "failed audit"]]);
  await store.tamper({ rows: [first, second] });
  assert.deepEqual([await audit(second), await audit(first)], [[true, "failed audit"], [true, "spot-checked"]]);
});

/** The follower's runs of blocks: how they are cut, undone and resumed. */
import assert from "node:assert/strict";
import { addressTotals } from "../../mod.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { runIndex, statsOf } from "../support/chain.ts";
import { DatedChain, nodeOf, PAYEES } from "../support/dated_chain.ts";
import { assertHistories, ledgerOf, totalsOf } from "../support/ledger.ts";
import { assertFigures, TIP_TABLES } from "../support/replay.ts";
import { emptyStore, testEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const BUILD = { full: true, source: "rpc", tipMargin: 0 };
const STEP = { incremental: true, source: "rpc" };

/** Every column of `address_stats`, from a plain ledger of the blocks. */
async function assertTotals(store, { blocks }) {
  const expected = Array.from(ledgerOf(blocks), ([address, changes]) => {
    const totals = totalsOf(changes, blocks.length);
    const columns = ["received_sat", "sent_sat", "tx_count", "first_height", "last_height", "last_spend_height"];
    return [address, ...columns.map((name) => totals[name])].join();
  });
  assert.deepEqual(await statsOf(store), expected.sort());
}

function moveTo(node, { chain }, length = Infinity) {
  node.invalidTips = [node.chain.at(-1)];
  node.chain = chain.hashes.slice(0, length);
}

/** Each block pays 300 of the same 2,000 addresses. */
function crowded(chain: DatedChain, blocks: number, seed: number) {
  const payees = Array.from({ length: 2000 }, (_, index) => PAYEES.keyhash(new SeededRandom(index + 1)));
  const random = new SeededRandom(seed);
  for (let block = 0; block < blocks; block++) {
    const outputs = Array.from({ length: 300 }, () => ({ ...random.pick(payees), value: random.below(1e6) }));
    chain.add([{ inputs: [], outputs }]);
    chain.grow(1, 1000 * seed + block);
  }
  return chain;
}

testEachStore(
  "many blocks are one commit, and a reorg into their middle needs none of the stale ones",
  async (store) => {
    // A run ends with its month, so these blocks are only hours apart.
    const gaps = [5, 7, 9], start = () => new DatedChain().grow(30, 1, gaps).grow(12, 2, gaps);
    const [ours, theirs] = [start().grow(8, 3, gaps), start().grow(9, 4, gaps)];
    await using node = nodeOf(ours, theirs);
    moveTo(node, ours, 31);
    await runIndex(store, node, { ...BUILD, history: true });
    moveTo(node, ours);
    assert.equal((await runIndex(store, node, STEP)).blocks_applied, 20);
    const undo = store.engine === "clickhouse" ? "address_index_batches" : "address_undo";
    assert.deepEqual(await store.sql(`SELECT height FROM ${undo}`), [{ height: 50 }]);
    await assertFigures(store, ours.blocks);

    await using stranger = nodeOf(theirs);
    // The blocks before the fork are applied again, and count neither as applied nor against the limit.
    const { blocks_undone, blocks_applied, indexed_height } = await runIndex(store, stranger, {
      ...STEP,
      maxBlocks: 2,
    });
    assert.deepEqual([blocks_undone, blocks_applied, indexed_height], [8, 2, 44]);
    await runIndex(store, stranger, STEP);
    await assertFigures(store, theirs.blocks);
    await assertHistories(store, theirs.blocks, [29, 35, 43], 3);
  },
);

for (const history of [true, false]) {
  fullTest(
    `a small --memory cuts runs short, forwards and backwards (${history ? "with" : "no"} history)`,
    async () => {
      await using store = await emptyStore("sqlite");
      const built = crowded(crowded(new DatedChain().grow(12, 1), 5, 2), 12, 3);
      const other = crowded(crowded(new DatedChain().grow(12, 1), 5, 2), 14, 4);
      await using node = nodeOf(built, other);
      await runIndex(store, node, { ...BUILD, history });
      moveTo(node, other);
      const { blocks_undone, blocks_applied } = await runIndex(store, node, { ...STEP, memory: 1 });
      assert.deepEqual([blocks_undone, blocks_applied], [24, 28]);
      // A megabyte holds the records of two or three of these blocks.
      assert.ok((await store.sql("SELECT * FROM address_undo")).length >= 3);
      await assertTotals(store, other);
      await assertFigures(store, other.blocks, history ? undefined : TIP_TABLES);
      if (history) await assertHistories(store, other.blocks, [20, 30, 45], 50);
    },
  );
}

fullTest("random builds, runs and reorgs match a plain ledger and a replay", async () => {
  for (let seed = 1; seed <= Number(Deno.env.get("RUN_SEEDS") ?? 4); seed++) {
    const random = new SeededRandom(seed);
    const history = seed % 2 === 0;
    const segments = Array.from({ length: 5 }, () => [1 + random.below(14), random.below(1e6)]);
    // Each branch shares some of the segments, and then goes its own way.
    const branches = segments.map((_, shared) =>
      [...segments.slice(0, shared), [3 + random.below(20), 1e6 + shared]]
        .reduce((chain, [count, each]) => chain.grow(count, each), new DatedChain())
    );
    await using store = await emptyStore("sqlite");
    await using node = nodeOf(...branches);
    moveTo(node, random.pick(branches));
    await runIndex(store, node, { ...BUILD, history, tipMargin: random.below(10) });
    for (let step = 0; step < 6; step++) {
      const branch = random.pick(branches);
      moveTo(node, branch);
      while ((await runIndex(store, node, { ...STEP, maxBlocks: 3 + random.below(30) })).standing !== "at tip");
      await assertTotals(store, branch);
      await assertFigures(store, branch.blocks, history ? undefined : TIP_TABLES);
      if (history) await assertHistories(store, branch.blocks, [1, random.below(branch.blocks.length)], 4);
    }
  }
});

Deno.test("without history, the search for a last height changes nothing until it ends, and resumes", async () => {
  const sleeper = PAYEES.keyhash(new SeededRandom(1));
  const chainOf = (...lastPayees) => {
    const [chain, random] = [new DatedChain(), new SeededRandom(2)];
    const pay = (payee) => chain.add([{ inputs: [], outputs: [{ ...payee, value: 1e8 }] }]);
    for (let height = 1; height <= 60; height++) pay(height === 3 || height === 7 ? sleeper : PAYEES.taproot(random));
    lastPayees.forEach(pay);
    return chain;
  };
  const [ours, theirs] = [chainOf(sleeper), chainOf(PAYEES.anchor(), PAYEES.anchor())];
  await using store = await emptyStore("sqlite");
  await using node = nodeOf(ours, theirs);
  await runIndex(store, node, BUILD);
  moveTo(node, theirs);
  const read = [];
  const stop = new AbortController();
  node.intercept = (method, [hash, verbosity]) => {
    if (method !== "getblock" || verbosity !== 3 || !theirs.chain.hashes.includes(hash)) return;
    if (read.push(theirs.chain.hashes.indexOf(hash)) === 30) stop.abort(new Error("Stopped"));
  };
  await assert.rejects(runIndex(store, node, STEP, stop.signal), /Stopped/);
  await assertTotals(store, ours);
  const beforeStop = read.splice(0);
  await runIndex(store, node, STEP);
  await assertTotals(store, theirs);
  const down = (from: number, to: number) => Array.from({ length: from - to + 1 }, (_, back) => from - back);
  // The runtime may send the aborted request once more.
  assert.deepEqual([beforeStop, read].map((heights) => [...new Set(heights)]), [down(60, 31), [
    ...down(31, 7),
    61,
    62,
  ]]);
  const { last_height, heights_exact } = await addressTotals(sleeper.address, { db: store.db, network: "regtest" });
  assert.deepEqual([last_height, heights_exact], [7, true]);
});

fullTest("the follower does not build on tables that have lost rows", async () => {
  const chain = new DatedChain().grow(40, 1);
  const losses = {
    address_ranks: "rank = 2",
    address_bands: "bucket = (SELECT max(bucket) FROM address_bands)",
    chain_blocks: "height = 35",
    chain_days: "first_height = 1",
    chain_day_scripts: "day = (SELECT max(day) FROM chain_days)",
    chain_day_cohorts: "day = (SELECT min(day) FROM chain_day_cohorts)",
  };
  for (const [table, lost] of Object.entries(losses)) {
    await using store = await emptyStore("sqlite");
    await using node = nodeOf(chain);
    moveTo(node, chain, 39);
    await runIndex(store, node, { ...BUILD, history: true, workers: 1 });
    await store.sql(`DELETE FROM ${table} WHERE ${lost}`);
    moveTo(node, chain);
    await assert.rejects(runIndex(store, node, STEP), new RegExp(`${table} has lost rows. Rebuild`));
  }
});

testEachStore(
  "a block that lacks its coins' heights takes the ages away, and its undo brings them back",
  async (store) => {
    const chain = new DatedChain().grow(30, 1);
    await using node = nodeOf(chain);
    moveTo(node, chain, 26);
    await runIndex(store, node, { ...BUILD, history: true });
    for (const block of chain.chain.blocks.slice(26)) {
      const json = block.verbose();
      for (const { prevout } of json.tx.flatMap(({ vin }) => vin)) if (prevout) prevout.height = 0;
      node.blocks.set(block.hash, { ...block, verbose: () => json });
    }
    moveTo(node, chain);
    await runIndex(store, node, STEP);
    assert.deepEqual(await store.sql("SELECT * FROM chain_day_ages"), []);
    await assertFigures(store, chain.blocks, ["chain_days", "chain_day_bands", "chain_day_scripts"]);
    moveTo(node, chain, 26);
    await runIndex(store, node, STEP);
    await assertFigures(store, chain.blocks.slice(0, 26));
  },
);

fullTest("a run is worked out again if a rebuild replaces the index at the same block meanwhile", async () => {
  await using store = await emptyStore("sqlite");
  const chain = new DatedChain().grow(30, 1);
  await using node = nodeOf(chain);
  await using lagging = nodeOf(chain);
  for (const each of [node, lagging]) moveTo(each, chain, 26);
  await runIndex(store, node, BUILD);
  moveTo(node, chain);
  let rebuilt;
  node.intercept = async (method, [, verbosity]) => {
    if (method !== "getblock" || verbosity !== 3) return;
    await (rebuilt ??= runIndex(store, lagging, { ...BUILD, history: true, dataDir: store.folder.at("other") }));
  };
  await runIndex(store, node, STEP);
  await assertFigures(store, chain.blocks);
});

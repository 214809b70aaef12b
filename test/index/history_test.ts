import assert from "node:assert/strict";
import { openStore } from "../../src/app/stores.ts";
import { systemClock } from "../../src/base/clock.ts";
import { silentReporter } from "../../src/base/reporter.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { IndexState } from "../../src/index/index_state.ts";
import { runFull } from "../../src/index/runs.ts";
import { ChainNode } from "../../src/node/chain_node.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { addressTotals, series } from "../../mod.ts";
import { recordedFolder } from "../support/block_files.ts";
import { assertIndexAt, recordedNode, runIndex, TIPS } from "../support/chain.ts";
import { DatedChain, nodeOf, PAYEES } from "../support/dated_chain.ts";
import { never } from "../support/fixtures.ts";
import { assertFlows } from "../support/flows.ts";
import { assertHistories } from "../support/ledger.ts";
import { assertFigures, linesOf, recordedBlocks, replay, TIP_TABLES } from "../support/replay.ts";
import { emptyStore, fullTestEachStore, targetOf, testEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const HISTORY = { full: true, history: true, source: "rpc", tipMargin: 0 };
const notesTo = (notes: string[]) => ({ reporter: { note: (note) => notes.push(note), progress() {} } });

/** The same first 150 blocks, then more for each seed. The earliest coins are never spent. */
function branch(...more: [count: number, seed: number][]) {
  const start = new DatedChain().grow(10, 1);
  start.chain.coins.length = 0;
  return more.reduce((chain, next) => chain.grow(...next), start.grow(140, 10));
}

testEachStore(
  "days and changes match a replay when built, followed, reorganised across midnight and rebuilt",
  async (store) => {
    const [built, followed, shallow, deep] = [
      branch([3, 2]),
      branch([3, 2], [2, 3], [4, 4]),
      branch([3, 2], [2, 3], [5, 5]),
      branch([5, 6]),
    ];
    await using node = nodeOf(built, followed, shallow, deep);
    await runIndex(store, node, HISTORY);
    await assertFigures(store, built.blocks);
    await assertHistories(store, built.blocks, [0, 40, 149]);
    assert.ok(replay(built.blocks).chain_day_ages.some((line) => line.includes(",3650,")));
    // The first reorg is undone from the journal, and the second reaches below the build.
    for (const next of [followed, shallow, deep]) {
      node.chain = next.chain.hashes;
      node.invalidTips = next === deep ? [shallow.chain.hashes.at(-1)] : [];
      await runIndex(store, node, { incremental: true });
      await assertFigures(store, next.blocks);
      await assertHistories(store, next.blocks, [149, 151, 154], 2);
    }
    node.chain = followed.chain.hashes;
    await runIndex(store, node, { ...HISTORY, history: false, tipMargin: 1 });
    await assertFigures(store, followed.blocks);
    await assertHistories(store, followed.blocks, [152], 1);
  },
);

fullTest("following a whole chain, and undoing it block by block, matches a replay at every height", async () => {
  for (const [seed, tipMargin] of [[7, 1000], [8, 0]]) {
    await using store = await emptyStore("sqlite");
    const chain = new DatedChain().grow(40, seed), { hashes } = chain.chain;
    await using node = nodeOf(chain);
    await runIndex(store, node, { ...HISTORY, tipMargin });
    node.invalidTips = [hashes.at(-1)];
    for (const length of [...hashes.keys()].map((index) => index + 1).reverse().concat(9, 22, 41)) {
      node.chain = hashes.slice(0, length);
      await runIndex(store, node, { incremental: true });
      await assertFigures(store, chain.blocks.slice(0, length));
      await assertHistories(store, chain.blocks.slice(0, length), [...hashes.keys()], Infinity);
    }
  }
});

fullTest("a build that spills, splits, and is stopped at each phase gives the same days and changes", async () => {
  await using store = await emptyStore("sqlite");
  const chain = new DatedChain().grow(60, 9),
    random = new SeededRandom(1),
    busy = PAYEES.keyhash(random),
    prefix = random.bytes(8);
  // Addresses that share a prefix fall in one bucket, and one address is in every block.
  const crowd = Array.from(
    { length: 5000 },
    () => PAYEES.scripthash(random, Uint8Array.of(...prefix, ...random.bytes(12))),
  );
  for (let block = 0; block < 40; block++) {
    const outputs = [busy, ...Array.from({ length: 400 }, () => random.pick(crowd))].map((payee) => ({
      ...payee,
      value: random.below(1e6),
    }));
    chain.add([{ inputs: [], outputs }]);
    chain.grow(1, 100 + block);
  }
  await using node = nodeOf(chain);
  const options = { ...HISTORY, memory: 1, checkpointBlocks: 25 };
  for (const [phase, after] of [["scan", 6], ["fold", 3]]) {
    const stop = new AbortController();
    let seen = 0;
    const reporter = {
      note() {},
      progress: (progress) => progress.phase === phase && ++seen === after && stop.abort(new Error("Stopped")),
    };
    await assert.rejects(runIndex(store, node, { ...options, reporter }, stop.signal), /Stopped/);
  }
  assert.ok((await runIndex(store, node, { ...options, history: false })).build.resumed);
  await assertFigures(store, chain.blocks);
  await assertHistories(store, chain.blocks, [70, 101, 130], 50);
});

Deno.test("the recorded node's files give the types and ages that its own JSON does, to the build and the follower", async () => {
  await using store = await emptyStore("sqlite");
  using folder = await recordedFolder();
  await using node = recordedNode(TIPS[3]);
  let verbose = 0;
  node.intercept = (method, [, verbosity]) => void (verbose += Number(method === "getblock" && verbosity === 3));
  const { build } = await runIndex(store, node, {
    ...HISTORY,
    source: "files",
    bitcoinDir: folder.path,
    tipMargin: 10,
  });
  await assertFigures(store, recordedBlocks(TIPS[3]));
  assert.ok(verbose < build.blocks_from_node + 10, `${verbose} blocks were fetched as JSON`);
  node.chain = TIPS[4].chain;
  node.invalidTips = [TIPS[3].hash];
  await runIndex(store, node, { incremental: true });
  await assertFigures(store, recordedBlocks(TIPS[4]));
  await assertIndexAt(store, TIPS[4]);
});

Deno.test("over REST the ages are left out with the reason, and the rest is kept", async () => {
  await using store = await emptyStore("sqlite");
  const [chain, notes] = [new DatedChain().grow(40, 1), []];
  await using node = nodeOf(chain);
  await runIndex(store, node, { ...HISTORY, source: "rest", tipMargin: 8, ...notesTo(notes) });
  assert.match(notes.join(), /coin-days destroyed stay empty: the heights of \d+ spent coins are unknown/);
  await assertFigures(store, chain.blocks, [...TIP_TABLES, "chain_days", "chain_day_bands", "chain_day_scripts"]);
  assert.deepEqual(await linesOf(store, "chain_day_ages"), []);
  await assertFlows(store, chain.blocks, ["chain_day_spent_ages", "coin_days_destroyed", "satoshi_days_destroyed"]);
  const { items, note } = await series("coin_days_destroyed", { db: store.db, dataDir: store.dataDir, step: "year" });
  assert.deepEqual([...new Set(items.map((item) => item.coin_days_destroyed))], [null]);
  assert.match(note, /built without coin_days_destroyed.* Run: bitcensus index --full --source files/);
  await assert.rejects(
    series("chain_day_ages", { db: store.db, dataDir: store.dataDir }),
    /lacked the heights.*--source files/,
  );
});

Deno.test("a coinbase that repeats an earlier one overwrites its coin, in the build and in the follower", async () => {
  const chain = new DatedChain().grow(14, 1), miner = { ...PAYEES.pubkey(new SeededRandom(1)), value: 50e8 };
  for (let block = 0; block < 30; block++) chain.add([{ inputs: [], outputs: [miner] }], 1.6e9 + block * 40_000);
  // The simulated txids differ, so the replay is given the equal ones that mainnet has.
  const repeatedCoinbases = { 30: 17, 42: 20 };
  for (const [later, earlier] of Object.entries(repeatedCoinbases)) {
    chain.blocks[later].transactions = chain.blocks[earlier].transactions;
  }
  await using store = await emptyStore("sqlite");
  await using simulated = nodeOf(chain);
  const { origin, username: user, password } = new URL(simulated.url);
  const context = { clock: systemClock, reporter: silentReporter, signal: never };
  using node = new ChainNode({ url: origin, user, password }, { ...context, waitMs: 0 });
  using state = new IndexState(store.folder.at("state"), "test");
  await using opened = openStore(targetOf(store.db), "regtest");
  const job = {
    ...context,
    network: { ...NETWORKS.regtest, repeatedCoinbases },
    node,
    source: "rpc",
    state,
    memoryBytes: 1e7,
  };
  const limits = {
    memoryBytes: 1e7,
    minFreeBytes: 0,
    workers: 1,
    foldThreads: 1,
    checkpointBlocks: 100,
    storeWaitMs: 0,
  };
  await runFull({ ...job, store: await opened.index() }, {
    ...limits,
    bucketFolder: store.folder.at("buckets"),
    tipMargin: 5,
    history: true,
  }, "all");
  await assertFigures(store, chain.blocks);
});

testEachStore("an index that lacks the ranks, bands and blocks gains them with no rebuild", async (store) => {
  const chain = new DatedChain().grow(30, 1), notes = [];
  await using node = nodeOf(chain);
  node.chain = chain.chain.hashes.slice(0, 28);
  await runIndex(store, node, HISTORY);
  // Another program applies a block, as far as the state's row can tell.
  const table = store.engine === "clickhouse" ? "address_index_state_rows" : "address_index_state";
  await store.sql(
    store.engine === "clickhouse"
      ? `ALTER TABLE ${table} UPDATE is_block_hash = '' WHERE 1 SETTINGS mutations_sync = 2`
      : `UPDATE ${table} SET block_hash = ''`,
  );
  node.chain = chain.chain.hashes;
  await runIndex(store, node, { incremental: true, ...notesTo(notes) });
  await assertFigures(store, chain.blocks, TIP_TABLES);
  assert.match(notes.join(), /Reading the index once.*lack blocks that another program applied/);
  await assert.rejects(series("coins", { db: store.db, dataDir: store.dataDir }), /no history of the newest blocks/);
  const { address } = PAYEES.anchor();
  await assert.rejects(
    addressTotals(address, { db: store.db, dataDir: store.dataDir, at: 5 }),
    /no history of the newest/,
  );
  await runIndex(store, node, { ...HISTORY, history: false });
  await assertFigures(store, chain.blocks);
});

fullTestEachStore(
  "the ranks stay exact when the richest 8,000 of 24,000 empty, and when that is undone",
  async (store) => {
    const [chain, random] = [new DatedChain(), new SeededRandom(1)];
    // Many are tied, so their order by address matters too.
    const outputs = Array.from(
      { length: 24_000 },
      (_, index) => ({ ...PAYEES.keyhash(random), value: 1e6 - (index >> 9) }),
    );
    chain.add([{ inputs: [], outputs }]);
    await using node = nodeOf(chain);
    await runIndex(store, node, { full: true, tipMargin: 0 });
    await assertFigures(store, chain.blocks, TIP_TABLES);
    for (let block = 0; block < 2; block++) {
      const coinbase = { inputs: [], outputs: [{ ...PAYEES.taproot(random), value: 5 }] };
      chain.add([coinbase, { inputs: chain.chain.coins.splice(0, 4000), outputs: [{ ...PAYEES.other(), value: 1 }] }]);
      node.blocks.set(chain.chain.hashes.at(-1), chain.chain.blocks.at(-1));
      node.chain = chain.chain.hashes;
      await runIndex(store, node, { incremental: true });
      await assertFigures(store, chain.blocks, TIP_TABLES);
    }
    [node.invalidTips, node.chain] = [[node.chain.at(-1)], node.chain.slice(0, 2)];
    await runIndex(store, node, { incremental: true });
    await assertFigures(store, chain.blocks.slice(0, 2), TIP_TABLES);
  },
);

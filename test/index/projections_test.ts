/** A new column and a new table, through declarations alone. */
import assert from "node:assert/strict";
import { openStore } from "../../src/app/stores.ts";
import { systemClock } from "../../src/base/clock.ts";
import { silentReporter } from "../../src/base/reporter.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { IndexState } from "../../src/index/index_state.ts";
import { TOTALS } from "../../src/index/projections/totals.ts";
import { runFull, runIncremental } from "../../src/index/runs.ts";
import { ChainNode } from "../../src/node/chain_node.ts";
import { exportedPieces } from "../../src/queries/export_formats.ts";
import { openStoreReader } from "../../src/queries/store_reader.ts";
import { declareTable } from "../../src/store/declaration.ts";
import { ADDRESS_STATS } from "../../src/tables/address_index.ts";
import { NONZERO, RECEIVED, SENT } from "../../src/tally/record.ts";
import { assertIndexAt, BLOCKS, recordedNode, runIndex, TIPS } from "../support/chain.ts";
import { never } from "../support/fixtures.ts";
import { fullTestEachStore, targetOf } from "../support/stores.ts";

const WIDER_STATS = declareTable({
  ...ADDRESS_STATS,
  columns: { ...ADDRESS_STATS.columns, outputs: { type: "int", nullable: true, since: 2 } },
});
const SPENDERS = declareTable({
  name: "spenders",
  about: "Each address that has spent more than zero.",
  publication: "by block",
  since: 2,
  key: ["address"],
  columns: {
    address: { type: "text", bytewise: true },
    coins_spent: { type: "int" },
    spent_sat: { type: "bigint" },
    first_spend_height: { type: "int" },
  },
});
const PROJECTIONS = [
  { table: WIDER_STATS, aggregates: { ...TOTALS.aggregates, outputs: { fold: "count", when: RECEIVED } } },
  {
    table: SPENDERS,
    aggregates: {
      coins_spent: { fold: "count", when: SENT | NONZERO },
      spent_sat: { fold: "sum", when: SENT },
      first_spend_height: { fold: "min", when: SENT | NONZERO },
    },
  },
];

/** From the recorded node's own JSON blocks. */
function expectedAt(tip) {
  const [outputs, spenders] = [new Map(), new Map()];
  for (const { height, tx } of tip.chain.map((hash) => BLOCKS.find((block) => block.hash === hash).verbose())) {
    for (const { scriptPubKey: { address } } of tx.flatMap(({ vout }) => vout)) {
      if (address) outputs.set(address, (outputs.get(address) ?? 0) + 1);
    }
    for (
      const { value, scriptPubKey: { address } } of tx.flatMap(({ vin }) => vin.flatMap(({ prevout }) => prevout ?? []))
    ) {
      const [coins, sat, first] = spenders.get(address) ?? [0, 0, height];
      if (address && value > 0) spenders.set(address, [coins + 1, sat + Math.round(value * 1e8), first]);
    }
  }
  const lines = (rows) => Array.from(rows, (row) => row.flat().join()).sort();
  return { outputs: lines(outputs), spenders: lines(spenders) };
}

async function run(store, simulated, work) {
  const { origin, username: user, password } = new URL(simulated.url);
  const context = { clock: systemClock, reporter: silentReporter, signal: never };
  using node = new ChainNode({ url: origin, user, password }, { ...context, waitMs: 0 });
  using state = new IndexState(store.folder.at("state"), "test");
  await using opened = openStore(targetOf(store.db), "regtest");
  const index = await opened.index({ name: "test", takeOver: true }, PROJECTIONS.map(({ table }) => table));
  await work({
    ...context,
    network: NETWORKS.regtest,
    node,
    source: "rest",
    state,
    store: index,
    projections: PROJECTIONS,
  });
}

async function exported(store) {
  await using reader = openStoreReader(targetOf(store.db), "regtest");
  const csv = (table) =>
    reader.tables.read([table], async (view) => {
      const pieces = await Array.fromAsync(exportedPieces(table, "csv", view.pages(table)));
      return pieces.map(({ data }) => data).join("").trim().split("\n").slice(1);
    });
  const outputs = (await csv(WIDER_STATS)).map((line) => line.split(",")).map((cells) => `${cells[0]},${cells.at(-1)}`);
  return { outputs: outputs.sort(), spenders: (await csv(SPENDERS)).sort() };
}

fullTestEachStore(
  "a declared column and projection are migrated, built, followed, reorganised and exported",
  async (store) => {
    await using node = recordedNode();
    const follow = (tip) => (node.chain = tip.chain, run(store, node, (job) => runIncremental(job, 1000)));
    await runIndex(store, node, { full: true });

    // An index that was built without them lacks their past, so they stay unknown.
    await follow({ chain: TIPS[1].chain.slice(0, 204) });
    const migrated = await exported(store);
    assert.deepEqual([migrated.outputs.every((line) => line.endsWith(",")), migrated.spenders], [true, []]);

    const limits = {
      memoryBytes: 2e5,
      minFreeBytes: 0,
      workers: 2,
      foldThreads: 2,
      checkpointBlocks: 100,
      storeWaitMs: 0,
    };
    node.chain = TIPS[1].chain;
    await run(
      store,
      node,
      (job) => runFull(job, { ...limits, bucketFolder: store.folder.at("buckets"), tipMargin: 5 }, "all"),
    );
    assert.deepEqual(await exported(store), expectedAt(TIPS[1]));
    // This reorg is undone from the journal.
    await follow(TIPS[2]);
    assert.deepEqual(await exported(store), expectedAt(TIPS[2]));
    await assertIndexAt(store, TIPS[2]);
    // This one reaches below the build, and is undone by subtraction.
    await follow(TIPS[3]);
    assert.deepEqual(await exported(store), expectedAt(TIPS[3]));
  },
);

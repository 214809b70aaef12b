import assert from "node:assert/strict";
import { ranks, series, UsageError } from "../../mod.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { addUtxoMethods } from "../../src/sim/utxo_set.ts";
import { runIndex } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { runRich } from "../support/coins.ts";
import { DatedChain, nodeOf, PAYEES } from "../support/dated_chain.ts";
import { linesOf, replay } from "../support/replay.ts";
import { serving } from "../support/site.ts";
import { emptyStore, testEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const HISTORY = { full: true, history: true, source: "rpc", tipMargin: 0 };
const where = (store) => ({ db: store.db, dataDir: store.dataDir, network: "regtest" });
const columns = (items, ...names: string[]) => items.map((item) => names.map((name) => item[name]).join());

/**
 * Two blocks a day from 26 December 2023, and each pays 1 BTC to one miner. A median time is that of five blocks before, so
 * 2023 ends with block 17, January with 79, and the last one is alone in 3 February.
 */
function steadyChain() {
  const [chain, miner] = [new DatedChain(), PAYEES.keyhash(new SeededRandom(1))];
  for (let height = 1; height <= 84; height++) {
    chain.add([{ inputs: [], outputs: [{ ...miner, value: 1e8 }] }], Date.UTC(2023, 11, 26, 12 * height - 12) / 1000);
  }
  return chain;
}

testEachStore("flows add up over a step, stocks take its end, and active addresses are not summed", async (store) => {
  const chain = steadyChain();
  await using node = nodeOf(chain);
  await assert.rejects(series("coins", where(store)), /no index yet. Run: bitcensus index --full --history/);
  await runIndex(store, node, HISTORY);
  const ask = async (name: string, options) => (await series(name, { ...where(store), ...options })).items;
  assert.deepEqual(
    columns(
      await ask("chain_days", { step: "month" }),
      "period",
      "height",
      "complete",
      "blocks",
      "supply_sat",
      "new_addresses",
      "active_addresses",
      "active_addresses_daily_mean",
    ),
    [
      "2023-12-01,17,true,17,1700000000,1,,1",
      "2024-01-01,79,true,62,7900000000,0,,1",
      "2024-02-01,84,false,5,8400000000,0,,1",
    ],
  );
  // 1 January 2024 was a Monday. The second week is cut short by `to`.
  assert.deepEqual(
    columns(await ask("blocks", { step: "week", from: "2024", to: "2024-01-09" }), "period", "complete", "blocks"),
    ["2024-01-01,true,14", "2024-01-08,false,4"],
  );
  assert.deepEqual(
    columns(await ask("active_addresses", { from: "2024-02-02" }), "period", "complete", "active_addresses"),
    ["2024-02-02,true,1", "2024-02-03,false,1"],
  );
  // The miner's 17 BTC are in bucket 7, so the bucket of 1 BTC is empty, and has it as "or more".
  const bands = await ask("chain_day_bands", { step: "year", to: "2023" });
  assert.deepEqual(
    columns(bands.slice(6, 9), "floor_sat", "addresses", "addresses_or_more", "supply_share", "supply_share_or_more"),
    ["100000000,0,1,0,1", "1000000000,1,1,1,1", "10000000000,0,0,0,0"],
  );
  assert.deepEqual(
    columns(
      (await ask("chain_day_ages", { from: "2024-01-31", to: "2024-01-31" })).slice(0, 5),
      "min_age_days",
      "coins",
      "coins_or_more",
    ),
    ["0,2,79", "1,12,77", "7,46,65", "30,19,19", "90,0,0"],
  );
  assert.deepEqual(
    columns(await ask("chain_day_scripts", { step: "year" }), "period", "script_type", "coins", "reused_sat"),
    ["2023-01-01,witness_v0_keyhash,17,0", "2024-01-01,witness_v0_keyhash,84,0"],
  );
  assert.match((await series("version_bits", where(store))).note, /No block between those dates sets a version bit/);
  const live = await ranks(where(store));
  assert.deepEqual([live.indexed_height, columns(live.ranks, "rank", "address", "balance_sat")], [
    84,
    replay(chain.blocks).address_ranks,
  ]);
});

testEachStore("a series that the server has kept gives way to the next block, and to a reorg", async (store) => {
  const chains = [[], [3e8], [4e8, 5e8]].map((last) => {
    const [chain, random] = [new DatedChain(), new SeededRandom(1)];
    for (const [day, value] of [...Array.from({ length: 30 }, (_, day) => 10 ** (day % 9)), ...last].entries()) {
      chain.add([{ inputs: [], outputs: [{ ...PAYEES.keyhash(random), value }] }], Date.UTC(2020, 0, day) / 1000);
    }
    return chain;
  });
  await using node = nodeOf(...chains);
  await using server = await serving(["--network", "regtest", ...store.flags]);
  for (const dated of chains) {
    node.chain = dated.chain.hashes;
    await runIndex(store, node, dated === chains[0] ? HISTORY : { incremental: true });
    const expected = replay(dated.blocks);
    for (const encoding of ["gzip", "identity"]) {
      const { json } = await server.get("/v1/series/chain_day_bands", { headers: { "accept-encoding": encoding } });
      assert.equal(json.indexedHash, node.chain.at(-1));
      const filled = json.items.filter(({ addresses }) => addresses > 0);
      assert.deepEqual(
        columns(filled, "period", "bucket", "floorSat", "addresses", "balanceSat").sort(),
        expected.chain_day_bands,
      );
    }
  }
});

fullTest("the command and the routes give the series, in pages, and refuse what they cannot answer", async () => {
  await using store = await emptyStore("sqlite");
  const chain = new DatedChain().grow(60, 1), expected = replay(chain.blocks);
  await using node = nodeOf(chain);
  await runIndex(store, node, { full: true });
  const run = (...args: string[]) => cli([...args, "--network", "regtest", ...store.flags]);
  await using server = await serving(["--network", "regtest", ...store.flags]);
  const none = await server.get("/v1/series/coins");
  assert.deepEqual([none.status, none.json.error], [
    503,
    "There is no history yet. Run: bitcensus index --full --history",
  ]);
  assert.equal((await run("index", "--follow", "--history")).code, 2);
  await runIndex(store, node, HISTORY);

  const names = JSON.parse((await run("series")).stdout).items.map(({ name }) => name);
  const released =
    "blocks transactions bytes fees_sat new_addresses active_addresses supply_sat coins funded_addresses " +
    "chain_days chain_day_bands chain_day_scripts chain_day_ages rich_runs rich_run_bands rich_run_scripts rich_run_ages nodes_days";
  assert.deepEqual(names.filter((name) => released.split(" ").includes(name)), released.split(" "));
  assert.equal(new Set(names).size, names.length);
  const supplies = expected.chain_days.map((line) => line.split(",")).map((cells) =>
    [cells[0], cells[2], cells[3] === "1", cells[10]].join()
  );
  assert.deepEqual((await run("series", "supply_sat", "--format", "csv")).stdout.trim().split("\n"), [
    "period,height,complete,supply_sat",
    ...supplies,
  ]);
  assert.match(
    (await run("series", "chain_day_bands", "--format", "table", "--step", "year")).stdout,
    / 1\.00000000 .* \d+\.\d\d%/,
  );
  assert.equal(
    (await run("export", "chain_day_ages")).stdout.trim().split("\n").length,
    1 + expected.chain_day_ages.length,
  );

  const pagesOf = async (path: string) => {
    const items = [];
    for (let cursor = ""; cursor !== null;) {
      const { json } = await server.get(`${path}?limit=7${cursor && `&cursor=${cursor}`}`);
      items.push(...json.items);
      cursor = json.nextCursor;
    }
    return items;
  };
  assert.deepEqual(
    columns(await pagesOf("/v1/series/supply_sat"), "period", "height", "complete", "supplySat"),
    supplies,
  );
  assert.deepEqual(columns(await pagesOf("/v1/ranks"), "rank", "address", "balanceSat").sort(), expected.address_ranks);
  for (const path of ["supply", "coins?step=hour", "coins?from=2023-02-30", "coins?from=2021&to=2020", "coins?at=1"]) {
    assert.equal((await server.get(`/v1/series/${path}`)).status, 400, path);
  }
  await assert.rejects(series("coins", { ...where(store), to: "yesterday" }), UsageError);

  // Tables that have lost rows must not look like a quiet day, or a short list.
  await store.sql("DELETE FROM chain_day_bands WHERE day = (SELECT max(day) FROM chain_days) AND bucket > 5");
  await store.sql("DELETE FROM address_ranks WHERE rank = 2");
  assert.match((await server.get("/v1/series/chain_day_bands")).json.error, /chain_day_bands has lost/);
  assert.match((await server.get("/v1/ranks")).json.error, /address_ranks has lost/);
  await store.sql("DELETE FROM chain_days WHERE first_height = 1");
  assert.match((await run("series", "blocks")).stderr, /chain_days has lost/);
});

testEachStore("each rich list's bands, types and ages are kept, and a stale block's are replaced", async (store) => {
  const chains = [
    new DatedChain().grow(50, 1),
    new DatedChain().grow(50, 1).grow(30, 2),
    new DatedChain().grow(50, 1).grow(30, 3),
  ];
  await using node = nodeOf(...chains);
  for (const { chain } of [...chains, chains[2]]) {
    node.chain = chain.hashes;
    addUtxoMethods(node, () => chain.coins);
    await runRich(store, node);
  }
  for (const part of ["bands", "scripts", "ages"]) {
    const expected = [chains[0], chains[2]].flatMap(({ blocks }) => {
      const tables = replay(blocks), day = tables.chain_days.at(-1).slice(0, 10);
      return tables[`chain_day_${part}`].filter((line) => line.startsWith(day))
        .map((line) => `${blocks.length - 1},${part === "scripts" ? line.replace(/\d+$/, "") : line}`);
    });
    assert.deepEqual(await linesOf(store, `rich_run_${part}`), expected.sort());
  }
  const { items } = await series("rich_run_ages", where(store));
  assert.deepEqual(
    columns(items.filter(({ min_age_days }) => min_age_days === 0), "height", "coins_or_more", "supply_share_or_more"),
    [chains[0], chains[2]].map(({ chain }) => `${chain.blocks.length - 1},${chain.coins.length},1`),
  );
});

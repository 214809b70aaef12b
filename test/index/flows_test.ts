import assert from "node:assert/strict";
import { series } from "../../mod.ts";
import { AddressEncoder } from "../../src/bitcoin/address_encoder.ts";
import { CoinChanges } from "../../src/bitcoin/coin_changes.ts";
import { difficultyOf, subsidyAt, workOf } from "../../src/bitcoin/mining.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { PoolList } from "../../src/bitcoin/pools.ts";
import { summaryOf } from "../../src/figures/blocks.ts";
import { dailyFiguresOf, INDEX_FORMAT } from "../../src/figures/catalog.ts";
import { DaySums } from "../../src/index/sums/day_sums.ts";
import { runIndex } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { DatedChain, nodeOf, PAYEES } from "../support/dated_chain.ts";
import { duckdb } from "../support/duckdb.ts";
import { publicPath, publicTest, publicText, readBytes } from "../support/fixtures.ts";
import {
  assertFlows,
  flowsOf,
  rateFloorOf,
  resolved,
  subsidyOf,
  total,
  workOf as expectedWork,
} from "../support/flows.ts";
import { assertFigures } from "../support/replay.ts";
import { serving } from "../support/site.ts";
import { emptyStore, fullTestEachStore, testEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";
import { POOLS, variedStart } from "../support/varied_chain.ts";

const HISTORY = { full: true, history: true, source: "rpc", tipMargin: 0 };
const where = (store) => ({ db: store.db, dataDir: store.dataDir, network: "regtest" });
const columns = (items, ...names: string[]) => items.map((item) => names.map((name) => item[name]).join());
const dateOf = ({ day }) => new Date(day * 864e5).toISOString().slice(0, 10);
const yearsOf = (all) => [...Map.groupBy(all.slice(1), (block) => `${dateOf(block).slice(0, 4)}-01-01`)];
const monthsOf = ({ blocks }) => new Set(flowsOf(blocks).address_rank_months.map(({ month }) => month));

testEachStore(
  "every flow matches a replay when built, followed and reorganised across a month's end",
  async (store) => {
    const built = variedStart().vary(4, 4);
    const followed = variedStart().vary(4, 4).vary(3, 5).vary(14, 6, 22);
    const shallow = variedStart().vary(4, 4).vary(3, 5).vary(15, 7, 60);
    const deep = variedStart().vary(24, 8, 22);
    const [beforeEnd, afterEnd] = [built, followed].map(monthsOf);
    assert.deepEqual([...afterEnd.difference(beforeEnd)], ["2023-01-01"]);
    await using node = nodeOf(built, followed, shallow, deep);
    await runIndex(store, node, HISTORY);
    await assertFigures(store, built.blocks);
    for (const next of [followed, shallow]) {
      node.chain = next.chain.hashes;
      await runIndex(store, node, { incremental: true });
      await assertFigures(store, next.blocks);
    }
    // After a new build no block has undo data, so the month's end is taken out by subtraction.
    await runIndex(store, node, HISTORY);
    await assertFigures(store, shallow.blocks);
    for (const next of [built, deep]) {
      [node.chain, node.invalidTips] = [next.chain.hashes, [shallow.chain.hashes.at(-1)]];
      await runIndex(store, node, { incremental: true });
      await assertFigures(store, next.blocks);
    }
  },
);

testEachStore("a year's ratios, bands, percentiles, pools and bits are those of its blocks", async (store) => {
  const chain = variedStart(), all = resolved(chain.blocks), years = yearsOf(all);
  await using node = nodeOf(chain);
  await runIndex(store, node, HISTORY);
  const poolsFile = store.folder.write("pools.json", JSON.stringify(POOLS));
  const ask = async (name: string, more = {}) =>
    (await series(name, { ...where(store), step: "year", poolsFile, ...more })).items;
  const eachYear = (lines) =>
    years.flatMap(([year, own]) =>
      lines(own, own.flatMap(({ payments }) => payments)).map((line) => `${year},${line}`)
    );

  assert.deepEqual(
    columns(await ask("chain_days"), "period", "hash_rate", "fee_share", "segwit_share", "used_space_share"),
    eachYear((own, payments) => {
      const fees = Number(total(payments, ({ fee }) => fee));
      return [[
        Number(total(own, expectedWork)) / (own.at(-1).median - all[own[0].height - 1].median),
        fees / (fees + Number(total(own, subsidyOf))),
        payments.filter(({ hasWitness }) => hasWitness).length / payments.length,
        Number(total(own, ({ weight }) => weight)) / (4e6 * own.length),
      ]];
    }),
  );
  const oldSpends = await ask("chain_day_spent_ages", { where: "min_age_days=365" });
  assert.ok(oldSpends.some(({ coins, coins_or_more }) => coins_or_more > coins));
  assert.deepEqual(
    columns(oldSpends, "period", "coins_or_more", "spent_or_more_sat"),
    eachYear((own) => {
      const old = own.flatMap(({ day, payments }) =>
        payments.flatMap(({ spent }) => spent).filter((coin) => day - coin.day >= 365)
      );
      return [[old.length, total(old, ({ value }) => value)]];
    }),
  );
  assert.deepEqual(
    columns(await ask("chain_day_fee_rates", { where: "floor_sat_per_kvb=1000" }), "period", "transactions_or_more"),
    eachYear((_, payments) => [payments.filter(({ fee, weight }) => 4n * fee >= weight).length]),
  );
  assert.deepEqual(
    columns(await ask("fee_rate_percentiles"), "period", ...[10, 25, 50, 75, 90].map((p) => `p${p}_sat_per_kvb`)),
    eachYear((_, payments) => {
      // Each unit of weight is listed with its rate, so a percentile is a place in that list.
      const units = payments.flatMap((each) => new Array(each.weight).fill(rateFloorOf(each))).sort((a, b) => a - b);
      return [[10, 25, 50, 75, 90].map((percent) => units[Math.ceil(units.length * percent / 100) - 1])];
    }),
  );
  const counted = (labelsOf) =>
    eachYear((own) =>
      Array.from(
        Map.groupBy(own.flatMap(labelsOf), String),
        ([label, { length }]) => [label, length, length / own.length],
      )
    ).sort();
  assert.deepEqual(
    columns(await ask("pools"), "period", "pool", "blocks", "share").sort(),
    counted(({ height }) => chain.pools[height]),
  );
  assert.deepEqual(
    columns(await ask("version_bits"), "period", "bit", "rolled", "blocks", "share").sort(),
    counted(({ version }) => {
      const digits = (version >>> 0).toString(2).padStart(32, "0");
      const bits = [...digits.slice(3)].flatMap((digit, at) => digit === "1" ? [`${28 - at},${28 - at >= 13}`] : []);
      return digits.startsWith("001") ? bits : [];
    }),
  );
  await assert.rejects(series("pools", where(store)), /No list of pools was given.*--pools-file/);
});

/** 300 coins of 21 million BTC each wait for ten years, and then all move once a day. They have no address. */
function whaleChain(days: number) {
  const chain = new DatedChain(), output = { ...PAYEES.other(), value: 21e14 - 1 };
  const add = (time: number, outputs, payments = []) =>
    chain.add([{ inputs: [], outputs }, ...payments], time / 1000, { bits: 0x17030ecd });
  const nothing = [{ ...output, value: 0 }];
  for (let block = 0; block < 12; block++) add(Date.UTC(2015, 0, 9), block === 11 ? Array(300).fill(output) : nothing);
  for (let block = 0; block < 11; block++) add(Date.UTC(2025, 0, 9), nothing);
  for (let day = 1; day <= days; day++) {
    const coins = chain.chain.coins.splice(0).filter(({ value }) => value > 0);
    add(Date.UTC(2025, 0, 9 + day), nothing, coins.map((coin) => ({ inputs: [coin], outputs: [output] })));
  }
  return chain;
}

fullTestEachStore("work, satoshi-days and a year's volume stay exact past 2^63", async (store) => {
  const [short, built, long] = [2, 3, 24].map(whaleChain);
  await using node = nodeOf(built, long);
  await runIndex(store, node, { ...HISTORY, checkpointBlocks: 5 });
  node.invalidTips = [long.chain.hashes.at(-1)];
  // The first step back has no undo data, and subtracts.
  for (const { chain, blocks } of [built, short, long]) {
    node.chain = chain.hashes;
    await runIndex(store, node, { incremental: true });
    await assertFlows(store, blocks);
  }
  const days = flowsOf(long.blocks).chain_days.filter(({ day }) => day >= "2025");
  const names = ["work", "satoshi_days_destroyed", "moved_sat"];
  const sums = names.map((name) => total(days, (day) => day[name]));
  assert.ok(sums.every((sum) => sum > 2n ** 63n));
  assert.equal(sums[2], 24n * 300n * (21n * 10n ** 14n - 1n));
  const ask = async (name: string) => (await series(name, { ...where(store), step: "year", from: "2025" })).items[0];
  assert.deepEqual(columns([await ask("chain_days")], ...names), [sums.join()]);
  assert.equal((await ask("chain_day_spent_ages")).spent_or_more_sat, sums[2]);

  await using server = await serving(["--network", "regtest", ...store.flags]);
  assert.match((await server.get("/v1/series/work?step=year&from=2025")).text, new RegExp(`"work":${sums[0]}}`));
  const out = store.folder.at("days.parquet");
  await cli(["export", "chain_days", "--format", "parquet", "--out", out, "--network", "regtest", ...store.flags]);
  const [row] = await duckdb(
    `SELECT ${names.map((name) => `sum(${name})::text`)} FROM '${out}' WHERE day >= '2025-01-01'`,
  );
  assert.deepEqual(Object.values(row), sums.map(String));
});

fullTest(
  "a server applies a newer list of pools and a reorg to what it has counted, and charts each figure",
  async () => {
    await using store = await emptyStore("sqlite");
    const [first, second] = [variedStart().vary(20, 4), variedStart().vary(21, 5)];
    await using node = nodeOf(first, second);
    await runIndex(store, node, HISTORY);
    const poolsFile = store.folder.write("pools.json", JSON.stringify(POOLS));
    const flags = ["--network", "regtest", "--pools-file", poolsFile, ...store.flags];
    await using server = await serving(flags);
    const assertPools = async ({ pools }, rename = (name: string) => name) => {
      const { items } = (await server.get("/v1/series/pools")).json;
      const found = items.flatMap(({ pool, blocks }) => new Array(blocks).fill(pool));
      assert.deepEqual(found.sort(), pools.slice(1).map(rename).sort());
    };
    await assertPools(first);
    node.chain = second.chain.hashes;
    await runIndex(store, node, { incremental: true });
    await assertPools(second);

    const subjects = ["supply", "holders", "activity", "fees", "mining"];
    const text = (await Array.fromAsync(subjects, (subject) => server.get(`/coins/${subject}`))).map(({ text }) => text)
      .join();
    const charts =
      "exposed_sat difficulty inputs outputs moved_sat subsidy_sat fee_share segwit_share used_space_share " +
      "op_return_outputs op_return_bytes coin_days_destroyed hash_rate spent-ages fee-rates pools version-bits";
    for (const id of charts.split(" ")) {
      const [card] = new RegExp(`<section id="${id}".*?</section>`, "s").exec(text);
      assert.match(card, /class="plot".*class="note"/s, id);
      const csv = await server.get(/href="([^"]+)" download/.exec(card)[1].replaceAll("&amp;", "&"));
      assert.ok(csv.text.split("\n").length > 5, id);
    }
    assert.ok(text.includes("&lt;b&gt;Fish") && !text.includes("<b>Fish"));
    assert.match((await server.get("/v1/series/pools?format=csv")).text, /,'=Quiet,/);
    assert.equal((await server.get(`/v1/series/pools?poolsFile=${poolsFile}`)).status, 400);

    store.folder.write("pools.json", JSON.stringify(POOLS.map((pool) => ({ ...pool, name: `New ${pool.name}` }))));
    await assertPools(second, (name) => name === "unknown" ? name : `New ${name}`);
    for (
      const [content, problem] of [["[]", /lists no pools/], [
        '[{"name":"A","tags":[""],"addresses":[]}]',
        /pool 1 has no valid tags/,
      ], ["<html>", /JSON/]]
    ) {
      store.folder.write("pools.json", content);
      const { status, json } = await server.get("/v1/series/pools");
      assert.deepEqual([status, json.error], [503, "The list of pools cannot be read. The server's log has the cause"]);
      assert.match((await cli(["serve", "--port", "0", ...flags])).stderr, problem);
    }

    // Tables that have lost rows must not look like a quiet day.
    await store.sql("DELETE FROM chain_day_fee_rates WHERE floor_sat_per_kvb = 1000");
    await store.sql("DELETE FROM chain_blocks WHERE height = 50");
    await assert.rejects(series("fee_rate_percentiles", where(store)), /chain_day_fee_rates has lost/);
    await assert.rejects(series("version_bits", where(store)), /chain_blocks has lost/);
  },
);

Deno.test("the subsidy halves as the schedule says, and the first block took 2^32 hashes and a little", () => {
  const heights = [209_999, 210_000, 840_000, 6_929_999, 6_930_000, 64 * 210_000];
  assert.deepEqual(heights.map((height) => subsidyAt(height, NETWORKS.mainnet)), [50e8, 25e8, 3.125e8, 1, 0, 0]);
  assert.deepEqual([workOf(0x1d00ffff), difficultyOf(0x1d00ffff)], [0x100010001n, 1]);
});

/** Runs every rule on one real block, as if each height were a day. */
function sumsOfRealBlock(path: string, height: number, spentHeights = undefined) {
  const [block, spent] = ["block", "spent"].map((part) => readBytes(publicPath(`${path}.${part}.bin`)));
  const network = NETWORKS.mainnet, sums = new DaySums(dailyFiguresOf(INDEX_FORMAT));
  const summary = summaryOf({ height, block }, new AddressEncoder(network));
  const dayOfHeight = Uint16Array.from({ length: height + 1 }, (_, each) => Math.floor(each / 144));
  const coins = new CoinChanges(network).read({ block, spent, spentHeights, height }), day = dayOfHeight[height];
  sums.addBlock({ network, height, day, bits: summary.bits, size: block.length, coins, dayOfHeight });
  const columns = sums.figures.flatMap((figure) =>
    Object.keys(figure.columns ?? {}).map((name) => [name, sums.of(figure)[name].on(day)])
  );
  const partsOf = (table: string, name: string) => {
    const figure = sums.figures.find((each) => each.table?.name === table);
    return figure.parts.map((labels, part) => [Object.values(labels)[0], sums.of(figure)[name].on(day, part)])
      .filter(([, sum]) => sum > 0n);
  };
  return { ...summary, ...Object.fromEntries(columns), partsOf };
}

publicTest("real blocks give their manifests' flows, and their pools", () => {
  const list = new PoolList(publicText("pools-v2.json")), pools = {};
  for (const folder of ["blocks", "more-blocks"]) {
    for (const entry of JSON.parse(publicText(`${folder}/manifest.json`)).filter(({ network }) => network === "main")) {
      const found = sumsOfRealBlock(`${folder}/main-${entry.height}`, entry.height);
      const banded = (name: string) => total(found.partsOf("chain_day_fee_rates", name), ([, sum]) => sum);
      assert.deepEqual(
        [found.inputs, found.outputs, found.fees_sat, banded("fees_sat"), banded("transactions")].map(Number),
        [entry.inputs, entry.outputs, entry.fees_sat, entry.fees_sat, entry.txs - 1],
      );
      pools[entry.height] = list.poolOf(found.coinbase_script, found.coinbase_address);
    }
  }
  assert.deepEqual(
    [210_000, 757_753, 277_647, 739_990, 757_739, 866_342, 91_722].map((height) => pools[height]),
    ["Braiins Pool", "Braiins Pool", "BTC Guild", "Binance Pool", "F2Pool", "MARA Pool", undefined],
  );
});

publicTest("a mainnet block gives the flows that Core's own JSON adds up to", () => {
  const json = JSON.parse(publicText("blocks/main-739990.getblock3.json.gz")), [coinbase, ...payments] = json.tx;
  const satoshis = (amount: number) => BigInt(amount.toFixed(8).replace(".", ""));
  const spent = payments.flatMap(({ vin }) => vin.map(({ prevout }) => prevout));
  const found = sumsOfRealBlock("blocks/main-739990", json.height, spent.map(({ height }) => height));
  const data = json.tx.flatMap(({ vout }) => vout).filter(({ scriptPubKey }) =>
    scriptPubKey.asm.startsWith("OP_RETURN")
  );
  const expected = {
    version: json.version,
    bits: parseInt(json.bits, 16),
    coinbase_script: coinbase.vin[0].coinbase,
    coinbase_address: coinbase.vout[0].scriptPubKey.address,
    weight: BigInt(json.weight),
    subsidy_sat: 625_000_000n,
    moved_sat: total(payments.flatMap(({ vout }) => vout), ({ value }) => satoshis(value)),
    segwit_transactions: BigInt(payments.filter(({ txid, hash }) => txid !== hash).length),
    op_return_outputs: BigInt(data.length),
    op_return_bytes: total(data, ({ scriptPubKey }) => scriptPubKey.hex.length / 2),
    satoshi_days_destroyed: total(
      spent,
      ({ value, height }) => satoshis(value) * BigInt(Math.floor(json.height / 144) - Math.floor(height / 144)),
    ),
  };
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((name) => [name, found[name]])), expected);
  const bands = Map.groupBy(payments, ({ fee, weight }) => rateFloorOf({ fee: satoshis(fee), weight }));
  assert.deepEqual(
    found.partsOf("chain_day_fee_rates", "weight"),
    Array.from(bands, ([floor, some]) => [floor, total(some, ({ weight }) => weight)]).sort((a, b) => a[0] - b[0]),
  );
  assert.equal(difficultyOf(found.bits).toPrecision(15), json.difficulty.toPrecision(15));
});

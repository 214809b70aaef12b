import assert from "node:assert/strict";
import { addressTotals, ranks } from "../../mod.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { runIndex } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { DatedChain, nodeOf, PAYEES } from "../support/dated_chain.ts";
import { assertFlows, flowsOf } from "../support/flows.ts";
import { ledgerOf } from "../support/ledger.ts";
import { replay } from "../support/replay.ts";
import { serving } from "../support/site.ts";
import { emptyStore, fullTestEachStore, testEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";
import { variedStart } from "../support/varied_chain.ts";

const HISTORY = { full: true, history: true, source: "rpc", tipMargin: 0 };
const where = (store) => ({ db: store.db, dataDir: store.dataDir, network: "regtest" });
const lines = (items) => items.map(({ rank, address, balance_sat }) => [rank, address, balance_sat].join());

/** The ranks at the last of `blocks` whose addresses were used by `height`, and sent nothing after it. */
function unspentSince(blocks, height: number) {
  const ledger = ledgerOf(blocks);
  return replay(blocks).address_ranks.filter((line) => {
    const entries = ledger.get(line.split(",")[1]);
    return entries[0].height <= height && !entries.some((entry) => entry.height > height && entry.sent_sat > 0n);
  }).sort((a, b) => parseInt(a) - parseInt(b));
}

testEachStore("ranks at a moment are those of the last month's end, which the answer names", async (store) => {
  const chain = variedStart(), months = Map.groupBy(flowsOf(chain.blocks).address_rank_months, ({ month }) => month);
  assert.deepEqual([...months.keys()], ["2016-11-01", "2016-12-01", "2017-12-01", "2022-12-01"]);
  await using node = nodeOf(chain);
  await runIndex(store, node, HISTORY);
  const [november, december, lastYear, newest] = [...months.values()], { height } = december[0];
  const cases = [
    ["2016-12-31", december, "2016-12-31"],
    ["2016-12", december, "2016-12-31"],
    ["2016-12-30", november, "2016-11-30"],
    ["2016-12-31T23:00:00Z", november, "2016-11-30"],
    [height, december, "2016-12-31"],
    [height - 1, november, "2016-11-30"],
    // No block was mined in the years between, so nothing changed.
    ["2022-11-30", lastYear, "2017-12-31"],
    [chain.blocks.length - 1, newest, "2022-12-31"],
  ];
  for (const [at, rows, monthEnd] of cases) {
    const found = await ranks({ ...where(store), at });
    assert.deepEqual(
      [found.month_end, found.at_height, found.at_hash, lines(found.ranks), found.bands[0].addresses_or_more],
      [monthEnd, rows[0].height, chain.blocks[rows[0].height].hash, lines(rows), BigInt(rows.length)],
      `at ${at}`,
    );
  }
  const richest = await addressTotals(december[0].address, { ...where(store), at: height });
  assert.equal(richest.balance_sat, december[0].balance_sat);
  await assert.rejects(ranks({ ...where(store), at: "2016-11-29" }), /none had ended by then/);
  for (const at of ["2023-01-31", 5000]) await assert.rejects(ranks({ ...where(store), at }), /past the months/);

  const dormant = await ranks({ ...where(store), at: "2017-12-31", unspentSince: 30 });
  assert.deepEqual(lines(dormant.ranks), unspentSince(chain.blocks.slice(0, lastYear[0].height + 1), 30));
});

fullTest("ranks that are unspent since a date need no history, and page in the command and the API", async () => {
  await using store = await emptyStore("sqlite");
  const chain = variedStart(), flags = ["--network", "regtest", ...store.flags];
  await using node = nodeOf(chain);
  await runIndex(store, node, { full: true });
  await assert.rejects(
    ranks({ ...where(store), at: "2017-12-31" }),
    /no history yet. Run: bitcensus index --full --history/,
  );
  const height = chain.blocks.findLastIndex(({ time }) => time < Date.UTC(2020, 0) / 1000);
  const expected = unspentSince(chain.blocks, height);
  assert.ok(expected.length > 10 && expected.length < replay(chain.blocks).address_ranks.length - 10);
  const { stdout, stderr } = await cli(["ranks", "--unspent-since", "2019-12-31", "--format", "csv", ...flags]);
  assert.deepEqual(stdout.trim().split("\n").slice(1).map((line) => line.split(",", 3).join()), expected);
  assert.match(stderr, new RegExp(`${expected.length} were in use by block ${height} and have not spent since`));
  assert.match((await cli(["ranks", "--unspent-since", "2019", ...flags])).stderr, /could be a year or a block/);

  await runIndex(store, node, HISTORY);
  await using server = await serving(flags);
  const pagesOf = async (query: string) => {
    const items = [];
    for (let cursor = ""; cursor !== null;) {
      const { json } = await server.get(`/v1/ranks?limit=7&${query}${cursor && `&cursor=${cursor}`}`);
      items.push(...json.items.map(({ rank, address, balanceSat }) => [rank, address, balanceSat].join()));
      cursor = json.nextCursor;
    }
    return items;
  };
  assert.deepEqual(await pagesOf("unspentSince=2019-12-31"), expected);
  const december = flowsOf(chain.blocks).address_rank_months.filter(({ month }) => month === "2017-12-01");
  assert.deepEqual(await pagesOf("at=2017-12-31"), lines(december));
  await store.sql("DELETE FROM address_rank_months WHERE rank = 2");
  assert.match((await server.get("/v1/ranks?at=2017-12-31")).json.error, /address_rank_months has lost/);
});

fullTest(
  "each month keeps the right 1,000 of many tied holders, in a build that is stopped and in the follower",
  async () => {
    const [chain, random] = [new DatedChain(), new SeededRandom(1)],
      kinds = [PAYEES.keyhash, PAYEES.pubkeyhash, PAYEES.taproot];
    const payees = Array.from({ length: 6000 }, () => random.pick(kinds)(random));
    const outputs = (count: number) =>
      Array.from({ length: count }, () => ({ ...random.pick(payees), value: 1 + random.below(40) }));
    for (let block = 0; block < 20; block++) {
      const { coins } = chain.chain;
      const inputs = Array.from({ length: coins.length >> 2 }, () => chain.chain.take(random.below(coins.length)));
      const payments = inputs.length > 0 ? [{ inputs, outputs: [{ ...PAYEES.other(), value: 1 }] }] : [];
      chain.add([{ inputs: [], outputs: outputs(2500) }, ...payments], Date.UTC(2020, 0, 1 + 12 * block) / 1000);
    }
    await using node = nodeOf(chain);
    await using store = await emptyStore("sqlite");
    const stop = new AbortController();
    let seen = 0;
    const progress = ({ phase }) => phase === "fold" && ++seen === 4 && stop.abort(new Error("Stopped"));
    const options = { ...HISTORY, memory: 1, workers: 2, tipMargin: 6 };
    await assert.rejects(
      runIndex(store, node, { ...options, reporter: { note() {}, progress } }, stop.signal),
      /Stopped/,
    );
    assert.ok((await runIndex(store, node, options)).build.resumed);
    assert.equal(flowsOf(chain.blocks).address_rank_months.length, 5000);
    await assertFlows(store, chain.blocks);
  },
);

fullTestEachStore("every address's changes are exported as plain rows", async (store) => {
  const chain = variedStart().vary(200, 4), flags = ["--network", "regtest", ...store.flags];
  await using node = nodeOf(chain);
  await runIndex(store, node, { full: true });
  assert.match((await cli(["export", "address_changes", ...flags])).stderr, /no history yet/);
  await runIndex(store, node, { ...HISTORY, tipMargin: 20 });
  const expected = [...ledgerOf(chain.blocks)].sort(([a], [b]) => a < b ? -1 : 1).flatMap(([address, entries]) =>
    Array.from(Map.groupBy(entries, ({ height }) => height), ([height, own]) => {
      const sum = (name: string) => own.reduce((total, entry) => total + entry[name], 0n);
      return [address, height, sum("received_sat"), sum("sent_sat"), own.length, own.at(-1).balance_sat].join();
    })
  );
  const { stdout } = await cli(["export", "address_changes", ...flags]);
  assert.deepEqual(stdout.trim().split("\n"), [
    "address,height,received_sat,sent_sat,tx_count,balance_sat",
    ...expected,
  ]);
  if (store.engine === "clickhouse") return;
  await store.sql("DELETE FROM address_changes WHERE address = (SELECT max(address) FROM address_changes)");
  const { code, stderr } = await cli(["export", "address_changes", "--out", store.folder.at("changes.csv"), ...flags]);
  assert.deepEqual([code, /has lost rows/.test(stderr)], [1, true]);
});

/** Figures that are stale, partial or of another chain never pass for current ones. */
import assert from "node:assert/strict";
import { series } from "../../mod.ts";
import { parseAddress } from "../../src/bitcoin/address.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { runIndex, TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { coinNode, fundedAt, runRich } from "../support/coins.ts";
import { DatedChain, nodeOf, PAYEES } from "../support/dated_chain.ts";
import { core, knots, publishRounds, UNTESTED } from "../support/past.ts";
import { serving } from "../support/site.ts";
import { emptyStore, testEachStore } from "../support/stores.ts";

const [LONGER, SHORTER] = TIPS.slice(3);
const where = (store) => ({ db: store.db, dataDir: store.dataDir, network: "regtest" });
const listed = async (site) => {
  const { source, snapshotHeight, entries } = (await site.get("/openbitcoin/v1/rich-list?limit=1")).json;
  return [source, snapshotHeight, entries[0].balanceSat];
};
const richestAt = (tip) => Number(fundedAt(tip)[0].split(",")[1]);

testEachStore("after a reorg to a shorter chain, the snapshot of the longer one is not the newest", async (store) => {
  await using node = coinNode(TIPS[0]);
  await runRich(store, node);
  node.chain = LONGER.chain;
  await runRich(store, node);
  node.chain = SHORTER.chain;
  await runIndex(store, node, { full: true, tipMargin: 0 });
  await using site = await serving(store.flags);
  assert.ok(SHORTER.height < LONGER.height);
  assert.deepEqual(await listed(site), ["live", SHORTER.height, richestAt(SHORTER)]);
  assert.match((await site.get("/rich-list")).text, /from the index/);
  assert.match((await site.get("/rich-list?source=snapshot")).text, /A reorg has taken the block/);
  assert.equal((await site.get("/v1/rich-list")).json.stale, true);
  const heights = async () => (await series("rich_runs", where(store))).items.map(({ height }) => height);
  assert.deepEqual((await heights()).at(-1), TIPS[0].height);

  node.chain = LONGER.chain;
  await runRich(store, node);
  assert.deepEqual([await listed(site), (await heights()).at(-1)], [
    ["snapshot", LONGER.height, richestAt(LONGER)],
    LONGER.height,
  ]);
});

Deno.test("nor is an index that was left on the longer chain", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(LONGER);
  await runIndex(store, node, { full: true, tipMargin: 0 });
  node.chain = SHORTER.chain;
  await runRich(store, node);
  await using site = await serving(store.flags);
  assert.deepEqual(await listed(site), ["snapshot", SHORTER.height, richestAt(SHORTER)]);
});

Deno.test("a cursor goes on while the chain grows, and is gone after a reorg of what it has shown", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[1]);
  await runIndex(store, node, { full: true, history: true, tipMargin: 0 });
  await using site = await serving([...store.flags, "--rpc-url", node.url]);
  const rows = TIPS[1].stats.map((line) => line.split(",")).filter((row) => row[3] > 2 && row[4] < 200);
  const [moved, old] = [rows.find((row) => row[5] === "240")[0], rows.find((row) => row[5] < 200)[0]];
  const lists = (address: string) => [
    (query) => site.get(`/v1/address/${address}/history?${query}`),
    (query) => site.get(`/v1/address/${address}/transactions?${query}`),
    (query) => site.get(`/v1/addresses?history=true&${query}`, { method: "POST", body: `["${address}"]` }),
  ];
  const all = [...lists(moved), ...lists(old)];
  const cursors = await Array.fromAsync(
    all,
    (ask) => ask("limit=1").then(({ json }) => (json.history ?? json).nextCursor),
  );
  const statuses = () =>
    Array.fromAsync(all, (ask, at) => ask(`limit=1&cursor=${cursors[at]}`).then(({ status }) => status));
  assert.deepEqual(await statuses(), Array(6).fill(200));
  node.chain = TIPS[2].chain;
  await runIndex(store, node, { incremental: true });
  assert.deepEqual(await statuses(), [410, 410, 410, 200, 200, 200]);
});

Deno.test("a year that is cut or not over is not complete, and a partial census is no total", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[0]);
  await runIndex(store, node, { full: true, history: true, tipMargin: 0 });
  const check = async (...flags) =>
    (await cli(["status", "--check", "--rpc-url", node.url, ...store.flags, ...flags])).json.problems.filter((text) =>
      /census/.test(text)
    );
  await publishRounds(store, { "2024-06-01T00:00": { a: core(29), b: UNTESTED } });
  await using site = await serving(store.flags);
  assert.match((await check()).join(), /^no census has been complete/);
  assert.deepEqual([
    (await site.get("/api/v1/snapshots/latest/")).status,
    (await site.get("/api/v1/snapshots/")).json.count,
  ], [503, 0]);

  const whole = { a: core(29), b: knots(28) }, partial = { a: core(29), b: UNTESTED };
  await publishRounds(store, {
    "2024-12-30T00:00": whole,
    "2025-06-01T00:00": whole,
    "2026-03-01T00:00": whole,
    "2026-03-02T00:00": partial,
  });
  assert.match((await check()).join(), /^the last complete census was \d+d/);
  const latest = (await site.get("/api/v1/snapshots/latest/")).json;
  assert.deepEqual([latest.timestamp, latest.total_nodes], [Date.UTC(2026, 2, 1) / 1000, 2]);
  assert.equal((await cli(["export", "bitnodes", "--at", "2026-03-02", ...store.flags])).code, 1);

  const years = async (options) =>
    (await series("nodes_days", { ...where(store), step: "year", by: "chain", ...options })).items.map(({ complete }) =>
      complete
    );
  assert.deepEqual([await years({}), await years({ from: "2024-07", to: "2025-11" })], [[true, true, false], [
    false,
    false,
  ]]);
  const [head, ...lines] = (await site.get("/coins/supply_sat?step=year&download=supply_sat")).text.trim().split("\n");
  assert.deepEqual([head.split(",")[2], lines.at(-1).split(",")[2]], ["complete", "false"]);
});

Deno.test("a node that began from a snapshot has no size of all blocks", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[0]);
  Deno.mkdirSync(store.folder.at("regtest/blocks"), { recursive: true });
  store.folder.write("regtest/blocks/blk00000.dat", "12345");
  const size = async () => (await runRich(store, node)).raw_blocks_bytes;
  assert.equal(await size(), 5);
  node.methods.getchainstates = () => ({ chainstates: [{ validated: true }, { validated: false }] });
  assert.equal(await size(), null);
  delete node.methods.getchainstates;
  Deno.mkdirSync(store.folder.at("regtest/chainstate_snapshot"));
  assert.equal(await size(), null);
});

Deno.test("openbitcoin.com's site gets every transaction of a direction, and is told what is unknown", async () => {
  await using store = await emptyStore("sqlite");
  const chain = new DatedChain(),
    address = "mipcBbFg9gMiCh81Kj8tqqdgoZub1ZJRfn",
    { script } = parseAddress(address, NETWORKS.regtest);
  const [pay, other] = [(value) => ({ address, script, value }), (value) => ({ ...PAYEES.other(), value })];
  const expected = { in: [], out: [] };
  for (let height = 1; height <= 130; height++) {
    const coin = height % 3 === 0 && chain.chain.coins.find((each) => each.address === address);
    chain.add([
      { inputs: [], outputs: [pay(1e6 + height), other(1)] },
      ...coin ? [{ inputs: [coin], outputs: [other(coin.value)] }] : [],
    ]);
    expected.in.unshift(1e6 + height);
    if (coin) expected.out.unshift(-coin.value);
  }
  await using node = nodeOf(chain);
  await using site = await serving([...store.flags, "--network", "regtest", "--rpc-url", node.url]);
  const get = async (path: string) => (await site.get(`/openbitcoin/v1/${path}`)).json;
  await runIndex(store, node, { full: true, tipMargin: 0 });
  const bare = await get(`address/${address}`);
  assert.deepEqual([bare.historyUnavailable, bare.unconfirmedSat, bare.txCount], [true, null, 173]);
  // It has spent its first coin, and no snapshot says which is now its oldest.
  assert.equal((await get("rich-list")).entries.find((entry) => entry.address === address).firstSeen, null);

  await runIndex(store, node, { full: true, history: true, tipMargin: 0 });
  assert.equal((await get(`address/${address}`)).historyUnavailable, false);
  for (const [dir, deltas] of Object.entries(expected)) {
    const pages = await Array.fromAsync(
      { length: 10 },
      (_, at) => get(`address/${address}/txs?dir=${dir}&page=${at + 1}`),
    );
    assert.deepEqual(pages.flatMap(({ txs }) => txs.map(({ deltaSat }) => deltaSat)), deltas);
    assert.deepEqual([pages[0].pages, pages[0].latestOnly], [Math.ceil(deltas.length / 15), false]);
  }
});

Deno.test("its rich list dates each address by its oldest coin, as the node's snapshot does", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[0]);
  await runIndex(store, node, { full: true, tipMargin: 0 });
  await runRich(store, node);
  await using site = await serving(store.flags);
  const { source, entries } = (await site.get("/openbitcoin/v1/rich-list?limit=1000")).json;
  assert.deepEqual(
    [source, entries.map(({ firstSeen }) => firstSeen)],
    ["live", fundedAt(TIPS[0]).slice(0, 1000).map((line) => line.split(",")[3])],
  );
});

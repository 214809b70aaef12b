import assert from "node:assert/strict";
import * as fc from "fast-check";
import { addressHistory, addressTotals, addressTransactions, wallet } from "../../mod.ts";
import { packRow, unpackRow } from "../../src/figures/addresses/change_packing.ts";
import { addressRecordOf } from "../../src/figures/addresses/record.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { recordedNode, runIndex, TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { coinNode, scanAt } from "../support/coins.ts";
import { DatedChain, nodeOf, PAYEES } from "../support/dated_chain.ts";
import { assertHistories, booksOf, historyOf, ledgerOf, totalsOf } from "../support/ledger.ts";
import { recordedBlocks } from "../support/replay.ts";
import { serving } from "../support/site.ts";
import { emptyStore, testEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const HISTORY = { full: true, history: true, tipMargin: 0 };
const placeOf = ({ db, dataDir }) => ({ db, dataDir });
const BUSY = PAYEES.taproot(new SeededRandom(1));
const LEDGER = ledgerOf(recordedBlocks(TIPS[1]));
const [BUSIEST, ENTRIES] = [...LEDGER].reduce((most, each) => each[1].length > most[1].length ? each : most);

/** One address spends to itself twice in each block, so its lifetime totals soon pass 2^53. */
function busyChain(blocks: number, seed = 1) {
  const chain = new DatedChain(), { coins } = chain.chain;
  chain.add([{ inputs: [], outputs: [{ ...BUSY, value: 9e14 + 1 }, { ...BUSY, value: 9e14 + 3 }] }]);
  for (let block = 2; block <= blocks; block++) {
    const fee = block > 100 ? seed : 1;
    const own = coins.splice(0).filter(({ address }) => address);
    chain.add([
      { inputs: [], outputs: [{ ...PAYEES.other(), value: 1 }] },
      ...own.map((coin) => ({ inputs: [coin], outputs: [{ ...BUSY, value: coin.value - fee * block }] })),
    ]);
  }
  return chain;
}

async function allPages(read: (cursor?: string) => Promise<{ items; next_cursor }>) {
  const items = [];
  let cursor = undefined;
  while (cursor !== null) {
    const page = await read(cursor);
    assert.ok(page.items.length > 0);
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

Deno.test("a packed row gives back any totals and changes", () => {
  const amount = fc.oneof(
    fc.constant(0n),
    fc.bigInt(0n, 2n ** 63n - 1n),
    fc.integer({ min: 0, max: 62 }).map((bit) => 1n << BigInt(bit)),
  );
  const change = fc.record({
    height: fc.integer({ min: 1, max: 1e6 }),
    received: amount,
    sent: amount,
    txCount: fc.nat(),
  });
  return fc.assert(fc.property(change, fc.array(change, { minLength: 1 }), (first, steps) => {
    let { height } = first;
    const before = {
      address: "a",
      received_sat: first.received,
      sent_sat: first.sent,
      tx_count: first.txCount,
      first_height: 0,
      last_height: height,
      last_spend_height: first.sent > 0n ? 0 : null,
    };
    const changes = steps.map((step) => ({ ...step, height: height += step.height, added: undefined }));
    const row = packRow(addressRecordOf(1), { before, changes });
    assert.deepEqual(unpackRow(addressRecordOf(1), row, 0), { before, changes });
    assert.equal(JSON.stringify(row.changes), `"${row.changes}"`);
  }));
});

testEachStore(
  "a busy address is exact past 2^53, page by page, and after a reorg that cuts into its packed rows",
  async (store) => {
    const [chain, other] = [busyChain(103), busyChain(104, 2)];
    await using node = nodeOf(chain, other);
    await runIndex(store, node, { ...HISTORY, tipMargin: 1 });
    node.chain = other.chain.hashes;
    assert.equal((await runIndex(store, node, { incremental: true })).heights_exact, true);
    const heights = store.engine === "clickhouse" ? [1, 14, 15, 100, 101] : [...other.blocks.keys()];
    await assertHistories(store, other.blocks, heights);
    const expected = historyOf(ledgerOf(other.blocks).get(BUSY.address));
    const pages = await allPages((cursor) => addressHistory(BUSY.address, { ...placeOf(store), limit: 26, cursor }));
    assert.deepEqual(pages, expected);
    await using server = await serving(store.flags);
    const { received_sat } = totalsOf(ledgerOf(other.blocks).get(BUSY.address), 77);
    assert.ok(received_sat > 2n ** 53n);
    assert.match(
      (await server.get(`/v1/address/${BUSY.address}?at=77`)).text,
      new RegExp(`"totalReceivedSat":${received_sat},`),
    );
  },
);

Deno.test("a time means the blocks before the first whose own time is later, however the times are ordered", async () => {
  await using store = await emptyStore("sqlite");
  const [chain, start] = [new DatedChain(), Date.UTC(2020, 0, 1) / 1000];
  // Block 20 is nine days ahead of those around it, and block 50 of the follower's is three.
  const times = Array.from(
    { length: 70 },
    (_, index) => start + 6 * 3600 * (index + ({ 19: 36, 49: 12, 30: -3 }[index] ?? 0)),
  );
  for (const time of times) chain.add([{ inputs: [], outputs: [{ ...BUSY, value: 1 }] }], time);
  await using node = nodeOf(chain);
  await runIndex(store, node, { ...HISTORY, tipMargin: 55 });
  const heightAt = async (at) => (await addressTotals(BUSY.address, { ...placeOf(store), at })).at_height;
  for (const time of times.slice(0, -1).flatMap((time) => [time - 1, time])) {
    assert.equal(await heightAt(time), times.findIndex((each) => each > time), String(time));
  }
  const spellings = [
    "2020-01-02",
    "2020-01-02T18:00",
    "2020-01-02 18:00:00 UTC",
    "2020-01-02T20:00:00+02:00",
    "2020-01-02T20:00 02:00",
    "2020-01-02T18:00:00.000Z",
    8,
  ];
  for (const at of spellings) assert.equal(await heightAt(at), 8, String(at));
  for (const at of ["2020-02-30", "01/02/2020", "2020-13", "-1", "yesterday", "2020-01-02T25:00"]) {
    await assert.rejects(heightAt(at), /is not a height, a date/);
  }
  await assert.rejects(heightAt("2009-01-01"), /before the first block/);
  // The last block is at 06:00, so that day may have more.
  for (const at of [71, "2020-01-18", "9999-01-01"]) {
    await assert.rejects(heightAt(at), /past the indexed block, 70 of 2020-01-18T06:00.*index --incremental/);
  }
});

fullTest("transactions are those that the recorded node lists, over REST and with only getblock allowed", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode(TIPS[1]);
  await runIndex(store, node, { ...HISTORY, tipMargin: 5 });
  await assertHistories(store, recordedBlocks(TIPS[1]), [120, 170, 203], 300);
  const options = { ...placeOf(store), rpcUrl: node.url }, fetched = new Set();
  node.intercept = (what) => void (what.startsWith("/rest/block/") && fetched.add(what));
  node.whitelist = [];
  assert.deepEqual(
    (await addressTransactions(BUSIEST, options)).items,
    booksOf(recordedBlocks(TIPS[1]), [BUSIEST]).transactions,
  );
  assert.equal(fetched.size, historyOf(ENTRIES).length);
  assert.ok(historyOf(ENTRIES).some(({ tx_count }) => tx_count > 1));
  [node.rest, node.whitelist] = [false, ["getblock"]];
  await using server = await serving([...store.flags, "--rpc-url", node.url]);
  const txids = await allPages(async (cursor) => {
    const { json } = await server.get(
      `/v1/address/${BUSIEST}/transactions?limit=7${cursor ? `&cursor=${cursor}` : ""}`,
    );
    return { items: json.items.map(({ txid }) => txid), next_cursor: json.nextCursor };
  });
  assert.deepEqual(txids, ENTRIES.map(({ txid }) => txid).reverse());

  node.whitelist = [];
  const refused = await server.get(`/v1/address/${BUSIEST}/transactions`);
  assert.deepEqual([refused.status, /needs the node/.test(refused.text), refused.text.includes("127.0.0.1")], [
    503,
    true,
    false,
  ]);
  assert.match(server.seen.stderr, /does not let this user call getblock/);
  assert.equal((await server.get(`/v1/address/${BUSIEST}/history`)).status, 200);
});

fullTest("the routes answer a question about the past, or refuse it", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode(TIPS[1]);
  await runIndex(store, node, { full: true });
  await using server = await serving(store.flags);
  const get = (rest: string) => server.get(`/v1/address/${BUSIEST}${rest}`);
  const post = (body) =>
    server.get("/v1/addresses", { method: "POST", body: typeof body === "string" ? body : JSON.stringify(body) });
  for (const rest of ["?at=2025-01-01", "?height=100", "/history", "/transactions"]) {
    assert.deepEqual((await get(rest)).json, {
      error: "There is no history yet. Run: bitcensus index --full --history",
    });
  }
  assert.deepEqual((await get("")).json.firstSeen, { height: ENTRIES[0].height, time: ENTRIES[0].time });
  const addresses = [...LEDGER.keys()].slice(0, 999).concat(BUSIEST.toString());
  const balanceAt = (height) =>
    [...new Set(addresses)].reduce((sum, each) => sum + Number(totalsOf(LEDGER.get(each), height).balance_sat), 0);
  assert.equal((await post({ addresses })).json.balanceSat, balanceAt(Infinity));

  await runIndex(store, node, HISTORY);
  for (const rest of ["?at=150", "?height=150"]) {
    const { json } = await get(rest), { balance_sat, tx_count } = totalsOf(ENTRIES, 150);
    assert.deepEqual([json.confirmedSat, json.txCount], [Number(balance_sat), tx_count]);
    assert.deepEqual([json.at.height, json.at.hash, json.indexedHeight], [150, TIPS[1].chain[150], TIPS[1].height]);
  }
  const [newest, next] = historyOf(ENTRIES), page = (await get("/history?limit=1")).json;
  assert.deepEqual(page.items, [{
    height: newest.height,
    time: newest.time,
    receivedSat: Number(newest.received_sat),
    sentSat: Number(newest.sent_sat),
    balanceSat: Number(newest.balance_sat),
    txCount: newest.tx_count,
  }]);
  assert.equal((await get(`/history?cursor=${page.nextCursor}`)).json.items[0].height, next.height);
  const past = (await post({ addresses, at: 150, history: true })).json;
  assert.deepEqual([past.balanceSat, past.items.length], [balanceAt(150), new Set(addresses).size]);
  assert.deepEqual(
    past.history.items.map(({ balanceSat }) => balanceSat),
    past.history.items.map(({ height }) => balanceAt(height)),
  );
  assert.ok(past.history.items.length > 20);

  for (
    const [ask, message] of [
      [() => get("?date=2025-01-01"), /no option named "date". There are: at, height/],
      [() => get("?at=1&height=2"), /not both/],
      [() => get("?at=9999"), /past the indexed block/],
      [() => get("/history?cursor=x"), /cursor must be/],
      [() => get("/transactions?limit=101"), /from 1 to 100/],
      [() => post({ addresses: [...addresses, BUSIEST] }), /1,001 addresses, and the limit is 1,000/],
      [() => post({ addresses: [BUSIEST, "nonsense"] }), /^addresses\[1\]: "nonsense" is not a valid address/],
      [() => post({ addresses: [7] }), /must be text/],
      [() => post({ addresses, date: "2025-01-01" }), /no option named "date"/],
      [() => post({}), /Give an address/],
      [() => post("addresses"), /must be JSON/],
      [() => post(" ".repeat(500_001)), /larger than the limit/],
    ]
  ) {
    const { status, json } = await ask();
    assert.match(json.error, message);
    assert.equal(status, 400);
  }
  assert.equal((await server.get("/v1/addresses")).status, 405);
  assert.match((await get("/transactions")).json.error, /needs the node/);
});

Deno.test("the command takes several addresses, a spreadsheet's column or groups of four, and prints CSV", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode(TIPS[1]);
  await runIndex(store, node, HISTORY);
  const run = (...args) => cli(["address", ...args, ...store.flags]);
  const csv = await run(...BUSIEST.match(/.{1,4}/g), "--history", "--format=csv");
  assert.deepEqual(csv.stdout.trim().split("\n"), [
    "height,time,received_sat,sent_sat,balance_sat,tx_count",
    ...historyOf(ENTRIES).map((item) => Object.values(item).join()),
  ]);
  const three = [...LEDGER].filter(([, own]) => totalsOf(own, 160).balance_sat > 0n).slice(0, 3).map(([address]) =>
    address
  );
  const sum = Number(three.reduce((total, each) => total + totalsOf(LEDGER.get(each), 160).balance_sat, 0n));
  const file = store.folder.write(
    "list.csv",
    `\ufeffAddress,\r\n"${three[0]}",\r\n,\r\n# savings\r\nbitcoin:${three[1]}?label=a,b\r\n`,
  );
  assert.equal((await run("--file", file, three[2], three[0], "--at=160")).json.balance_sat, sum);
  assert.match(
    (await run(...three, "--at=160", "--format=table")).stdout,
    new RegExp(`balance +${(sum / 1e8).toFixed(8)} BTC`),
  );
  const labelled = await run("--file", store.folder.write("two.csv", `${three[0]}\n${three[1]};rent\n`));
  assert.deepEqual([labelled.code, /Line 2 of .* has several columns/.test(labelled.stderr)], [2, true]);
});

fullTest("a lost row gives an error and never a stale balance, and the audit finds it", async () => {
  await using store = await emptyStore("sqlite");
  const chain = busyChain(90), entries = ledgerOf(chain.blocks).get(BUSY.address);
  await using node = nodeOf(chain);
  for (const offset of [0, 2, -1]) {
    await runIndex(store, node, HISTORY);
    const { height } = (await store.sql("SELECT height FROM address_changes ORDER BY height")).at(offset);
    await store.sql(`DELETE FROM address_changes WHERE height = ${height}`);
    let refused = 0;
    for (let at = 0; at <= 90; at++) {
      await addressTotals(BUSY.address, { ...placeOf(store), at }).then(
        ({ balance_sat }) => assert.equal(balance_sat, totalsOf(entries, at).balance_sat),
        ({ message }) => assert.match(message, /has lost rows/, String(refused++)),
      );
    }
    assert.ok(refused > 0);
    await assert.rejects(addressHistory(BUSY.address, placeOf(store)), /has lost rows/);
    await assert.rejects(wallet([BUSY.address], { ...placeOf(store), history: true }), /has lost rows/);
  }

  await using recorded = coinNode(TIPS[1]);
  recorded.methods.scantxoutset = scanAt(TIPS[1]);
  await runIndex(store, recorded, HISTORY);
  const { figures } = await runIndex(store, recorded, { verify: true, sample: 1 });
  assert.deepEqual(
    [{ count: figures.histories }],
    await store.sql("SELECT count(DISTINCT address) AS count FROM address_changes"),
  );
  await store.sql("DELETE FROM address_changes WHERE address = $1", [BUSIEST]);
  await assert.rejects(runIndex(store, recorded, { verify: true, sample: 1 }), ({ summary }) => {
    assert.deepEqual(summary.figures.mismatches.map(({ table, row }) => [table, row]), [["address_changes", BUSIEST]]);
    return true;
  });
});

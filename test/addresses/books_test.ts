import assert from "node:assert/strict";
import { addressCoins, index, wallet, walletCoins, walletTransactions, walletTransactionsCsv } from "../../mod.ts";
import { withResults } from "../../src/app/ask.ts";
import { READER_OPTIONS } from "../../src/app/options/store_options.ts";
import { NEVER } from "../../src/base/abort.ts";
import { completeOptions } from "../../src/base/options.ts";
import { silentReporter } from "../../src/base/reporter.ts";
import { WALLET } from "../../src/queries/wallets/balance.ts";
import { WALLET_COINS } from "../../src/queries/wallets/coins.ts";
import { WALLET_TRANSACTIONS } from "../../src/queries/wallets/transactions.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { realNodeTest } from "../support/bitcoind.ts";
import { recordedNode, runIndex, TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { DatedChain, nodeOf, PAYEES } from "../support/dated_chain.ts";
import { booksOf, ledgerOf } from "../support/ledger.ts";
import { recordedBlocks } from "../support/replay.ts";
import { serving } from "../support/site.ts";
import { emptyStore, fullTestEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const HISTORY = { full: true, history: true, tipMargin: 0 };
const placeOf = ({ db, dataDir }, node) => ({ db, dataDir, rpcUrl: node.url });

/** Asks questions of one open store, since each call of the library starts a thread. */
const withAsker = (place, work) =>
  withResults(
    completeOptions(READER_OPTIONS, place),
    { signal: NEVER, reporter: silentReporter },
    (context) =>
      work((question, addresses, input = {}, limits = {}) =>
        question.answer(
          { ...context, limits: { ...context.limits, ...limits } },
          input,
          addresses.map((text) => ({ text })),
        )
      ),
  );

async function allItems(ask, cursor = undefined) {
  const { items, next_cursor } = await ask(cursor);
  return next_cursor === null ? items : [...items, ...await allItems(ask, next_cursor)];
}

/** Compares random wallets, periods and page sizes with the slow ledger. */
async function checkRandomWallets(place, blocks, trials: number) {
  const random = new SeededRandom(1), addresses = [...ledgerOf(blocks).keys()], seen = new Set();
  await withAsker(place, async (ask) => {
    for (let trial = 0; trial < trials; trial++) {
      const share = random.pick([2, 3, 10, 50]);
      const own = [random.pick(addresses), ...addresses.filter(() => random.below(share) === 0)];
      const [from, to] = [random.below(blocks.length), blocks.length - 1 - random.below(20)].sort((a, b) => a - b);
      const { transactions, coins } = booksOf(blocks.slice(0, to + 1), own);
      const inPeriod = transactions.filter(({ height }) => height >= from);
      const period = await ask(WALLET_TRANSACTIONS, own, { from, to });
      assert.deepEqual(period.items, inPeriod);
      assert.deepEqual(
        [period.opening_balance_sat, period.closing_balance_sat],
        [transactions[inPeriod.length]?.balance_sat ?? 0n, transactions[0]?.balance_sat ?? 0n],
      );
      const limit = 1 + random.below(Math.ceil(transactions.length / 2));
      const pages = (question) => allItems((cursor) => ask(question, own, { at: to, limit, cursor }));
      assert.deepEqual(await pages(WALLET_TRANSACTIONS), transactions);
      assert.deepEqual((await ask(WALLET_COINS, own, { at: to })).items, coins);
      for (const { coinbase, fee_sat, sent_sat, net_sat } of inPeriod) {
        seen.add(
          coinbase ? "mined" : fee_sat === null ? sent_sat ? "shared" : "paid" : -net_sat > fee_sat ? "pays" : "moves",
        );
      }
    }
  });
  return [...seen].sort();
}

Deno.test("random wallets' transactions, fees, periods, pages and coins are those of a plain ledger", async () => {
  await using store = await emptyStore("sqlite");
  const chain = new DatedChain().grow(70, 5);
  await using node = nodeOf(chain);
  await runIndex(store, node, HISTORY);
  const kinds = await checkRandomWallets(placeOf(store, node), chain.blocks, 25);
  assert.deepEqual(kinds, ["mined", "moves", "paid", "pays", "shared"]);
});

fullTestEachStore("the recorded node's wallets have the same books with only getblock allowed", async (store) => {
  await using node = recordedNode(TIPS[1]);
  await runIndex(store, node, HISTORY);
  [node.rest, node.whitelist] = [false, ["getblock"]];
  await checkRandomWallets(placeOf(store, node), recordedBlocks(TIPS[1]), store.engine === "sqlite" ? 6 : 2);
});

const random = new SeededRandom(2);
const [FIRST, SECOND, CHANGE, STRANGER] = Array.from({ length: 4 }, () => PAYEES.keyhash(random));
const OWN = [FIRST, SECOND, CHANGE].map(({ address }) => address);
const seconds = (time: string) => Date.parse(`${time}Z`) / 1000;

/** In 2025 the wallet mines, is paid and pays in one block, moves its coins, and spends with a stranger. */
function taxYear() {
  const chain = new DatedChain();
  const pay = (payee, value) => ({ ...payee, value });
  const coin = (value) => chain.chain.take(chain.chain.coins.findIndex((each) => each.value === value));
  const block = (time, mined, ...transactions) =>
    chain.add([{ inputs: [], outputs: mined }, ...transactions], seconds(time));
  const empty = [pay(STRANGER, 1)];
  block("2024-12-31T23:59:59", [pay(FIRST, 30_000_000), pay(STRANGER, 20_000_900), pay(STRANGER, 7000)]);
  block("2025-01-01T00:00:00", [pay(SECOND, 123_400_000_000)]);
  block(
    "2025-03-04T05:06:07",
    empty,
    { inputs: [coin(20_000_900)], outputs: [pay(SECOND, 20_000_000)] },
    { inputs: [coin(30_000_000)], outputs: [pay(STRANGER, 20_000_001), pay(CHANGE, 9_998_499)] },
  );
  block("2025-06-01T12:00:00", empty, {
    inputs: [coin(9_998_499), coin(20_000_000)],
    outputs: [pay(FIRST, 29_998_000)],
  });
  block("2025-12-31T23:59:59", empty, {
    inputs: [coin(29_998_000), coin(7000)],
    outputs: [pay(CHANGE, 29_997_800), pay(STRANGER, 6900)],
  });
  block("2026-01-01T00:00:00", [pay(FIRST, 0)]);
  const txids = chain.blocks.flatMap(({ transactions }) =>
    transactions.map(({ outputs }) => outputs[0].id.slice(0, 64))
  );
  const [, mined, , income, payment, , move, , shared, worthless] = txids;
  return { chain, mined, income, payment, move, shared, worthless };
}

Deno.test("a tax year is the same file from the command, the library and the API, in each form", async () => {
  await using store = await emptyStore("sqlite");
  const { chain, mined, income, payment, move, shared, worthless } = taxYear();
  await using node = nodeOf(chain);
  await runIndex(store, node, HISTORY);
  const flags = [...store.flags, "--rpc-url", node.url], place = placeOf(store, node);
  await using server = await serving(flags);
  const post = (list, body) => server.get(`/v1/addresses/${list}`, { method: "POST", body: JSON.stringify(body) });
  const files = {
    csv: [
      "txid,height,time,received_sat,sent_sat,net_sat,balance_sat,fee_sat",
      `${shared},5,2025-12-31T23:59:59.000Z,29997800,29998000,-200,123429997800,`,
      `${move},4,2025-06-01T12:00:00.000Z,29998000,29998499,-499,123429998000,499`,
      `${payment},3,2025-03-04T05:06:07.000Z,9998499,30000000,-20001501,123429998499,1500`,
      `${income},3,2025-03-04T05:06:07.000Z,20000000,0,20000000,123450000000,`,
      `${mined},2,2025-01-01T00:00:00.000Z,123400000000,0,123400000000,123430000000,`,
    ],
    koinly: [
      "Date,Sent Amount,Sent Currency,Received Amount,Received Currency,Fee Amount,Fee Currency,Tag,Description,TxHash",
      `2025-01-01 00:00:00 UTC,,,1234.00000000,BTC,,,mining,,${mined}`,
      `2025-03-04 05:06:07 UTC,,,0.20000000,BTC,,,,,${income}`,
      `2025-03-04 05:06:07 UTC,0.20000001,BTC,,,0.00001500,BTC,,,${payment}`,
      `2025-06-01 12:00:00 UTC,0.00000499,BTC,,,,,cost,Fee of a move inside the wallet,${move}`,
      `2025-12-31 23:59:59 UTC,0.00000200,BTC,,,,,,Net amount of a transaction with others' inputs,${shared}`,
    ],
    cointracker: [
      "Date,Received Quantity,Received Currency,Sent Quantity,Sent Currency,Fee Amount,Fee Currency,Tag",
      "01/01/2025 00:00:00,1234.00000000,BTC,,,,,mined",
      "03/04/2025 05:06:07,0.20000000,BTC,,,,,",
      "03/04/2025 05:06:07,,,0.20001501,BTC,0.00001500,BTC,",
      "06/01/2025 12:00:00,,,0.00000499,BTC,0.00000499,BTC,",
      "12/31/2025 23:59:59,,,0.00000200,BTC,,,",
    ],
  };
  const year = { from: 2025, to: 2025 };
  await Promise.all(
    Object.entries(files).map(async ([format, lines]) => {
      const expected = `${lines.join("\n")}\n`;
      const run = await cli([
        "address",
        ...OWN,
        "--transactions",
        "--from=2025",
        "--to=2025",
        `--format=${format}`,
        ...flags,
      ]);
      assert.equal(run.stdout, expected);
      assert.match(
        run.stderr,
        /opening balance +0.30000000 BTC\nclosing balance +1,234.29997800 BTC\n.*block 5 .*from block 2/,
      );
      assert.equal(await walletTransactionsCsv(OWN, { ...place, ...year, format }), expected);
      assert.equal((await post("transactions", { file: OWN.join("\r\n"), ...year, format })).text, expected);
    }),
  );

  for (
    const [period, opening, closing, count] of [
      [{ to: "2024" }, 0, 30_000_000, 1],
      [{ from: "2009" }, 0, 123_429_997_800, 7],
      [{ from: "2025-02", to: "2025-03-03" }, 123_430_000_000, 123_430_000_000, 0],
      [{ from: "2025-03-04T05:06:07Z", at: "2025-06-01T14:00+02:00" }, 123_430_000_000, 123_429_998_000, 3],
      [{ from: "block:4", to: 4 }, 123_429_998_499, 123_429_998_000, 1],
    ]
  ) {
    const { json } = await post("transactions", { addresses: OWN, ...period });
    assert.deepEqual([json.openingBalanceSat, json.closingBalanceSat, json.items.length], [opening, closing, count]);
  }
  const quiet = { addresses: OWN, from: "2025-02", to: "2025-02", format: "csv" };
  assert.equal((await post("transactions", quiet)).text, `${files.csv[0]}\n`);
  for (
    const [request, message] of [
      [{ from: 2026, to: 2026 }, /past the indexed block/],
      [{ from: 2025, to: 2024 }, /from is after/],
      [{ from: 5, to: 2024 }, /from is after/],
      [{ to: 2025, at: 3 }, /not two of them/],
      [{ from: "2025-13" }, /from must be a date/],
      [{ format: "koinly", limit: 2 }, /whole period/],
    ]
  ) {
    const { status, json } = await post("transactions", { addresses: OWN, ...request });
    assert.deepEqual([status, message.test(json.error)], [400, true], json.error);
  }

  const outpoints = ({ items }) => items.map(({ txid, vout }) => `${txid}:${vout}`);
  assert.deepEqual(
    outpoints((await post("coins", { addresses: OWN })).json),
    [worthless, shared, mined].map((id) => `${id}:0`),
  );
  assert.deepEqual(outpoints(await addressCoins(CHANGE.address, { ...place, at: "2025-03-04" })), [`${payment}:1`]);
  assert.equal(
    (await cli(["address", CHANGE.address, "--coins", "--at=3", "--format=csv", ...flags])).stdout,
    `txid,vout,address,value_sat,height,time\n${payment},1,${CHANGE.address},9998499,3,2025-03-04T05:06:07.000Z\n`,
  );
});

Deno.test("only the blocks that a list needs are read, and one past a limit is refused before any is", async () => {
  await using store = await emptyStore("sqlite");
  const { chain } = taxYear();
  await using node = nodeOf(chain);
  await runIndex(store, node, HISTORY);
  let read = [];
  node.intercept = (what, [asked = what, verbosity]) => {
    const height = chain.blocks.findIndex(({ hash }) => asked.includes(hash));
    if (height > 0) read.push(`${what.split("/")[2] ?? (verbosity ? "json" : "hex")} ${height}`);
  };
  const readBy = async (work) => {
    read = [];
    await work();
    return read.join();
  };
  await withAsker(placeOf(store, node), async (ask) => {
    assert.equal(await readBy(() => ask(WALLET_TRANSACTIONS, OWN)), "block 1,block 2,block 3,block 4,block 5,block 6");
    assert.equal(
      await readBy(() => ask(WALLET_TRANSACTIONS, OWN, { limit: 2 })),
      "block 5,block 6,spenttxouts 5",
    );
    assert.equal(await readBy(() => ask(WALLET_COINS, [CHANGE.address])), "block 3,block 4,block 5");
    const refused = (question, limits, message) =>
      readBy(() => assert.rejects(ask(question, OWN, {}, limits), message));
    assert.equal(await refused(WALLET_TRANSACTIONS, { blocks: 5 }, /limit of 5 blocks.*shorter period/), "");
    assert.equal(await refused(WALLET_TRANSACTIONS, { transactions: 6 }, /transactions, and the limit is 6/), "");
    assert.equal(await refused(WALLET_COINS, { blocks: 2 }, /limit of 2 blocks/), "");
    await refused(WALLET_COINS, { coins: 2 }, /3 coins, and the limit is 2/);
    assert.equal((await ask(WALLET_TRANSACTIONS, OWN, { from: 2 }, { blocks: 5 })).items.length, 6);
    node.rest = false;
    assert.equal(await readBy(() => ask(WALLET_TRANSACTIONS, OWN, { limit: 2 })), "hex 1,hex 3,hex 4,hex 5,hex 6");
  });
});

fullTest("a page of a busy wallet costs only that page, and its coins' pages outlast a new block", async () => {
  await using store = await emptyStore("sqlite");
  const chain = new DatedChain();
  const mine = (height) =>
    chain.add([{
      inputs: [],
      outputs: [{ ...FIRST, value: height }, { ...height % 100 ? STRANGER : SECOND, value: 7 }],
    }]);
  for (let height = 1; height <= 1501; height++) mine(height);
  await using node = nodeOf(chain);
  node.chain = node.chain.slice(0, -1);
  await runIndex(store, node, HISTORY);
  const { transactions, coins } = booksOf(chain.blocks.slice(0, -1), OWN), place = placeOf(store, node);
  await withAsker(place, async (ask) => {
    const limits = { transactions: 1200 };
    const page = await ask(WALLET_TRANSACTIONS, OWN, { limit: 25, to: 1410 }, limits);
    assert.deepEqual(page.items, transactions.slice(90, 115));
    const { history } = await ask(WALLET, OWN, { history: true, limit: 120 }, limits);
    assert.deepEqual(
      history.items.map(({ balance_sat }) => balance_sat),
      transactions.slice(0, 120).map(({ balance_sat }) => balance_sat),
    );
    await assert.rejects(ask(WALLET, OWN, { history: true }, limits), /1,515 transactions, and the limit is 1,200/);
  });
  const first = await walletCoins(OWN, { ...place, limit: 1000 });
  node.chain = chain.chain.hashes;
  await runIndex(store, node, { incremental: true });
  const second = await walletCoins(OWN, { ...place, cursor: first.next_cursor });
  assert.deepEqual([[...first.items, ...second.items], second.indexed_height], [coins, 1501]);
});

const satoshis = (coins: number) => BigInt(Math.round(coins * 1e8));

for (const flags of [["-rest"], []]) {
  realNodeTest(
    `a Core wallet's books are those of its own wallet and of scantxoutset, through a reorg, with [${flags}]`,
    ["-fallbackfee=0.0002", ...flags],
    async (node) => {
      await using store = await emptyStore("sqlite");
      using ours = await node.wallet("ours");
      using theirs = await node.wallet("theirs");
      const mine = async (count, miner = theirs) =>
        node.call("generatetoaddress", count, await miner.call("getnewaddress"));
      const send = async (from, to, amount, type = "bech32") =>
        from.call("sendtoaddress", await to.call("getnewaddress", "", type), amount);
      await mine(2, ours);
      await mine(105);
      for (const type of ["legacy", "p2sh-segwit", "bech32", "bech32m"]) await send(theirs, ours, 1.5, type);
      await mine(1);
      await send(theirs, ours, 0.2);
      await send(ours, theirs, 0.2);
      await send(ours, theirs, 51, "bech32m");
      await mine(1);
      const move = await send(ours, ours, 52, "legacy");
      await mine(1);
      const inputs = [(await ours.call("listunspent"))[0], (await theirs.call("listunspent"))[0]];
      let psbt = await node.call("createpsbt", inputs, {
        [await ours.call("getnewaddress")]: (inputs[0].amount - 0.001).toFixed(8),
        [await theirs.call("getnewaddress")]: (inputs[1].amount - 0.002).toFixed(8),
      });
      for (const signer of [ours, theirs]) ({ psbt } = await signer.call("walletprocesspsbt", psbt));
      const shared = await node.call("sendrawtransaction", (await node.call("finalizepsbt", psbt)).hex);
      await mine(1);
      await send(ours, theirs, 3);
      const [stale] = await mine(1, ours);

      const exported = await ours.call("listdescriptors"), file = JSON.stringify(exported, null, 2);
      const place = { db: store.db, dataDir: store.dataDir, rpcUrl: node.url, bitcoinDir: node.folder };
      const options = { ...place, gapLimit: 20 };
      const check = async () => {
        const books = await walletTransactions(file, options);
        const known = (await ours.call("listtransactions", "*", 1000)).filter(({ confirmations }) => confirmations > 0);
        assert.deepEqual(
          books.items.map(({ txid }) => txid).sort(),
          [...new Set(known.map(({ txid }) => txid))].sort(),
        );
        for (const { txid, height, net_sat, fee_sat, coinbase } of books.items) {
          const { amount, fee, blockheight, generated = false, details } = await ours.call("gettransaction", txid);
          // Core gives an immature coinbase no amount, and a shared transaction a fee that is not one.
          const net = satoshis(generated ? details[0].amount : amount) + satoshis(fee ?? 0);
          const expected = txid === shared ? [-100_000n, null] : [net, fee === undefined ? null : satoshis(-fee)];
          assert.deepEqual([height, coinbase, net_sat, fee_sat], [blockheight, generated, ...expected]);
          if (txid === move) assert.equal(net_sat, -fee_sat);
        }
        assert.deepEqual(
          await allItems((cursor) => walletTransactions(file, { ...options, limit: 4, cursor })),
          books.items,
        );
        const { unspents, total_amount } = await node.call(
          "scantxoutset",
          "start",
          exported.descriptors.map(({ desc }) => desc),
        );
        const coins = await walletCoins(file, options);
        assert.deepEqual(
          coins.items.map(({ txid, vout, value_sat, height }) => [txid, vout, value_sat, height]).sort(),
          unspents.map(({ txid, vout, amount, height }) => [txid, vout, satoshis(amount), height]).sort(),
        );
        const balances = [coins.balance_sat, books.closing_balance_sat, (await wallet(file, options)).balance_sat];
        assert.deepEqual([new Set(balances), books.warnings], [new Set([satoshis(total_amount)]), []]);
        return coins;
      };
      await index({ ...place, minFree: 0, full: true, history: true });
      await check();
      const { next_cursor } = await walletTransactions(file, { ...options, limit: 1 });

      await node.call("invalidateblock", stale);
      await node.call("generateblock", await theirs.call("getnewaddress"), []);
      await index({ ...place, incremental: true });
      const before = await check();
      await assert.rejects(walletTransactions(file, { ...options, cursor: next_cursor }), /replaced/);
      await mine(1);
      await index({ ...place, incremental: true });
      assert.notDeepEqual((await check()).items, before.items);
      assert.deepEqual((await walletCoins(file, { ...options, at: before.at_height })).items, before.items);
    },
  );
}

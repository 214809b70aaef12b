import assert from "node:assert/strict";
import { index, series } from "../../mod.ts";
import { BLOCKS, listRecords } from "../../src/bitcoin/block_file.ts";
import { readHeader } from "../../src/bitcoin/block.ts";
import { viewOf } from "../../src/bitcoin/bytes.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { SCRIPT_TYPES, scriptTypeOf } from "../../src/bitcoin/script_type.ts";
import { SimulatedNode } from "../../src/sim/node.ts";
import { addUtxoMethods } from "../../src/sim/utxo_set.ts";
import { PASSWORD } from "../../tasks/support/postgres_server.ts";
import { moveNode, realNodeTest } from "../support/bitcoind.ts";
import { assertIndexAt, runIndex, TIPS } from "../support/chain.ts";
import { coinNode, runRich } from "../support/coins.ts";
import { DatedChain, nodeOf } from "../support/dated_chain.ts";
import { publicPath, publicTest } from "../support/fixtures.ts";
import { difficultyOf, resolved, subsidyOf, total, workOf } from "../support/flows.ts";
import { spentOutputsOf } from "../support/prevouts.ts";
import { assertFigures, fromVerbose, replay } from "../support/replay.ts";
import { emptyStore, uniqueName } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const HISTORY = { full: true, history: true, source: "rpc", tipMargin: 0 };

/** Answers the audit's calls from the replay. */
function serveStatistics(node, { blocks, chain }) {
  const lastDay = (height: number) => replay(blocks.slice(0, height + 1)).chain_days.at(-1).split(",").map(Number);
  node.ownMethods ??= { ...node.methods };
  const all = resolved(blocks), { getblock, getblockheader } = node.ownMethods;
  const blockOf = (hash) => all.find((block) => block.hash === hash);
  Object.assign(node.methods, {
    getblock: (hash, verbosity) =>
      verbosity === 1 ? { size: blockOf(hash).size, weight: blockOf(hash).weight } : getblock(hash, verbosity),
    getblockheader: (hash) => ({
      ...getblockheader(hash),
      difficulty: difficultyOf(blockOf(hash)),
      chainwork: total(all.slice(0, blockOf(hash).height + 1), workOf).toString(16),
    }),
    getblockstats: (hash) => {
      const { transactions, payments } = blockOf(hash), sum = (items, of) => Number(total(items, of));
      return {
        txs: transactions.length,
        totalfee: sum(payments, ({ fee }) => fee),
        ins: sum(payments, ({ inputs }) => inputs.length),
        outs: sum(transactions, ({ outputs }) => outputs.length),
        total_out: sum(payments.flatMap(({ outputs }) => outputs), ({ value }) => value),
        subsidy: Number(subsidyOf(blockOf(hash))),
        swtxs: payments.filter(({ hasWitness }) => hasWitness).length,
        total_weight: sum(payments, ({ weight }) => weight),
      };
    },
    getindexinfo: () => ({ coinstatsindex: { best_block_height: node.height } }),
    gettxoutsetinfo: (_type, block) => {
      const row = lastDay(typeof block === "number" ? block : node.height);
      return { total_amount: row[10] / 1e8, txouts: row[11] };
    },
  });
  addUtxoMethods(node, () => chain.coins);
}

fullTest("an audit finds a wrong figure in each table, and only a rebuild clears that", async () => {
  await using store = await emptyStore("sqlite");
  const [earlier, chain] = [new DatedChain().grow(40, 1), new DatedChain().grow(40, 1).grow(9, 2)];
  await using node = nodeOf(earlier, chain);
  const snapshot = store.folder.at("utxo.dat");
  serveStatistics(node, earlier);
  const txoutsetHash = node.methods.dumptxoutset(snapshot).txoutset_hash;
  node.chain = chain.chain.hashes;
  serveStatistics(node, chain);
  await runIndex(store, node, HISTORY);
  const audit = (more = {}) =>
    runIndex(store, node, { verify: true, ...more }).catch((error) => error.summary ?? Promise.reject(error));
  const days = replay(chain.blocks).chain_days.length;
  const tables = ["address_ranks", "address_bands", "chain_day_bands", "chain_day_scripts", "chain_day_ages"];
  const { histories, ...found } = (await audit({ snapshot, txoutsetHash })).figures;
  assert.ok(histories > 0);
  assert.deepEqual(found, {
    days,
    supplies: days,
    tables,
    mismatch_count: 0,
    mismatches: [],
  });

  const faults = [
    ...[
      ["fees_sat", "bytes", "transactions", "supply_sat", "coins", "inputs", "outputs", "moved_sat", "subsidy_sat"],
      ["segwit_transactions", "weight", "work", "mining_seconds"],
    ].flat().map((column) => ["chain_days", column, "first_height = 1"]),
    ...["version", "bits"].map((column) => ["chain_blocks", column, "height = 7"]),
    ...["weight", "fees_sat"].map((column) => ["chain_day_fee_rates", column, "true"]),
    ["chain_day_spent_ages", "spent_sat", "true"],
    ...tables.map((table) => [table, "balance_sat", "true"]),
  ];
  for (const [table, column, where] of faults) {
    await store.sql(`UPDATE ${table} SET ${column} = ${column} + 1 WHERE ${where}`);
    const { passed, figures } = await audit(tables.includes(table) ? { snapshot, txoutsetHash } : {});
    assert.deepEqual([passed, [...new Set(figures.mismatches.map((each) => `${each.table} ${each.column}`))]], [false, [
      `${table} ${column}`,
    ]]);
    await store.sql(`UPDATE ${table} SET ${column} = ${column} - 1 WHERE ${where}`);
  }
  await store.sql("UPDATE chain_days SET difficulty = difficulty * 2");
  assert.equal((await audit()).figures.mismatches[0].column, "difficulty");
  await store.sql("UPDATE chain_days SET difficulty = difficulty / 2");
  const trust = async () => (await runIndex(store, node, { status: true })).trust;
  assert.deepEqual([(await audit({ snapshot, txoutsetHash })).passed, await trust()], [true, "failed audit"]);
  await runIndex(store, node, HISTORY);
  assert.equal(await trust(), "built here");
});

fullTest("a role that may not create tables is stopped before any work, with a command that works", async () => {
  await using store = await emptyStore("postgres");
  await using node = coinNode();
  await runIndex(store, node, { full: true });
  await runRich(store, node);
  const user = uniqueName();
  await store.sql(`DROP TABLE address_ranks, address_bands, chain_blocks, address_index_state;
    DROP TABLE rich_runs, rich_run_bands, rich_run_scripts, rich_run_ages;
    CREATE ROLE ${user} LOGIN PASSWORD '${PASSWORD}'; REVOKE CREATE ON SCHEMA public FROM PUBLIC;
    GRANT ALL ON ALL TABLES IN SCHEMA public TO ${user}`);
  const limited = { db: store.db.replace("//postgres:", `//${user}:`) };
  node.chain = TIPS[1].chain;
  const grant = `GRANT CREATE ON SCHEMA public TO "${user}"`;
  await assert.rejects(runIndex(store, node, { incremental: true, ...limited }), {
    message: new RegExp(`run: ${grant}$`),
  });
  await assert.rejects(runRich(store, node, limited), { message: new RegExp(`run: ${grant}$`) });
  await assertIndexAt(store, TIPS[0]);
  assert.deepEqual(await store.sql("SELECT snapshot_height FROM chain_stats"), [{ snapshot_height: TIPS[0].height }]);

  await store.sql(grant);
  await runIndex(store, node, { incremental: true, ...limited });
  await assertIndexAt(store, TIPS[1]);
  assert.equal((await runRich(store, node, limited)).snapshot_height, TIPS[1].height);
  const funded = TIPS[1].balances.map((line) => line.split(",").slice(0, 2)).filter(([, balance]) => balance !== "0");
  assert.deepEqual(
    (await store.sql("SELECT address, balance_sat::text FROM address_ranks ORDER BY rank")).map(Object.values),
    funded,
  );
});

publicTest("mainnet's first five days are those of Coin Metrics' published table", async () => {
  const bytes = Deno.readFileSync(publicPath("main-first-439.dat"));
  const file = { size: bytes.length, read: (offset, length) => bytes.subarray(offset, offset + length) };
  const raw = listRecords(file, Uint8Array.fromHex(NETWORKS.mainnet.magic), BLOCKS).map(({ offset, length }) =>
    file.read(offset, length)
  ).toArray();
  const blocks = spentOutputsOf(raw).map((spent, height) => ({
    height,
    hash: readHeader(raw[height]).hash,
    block: raw[height],
    spent,
  }));
  await using store = await emptyStore("sqlite");
  await using node = new SimulatedNode(blocks, blocks.map(({ hash }) => hash));
  await runIndex(store, node, { ...HISTORY, source: "rest" });
  const { items } = await series("chain_days", {
    db: store.db,
    dataDir: store.dataDir,
    network: "mainnet",
    to: "2009-01-13",
  });
  assert.deepEqual(
    items.map((day) => [day.period, day.blocks, day.bytes, day.transactions, day.supply_sat / 100_000_000n].join()),
    [
      "2009-01-09,19,4085,0,950",
      "2009-01-10,61,13129,0,4000",
      "2009-01-11,93,20308,1,8650",
      "2009-01-12,94,21758,6,13350",
      "2009-01-13,123,26530,0,19500",
    ],
  );
});

realNodeTest("a real node agrees on the days, and on each script's type", ["-coinstatsindex"], async (node) => {
  await using store = await emptyStore("sqlite");
  await moveNode(node, TIPS[0]);
  const start = (await node.call("getblockheader", TIPS[0].hash)).time;
  for (let block = 1; block <= 40; block++) {
    await node.call("setmocktime", start + block ** 3 * 900);
    await node.call("generatetodescriptor", 1, "raw(51)#8lvh9jxk");
  }
  const options = { rpcUrl: node.url, bitcoinDir: node.folder, db: store.db, dataDir: store.dataDir, minFree: 0 };
  await index({ ...options, full: true, history: true, source: "files" });
  const heights = Array.from({ length: TIPS[0].height + 41 }, (_, height) => height);
  await assertFigures(
    store,
    await Array.fromAsync(
      heights,
      async (height) => fromVerbose(await node.call("getblock", await node.call("getblockhash", height), 3)),
    ),
  );
  await node.call("dumptxoutset", store.folder.at("utxo.dat"), "latest");
  await node.call("gettxoutsetinfo", "none");
  const { figures } = await index({ ...options, verify: true, snapshot: store.folder.at("utxo.dat") });
  assert.deepEqual([figures.days > 20, figures.supplies, figures.tables.length], [true, figures.days, 5]);

  const key = (first: string, length: number) => first + "11".repeat(length - 1), pushed = "21" + key("02", 33);
  const scripts = [
    ...["02", "03", "04", "05"].map((first) => `21${key(first, 33)}ac`),
    ...["02", "04", "06", "07"].map((first) => `41${key(first, 65)}ac`),
    ...["51", "52", "00", "0101"].flatMap((required) => ["51", "52"].map((count) => `${required}${pushed}${count}ae`)),
    ...["4c21", "4d2100", "4e21000000", "4c20"].map((push) => `51${push}${key("02", 33)}51ae`),
    ...[16, 17, 20, 21].map((count) => `51${pushed.repeat(count)}${count === 16 ? "60" : `01${count.toString(16)}`}ae`),
    ...[
      "51024e73",
      "51024e74",
      "52024e73",
      "00024e73",
      `0015${key("00", 21)}`,
      `6028${key("00", 40)}`,
      `51${pushed}51aeae`,
    ],
  ];
  for (const hex of scripts) {
    const type = SCRIPT_TYPES[scriptTypeOf(viewOf(Uint8Array.fromHex(hex)), 0, hex.length / 2)];
    assert.equal(type, (await node.call("decodescript", hex)).type, hex);
  }
});

import assert from "node:assert/strict";
import { parseAddress } from "../../src/bitcoin/address.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { richList } from "../../mod.ts";
import { SimulatedRpcError } from "../../src/sim/node.ts";
import { BLOCKS, jobOptions, recordedNode, TIPS } from "./chain.ts";
import { fixturePath } from "./fixtures.ts";
import type { TestStore } from "./stores.ts";

export const snapshotOf = (tip) => fixturePath(`regtest/tips/${tip.name}/utxo.dat`);

/** A node that also replays the recorded snapshots and `gettxoutsetinfo`. `dumps` lists the files that it wrote. */
export function coinNode(tip = TIPS[0], { coinstatsindex = true } = {}) {
  const node = Object.assign(recordedNode(tip), { dumps: [] as string[] });
  const tipAt = (hash) => TIPS.find((each) => each.hash === hash);
  node.methods.dumptxoutset = (path: string) => {
    Deno.writeFileSync(path, Deno.readFileSync(snapshotOf(tipAt(node.chain.at(-1)))));
    node.dumps.push(path);
    return tipAt(node.chain.at(-1)).dumptxoutset;
  };
  node.methods.gettxoutsetinfo = (_type?: string, hash?: string) => {
    if (hash !== undefined && !coinstatsindex) {
      throw new SimulatedRpcError(-8, "Querying specific block heights requires coinstatsindex");
    }
    const { replies } = tipAt(hash ?? node.chain.at(-1));
    return JSON.parse(replies[`gettxoutsetinfo ${hash ? "none HEIGHT" : "hash_serialized_3"}`]).result;
  };
  return node;
}

export function runRich(store: TestStore, node: { url: string }, options = {}, signal?: AbortSignal) {
  return richList({ ...jobOptions(store, node), bitcoinDir: store.folder.path, ...options }, signal);
}

export async function richTablesOf(store: TestStore) {
  const list = await store.sql("SELECT * FROM rich_list ORDER BY rank");
  const distribution = await store.sql("SELECT * FROM rich_distribution ORDER BY bucket");
  return { list, distribution, stats: await store.sql("SELECT * FROM chain_stats") };
}

export const fundedAt = (tip) => tip.balances.filter((line) => line.split(",")[1] !== "0");
export const setInfoAt = (tip) => JSON.parse(tip.replies["gettxoutsetinfo hash_serialized_3"]).result;

/** All three tables against the node's own figures. */
export async function assertRichAt(store: TestStore, tip) {
  const { list, distribution, stats } = await richTablesOf(store);
  const funded = fundedAt(tip);
  assert.deepEqual(
    list.map((row) => [row.rank, row.address, row.balance_sat, row.utxo_count, row.first_seen].join()),
    funded.map((line, index) => `${index + 1},${line}`),
    tip.name,
  );
  const bands = Map.groupBy(funded.map((line) => line.split(",")[1]), (digits) => Math.max(0, digits.length - 3));
  assert.deepEqual(
    distribution.map((row) => [row.bucket, row.floor_sat, row.addresses, row.balance_sat]),
    [...bands].toReversed().map((
      [bucket, all],
    ) => [bucket, bucket && 10 ** (bucket + 2), all.length, all.reduce((sum, digits) => sum + Number(digits), 0)]),
  );
  assert.deepEqual([stats.length, stats[0].funded_addresses], [1, funded.length]);
  assert.equal(stats[0].supply_sat, Math.round(setInfoAt(tip).total_amount * 1e8));
  const time = new Date(1000 * BLOCKS.find(({ hash }) => hash === tip.hash).verbose().time).toISOString();
  for (const row of [...list, ...distribution, ...stats]) {
    assert.deepEqual([row.snapshot_height, row.snapshot_time], [tip.height, time]);
  }
}

/** Answers `scantxoutset` from the balances recorded at `tip`. */
export function scanAt(tip) {
  const coins = tip.balances.map((line) => line.split(",")).map(([address, balance]) => ({
    scriptPubKey: parseAddress(address, NETWORKS.regtest).script.toHex(),
    amount: balance / 1e8,
  }));
  return (_action, descriptors) => ({
    success: true,
    height: tip.height,
    bestblock: tip.hash,
    unspents: coins.filter(({ scriptPubKey }) => descriptors.includes(`raw(${scriptPubKey})`)),
  });
}

import assert from "node:assert/strict";
import { index } from "../../mod.ts";
import { SimulatedNode } from "../../src/sim/node.ts";
import { fixtureText } from "./fixtures.ts";
import type { TestStore } from "./stores.ts";

export const TIP_NAMES = ["1-base", "2-extended", "3-reorg-3", "4-reorg-30", "5-shorter"];

export const BLOCKS = fixtureText("regtest/blocks.jsonl.gz").trim().split("\n").map((line) => {
  const { hash, height, block_hex, spenttxouts_hex, getblock3 } = JSON.parse(line);
  const bytes = { block: Uint8Array.fromHex(block_hex), spent: Uint8Array.fromHex(spenttxouts_hex) };
  return { hash, height, ...bytes, verbose: () => JSON.parse(getblock3).result };
});

export const TIPS = TIP_NAMES.map((name) => {
  const csv = (file: string) => fixtureText(`regtest/tips/${name}/${file}.csv.gz`).trim().split(/\r?\n/).slice(1);
  const tip = JSON.parse(fixtureText(`regtest/tips/${name}/tip.json.gz`));
  return { name, ...tip, hash: tip.chain.at(-1), stats: csv("address_stats"), balances: csv("balances") };
});

/** A node that replays the recorded chain. */
export function recordedNode(tip = TIPS[0]) {
  return new SimulatedNode(BLOCKS, tip.chain);
}

export const jobOptions = (store: TestStore, node: { url: string }) => ({
  db: store.db,
  dataDir: store.dataDir,
  rpcUrl: node.url,
  minFree: 0,
});

export const jobFlags = (
  store: TestStore,
  node: { url: string },
) => [...store.flags, "--rpc-url", node.url, "--min-free", "0"];

export function runIndex(store: TestStore, node: { url: string }, options = {}, signal?: AbortSignal) {
  return index({ ...jobOptions(store, node), workers: 2, ...options }, signal);
}

export async function statsOf(store: TestStore) {
  const rows = await store.sql(
    "SELECT address, received_sat, sent_sat, tx_count, first_height, last_height, last_spend_height FROM address_stats",
  );
  return rows.map((row) => Object.values(row).join(",")).sort();
}

/** Every column of the index, and its meta row, against the node's own figures. */
export async function assertIndexAt(store: TestStore, tip) {
  assert.deepEqual(await statsOf(store), tip.stats.toSorted(), tip.name);
  const [meta] = await store.sql("SELECT * FROM address_index_meta");
  assert.deepEqual([meta.indexed_height, meta.indexed_hash], [tip.height, tip.hash]);
  assert.deepEqual(JSON.parse(meta.recent_hashes), tip.chain.map((hash, height) => ({ height, hash })).slice(-20));
}

/** Address, received, sent and count: what stays exact even when a reorg is undone by subtraction. */
export const amountsOf = (lines: string[]) => lines.map((line) => line.split(",").slice(0, 4).join(",")).sort();

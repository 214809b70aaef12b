/** The daily figures the slow way: coin by coin, from the whole UTXO set at each day's end. It shares no code with the index. */
import assert from "node:assert/strict";
import { BLOCKS } from "./chain.ts";
import { assertFlows } from "./flows.ts";
import type { TestStore } from "./stores.ts";

const AGES = [0, 1, 7, 30, 90, 180, 365, 730, 1095, 1825, 2555, 3650];
const dateOf = (day: number) => new Date(day * 864e5).toISOString().slice(0, 10);
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const grouped = (items, keyOf) => [...Map.groupBy(items, keyOf)];
const bucketOf = (balance: number) => Math.min(12, Math.max(0, String(balance).length - 3));

/** A block in the shape that `replay` takes, from a node's `getblock HASH 3`. */
export function fromVerbose({ hash, time, version, bits, size, weight, tx }) {
  const output = ({ value, scriptPubKey: { hex, type, address } }) => ({
    value: Math.round(value * 1e8),
    hex,
    type,
    address,
  });
  return {
    hash,
    time,
    version,
    bits: parseInt(bits, 16),
    size,
    weight,
    coinbaseScript: tx[0].vin[0].coinbase,
    transactions: tx.map(({ txid, hash, weight, vin, vout }) => ({
      weight,
      hasWitness: hash !== txid,
      inputs: vin.filter(({ coinbase }) => !coinbase).map((input) => `${input.txid}:${input.vout}`),
      outputs: vout.map((each, index) => ({ id: `${txid}:${index}`, ...output(each) })),
    })),
  };
}

export const recordedBlocks = (tip) =>
  tip.chain.map((hash) => fromVerbose(BLOCKS.find((block) => block.hash === hash).verbose()));

/** `blocks` start with the genesis block. Returns each table's rows as sorted lines. */
export function replay(blocks) {
  const [coins, seen, spenders] = [new Map(), new Set(), new Set()];
  const tables = { chain_days: [], chain_day_bands: [], chain_day_scripts: [], chain_day_ages: [], chain_blocks: [] };
  const holders = () =>
    grouped([...coins.values()].filter(({ address }) => address), ({ address }) => address)
      .map(([address, own]) => ({ address, balance: sum(own, ({ value }) => value) })).filter(({ balance }) =>
        balance > 0
      );
  const bands = () =>
    grouped(holders(), ({ balance }) => bucketOf(balance))
      .map(([bucket, own]) => [bucket, bucket && 10 ** (bucket + 2), own.length, sum(own, ({ balance }) => balance)]);
  const dated = blocks.map((block, height) => {
    const times = blocks.slice(Math.max(0, height - 10), height + 1).map(({ time }) => time).sort((a, b) => a - b);
    const median = times[Math.floor(times.length / 2)];
    tables.chain_blocks.push([height, block.hash, block.time, median]);
    return { ...block, height, day: Math.floor(median / 86_400) };
  });
  for (const [day, own] of grouped(dated.slice(1), ({ day }) => day)) {
    const [active, seenBefore] = [new Set(), seen.size];
    let fees = 0;
    for (const { inputs, outputs } of own.flatMap(({ transactions }) => transactions)) {
      const spent = inputs.map((id) => coins.get(id));
      inputs.forEach((id) => coins.delete(id));
      if (inputs.length > 0) fees += sum(spent, ({ value }) => value) - sum(outputs, ({ value }) => value);
      for (const { address, value } of spent) if (address && value > 0) spenders.add(address);
      for (const { address } of [...spent, ...outputs]) if (address) active.add(address), seen.add(address);
      for (const coin of outputs) {
        if (!coin.hex.startsWith("6a") && coin.hex.length <= 20_000) coins.set(coin.id, { ...coin, day });
      }
    }
    const [date, all, last] = [dateOf(day), [...coins.values()], own.at(-1).height];
    const worth = (some) => sum(some, ({ value }) => value);
    tables.chain_days.push([
      [date, own[0].height, last, Number(last < blocks.length - 1), own.length],
      [sum(own, ({ transactions }) => transactions.length - 1), sum(own, ({ size }) => size), fees],
      [active.size, seen.size - seenBefore, worth(all), all.length, holders().length],
    ]);
    tables.chain_day_bands.push(...bands().map((band) => [date, band]));
    for (const [type, some] of grouped(all, ({ type }) => type)) {
      tables.chain_day_scripts.push([
        date,
        type,
        some.length,
        worth(some),
        worth(some.filter(({ address }) => spenders.has(address))),
      ]);
    }
    for (const [age, some] of grouped(all, (coin) => AGES.findLast((age) => day - coin.day >= age))) {
      tables.chain_day_ages.push([date, age, some.length, worth(some)]);
    }
  }
  const address_ranks = holders().sort((a, b) => b.balance - a.balance || (a.address < b.address ? -1 : 1)).slice(
    0,
    10_000,
  )
    .map(({ address, balance }, index) => [index + 1, address, balance]);
  return Object.fromEntries(
    Object.entries({ ...tables, address_ranks, address_bands: bands() }).map((
      [name, rows],
    ) => [name, rows.map(String).sort()]),
  );
}

/** `replay` gives only this many of these tables' columns. `flowsOf` gives the rest. */
const COLUMN_COUNTS = { chain_days: 13, chain_blocks: 4 };

export async function linesOf(store: TestStore, table: string) {
  const plain = ([name, value]) => name.endsWith("time") ? new Date(value).getTime() / 1000 : value;
  const lineOf = (row) => Object.entries(row).slice(0, COLUMN_COUNTS[table]).map(plain).join();
  return (await store.sql(`SELECT * FROM ${table}`)).map(lineOf).sort();
}

export const TIP_TABLES = ["address_ranks", "address_bands", "chain_blocks"];

export async function assertFigures(store: TestStore, blocks, only?: string[]) {
  for (const [table, lines] of Object.entries(replay(blocks))) {
    if (only?.includes(table) !== false) {
      assert.deepEqual(await linesOf(store, table), lines, `${table} at ${blocks.length - 1}`);
    }
  }
  if (only === undefined) await assertFlows(store, blocks);
}

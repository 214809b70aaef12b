/** The flows, the mining figures and each month's ranks, coin by coin and in bigints. It shares no code with the index. */
import assert from "node:assert/strict";
import type { TestStore } from "./stores.ts";

const AGES = [0, 1, 7, 30, 90, 180, 365, 730, 1095, 1825, 2555, 3650];
/** These are in sat/vB, as docs/tables.md lists them. */
const RATES = [
  [0, 0.001, 0.1, 0.12, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.2, 1.5, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 40, 50],
  [60, 80, 100, 120, 150, 200, 300, 400, 500, 600, 800, 1000, 2000, 5000],
].flat().map((rate) => Math.round(1000 * rate));
const HASHED = ["pubkeyhash", "scripthash", "witness_v0_keyhash", "witness_v0_scripthash"];
const dateOf = (day: number) => new Date(day * 864e5).toISOString().slice(0, 10);
export const total = (items, of) => items.reduce((sum, item) => sum + BigInt(of(item)), 0n);
const worth = (coins) => total(coins, ({ value }) => value);
const targetOf = (bits: number) => BigInt(bits % 2 ** 24) * 256n ** BigInt(Math.floor(bits / 2 ** 24) - 3);
export const workOf = ({ bits }) => 2n ** 256n / (targetOf(bits) + 1n);
export const difficultyOf = ({ bits }) => 0xffff / (bits % 2 ** 24) * 256 ** (29 - Math.floor(bits / 2 ** 24));
export const subsidyOf = ({ height }) => 5_000_000_000n >> BigInt(Math.floor(height / 150));
export const rateFloorOf = ({ fee, weight }) => RATES.findLast((rate) => BigInt(rate * weight) <= fee * 4000n) ?? 0;

/** Gives each block its height, median time and day, and each transaction its spent coins and its fee. */
export function resolved(blocks) {
  const coins = new Map();
  return blocks.map((block, height) => {
    const times = blocks.slice(Math.max(0, height - 10), height + 1).map(({ time }) => time).sort((a, b) => a - b);
    const median = times[times.length >> 1], day = Math.floor(median / 86_400);
    const transactions = block.transactions.map((transaction) => {
      const spent = transaction.inputs.map((id) => coins.get(id));
      for (const output of transaction.outputs) coins.set(output.id, { ...output, day });
      return { ...transaction, spent, fee: worth(spent) - worth(transaction.outputs) };
    });
    return { ...block, height, median, day, transactions, payments: transactions.slice(1) };
  });
}

/** `blocks` start with the genesis block, and are of regtest. Returns each table's rows. */
export function flowsOf(plainBlocks) {
  const blocks = resolved(plainBlocks), [unspent, spenders] = [new Map(), new Set()];
  const tables = { chain_days: [], chain_day_spent_ages: [], chain_day_fee_rates: [], address_rank_months: [] };
  for (const [dayNumber, own] of Map.groupBy(blocks.slice(1), ({ day }) => day)) {
    const [day, last] = [dateOf(dayNumber), own.at(-1)];
    for (const { spent, outputs } of own.flatMap(({ transactions }) => transactions)) {
      for (const { id, address, value } of spent) unspent.delete(id), value > 0 && spenders.add(address);
      for (const coin of outputs) {
        if (!coin.hex.startsWith("6a") && coin.hex.length <= 20_000) unspent.set(coin.id, coin);
      }
    }
    const payments = own.flatMap((block) => block.payments), spent = payments.flatMap((each) => each.spent);
    const outputs = own.flatMap(({ transactions }) => transactions).flatMap((each) => each.outputs);
    const opReturns = outputs.filter(({ hex }) => hex.startsWith("6a")), held = [...unspent.values()];
    const exposed = {
      exposed_pubkey_sat: worth(held.filter(({ type }) => type === "pubkey")),
      exposed_multisig_sat: worth(held.filter(({ type }) => type === "multisig")),
      exposed_taproot_sat: worth(held.filter(({ type }) => type === "witness_v1_taproot")),
      exposed_reused_sat: worth(held.filter(({ type, address }) => HASHED.includes(type) && spenders.has(address))),
    };
    const satoshiDays = total(spent, (coin) => BigInt(coin.value) * BigInt(dayNumber - coin.day));
    tables.chain_days.push({
      day,
      inputs: spent.length,
      outputs: outputs.length,
      moved_sat: total(payments, (each) => worth(each.outputs)),
      subsidy_sat: total(own, subsidyOf),
      segwit_transactions: payments.filter(({ hasWitness }) => hasWitness).length,
      weight: total(own, ({ weight }) => weight),
      op_return_outputs: opReturns.length,
      op_return_bytes: total(opReturns, ({ hex }) => hex.length / 2),
      coin_days_destroyed: Number(satoshiDays) / 1e8,
      satoshi_days_destroyed: satoshiDays,
      work: total(own, workOf),
      mining_seconds: last.median - blocks[own[0].height - 1].median,
      difficulty: difficultyOf(last),
      exposed_sat: total(Object.values(exposed), (value) => value),
      ...exposed,
    });
    for (
      const [min_age_days, some] of Map.groupBy(spent, (coin) => AGES.findLast((age) => dayNumber - coin.day >= age))
    ) {
      tables.chain_day_spent_ages.push({ day, min_age_days, coins: some.length, spent_sat: worth(some) });
    }
    for (const [floor_sat_per_kvb, some] of Map.groupBy(payments, rateFloorOf)) {
      const sums = { weight: total(some, ({ weight }) => weight), fees_sat: total(some, ({ fee }) => fee) };
      tables.chain_day_fee_rates.push({ day, floor_sat_per_kvb, transactions: some.length, ...sums });
    }
    const next = blocks[last.height + 1];
    if (next === undefined || dateOf(next.day).slice(0, 7) === day.slice(0, 7)) continue;
    const holders = Array.from(
      Map.groupBy(held, ({ address }) => address),
      ([address, coins]) => [address, worth(coins)],
    )
      .filter(([address, balance]) => address && balance > 0n)
      .sort((a, b) => Number(b[1] - a[1]) || (a[0] < b[0] ? -1 : 1)).slice(0, 1000);
    for (const [index, [address, balance_sat]] of holders.entries()) {
      const month = `${day.slice(0, 7)}-01`;
      tables.address_rank_months.push({ month, height: last.height, rank: index + 1, address, balance_sat });
    }
  }
  const chain_blocks = blocks.map(({ height, version, bits, coinbaseScript, transactions: [coinbase] }) => ({
    height,
    version,
    bits,
    coinbase_script: coinbaseScript,
    coinbase_address: coinbase?.outputs.toSorted((a, b) => b.value - a.value)[0].address ?? null,
  }));
  return { ...tables, chain_blocks };
}

const FRACTIONS = ["coin_days_destroyed", "difficulty"];

/** `without` names tables that must be empty, and columns that must be null. */
export async function assertFlows(store: TestStore, blocks, without: string[] = []) {
  for (const [table, expected] of Object.entries(flowsOf(blocks))) {
    const names = Object.keys(expected[0] ?? { "*": 0 });
    const cell = (row, name: string) =>
      FRACTIONS.includes(name) && row[name] !== null ? Number(row[name]).toPrecision(12) : row[name];
    const lines = (rows) => rows.map((row) => names.map((name) => cell(row, name)).join()).sort();
    const nulls = Object.fromEntries(without.map((name) => [name, null]));
    assert.deepEqual(
      lines(await store.sql(`SELECT ${names} FROM ${table}`)),
      without.includes(table) ? [] : lines(expected.map((row) => ({ ...row, ...nulls }))),
      `${table} at ${blocks.length - 1}`,
    );
  }
}

/** Each address's transactions the slow way, from blocks in the shape that `replay` takes. It shares no code with the index. */
import assert from "node:assert/strict";
import { readHistory } from "../../src/queries/addresses/history.ts";
import { lookUpAddresses } from "../../src/queries/addresses/totals.ts";
import { openStoreReader } from "../../src/queries/store_reader.ts";
import { targetOf, type TestStore } from "./stores.ts";

const timeText = (seconds: number) => new Date(1000 * seconds).toISOString();
const sum = (items, key) => items.reduce((total, item) => total + item[key], 0n);

/** By address, its transactions, oldest first. */
export function ledgerOf(blocks) {
  const [coins, ledger] = [new Map(), new Map()];
  blocks.forEach(({ time, transactions }, height) => {
    for (const { inputs, outputs } of transactions) {
      const entries = new Map(), txid = outputs[0].id.split(":")[0];
      const add = ({ address, value }, key) =>
        entries.getOrInsert(address, { txid, height, time: timeText(time), received_sat: 0n, sent_sat: 0n })[key] +=
          BigInt(value);
      for (const id of inputs) add(coins.get(id), "sent_sat");
      for (const coin of outputs) add(coin, "received_sat"), coins.set(coin.id, coin);
      entries.delete(undefined);
      for (const [address, entry] of entries) {
        const own = ledger.getOrInsert(address, []);
        own.push({ ...entry, balance_sat: (own.at(-1)?.balance_sat ?? 0n) + entry.received_sat - entry.sent_sat });
      }
    }
  });
  return ledger;
}

/** The transactions and the unspent coins of some addresses together, both newest first. */
export function booksOf(blocks, addresses: string[]) {
  const [made, unspent, items] = [new Map(), new Map(), []];
  const worth = (coins) => coins.reduce((total, { value }) => total + BigInt(value), 0n);
  const isOwn = ({ address }) => addresses.includes(address);
  blocks.forEach(({ time: seconds, transactions }, height) => {
    const time = timeText(seconds);
    for (const { inputs, outputs } of transactions) {
      const spent = inputs.map((id) => made.get(id)), txid = outputs[0].id.split(":")[0];
      for (const id of inputs) unspent.delete(id);
      outputs.forEach((coin, vout) => {
        made.set(coin.id, coin);
        const { address, value } = coin;
        if (isOwn(coin)) unspent.set(coin.id, { txid, vout, address, value_sat: BigInt(value), height, time });
      });
      if (![...spent, ...outputs].some(isOwn)) continue;
      const [received_sat, sent_sat] = [worth(outputs.filter(isOwn)), worth(spent.filter(isOwn))];
      const coinbase = spent.length === 0;
      items.push({
        txid,
        height,
        time,
        received_sat,
        sent_sat,
        net_sat: received_sat - sent_sat,
        balance_sat: sum([...unspent.values()], "value_sat"),
        fee_sat: !coinbase && spent.every(isOwn) ? worth(spent) - worth(outputs) : null,
        coinbase,
      });
    }
  });
  return { transactions: items.reverse(), coins: [...unspent.values()].reverse() };
}

/** Newest first. */
export function historyOf(entries) {
  return Array.from(Map.groupBy(entries, ({ height }) => height), ([height, own]) => ({
    height,
    time: own[0].time,
    received_sat: sum(own, "received_sat"),
    sent_sat: sum(own, "sent_sat"),
    balance_sat: own.at(-1).balance_sat,
    tx_count: own.length,
  })).reverse();
}

export function totalsOf(entries, height: number) {
  const own = entries.filter((entry) => entry.height <= height), spend = own.findLast(({ sent_sat }) => sent_sat > 0n);
  return {
    used: own.length > 0,
    received_sat: sum(own, "received_sat"),
    sent_sat: sum(own, "sent_sat"),
    balance_sat: own.at(-1)?.balance_sat ?? 0n,
    tx_count: own.length,
    first_height: own[0]?.height ?? null,
    first_time: own[0]?.time ?? null,
    last_height: own.at(-1)?.height ?? null,
    last_time: own.at(-1)?.time ?? null,
    last_spend_height: spend?.height ?? null,
    last_spend_time: spend?.time ?? null,
    heights_exact: true,
    at_height: height,
  };
}

/** Every address's totals at `heights` and at the tip, and the whole history of the `listed` busiest. */
export async function assertHistories(store: TestStore, blocks, heights: number[], listed = 5) {
  await using reader = openStoreReader(targetOf(store.db), "regtest");
  const ledger = ledgerOf(blocks), addresses = [...ledger.keys()];
  if (addresses.length === 0) return;
  for (const height of [...heights.filter((each) => each < blocks.length), blocks.length - 1]) {
    const { totals } = await lookUpAddresses(reader.index, addresses, { height });
    addresses.forEach((address, index) =>
      assert.deepEqual(totals[index], { ...totals[index], address, ...totalsOf(ledger.get(address), height) })
    );
  }
  for (const [address, entries] of [...ledger].sort((a, b) => b[1].length - a[1].length).slice(0, listed)) {
    assert.deepEqual((await readHistory(reader.index, address, {})).items, historyOf(entries));
  }
}

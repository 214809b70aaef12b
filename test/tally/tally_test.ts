import assert from "node:assert/strict";
import { Address, OutScript } from "@scure/btc-signer";
import { KEY_WORDS_MAX, readScriptKey } from "../../src/bitcoin/address_key.ts";
import { viewOf } from "../../src/bitcoin/bytes.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { ADDRESS_TOTALS } from "../../src/figures/addresses/totals.ts";
import { randomScript } from "../../src/sim/chain.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { balancedStarts, bucketCountFor, BucketMap } from "../../src/tally/bucket_map.ts";
import { Buckets } from "../../src/tally/buckets.ts";
import { EventQueue } from "../../src/tally/event_queue.ts";
import { FIRST_IN_TRANSACTION, NONZERO, RECEIVED, RecordLayout, SENT } from "../../src/tally/record.ts";
import { RecordPacker } from "../../src/tally/record_packing.ts";
import { addressAt } from "../../src/tally/sorted_records.ts";
import { entriesWithin } from "../../src/tally/table.ts";
import { Tally } from "../../src/tally/tally.ts";
import { memoryPerThread } from "../../src/tally/threads.ts";
import { scratch } from "../support/fixtures.ts";

const CONDITIONS = [0, RECEIVED, SENT, SENT | NONZERO, FIRST_IN_TRANSACTION, RECEIVED | FIRST_IN_TRANSACTION];

/** Transactions in no order of height, over a few hundred addresses. */
function randomTransactions(random: SeededRandom) {
  const scripts = Array.from(
    { length: 300 },
    () => randomScript(random, random.pick(["p2pkh", "p2sh", "p2wpkh", "p2wsh"])),
  );
  return Array.from({ length: 1500 }, () => {
    const involved = [random.pick(scripts), random.pick(scripts)];
    const event = () => ({
      script: random.pick(involved),
      side: random.pick([RECEIVED, SENT]),
      amount: random.pick([0, 1, 2 ** 32 - 1, 21e14]),
    });
    return { height: random.below(1000), events: Array.from({ length: 1 + random.below(4) }, event) };
  });
}

function tallied(folder: string, aggregates, transactions, tableCapacity: number) {
  const tally = new Tally(new Buckets(folder), {
    aggregates,
    network: NETWORKS.mainnet,
    bucketStarts: balancedStarts(NETWORKS.mainnet, 5),
    tableCapacity,
  });
  const queue = new EventQueue(tally.table, () => tally.spill());
  for (const { height, events } of transactions) {
    queue.height = height;
    queue.beginTransaction();
    for (const { script, side, amount } of events) {
      queue.beginEvent(viewOf(script), 0, script.length);
      queue.endEvent(side, amount | 0, amount / 2 ** 32 | 0);
    }
  }
  queue.flush();
  tally.spill();
  return tally;
}

const batchesOf = (tally) => tally.buckets.files().flatMap((file) => [...tally.records(file)]);

/** The same aggregates, worked out the slow way. */
function expected(aggregates, transactions) {
  const events = transactions.flatMap(({ height, events }) =>
    events.map(({ script, side, amount }, index) => ({
      address: Address().encode(OutScript.decode(script)),
      height,
      amount: BigInt(amount),
      flags: side | (amount > 0 ? NONZERO : 0) |
        (events.findIndex((each) => each.script === script) === index ? FIRST_IN_TRANSACTION : 0),
    }))
  );
  return Array.from(Map.groupBy(events, ({ address }) => address), ([address, own]) => [
    address,
    ...aggregates.map(({ fold, when }) => {
      const taken = own.filter(({ flags }) => (flags & when) === when);
      if (fold === "sum") return taken.reduce((sum, { amount }) => sum + amount, 0n);
      return fold === "count"
        ? taken.length
        : taken.length === 0
        ? null
        : Math[fold](...taken.map(({ height }) => height));
    }),
  ]).sort(([a], [b]) => a < b ? -1 : 1);
}

Deno.test("any record gives the aggregates of its events, in address order, whether or not it spills and splits", () => {
  for (const [seed, tableCapacity] of [10_000, 64, 2, 10_000, 64, 8].entries()) {
    using folder = scratch();
    const random = new SeededRandom(seed + 1);
    const aggregates = Array.from(
      { length: 1 + 2 * seed },
      () => ({ fold: random.pick(["sum", "count", "min", "max"]), when: random.pick(CONDITIONS) }),
    );
    const transactions = randomTransactions(random);
    const tally = tallied(folder.path, aggregates, transactions, tableCapacity);
    assert.equal(tally.spills > 1, tableCapacity < 300);
    const rows = batchesOf(tally).flatMap((batch) =>
      Array.from(batch.textEnds, (_, row) => [
        addressAt(batch, row),
        ...aggregates.map((_, index) => tally.table.layout.valueAt(batch.words, row * batch.width, index)),
      ])
    );
    assert.deepEqual(rows, expected(aggregates, transactions), `seed ${seed}`);
  }
});

Deno.test("a sum that passes 63 bits is an error, even if it would wrap to look small", () => {
  const script = randomScript(new SeededRandom(1));
  // 4,393 payments of 21 million coins pass 2^63, and 8,785 pass 2^64.
  for (const [count, fits] of [[4392, true], [4393, false], [8785, false]]) {
    using folder = scratch();
    const transactions = new Array(count).fill({ height: 1, events: [{ script, side: RECEIVED, amount: 21e14 }] });
    const read = () => batchesOf(tallied(folder.path, [{ fold: "sum", when: 0 }], transactions, 100));
    if (fits) assert.equal(read().length, 1);
    else assert.throws(read, /too large/);
  }
});

Deno.test("a flipped bit in a bucket file is an error", () => {
  using folder = scratch();
  const tally = tallied(folder.path, [{ fold: "count", when: 0 }], randomTransactions(new SeededRandom(1)), 1000);
  const [{ path }] = tally.buckets.files();
  Deno.writeFileSync(path, Deno.readFileSync(path).map((byte, at) => at === 20 ? byte ^ 1 : byte));
  assert.throws(() => batchesOf(tally), /is damaged at byte 0/);
});

const INDEX_RECORD = new RecordLayout(Object.values(ADDRESS_TOTALS));

Deno.test("with 8 or 16 workers and the default memory, every bucket of mainnet's addresses fits a table", () => {
  const random = new SeededRandom(1), key = new Int32Array(KEY_WORDS_MAX);
  const mix = Object.entries({ p2pkh: 44, p2sh: 26, p2wpkh: 23, p2wsh: 2, p2tr: 5 })
    .flatMap(([kind, share]) => new Array(share).fill(kind));
  const [addresses, samples] = [1.5e9, 400_000];
  const capacityOf = (threads: number) => entriesWithin(memoryPerThread(1024e6, threads), INDEX_RECORD);
  for (const workers of [8, 16]) {
    const count = bucketCountFor(addresses, { scan: capacityOf(workers), fold: capacityOf(8) });
    const map = new BucketMap(NETWORKS.mainnet, balancedStarts(NETWORKS.mainnet, count));
    const sizes = new Float64Array(count);
    for (let sample = 0; sample < samples; sample++) {
      const script = randomScript(random, random.pick(mix));
      readScriptKey(key, 0, viewOf(script), 0, script.length);
      sizes[map.bucketOf(key, 0)] += addresses / samples;
    }
    assert.ok(Math.max(...sizes) < capacityOf(8), `${workers} workers: ${Math.max(...sizes)} of ${capacityOf(8)}`);
  }
});

Deno.test("a packed record unpacks to the same words, and the usual one takes 32 bytes", () => {
  const [random, packer] = [new SeededRandom(1), new RecordPacker(INDEX_RECORD)];
  const view = viewOf(new Uint8Array(packer.bytesMax + 3));
  const roundTrip = (record: number[]) => {
    const [words, unpacked] = [Int32Array.of(20 << 8, 1, 2, 3, 4, 5, ...record), new Int32Array(14)];
    const length = packer.pack(words, 0, 6, view, 0);
    assert.equal(packer.unpack(view, 0, length, unpacked), 14);
    assert.deepEqual(unpacked, words);
    return length;
  };
  const edges = [0, -1, 1, 255, 256, 2 ** 24 - 1, 2 ** 24, 2 ** 31 - 1, -(2 ** 31)];
  for (let trial = 0; trial < 5000; trial++) roundTrip(Array.from({ length: 8 }, () => random.pick(edges)));
  // It received one coin, and spent it in the same block.
  assert.equal(roundTrip([5e7, 0, 5e7, 0, 2, 800_000, 800_000, 800_000]), 32);
});

Deno.test("addresses that share a long prefix, and outnumber a batch and a table, still come in order", () => {
  using folder = scratch();
  const random = new SeededRandom(1), prefix = random.bytes(12);
  const transactions = Array.from({ length: 15_000 }, (_, height) => {
    const hash = [...prefix, ...random.bytes(8)];
    const script = height % 5 ? Uint8Array.of(0, 20, ...hash) : Uint8Array.of(0xa9, 20, ...hash, 0x87);
    return { height, events: [{ script, side: RECEIVED, amount: 1 }] };
  });
  const aggregates = [{ fold: "max", when: 0 }];
  const rows = batchesOf(tallied(folder.path, aggregates, transactions, 10_000))
    .flatMap((batch) => Array.from(batch.textEnds, (_, row) => [addressAt(batch, row), batch.words[row]]));
  assert.deepEqual(rows, expected(aggregates, transactions));
});

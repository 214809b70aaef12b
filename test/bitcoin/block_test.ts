import { base58, bech32, bech32m, createBase58check } from "@scure/base";
import * as fc from "fast-check";
import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { blockDeltas, DecodeError } from "../../mod.ts";
import { parseAddress } from "../../src/bitcoin/address.ts";
import { readScriptKey } from "../../src/bitcoin/address_key.ts";
import { readHeader, walkTransaction } from "../../src/bitcoin/block.ts";
import { blockBytesOf } from "../../src/bitcoin/block_json.ts";
import { ByteReader, concat, viewOf } from "../../src/bitcoin/bytes.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { SimulatedChain } from "../../src/sim/chain.ts";
import { balancedStarts, BucketMap } from "../../src/tally/bucket_map.ts";
import { BLOCKS } from "../support/chain.ts";
import { publicPath, publicTest, publicText, readBytes } from "../support/fixtures.ts";

const NAMES = {
  main: "mainnet",
  test: "testnet3",
  testnet3: "testnet3",
  testnet4: "testnet4",
  signet: "signet",
  regtest: "regtest",
};
const base58check = createBase58check((bytes) => hash("sha256", bytes, "buffer"));
const sum = (deltas, key) => deltas.reduce((total, delta) => total + BigInt(delta[key]), 0n);
const realBlock = (name) => ["block", "spent"].map((part) => readBytes(publicPath(`blocks/${name}.${part}.bin`)));

function addressesOf(scripts: Uint8Array[], network: string) {
  const { block, spent } = new SimulatedChain().add([{
    inputs: [],
    outputs: scripts.map((script) => ({ value: 1, script })),
  }]);
  return blockDeltas(block, spent, network).map(({ address }) => address);
}

/** Totals by the addresses that Core itself gives in its JSON. */
function deltasByCore(json) {
  const totals = new Map();
  for (const tx of json.tx) {
    const sides = [...tx.vout.map((out) => ["received", out]), ...tx.vin.map((input) => ["sent", input.prevout])];
    for (const [side, out] of sides.filter(([, out]) => out?.scriptPubKey.address)) {
      const { address } = out.scriptPubKey;
      const total = totals.get(address) ?? { address, received: 0n, sent: 0n, txs: new Set() };
      total[side] += BigInt(out.value.toFixed(8).replace(".", ""));
      totals.set(address, total).get(address).txs.add(tx.txid);
    }
  }
  return [...totals.keys()].sort().map((key) => totals.get(key)).map(({ txs, ...rest }) => ({
    ...rest,
    txCount: txs.size,
  }));
}

Deno.test("every recorded block gives Core's addresses, and its JSON gives back its bytes", () => {
  for (const { block, spent, verbose } of BLOCKS) {
    assert.deepEqual(blockDeltas(block, spent, "regtest"), deltasByCore(verbose()));
    const spentHeights = verbose().tx.slice(1).flatMap(({ vin }) => vin.map(({ prevout }) => prevout.height));
    assert.deepEqual(blockBytesOf(verbose()), { block, spent, spentHeights });
  }
});

publicTest("real blocks give their manifest's totals", () => {
  const manifest = JSON.parse(
    publicText("blocks/manifest.json"),
    (key, value, { source }) => key.endsWith("_sat") ? BigInt(source) : value,
  );
  assert.equal(manifest.length, 14);
  for (const entry of manifest) {
    const [block, spent] = realBlock(`${entry.network}-${entry.height}`);
    const deltas = blockDeltas(block, spent, NAMES[entry.network]);
    assert.deepEqual(
      [
        readHeader(block).hash,
        deltas.length,
        sum(deltas, "received"),
        sum(deltas, "sent"),
        Number(sum(deltas, "txCount")),
      ],
      [entry.hash, entry.addresses, entry.received_sat, entry.sent_sat, entry.address_tx_pairs],
    );
  }
});

publicTest("a mainnet block gives Core's own addresses", () => {
  const json = JSON.parse(publicText("blocks/main-739990.getblock3.json.gz"));
  assert.deepEqual(blockDeltas(...realBlock("main-739990"), "mainnet"), deltasByCore(json));
  const { block, spent } = blockBytesOf(json);
  assert.deepEqual([block, spent], realBlock("main-739990"));
});

publicTest("Core's address vectors pass, in both directions", () => {
  for (const [address, script, { chain }] of JSON.parse(publicText("key_io_valid.json"))) {
    assert.equal(parseAddress(address, NETWORKS[NAMES[chain]]).script.toHex(), script);
    assert.deepEqual(addressesOf([Uint8Array.fromHex(script)], NAMES[chain]), [address]);
  }
  for (const [text] of JSON.parse(publicText("key_io_invalid.json"))) {
    for (const network of Object.values(NETWORKS)) {
      assert.throws(() => parseAddress(text, network), /not a valid address|a private key/);
    }
  }
});

publicTest("a transaction with half a million witness items is walked to its end", () => {
  const reader = new ByteReader(Uint8Array.fromHex(publicText("huge_witness.hex.gz").trim()), "it");
  assert.equal(walkTransaction(reader, { beginTransaction() {}, output() {} }), 1);
  assert.equal(reader.remaining, 0);
});

Deno.test("the fast encoder agrees with @scure/base, and buckets rise with address text (seeded)", async () => {
  const bytes = (length) => fc.uint8Array({ minLength: length, maxLength: length });
  // Leading zeros shorten a Base58 address, and vanity addresses sit on the edge of a bucket.
  const zeroed = fc.tuple(bytes(20), fc.nat(20)).map(([digest, zeros]) => digest.fill(0, 0, zeros));
  for (const network of [NETWORKS.mainnet, NETWORKS.signet, NETWORKS.regtest]) {
    const edge = fc.constantFrom(
      ..."1BcD1111111111111111111111117777 3BcDzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz 3BcE111111111111111111111111111111".split(
        " ",
      ),
    )
      .map((text) => base58.decode(text).slice(-24, -4));
    const digest = fc.oneof(bytes(20), zeroed, edge);
    const witness = (codec, version) => (program) => [
      codec.encode(network.bech32Prefix, [version, ...codec.toWords(program)]),
      Uint8Array.of(version && 0x50 + version, program.length, ...program),
    ];
    const pair = fc.oneof(
      digest.map((
        h,
      ) => [
        base58check.encode(Uint8Array.of(network.pubkeyHashVersion, ...h)),
        Uint8Array.of(0x76, 0xa9, 20, ...h, 0x88, 0xac),
      ]),
      digest.map((
        h,
      ) => [base58check.encode(Uint8Array.of(network.scriptHashVersion, ...h)), Uint8Array.of(0xa9, 20, ...h, 0x87)]),
      fc.oneof(digest, bytes(32)).map(witness(bech32, 0)),
      fc.tuple(fc.integer({ min: 1, max: 16 }), fc.uint8Array({ minLength: 2, maxLength: 40, size: "max" }))
        .map(([version, program]) => witness(bech32m, version)(program)),
    );
    const scripts = new Map(await fc.sample(pair, { seed: 1, numRuns: 20_000 }));
    const sorted = [...scripts.keys()].sort();
    assert.deepEqual(addressesOf([...scripts.values()], network.name), sorted);
    for (const starts of [balancedStarts(network, 8192), balancedStarts(network, 64)]) {
      const [map, key] = [new BucketMap(network, starts), new Int32Array(11)];
      const buckets = sorted.map((text) =>
        readScriptKey(key, 0, viewOf(scripts.get(text)), 0, scripts.get(text).length) && map.bucketOf(key, 0)
      );
      assert.deepEqual(buckets, buckets.toSorted((a, b) => a - b));
      buckets.forEach((bucket, at) => {
        if (at === 0 || bucket === buckets[at - 1]) return;
        assert.ok(sorted[at - 1] < map.lowerBoundOf(bucket) && map.lowerBoundOf(bucket) <= sorted[at], sorted[at]);
      });
    }
  }
});

Deno.test("a cut, padded or mismatched block is a DecodeError, never a partial result", () => {
  const { block, spent, verbose } = BLOCKS.find(({ spent }) => spent.length > 200 && spent.length < 600);
  const refused = (b, s) => assert.throws(() => blockDeltas(b, s, "regtest"), DecodeError);
  for (let length = 0; length < block.length; length++) refused(block.subarray(0, length), spent);
  for (let length = 0; length < spent.length; length++) refused(block, spent.subarray(0, length));
  refused(concat([block, Uint8Array.of(0)]), spent);
  refused(block, concat([spent, Uint8Array.of(0)]));
  refused(block, Uint8Array.of(spent[0], ...new Uint8Array(spent[0])));
  const json = verbose();
  delete json.tx[1].vin[0].prevout;
  assert.throws(() => blockBytesOf(json), /transaction 1 lacks a prevout/);
});

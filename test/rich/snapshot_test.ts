import assert from "node:assert/strict";
import { createECDH, hash } from "node:crypto";
import { bech32m } from "@scure/base";
import { richList } from "../../mod.ts";
import { ByteWriter } from "../../src/bitcoin/bytes.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { randomScript } from "../../src/sim/chain.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { writeSnapshot } from "../../src/sim/snapshot_writer.ts";
import { realNodeTest } from "../support/bitcoind.ts";
import { scratch } from "../support/fixtures.ts";
import { fullTest } from "../support/suite.ts";

const random = new SeededRandom(4);
const header = (coinCount: number) => ({ magic: NETWORKS.regtest.magic, baseHash: "11".repeat(32), coinCount });
const coinsOf = (outputs, txid = random.bytes(32)) =>
  outputs.map((output, index) => ({ txid, index, height: 7, coinbase: false, ...output }));

function bareKey(secret: number, format: "compressed" | "uncompressed") {
  const pair = createECDH("secp256k1");
  pair.setPrivateKey(new Uint8Array(32).fill(secret));
  const key = pair.getPublicKey(null, format);
  return Uint8Array.of(key.length, ...key, 0xac);
}

const WITNESS = Array.from({ length: 15 }, (_, index) => {
  const [version, program] = [index + 2, random.bytes([2, 20, 32, 40][index % 4])];
  const address = bech32m.encode("bcrt", [version, ...bech32m.toWords(program)]);
  return { address, value: 1e6 * version, script: Uint8Array.of(0x50 + version, program.length, ...program) };
});
const KEYS = [1, 2, 3, 4, 5, 6].flatMap((secret) =>
  ["compressed", "uncompressed"].map((format) => ({ value: 1000, script: bareKey(secret, format) }))
);
/** Enough outputs that the last ones' indexes take three bytes of VARINT. */
const OUTPUTS = [
  ...WITNESS,
  ...KEYS,
  ...Array.from({ length: 17_000 }, () => ({ value: 1, script: Uint8Array.of(0x51) })),
];

function assertRare({ leaders, funded_addresses, no_address }) {
  const richest = WITNESS.toReversed().slice(0, 10);
  assert.deepEqual(
    leaders.map((row) => [row.address, row.balance_sat]),
    richest.map((row) => [row.address, row.value]),
  );
  assert.deepEqual([funded_addresses, no_address], [15, { coins: 17_012, value_sat: 29_000 }]);
}

Deno.test("witness versions 2 to 16, bare keys and indexes from 16,512 up, in the file's own order", async () => {
  using folder = scratch();
  const coins = coinsOf(OUTPUTS);
  const serialized = new ByteWriter();
  for (const { txid, index, value, script } of coins) {
    serialized.bytes(txid).uint32(index).uint32(14).uint64(value).sized(script);
  }
  const txoutsetHash = hash("sha256", hash("sha256", serialized.finish(), "buffer"), "buffer").reverse().toString(
    "hex",
  );
  // 16,512 is 80 80 00, which sorts between 255 (80 7f) and 256 (81 00).
  const stored = [...coins.slice(0, 256), ...coins.slice(16_512), ...coins.slice(256, 16_512)];
  writeSnapshot(folder.at("utxo.dat"), header(coins.length), [stored]);
  const options = { dryRun: true, dataDir: folder.path, bitcoinDir: folder.path, snapshot: folder.at("utxo.dat") };
  assertRare(await richList({ ...options, txoutsetHash }));
});

realNodeTest("a real node agrees on the same rare coins", ["-acceptnonstdtxn"], async (node) => {
  const anyone = Uint8Array.of(0, 32, ...hash("sha256", Uint8Array.of(0x51), "buffer"));
  const [first] = await node.call("generatetodescriptor", 1, `raw(${anyone.toHex()})`);
  await node.call("generatetodescriptor", 100, "raw(6a)");
  const [txid] = (await node.call("getblock", first)).tx;
  const spend = new ByteWriter().uint32(2).bytes([0, 1, 1]).bytes(Uint8Array.fromHex(txid).reverse()).uint32(0).sized(
    [],
  )
    .uint32(0).compactSize(OUTPUTS.length);
  for (const { value, script } of OUTPUTS) spend.uint64(value).sized(script);
  await node.call("generateblock", "raw(6a)", [spend.bytes([1, 1, 0x51]).uint32(0).finish().toHex()]);
  const summary = await richList({ rpcUrl: node.url, bitcoinDir: node.folder, dataDir: node.folder, minFree: 0 });
  assert.equal(summary.txoutset_hash, (await node.call("gettxoutsetinfo")).hash_serialized_3);
  assertRare(summary);
});

fullTest("a snapshot that outgrows memory gives the sums that a Map does", async () => {
  using folder = scratch();
  const scripts = Array.from({ length: 60_000 }, () => randomScript(random));
  const groups = Array.from(
    { length: 50_000 },
    () => coinsOf([1, 2, 3].map(() => ({ script: random.pick(scripts), value: random.below(1e9) }))),
  );
  const sums = [...Map.groupBy(groups.flat(), ({ script }) => script).values()]
    .map((coins) => [coins.reduce((sum, { value }) => sum + value, 0), coins.length]).sort(([a], [b]) => b - a);
  const txoutsetHash = writeSnapshot(folder.at("utxo.dat"), header(150_000), groups);
  const options = { dryRun: true, dataDir: folder.path, bitcoinDir: folder.path, snapshot: folder.at("utxo.dat") };
  const summary = await richList({ ...options, txoutsetHash, memory: 1, minFree: 0 });
  assert.ok(summary.spills > 3);
  assert.equal(summary.funded_addresses, sums.length);
  assert.deepEqual(summary.leaders.map((row) => [row.balance_sat, row.utxo_count]), sums.slice(0, 10));
  for (const workers of [1, 5]) {
    const other = await richList({ ...options, txoutsetHash, workers });
    assert.deepEqual([other.leaders, other.distribution, other.spills], [summary.leaders, summary.distribution, 0]);
  }
  await assert.rejects(richList({ ...options, memory: 1, minFree: 1e9 }), /--min-free/);
});

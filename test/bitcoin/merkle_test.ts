import * as fc from "fast-check";
import assert from "node:assert/strict";
import { DecodeError } from "../../mod.ts";
import { ByteWriter, concat, sha256d } from "../../src/bitcoin/bytes.ts";
import { checkMerkleRoot } from "../../src/bitcoin/merkle.ts";
import { merkleRoot } from "../../src/sim/chain.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { BLOCKS } from "../support/chain.ts";
import { publicPath, publicTest } from "../support/fixtures.ts";

const random = new SeededRandom(1);

/** Its txid comes from node:crypto. It has 51 bytes, and those of its script and its witness. */
function transaction(scriptBytes: number, witnessBytes?: number) {
  const [version, lockTime] = [random.bytes(4), random.bytes(4)];
  const body = new ByteWriter().uint8(1).bytes(random.bytes(36)).sized(random.bytes(scriptBytes)).uint32(7).uint8(0);
  const stripped = concat([version, body.finish(), lockTime]);
  const bytes = witnessBytes === undefined ? stripped : new ByteWriter().bytes(version).bytes([0, 1])
    .bytes(body.finish()).uint8(1).sized(random.bytes(witnessBytes)).bytes(lockTime).finish();
  return { bytes, txid: sha256d(stripped) };
}

function blockOf(transactions, root = merkleRoot(transactions.map(({ txid }) => txid))) {
  const header = new ByteWriter().bytes(new Uint8Array(36)).bytes(root).bytes(new Uint8Array(12));
  return concat([header.compactSize(transactions.length).finish(), ...transactions.map(({ bytes }) => bytes)]);
}

Deno.test("the root agrees with node:crypto for every length of transaction and every count", () => {
  for (let length = 0; length < 1700; length++) {
    for (const witness of [undefined, 0]) checkMerkleRoot(blockOf([transaction(length, witness)]));
  }
  const transactions = Array.from({ length: 140 }, (_, index) => transaction(index));
  for (let count = 1; count <= transactions.length; count++) checkMerkleRoot(blockOf(transactions.slice(0, count)));
});

Deno.test("the root agrees with node:crypto for any mix, also after a refusal (seeded)", async () => {
  const shape = fc.tuple(fc.oneof(fc.nat(150), fc.nat(2000)), fc.option(fc.nat(300), { nil: undefined }));
  for (const shapes of await fc.sample(fc.array(shape, { minLength: 1, maxLength: 80, size: "max" }), { seed: 1 })) {
    const block = blockOf(shapes.map(([script, witness]) => transaction(script, witness)));
    assert.throws(() => checkMerkleRoot(block.subarray(0, -1)), /ends early/);
    checkMerkleRoot(block);
  }
});

Deno.test("the most transactions that fit a block are checked, and a longer block is refused", () => {
  const cycle = [0, 0, 0].map((length) => transaction(length));
  checkMerkleRoot(blockOf(Array.from({ length: Math.floor((4e6 - 85) / 51) }, (_, index) => cycle[index % 3])));
  assert.throws(() => checkMerkleRoot(new Uint8Array(4e6 + 1)), /it has 4000001 bytes/);
  assert.throws(() => checkMerkleRoot(new Uint8Array(81)), /no transactions/);
});

Deno.test("any flipped bit in the root or a transaction is refused", () => {
  const block = blockOf([0, 10, 10, 70, 10, 10, 10].map((length) => transaction(length)));
  for (let bit = 8 * 36; bit < 8 * block.length; bit++) {
    const at = bit >> 3;
    if (at >= 68 && at < 80) continue;
    assert.throws(() => checkMerkleRoot(block.with(at, block[at] ^ 1 << bit % 8)), DecodeError, `bit ${bit}`);
  }
});

Deno.test("repeated transactions that leave the root as it is are refused", () => {
  let mutations = 0;
  for (let count = 1; count <= 20; count++) {
    const transactions = Array.from({ length: count }, () => transaction(0));
    const root = merkleRoot(transactions.map(({ txid }) => txid)).toHex();
    const lists = [transactions];
    for (const list of lists) {
      for (const repeated of [1, 2, 3, 4, 8]) {
        const longer = [...list, ...list.slice(-repeated)];
        if (merkleRoot(longer.map(({ txid }) => txid)).toHex() !== root) continue;
        assert.throws(() => checkMerkleRoot(blockOf(longer)), /repeats a transaction/);
        if (!lists.some(({ length }) => length === longer.length)) lists.push(longer);
        mutations++;
      }
    }
  }
  assert.ok(mutations > 50, `${mutations}`);
});

Deno.test("every recorded block has its root", () => {
  for (const { block } of BLOCKS) checkMerkleRoot(block);
});

publicTest("real blocks have their roots", () => {
  const paths = ["blocks", "more-blocks"].flatMap((folder) =>
    [...Deno.readDirSync(publicPath(folder))].map(({ name }) => publicPath(`${folder}/${name}`))
  ).filter((path) => path.endsWith(".block.bin"));
  assert.equal(paths.length, 18);
  for (const path of paths) checkMerkleRoot(Deno.readFileSync(path));
});

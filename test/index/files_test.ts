import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readHeader } from "../../src/bitcoin/block.ts";
import { BLOCKS as BLOCK_RECORDS, listRecords } from "../../src/bitcoin/block_file.ts";
import { hashFromHex, sha256d } from "../../src/bitcoin/bytes.ts";
import { checkMerkleRoot } from "../../src/bitcoin/merkle.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { UndoDecoder } from "../../src/bitcoin/undo.ts";
import { BlockCatalog } from "../../src/node/files/catalog.ts";
import { BlockFileReader } from "../../src/node/files/reader.ts";
import { SimulatedChain } from "../../src/sim/chain.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { moveNode, realNodeTest } from "../support/bitcoind.ts";
import { framed, recordedFolder } from "../support/block_files.ts";
import { assertIndexAt, BLOCKS, jobFlags, recordedNode, runIndex, TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { never, publicPath, publicTest, scratch } from "../support/fixtures.ts";
import { MAGIC } from "../support/peers.ts";
import { emptyStore, testEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const TIP = TIPS[3];
const ZERO_KEY = new Uint8Array(8);
const frameOf = (height: number) => framed(BLOCKS.find(({ hash }) => hash === TIP.chain[height]).block);
/** Blocks that share their parent and their count of transactions with another. */
const TWINS = [...Map.groupBy(BLOCKS, ({ block }) => readHeader(block).parent + block[80]).values()]
  .filter((siblings) => siblings.length > 1).flat().map(({ height }) => height);

/** Builds from the files, checks every column, and returns the heights that the node was asked for, twins aside. */
async function build(store, folder, options = {}) {
  await using node = recordedNode(TIP);
  const asked = [];
  node.rest = false;
  node.intercept = (_what, [hash, verbosity]) => void (verbosity === 3 && asked.push(TIP.chain.indexOf(hash)));
  const summary = await runIndex(store, node, { full: true, tipMargin: 0, bitcoinDir: folder.path, ...options });
  assert.deepEqual([summary.source, summary.build.blocks_from_node], ["files", asked.length]);
  await assertIndexAt(store, TIP);
  return asked.filter((height) => !TWINS.includes(height)).sort((a, b) => a - b);
}

testEachStore("auto reads a real node's files, masked, out of order and with stale blocks", async (store) => {
  using folder = await recordedFolder();
  assert.deepEqual(await build(store, folder), []);
});

fullTest("the files give the same rows however they are masked, littered or cut", async (test) => {
  await using store = await emptyStore("sqlite");
  using folder = await recordedFolder();
  const random = new SeededRandom(1);
  const expect = (name: string, asked: number[], prepare: () => void) =>
    test.step(name, async () => {
      prepare();
      assert.deepEqual(await build(store, folder), asked);
    });
  const replacing = (height: number, others: (frame: Buffer) => Uint8Array[]) => (frames: Buffer[]) =>
    frames.flatMap((frame) => frame.equals(frameOf(height)) ? others(frame) : [frame]);

  await expect("a zero key", [], () => folder.rewrite((frames) => frames, ZERO_KEY));
  await expect("no key", [], () => Deno.removeSync(`${folder.blocks}/xor.dat`));
  await expect("junk between all records", [], () => {
    const junk = () => [random.bytes(random.below(30)), ...random.below(2) ? [MAGIC, Buffer.of(99, 1, 0, 0)] : []];
    folder.rewrite((frames) => frames.flatMap((frame) => [...junk(), frame]), random.bytes(8));
  });
  await expect("a cut copy before the whole one", [], () => {
    folder.rewrite(replacing(150, (frame) => [frame.subarray(0, 200), frame]));
  });
  await expect("a last record that lacks only its end, and still parses", [150], () => {
    const cut = frameOf(150).subarray(0, -12);
    folder.rewrite(
      (frames) =>
        frames.some((frame) => frame.equals(frameOf(150))) ? [...replacing(150, () => [])(frames), cut] : frames,
      ZERO_KEY,
    );
  });
  await expect("a forged copy inside junk", [150], () => {
    folder.rewrite(replacing(150, (frame) => [Buffer.of(0), Buffer.from(frame).fill(7, frame.length - 1)]));
  });
  await expect("undo records in reverse", [], () => {
    folder.rewrite((frames, name) => name.startsWith("rev") ? frames.toReversed() : frames);
  });
  await test.step("a damaged undo record, and files that are gone", async () => {
    const damaged = (frame: Buffer) => Buffer.from(frame).fill(frame.at(-40) ^ 1, frame.length - 40, frame.length - 39);
    folder.rewrite((frames, name) => name === "rev00012.dat" ? frames.map(damaged) : frames);
    for (const name of ["blk00007.dat", "rev00008.dat"]) Deno.removeSync(`${folder.blocks}/${name}`);
    const lost = ["blk00007.dat", "blk00008.dat", "blk00012.dat"].flatMap((name) => folder.records.get(name));
    const heights = lost.map((frame) => TIP.chain.indexOf(readHeader(frame.subarray(8)).hash));
    const asked = await build(store, folder);
    assert.ok(asked.length > 10 && asked.every((height) => heights.includes(height)), `${asked}`);
  });
});

Deno.test("a scan of the files resumes, and --bench reads the newest", async () => {
  await using store = await emptyStore("sqlite");
  using folder = await recordedFolder();
  await using node = recordedNode(TIP);
  await runIndex(store, node, { scanOnly: true, tipMargin: 70, bitcoinDir: folder.path });
  assert.deepEqual(await build(store, folder, { source: "files" }), []);
  assert.equal((await runIndex(store, node, { bench: 20, bitcoinDir: folder.path })).source, "files");
});

fullTest("a folder that cannot be used is refused with the reason, or passed over by auto", async () => {
  await using store = await emptyStore("sqlite");
  using folder = await recordedFolder();
  await using node = recordedNode(TIP);
  const flags = [...jobFlags(store, node), "--bitcoin-dir", folder.path];
  const refusal = () => runIndex(store, node, { full: true, source: "files", bitcoinDir: folder.path });
  folder.write("regtest/blocks/xor.dat", "1234567");
  await assert.rejects(refusal(), /xor.dat has 7 bytes/);
  folder.write("regtest/blocks/xor.dat", "12345678");
  await assert.rejects(refusal(), /does not hold the first block of regtest/);
  assert.equal((await cli(["index", "--full", ...flags])).json.source, "rest");

  folder.rewrite((frames) => frames);
  Deno.chmodSync(`${folder.blocks}/rev00020.dat`, 0);
  const under = Deno.uid() === 0 ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] : [];
  const { findings } = (await cli(["doctor", ...flags], { under })).json;
  assert.match(findings.find(({ check }) => check === "block files").remedy, /node's user.*setfacl -R -m u:\d+:rX/);
});

const TWO_TRANSACTIONS = new SimulatedChain().grow(2, 1, new SeededRandom(1)).blocks[2].block;

/** Blocks of one shape: a coinbase and one spend, whose amount is told only by the undo record. */
function sameShape(parent: string, nonce: number) {
  const header = Buffer.concat([Buffer.alloc(4), hashFromHex(parent), TWO_TRANSACTIONS.subarray(36, 80)]);
  header.writeUint32LE(nonce, 76);
  const undo = Buffer.of(1, 1, 0, 1 + 10 * (nonce % 9), 6);
  return {
    hash: readHeader(header).hash,
    amount: 1 + nonce % 9,
    blk: framed(Buffer.concat([header, TWO_TRANSACTIONS.subarray(80)])),
    rev: framed(Buffer.concat([undo, sha256d(Buffer.concat([hashFromHex(parent), undo]))]), 32),
  };
}

fullTest("100,000 blocks of one shape pair in linear time, and twins are left to the node", async () => {
  using folder = scratch();
  const [stored, active, twins] = [[], [], []];
  for (let height = 0; height < 100_000; height++) {
    const parent = active.at(-1)?.hash ?? "00".repeat(32);
    if (height % 1000 === 7) stored.push(sameShape(parent, height + 1)), twins.push(height);
    active.push(sameShape(parent, height));
    stored.push(active.at(-1));
  }
  for (const kind of ["blk", "rev"]) {
    folder.write(
      `${kind}00000.dat`,
      Buffer.concat(stored.map((block) => block[kind])),
    );
  }
  const files = { folder: folder.path, key: ZERO_KEY, magic: MAGIC };
  using catalog = new BlockCatalog(files, { workFolder: folder.path, newestFirst: false });
  using reader = new BlockFileReader(files);
  const unplaced = [];
  for (const [height, { hash, amount }] of active.entries()) {
    const place = await catalog.place(hash, never);
    if (place === undefined) unplaced.push(height);
    else assert.equal(reader.read(place).spent[3], amount);
  }
  assert.deepEqual(unplaced, twins);
  assert.ok(reader.trials < 101_000, `${reader.trials}`);
});

Deno.test("no flipped bit in a stale sibling lets its undo record pass for the block's", async () => {
  using folder = scratch();
  const [stale, active] = [1, 2].map((nonce) => sameShape(TIP.chain[1], nonce));
  const files = { folder: folder.path, key: ZERO_KEY, magic: MAGIC };
  folder.write("rev00000.dat", Buffer.concat([stale.rev, active.rev]));
  // The frame, the header and the count of transactions.
  for (let at = 0; at < 8 + 80 + 1; at++) {
    folder.write("blk00000.dat", Buffer.concat([stale.blk.with(at, stale.blk[at] ^ 1), active.blk]));
    using catalog = new BlockCatalog(files, { workFolder: folder.path, newestFirst: false });
    assert.equal(await catalog.place(active.hash, never), undefined, `byte ${at}`);
  }
});

Deno.test("an old undo record's unused number is skipped, and one with no height has none", () => {
  const hash = "11".repeat(20);
  // Height 60,006, version 1, 50 coins to a key's hash; then no height, and one satoshi to a script's hash.
  const body = Uint8Array.fromHex(`0102 86a84c 01 32 00${hash} 00 01 01${hash}`.replaceAll(" ", ""));
  assert.equal(
    new UndoDecoder().spentOutputs(body).toHex(),
    `020002 00f2052a01000000 1976a914${hash}88ac 0100000000000000 17a914${hash}87`.replaceAll(" ", ""),
  );
});

publicTest("a real testnet file that is cut mid-record gives its whole blocks", () => {
  const bytes = Deno.readFileSync(publicPath("blk-testnet.dat"));
  const file = { size: bytes.length, read: (offset, length) => bytes.subarray(offset, offset + length) };
  const records = [...listRecords(file, Uint8Array.fromHex(NETWORKS.testnet3.magic), BLOCK_RECORDS)];
  assert.equal(readHeader(records[0].head).hash, NETWORKS.testnet3.genesisHash);
  assert.deepEqual([records.length, records.at(-1).offset + records.at(-1).length], [401, 95_027]);
  for (const { offset, length } of records) checkMerkleRoot(file.read(offset, length));
});

realNodeTest("a running node's files give its own figures at every tip", ["-fastprune"], async (node) => {
  await using store = await emptyStore("sqlite");
  for (const [number, tip] of TIPS.entries()) {
    await moveNode(node, tip, TIPS[number - 1]);
    const { source, build } = await runIndex(store, node, { full: true, tipMargin: 0, bitcoinDir: node.folder });
    assert.ok(source === "files" && build.blocks_from_node <= number, `${build.blocks_from_node}`);
    await assertIndexAt(store, tip);
  }
});

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { Bitcoind } from "../../tasks/support/bitcoind.ts";
import { moveNode, realNodeTest } from "../support/bitcoind.ts";
import { framed, masked, recordedFolder } from "../support/block_files.ts";
import { assertIndexAt, BLOCKS, recordedNode, runIndex, TIPS } from "../support/chain.ts";
import { coinNode, snapshotOf } from "../support/coins.ts";
import { scratch, until } from "../support/fixtures.ts";
import { emptyStore } from "../support/stores.ts";

const FULL = { full: true, tipMargin: 0 };
const blockAt = (tip, height: number) => BLOCKS.find(({ hash }) => hash === tip.chain[height]);
const flipped = (bytes: Uint8Array, at: number) => bytes.with(at, bytes[at] ^ 1);
const damageAt = (height: number) => new RegExp(`Cannot read block ${height} .*-reindex.*--rpc-url`);

/** Where the script of the block's last output with an address ends, by Core's own decoding. */
function scriptEndAt({ block, verbose }) {
  const outputs = verbose().tx.flatMap(({ vout }) => vout).filter(({ scriptPubKey }) => scriptPubKey.address);
  const script = Buffer.from(outputs.at(-1).scriptPubKey.hex, "hex");
  return Buffer.from(block).lastIndexOf(script) + script.length - 3;
}

/** Has the node serve the block with one bit of an address flipped, over REST and RPC. */
function serveDamaged(node, sound) {
  const block = flipped(sound.block, scriptEndAt(sound));
  const json = sound.verbose();
  for (const tx of json.tx) {
    const at = Buffer.from(sound.block).indexOf(tx.hex, "hex");
    tx.hex = block.subarray(at, at + tx.hex.length / 2).toHex();
  }
  node.blocks.set(sound.hash, { ...sound, block, verbose: () => json });
}

for (const source of ["rest", "rpc"]) {
  Deno.test(`a flipped bit over ${source} stops a build and the follower, which go on once it is mended`, async () => {
    await using store = await emptyStore("sqlite");
    await using node = recordedNode();
    const [early, late] = [blockAt(TIPS[0], 150), blockAt(TIPS[1], TIPS[0].height + 1)];
    for (const block of [early, late]) serveDamaged(node, block);
    const build = () => runIndex(store, node, { ...FULL, source, checkpointBlocks: 50 });
    await assert.rejects(build(), damageAt(150));
    assert.equal((await runIndex(store, node, { status: true })).indexed_height, null);
    node.blocks.set(early.hash, early);
    await build();

    node.chain = TIPS[1].chain;
    for (const mode of [{ incremental: true }, { follow: true }]) {
      await assert.rejects(
        runIndex(store, node, { ...mode, source }, AbortSignal.timeout(60_000)),
        damageAt(late.height),
      );
    }
    await assertIndexAt(store, TIPS[0]);
    node.blocks.set(late.hash, late);
    await runIndex(store, node, { incremental: true, source });
    await assertIndexAt(store, TIPS[1]);
  });
}

Deno.test("a flipped bit in the files is mended by the node's copy, unless that has it too", async () => {
  await using store = await emptyStore("sqlite");
  using folder = await recordedFolder();
  await using node = recordedNode(TIPS[3]);
  const sound = blockAt(TIPS[3], 150);
  const damaged = framed(flipped(sound.block, scriptEndAt(sound)));
  folder.rewrite((frames) => frames.map((frame) => frame.equals(framed(sound.block)) ? damaged : frame));
  const build = () => runIndex(store, node, { ...FULL, source: "files", bitcoinDir: folder.path });
  await build();
  await assertIndexAt(store, TIPS[3]);
  serveDamaged(node, sound);
  await assert.rejects(build(), damageAt(150));
  await assertIndexAt(store, TIPS[3]);
});

Deno.test("a damaged stale block is not subtracted, and -reindex is not advised for it", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode(TIPS[2]);
  await runIndex(store, node, FULL);
  node.chain = TIPS[3].chain;
  serveDamaged(node, blockAt(TIPS[2], 215));
  await assert.rejects(
    runIndex(store, node, { incremental: true }),
    ({ message }) => /block 215 .*merkle root.*another node/.test(message) && !message.includes("-reindex"),
  );
  await assertIndexAt(store, TIPS[2]);
});

Deno.test("an audit blames a damaged block on the node, not on the index", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode();
  await runIndex(store, node, FULL);
  node.chain = TIPS[1].chain;
  serveDamaged(node, blockAt(TIPS[1], TIPS[1].height));
  await assert.rejects(
    runIndex(store, node, { verify: true, snapshot: snapshotOf(TIPS[1]) }),
    damageAt(TIPS[1].height),
  );
  assert.equal((await runIndex(store, node, { status: true })).trust, "built here");
});

Deno.test("what Core answers when it cannot read its disk gets the remedy, and a pruned block does not", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  const { hash } = blockAt(TIPS[0], 5);
  const rpcError = (code: number, message: string) => Response.json({ error: { code, message } });
  const cases = [
    ["rest", new Response(`I/O error reading ${hash}\r\n`, { status: 500 }), true],
    ["rest", new Response(`${hash} undo not available\r\n`, { status: 404 }), true],
    ["rest", new Response(`${hash} not available (pruned data)\r\n`, { status: 404 }), false],
    ["rpc", rpcError(-1, "Block not found on disk"), true],
    ["rpc", rpcError(-32603, "Undo data expected but can't be read."), true],
    ["rpc", rpcError(-1, "Block not available (pruned data)"), false],
  ];
  for (const [source, reply, damaged] of cases) {
    node.intercept = (what, params) =>
      what.includes(hash) || (params[0] === hash && params[1] === 3) ? reply.clone() : undefined;
    await assert.rejects(
      runIndex(store, node, { ...FULL, source }),
      ({ message }) => message.includes("block 5 ") && damageAt(5).test(message) === damaged,
    );
  }
});

/** Flips a bit of a node's first blk or rev file, at a place found in its unmasked bytes. */
function flipOnDisk(node: Bitcoind, kind: string, find: (bytes: Buffer) => number) {
  const path = `${node.folder}/regtest/blocks/${kind}00000.dat`;
  const stored = Deno.readFileSync(path);
  const at = find(masked(stored.subarray(0, 2e6), Deno.readFileSync(`${node.folder}/regtest/blocks/xor.dat`)));
  using file = Deno.openSync(path, { write: true });
  file.seekSync(at, Deno.SeekMode.Start);
  file.writeSync(Uint8Array.of(stored[at] ^ 1));
}

realNodeTest("a real node's damaged files stop a build, and each remedy works", ["-rest"], async (peer) => {
  const tip = TIPS[0];
  await moveNode(peer, tip);
  const target = BLOCKS.find(({ hash, height, spent }) =>
    tip.chain[height] === hash && height > 150 && spent.length > 99
  );
  const inBlock = (at: number) => (bytes: Buffer) => bytes.indexOf(target.block) + at;
  /** Block 1 has the first undo record, and each has 40 bytes around it. */
  const inUndo = (bytes: Buffer) => {
    let at = 0;
    for (let height = 1; height < target.height; height++) at += 40 + bytes.readUint32LE(at + 4);
    return at + 8 + bytes.readUint32LE(at + 4) - 1;
  };
  const faults = {
    script: ["blk", inBlock(scriptEndAt(target))],
    header: ["blk", inBlock(70)],
    length: ["blk", inBlock(-1)],
    undo: ["rev", inUndo],
  };
  for (const [fault, [kind, find]] of Object.entries(faults)) {
    using folder = scratch();
    await using node = await Bitcoind.start(folder.path, ["-rest"]);
    await using store = await emptyStore("sqlite");
    await moveNode(node, tip);
    flipOnDisk(node, kind, find);
    const options = { ...FULL, bitcoinDir: node.folder, checkpointBlocks: 50 };
    await runIndex(store, peer, { ...options, source: "files", rpcCookie: peer.cookiePath });
    await assertIndexAt(store, tip);
    // RPC takes a block's header from the node's index, not from the file.
    for (const source of fault === "header" ? ["rest", "files"] : ["rest", "rpc", "files"]) {
      await assert.rejects(
        runIndex(store, node, { ...options, source }),
        damageAt(target.height),
        `${fault}, ${source}`,
      );
    }

    await node.stop();
    await node.launch(["-rest", "-reindex", `-addnode=127.0.0.1:${peer.p2pPort}`]);
    await until(async () => await node.call("getbestblockhash").catch(() => {}) === tip.hash, `the ${fault}'s repair`);
    for (const source of ["files", "rest", "rpc"]) {
      await runIndex(store, node, { ...options, source });
      await assertIndexAt(store, tip);
    }
  }
});

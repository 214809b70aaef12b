/** Each decoder, with the recorded inputs that are mutated for it. */
import { elligatorSwift } from "@scure/btc-signer/p2p.js";
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { blockDeltas, decodeAddr, DecodeError, decodeVersion } from "../../mod.ts";
import { readHeader, walkBlock } from "../../src/bitcoin/block.ts";
import { BLOCKS as BLK, listRecords, UNDO_RECORDS } from "../../src/bitcoin/block_file.ts";
import { ByteReader, viewOf } from "../../src/bitcoin/bytes.ts";
import { checkMerkleRoot } from "../../src/bitcoin/merkle.ts";
import { encodeAddrEntry } from "../../src/bitcoin/p2p/addr.ts";
import { encodeFrames, FrameReader, message } from "../../src/bitcoin/p2p/frames.ts";
import { HeadersReply } from "../../src/bitcoin/p2p/headers.ts";
import { V2Transport } from "../../src/bitcoin/p2p/transport.ts";
import { OUTPUT_BYTES_MAX, readVarint, unpackScript } from "../../src/bitcoin/packed_coin.ts";
import {
  decodeSnapshotHeader,
  measureWholeTransactions,
  SNAPSHOT_HEADER_BYTES,
  SnapshotDecoder,
  SnapshotSum,
} from "../../src/bitcoin/snapshot.ts";
import { UNDO_CHECKSUM_BYTES, UndoDecoder } from "../../src/bitcoin/undo.ts";
import { classifyClient } from "../../src/bitcoin/p2p/user_agent.ts";
import { Conversation } from "../../src/census/net/conversation.ts";
import { recordedFolder } from "../support/block_files.ts";
import { BLOCKS, TIPS } from "../support/chain.ts";
import { snapshotOf } from "../support/coins.ts";
import { fixture } from "../support/fixtures.ts";
import { MAGIC } from "../support/peers.ts";
import { inPieces } from "./mutate.ts";

const OURS = { protocolVersion: 70016, services: 0n, nonce: 7n, userAgent: "/test/", height: 0 };
const LIMITS = new Map(["version", "ping", "addr", "addrv2"].map((command) => [command, 100_000]));
const WITHIN_BYTES = {
  beginTransaction() {},
  output: (view, _valueAt, scriptAt, length) => assert.ok(scriptAt + length <= view.byteLength),
};

const windows = (items, size) => items.map((_, at) => items.slice(at, at + 1 + at % size));
const plain = (inputs) => inputs.map((bytes) => ({ bytes }));

const STREAMS = ["addr", "addrv2"].map((format) => fixture(`node/peer-${format}.bin`));
const MESSAGES = STREAMS.map((stream) => [...new FrameReader(MAGIC, LIMITS).push(stream)]);
const payloadsOf = (wanted) => MESSAGES.flat().filter(({ command }) => command === wanted).map((each) => each.payload);
/** The recorded conversations without their long address lists. */
const GREETINGS = MESSAGES.map((all) => all.filter(({ payload }) => payload.length < 1000));

function addrInputs(command) {
  const entries = payloadsOf(command).flatMap((payload) => decodeAddr(command, payload).entries);
  const short = windows(entries, 6).map((few) =>
    Buffer.concat([Uint8Array.of(few.length), ...few.map((entry) => encodeAddrEntry(command, entry))])
  );
  return plain([...payloadsOf(command), ...short]);
}

function converse(bytes, random) {
  const conversation = new Conversation(MAGIC, OURS);
  for (const piece of inPieces(bytes, random)) conversation.receive(piece);
  if (!conversation.shookHands) throw new DecodeError(conversation.failure ?? "cut short");
}

const V2_KEYS = elligatorSwift.keygen();
const v2Initiator = () => new V2Transport(MAGIC, LIMITS, { keys: V2_KEYS });

function v2Reply(messages) {
  const responder = new V2Transport(MAGIC, LIMITS, { initiating: false });
  Array.from(responder.push(V2_KEYS.publicKey));
  return { bytes: responder.encode(messages), messages };
}

function decodeSnapshot(bytes) {
  const coins = [];
  const decoder = new SnapshotDecoder({
    coin: (amount, height, view, at, length) => coins.push(amount, height, length && view.getUint8(at + length - 1)),
  });
  const body = bytes.subarray(SNAPSHOT_HEADER_BYTES);
  const [{ coinCount }, sum] = [decodeSnapshotHeader(bytes), new SnapshotSum()];
  const first = measureWholeTransactions(body.subarray(0, body.length >> 1));
  sum.add(decoder.decode({ bytes: body.subarray(0, first.length), position: 0, coinsLeft: coinCount, last: false }));
  assert.equal(sum.coins, first.coins);
  sum.add(
    decoder.decode({ bytes: body.subarray(first.length), position: 0, coinsLeft: coinCount - first.coins, last: true }),
  );
  return { ...sum.finish(), coins };
}

/** The recorded snapshot, and short ones made of a few of its transactions. */
function snapshotInputs() {
  const whole = Deno.readFileSync(snapshotOf(TIPS[3]));
  const [reader, script, groups] = [new ByteReader(whole, "a fixture"), viewOf(new Uint8Array(OUTPUT_BYTES_MAX)), []];
  for (reader.skip(SNAPSHOT_HEADER_BYTES); reader.remaining > 0;) {
    const [start, count] = [reader.skip(32), reader.compactSize()];
    for (let left = count; left > 0; left--) {
      reader.compactSize(), readVarint(reader), readVarint(reader), unpackScript(reader, script, 0);
    }
    groups.push({ count, bytes: whole.subarray(start, reader.offset) });
  }
  const short = windows(groups, 3).map((few) => {
    const bytes = Buffer.concat([whole.subarray(0, SNAPSHOT_HEADER_BYTES), ...few.map((group) => group.bytes)]);
    bytes.writeUint32LE(few.reduce((sum, { count }) => sum + count, 0), SNAPSHOT_HEADER_BYTES - 8);
    return bytes;
  });
  return [whole, ...short].map((bytes) => ({ bytes, decoded: decodeSnapshot(bytes) }));
}

const { records, ...folder } = await recordedFolder();
folder[Symbol.dispose]();
const framesOf = (kind) => [...records].filter(([name]) => name.startsWith(kind.prefix)).flatMap(([, all]) => all);
const undoDecoder = new UndoDecoder();

function listFile(bytes, { kind }) {
  let reads = 0;
  const read = (offset, length) => {
    assert.ok(++reads <= 10 + bytes.length && length <= 5000, "It reads more than the file could need");
    return bytes.subarray(offset, offset + length);
  };
  const listed = [...listRecords({ size: bytes.length, read }, MAGIC, kind)];
  for (const { offset, length } of listed) assert.ok(offset + length <= bytes.length);
  if (!listed.at(-1)?.trusted) throw new DecodeError("It has a break");
}

/** `share` is a percentage of all cases. `decode` gets the mutated bytes, their original, and a random generator. */
export const TARGETS = [
  {
    name: "version",
    share: 12,
    inputs: plain(payloadsOf("version")),
    decode(bytes) {
      const { userAgent } = decodeVersion(bytes);
      assert.doesNotMatch(userAgent, /\p{Cc}/u);
      classifyClient(userAgent);
    },
  },
  {
    name: "headers",
    share: 2,
    inputs: plain(
      windows(BLOCKS, 4).map((few) =>
        Buffer.concat([
          Uint8Array.of(few.length),
          ...few.flatMap(({ block }) => [block.subarray(0, 80), Uint8Array.of(0)]),
        ])
      ),
    ),
    decode(bytes) {
      const reply = new HeadersReply(bytes);
      if (reply.count > 0) assert.match(reply.parent + reply.hashAt(reply.count - 1), /^[0-9a-f]{128}$/);
    },
  },
  { name: "addr", share: 8, inputs: addrInputs("addr"), decode: (bytes) => decodeAddr("addr", bytes) },
  { name: "addrv2", share: 12, inputs: addrInputs("addrv2"), decode: (bytes) => decodeAddr("addrv2", bytes) },
  {
    name: "v1 stream",
    share: 6,
    inputs: plain([STREAMS[1], ...GREETINGS.map((messages) => encodeFrames(MAGIC, messages))]),
    decode: (bytes, _input, random) => converse(bytes, random),
  },
  {
    name: "version behind a true checksum",
    share: 4,
    inputs: plain(payloadsOf("version")),
    decode: (bytes, _input, random) =>
      converse(encodeFrames(MAGIC, [message("version", bytes), message("verack")]), random),
  },
  {
    name: "v2 stream",
    share: 0.2,
    inputs: GREETINGS.map(v2Reply),
    decode(bytes, { messages }, random) {
      const transport = v2Initiator();
      const received = inPieces(bytes, random).flatMap((piece) =>
        Array.from(transport.push(piece), ({ payload }) => payload.toHex())
      );
      assert.deepEqual(received, messages.slice(0, received.length).map(({ payload }) => payload.toHex()));
    },
  },
  {
    name: "block",
    share: 20,
    inputs: BLOCKS.map(({ block, spent }) => ({ bytes: block, spent })),
    decode: (bytes, { spent }) => blockDeltas(bytes, spent, "regtest"),
  },
  {
    name: "block that its header vouches for",
    share: 2.8,
    inputs: BLOCKS.map(({ block, spent, hash }) => ({ bytes: block, spent, hash })),
    decode(bytes, { bytes: original, spent, hash }) {
      if (readHeader(bytes).hash !== hash) throw new DecodeError("It is another block");
      checkMerkleRoot(bytes);
      assert.deepEqual(blockDeltas(bytes, spent, "regtest"), blockDeltas(original, spent, "regtest"));
    },
  },
  {
    name: "spent outputs",
    share: 10,
    inputs: BLOCKS.filter(({ spent }) => spent.length > 2).map(({ block, spent }) => ({ bytes: spent, block })),
    decode: (spent, { block }) => walkBlock({ block, spent }, WITHIN_BYTES),
  },
  {
    name: "undo",
    share: 16,
    inputs: plain(framesOf(UNDO_RECORDS).map((frame) => frame.subarray(8, -UNDO_CHECKSUM_BYTES))).filter(({ bytes }) =>
      bytes[0]
    ),
    decode: (bytes) => undoDecoder.spentOutputs(bytes),
  },
  {
    name: "blk and rev framing",
    share: 4,
    inputs: [BLK, UNDO_RECORDS].flatMap((kind) =>
      windows(framesOf(kind), 3).map((few) => ({ bytes: Buffer.concat(few), kind }))
    ),
    decode: listFile,
  },
  {
    name: "snapshot",
    share: 3,
    inputs: snapshotInputs(),
    decode(bytes, { decoded }) {
      const found = decodeSnapshot(bytes);
      if (found.hash === decoded.hash) assert.deepEqual(found, decoded);
    },
  },
];

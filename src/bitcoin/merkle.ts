import { BLOCK_BYTES_MAX, hasWitnesses, HEADER_BYTES, skipTransaction, TRANSACTION_BYTES_MIN } from "./block.ts";
import { ByteReader, equalBytes, sha256d } from "./bytes.ts";
import { CALLER_MEMORY_AT, CHUNK_BYTES, createSha256Lanes, DIGEST_BYTES, LANES } from "./sha256_simd.ts";

const HEADER_ROOT_AT = 36;
/** SHA-256 appends at least this much to a message: the byte 0x80, and the length in bits. */
const PADDING_BYTES_MIN = 9;
/** Longer transactions are hashed by node:crypto: its overhead matters less, and they seldom fill four equal lanes. */
const CHUNKS_MAX = 24;
const SLOT_BYTES = CHUNKS_MAX * CHUNK_BYTES;
const PAIR_BYTES = 2 * DIGEST_BYTES;

// The constants below lay out the hasher's memory. The OS allocates a page only once it is used.
/** This chunk holds the padding that follows a pair of hashes. */
const PAIR_PADDING_AT = CALLER_MEMORY_AT;
/** Unused lanes write their digests here. */
const DISCARDED_AT = PAIR_PADDING_AT + CHUNK_BYTES;
/** Each count of chunks has one slot per lane here. Padded transactions wait in them until all four are filled. */
const SLOTS_AT = DISCARDED_AT + CHUNK_BYTES;
const BLOCK_AT = SLOTS_AT + (CHUNKS_MAX + 1) * LANES * SLOT_BYTES;
/** The txids go here. Each level of the tree then overwrites the one below it. */
const HASHES_AT = BLOCK_AT + BLOCK_BYTES_MAX;
const MEMORY_BYTES = HASHES_AT + Math.ceil(BLOCK_BYTES_MAX / TRANSACTION_BYTES_MIN) * DIGEST_BYTES + LANES * PAIR_BYTES;

/** Hashes a block's transactions and its merkle tree, four hashes at a time. */
class MerkleHasher {
  readonly #lanes = createSha256Lanes(MEMORY_BYTES);
  readonly #bytes = new Uint8Array(this.#lanes.memory.buffer);
  readonly #view = new DataView(this.#lanes.memory.buffer);
  /** Counts the filled slots for each count of chunks. */
  readonly #filled = new Int32Array(CHUNKS_MAX + 1);
  /** Gives, for each slot, the memory address at which its txid belongs. */
  readonly #targets = new Int32Array((CHUNKS_MAX + 1) * LANES);

  constructor() {
    this.#bytes[PAIR_PADDING_AT] = 0x80;
    this.#view.setUint32(PAIR_PADDING_AT + CHUNK_BYTES - 4, 8 * PAIR_BYTES);
  }

  /** The result is valid until the next call. */
  rootOf(reader: ByteReader): Uint8Array {
    let count = this.#hashTransactions(reader);
    for (; count > 1; count = Math.ceil(count / 2)) {
      // An odd level is hashed with its last hash twice. So a block that repeats its last transactions can have the
      // true block's root (CVE-2012-2459), and then one of its levels ends in an equal pair.
      if (count % 2 === 0 && this.#endsInEqualPair(count)) reader.fail("it repeats a transaction");
      this.#hashLevel(count);
    }
    return this.#bytes.subarray(HASHES_AT, HASHES_AT + DIGEST_BYTES);
  }

  /** Computes every txid, and returns the number of transactions. */
  #hashTransactions(reader: ByteReader): number {
    const { bytes } = reader;
    if (bytes.length > BLOCK_BYTES_MAX) reader.fail(`it has ${bytes.length} bytes`);
    reader.skip(HEADER_BYTES);
    const count = reader.compactSize();
    if (count === 0) reader.fail("it has no transactions");
    this.#bytes.set(bytes, BLOCK_AT);
    this.#filled.fill(0);
    for (let index = 0; index < count; index++) {
      const start = reader.offset;
      const outputsEnd = skipTransaction(reader);
      // A txid leaves out the marker, flag and witnesses. Move the version and lock time inwards to make it contiguous.
      const from = BLOCK_AT + start + (hasWitnesses(bytes, start) ? 2 : 0);
      this.#view.setInt32(from, reader.view.getInt32(start, true), true);
      this.#view.setInt32(BLOCK_AT + outputsEnd, reader.view.getInt32(reader.offset - 4, true), true);
      this.#hashMessage(from, BLOCK_AT + outputsEnd + 4 - from, HASHES_AT + index * DIGEST_BYTES);
    }
    reader.expectEnd();
    for (let chunks = 1; chunks <= CHUNKS_MAX; chunks++) if (this.#filled[chunks]! > 0) this.#hashSlots(chunks);
    return count;
  }

  #hashMessage(from: number, length: number, target: number): void {
    const chunks = (length + PADDING_BYTES_MIN + CHUNK_BYTES - 1) / CHUNK_BYTES | 0;
    if (chunks > CHUNKS_MAX) return this.#bytes.set(sha256d(this.#bytes.subarray(from, from + length)), target);
    const slot = chunks * LANES + this.#filled[chunks]!++;
    const at = SLOTS_AT + slot * SLOT_BYTES;
    const end = at + chunks * CHUNK_BYTES;
    const view = this.#view;
    for (let zeroAt = end - 8; zeroAt > at + length - 8; zeroAt -= 8) view.setFloat64(zeroAt, 0, true);
    this.#bytes.copyWithin(at, from, from + length);
    view.setUint8(at + length, 0x80);
    view.setUint32(end - 4, 8 * length);
    this.#targets[slot] = target;
    if (this.#filled[chunks] === LANES) this.#hashSlots(chunks);
  }

  #hashSlots(chunks: number): void {
    const targets = this.#targets;
    const first = chunks * LANES;
    for (let lane = this.#filled[chunks]!; lane < LANES; lane++) targets[first + lane] = DISCARDED_AT;
    const at = SLOTS_AT + first * SLOT_BYTES;
    this.#lanes.update(at, at + SLOT_BYTES, at + 2 * SLOT_BYTES, at + 3 * SLOT_BYTES, chunks * CHUNK_BYTES);
    this.#lanes.finish(targets[first]!, targets[first + 1]!, targets[first + 2]!, targets[first + 3]!);
    this.#filled[chunks] = 0;
  }

  #endsInEqualPair(count: number): boolean {
    const last = HASHES_AT + (count - 1) * DIGEST_BYTES;
    for (let at = last; at < last + DIGEST_BYTES; at++) {
      if (this.#bytes[at] !== this.#bytes[at - DIGEST_BYTES]) return false;
    }
    return true;
  }

  /** Hashes one level of the tree in place. Spare lanes hash garbage past its end, and those results are never used. */
  #hashLevel(count: number): void {
    const lanes = this.#lanes;
    const end = HASHES_AT + count * DIGEST_BYTES;
    if (count % 2 === 1) this.#bytes.copyWithin(end, end - DIGEST_BYTES, end);
    for (let from = HASHES_AT, to = HASHES_AT; from < end; from += LANES * PAIR_BYTES, to += LANES * DIGEST_BYTES) {
      lanes.update(from, from + PAIR_BYTES, from + 2 * PAIR_BYTES, from + 3 * PAIR_BYTES, PAIR_BYTES);
      lanes.update(PAIR_PADDING_AT, PAIR_PADDING_AT, PAIR_PADDING_AT, PAIR_PADDING_AT, CHUNK_BYTES);
      lanes.finish(to, to + DIGEST_BYTES, to + 2 * DIGEST_BYTES, to + 3 * DIGEST_BYTES);
    }
  }
}

/** The hasher is created on first use, since most commands read no block. */
let hasher: MerkleHasher | undefined;

/** Computes the root from the block's transactions, ignoring its header. The result is valid until the next call. */
export function merkleRootOf(block: Uint8Array): Uint8Array {
  hasher ??= new MerkleHasher();
  return hasher.rootOf(new ByteReader(block, "the block"));
}

/** Throws a `DecodeError` unless the block's transactions, witnesses aside, are those that its header names. */
export function checkMerkleRoot(block: Uint8Array): void {
  if (equalBytes(merkleRootOf(block), block.subarray(HEADER_ROOT_AT, HEADER_ROOT_AT + DIGEST_BYTES))) return;
  new ByteReader(block, "the block").fail("its transactions do not match the merkle root in its header");
}

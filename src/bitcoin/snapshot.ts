import { createHash, hash } from "node:crypto";
import { DecodeError } from "../base/errors.ts";
import { SATOSHIS_MAX } from "./block.ts";
import { ByteReader, hashToHex, viewOf } from "./bytes.ts";
import {
  copyBytes,
  lengthBytesOf,
  OUTPUT_BYTES_MAX,
  readPackedAmount,
  readVarint,
  unpackScript,
  writeAmount,
} from "./packed_coin.ts";

export const SNAPSHOT_HEADER_BYTES = 51;
export const SNAPSHOT_MAGIC = "7574786fff";
export const SNAPSHOT_VERSION = 2;
const WHAT = "the UTXO snapshot";

/** What `hash_serialized_3` covers of each coin: txid, index, height and coinbase flag, then the output. */
const [INDEX_AT, CODE_AT, OUTPUT_AT] = [32, 36, 40];
/** Bounds a coin, and its transaction's txid and count, both as stored and as hashed. */
const COIN_BYTES_MAX = OUTPUT_BYTES_MAX + 100;
/** Hashed while it is still in the cache. */
const HASH_BYTES = 128_000;
/** A block has room for 111,111 outputs of 9 bytes, which take 5.5 MB with their txids. */
const TRANSACTION_BYTES_MAX = 6_000_000;
const HEIGHT_MAX = 2 ** 31 - 2;

export interface SnapshotHeader {
  /** The network's, as hex. */
  readonly magic: string;
  readonly baseHash: string;
  readonly coinCount: number;
}

export interface SnapshotTotals {
  readonly coins: number;
  readonly satoshis: number;
  readonly highestHeight: number;
  /** Core's `hash_serialized_3`. */
  readonly hash: string;
}

export interface CoinVisitor {
  coin(amount: number, height: number, view: DataView, scriptAt: number, scriptLength: number): void;
  /** After the last coin. */
  end?(): void;
}

export function decodeSnapshotHeader(bytes: Uint8Array): SnapshotHeader {
  const reader = new ByteReader(bytes, WHAT);
  if (reader.take(5).toHex() !== SNAPSHOT_MAGIC) reader.fail("it is not a dumptxoutset file of Core 28 or newer");
  const version = reader.view.getUint16(reader.skip(2), true);
  if (version !== SNAPSHOT_VERSION) reader.fail(`its version is ${version}, and only ${SNAPSHOT_VERSION} is known`);
  return { magic: reader.take(4).toHex(), baseHash: hashToHex(reader.take(32)), coinCount: Number(reader.uint64()) };
}

/** Decodes the coins after the header, from pieces of any size, and recomputes the node's hash of them. */
export class SnapshotDecoder {
  coins = 0;
  readonly #coinCount: number;
  readonly #visitor: CoinVisitor;
  readonly #hash = createHash("sha256");
  readonly #entries = new Uint8Array(HASH_BYTES + TRANSACTION_BYTES_MAX + COIN_BYTES_MAX);
  readonly #view = viewOf(this.#entries);
  #length = 0;
  #position = SNAPSHOT_HEADER_BYTES;
  #satoshis = 0;
  #highestHeight = 0;
  /** The transaction being read: where its entries start, and how many of its coins are left. */
  #groupAt = 0;
  #left = 0;
  #lastIndex = -1;
  #inOrder = true;

  constructor({ coinCount }: SnapshotHeader, visitor: CoinVisitor) {
    this.#coinCount = coinCount;
    this.#visitor = visitor;
  }

  /** Returns how many bytes it used. Unless they are the `last`, the rest must begin the next piece. */
  consume(bytes: Uint8Array, last: boolean): number {
    const reader = new ByteReader(bytes, WHAT, this.#position);
    const end = last ? Infinity : bytes.length - COIN_BYTES_MAX;
    while (this.coins < this.#coinCount && reader.offset < end) {
      if (this.#left === 0) this.#beginGroup(reader);
      else copyBytes(this.#view, this.#groupAt, this.#view, this.#length, INDEX_AT);
      this.#readCoin(reader);
      if (--this.#left === 0) this.#endGroup();
    }
    if (this.coins === this.#coinCount && reader.remaining > 0) reader.fail("more bytes follow its last coin");
    this.#position = reader.position;
    return reader.offset;
  }

  /** Once the last piece is consumed. */
  finish(): SnapshotTotals {
    if (this.#satoshis > SATOSHIS_MAX) throw new DecodeError(`Cannot decode ${WHAT}: it holds over 21 million coins`);
    this.#visitor.end?.();
    const digest = this.#hash.update(this.#entries.subarray(0, this.#length)).digest();
    const totals = { coins: this.coins, satoshis: this.#satoshis, highestHeight: this.#highestHeight };
    return { ...totals, hash: hashToHex(hash("sha256", digest, "buffer")) };
  }

  #beginGroup(reader: ByteReader): void {
    copyBytes(reader.view, reader.skip(INDEX_AT), this.#view, this.#groupAt = this.#length, INDEX_AT);
    const count = this.#left = reader.compactSize();
    if (count === 0 || count > this.#coinCount - this.coins) {
      reader.fail(`the transaction before byte ${reader.position} claims ${count} coins`);
    }
    this.#lastIndex = -1;
    this.#inOrder = true;
  }

  #readCoin(reader: ByteReader): void {
    const view = this.#view, at = this.#length;
    const index = reader.compactSize(), code = readVarint(reader);
    if (index >= 2 ** 32 || code > 2 * HEIGHT_MAX || at - this.#groupAt > TRANSACTION_BYTES_MAX) {
      reader.fail(`no block could hold the coin before byte ${reader.position}`);
    }
    const amount = readPackedAmount(reader), height = code >>> 1;
    view.setUint32(at + INDEX_AT, index, true);
    view.setUint32(at + CODE_AT, code, true);
    writeAmount(view, at + OUTPUT_AT, amount);
    const scriptLength = unpackScript(reader, view, at + OUTPUT_AT + 8);
    const scriptAt = at + OUTPUT_AT + 8 + lengthBytesOf(scriptLength);
    this.#length = scriptAt + scriptLength;
    if (index < this.#lastIndex) this.#inOrder = false;
    this.#lastIndex = index;
    if (height > this.#highestHeight) this.#highestHeight = height;
    this.#satoshis += amount;
    this.coins++;
    this.#visitor.coin(amount, height, view, scriptAt, scriptLength);
  }

  #endGroup(): void {
    if (!this.#inOrder) this.#sortGroup();
    if (this.#length < HASH_BYTES) return;
    this.#hash.update(this.#entries.subarray(0, this.#length));
    this.#length = 0;
  }

  /** The file orders indexes by their VARINT bytes, which differs from 16,512 up. The hash orders them by value. */
  #sortGroup(): void {
    const reader = new ByteReader(this.#entries.slice(this.#groupAt, this.#length), WHAT);
    const entries: { index: number; bytes: Uint8Array }[] = [];
    while (reader.remaining > 0) {
      const start = reader.skip(OUTPUT_AT + 8);
      reader.skip(reader.compactSize());
      const index = reader.view.getUint32(start + INDEX_AT, true);
      entries.push({ index, bytes: reader.bytes.subarray(start, reader.offset) });
    }
    let at = this.#groupAt;
    for (const { bytes } of entries.sort((a, b) => a.index - b.index)) {
      this.#entries.set(bytes, at);
      at += bytes.length;
    }
  }
}

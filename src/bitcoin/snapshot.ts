import { createHash, hash } from "node:crypto";
import { DecodeError } from "../base/errors.ts";
import { release } from "../base/memory.ts";
import { SATOSHIS_MAX } from "./block.ts";
import { ByteReader, hashToHex, viewOf } from "./bytes.ts";
import {
  copyBytes,
  lengthBytesOf,
  OUTPUT_BYTES_MAX,
  readPackedAmount,
  readVarint,
  SPECIAL_SCRIPTS,
  unpackScript,
  writeAmount,
} from "./packed_coin.ts";

export const SNAPSHOT_HEADER_BYTES = 51;
export const SNAPSHOT_MAGIC = "7574786fff";
export const SNAPSHOT_VERSION = 2;
const WHAT = "the UTXO snapshot";

/** What `hash_serialized_3` covers of each coin: txid, index, height and coinbase flag, then the output. */
const [INDEX_AT, CODE_AT, OUTPUT_AT] = [32, 36, 40];
/** An upper bound on one coin with its txid, in the hashed form. */
const COIN_BYTES_MAX = OUTPUT_BYTES_MAX + 100;
/** A block has room for 111,111 outputs of 9 bytes, which take 5.5 MB with their txids. */
export const TRANSACTION_BYTES_MAX = 6_000_000;
const HEIGHT_MAX = 2 ** 31 - 2;

export interface SnapshotHeader {
  /** The network's magic, as hex. */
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
}

/** A part of the file that starts with a transaction's first coin and, unless it is the last, ends with one's last. */
export interface SnapshotPiece {
  readonly bytes: Uint8Array;
  /** Where it starts in the file. */
  readonly position: number;
  /** In this piece and the later ones, by the header's count. */
  readonly coinsLeft: number;
  readonly last: boolean;
}

export interface DecodedPiece extends Omit<SnapshotTotals, "hash"> {
  /** Its coins in the form that is hashed. */
  readonly entries: Uint8Array;
}

export function decodeSnapshotHeader(bytes: Uint8Array): SnapshotHeader {
  const reader = new ByteReader(bytes, WHAT);
  if (reader.take(5).toHex() !== SNAPSHOT_MAGIC) reader.fail("it is not a dumptxoutset file of Core 28 or newer");
  const version = reader.view.getUint16(reader.skip(2), true);
  if (version !== SNAPSHOT_VERSION) reader.fail(`its version is ${version}, and only ${SNAPSHOT_VERSION} is known`);
  return { magic: reader.take(4).toHex(), baseHash: hashToHex(reader.take(32)), coinCount: Number(reader.uint64()) };
}

/**
 * Finds where a piece may end: after the last transaction that is whole in `bytes`. It checks nothing, since the piece is
 * checked as it is decoded.
 */
export function wholeTransactions(bytes: Uint8Array): { length: number; coins: number } {
  const view = viewOf(bytes), end = bytes.length - 9;
  let length = 0, coins = 0;
  for (let at = INDEX_AT; at < end; at += INDEX_AT) {
    const first = bytes[at]!;
    const count = first < 253 ? first : first === 253 ? view.getUint16(at + 1, true) : view.getUint32(at + 1, true);
    at += first < 253 ? 1 : first === 253 ? 3 : 5;
    for (let coin = 0; coin < count && at < end; coin++) {
      at += bytes[at]! < 253 ? 1 : bytes[at] === 253 ? 3 : 5;
      // The height, and the amount.
      while (bytes[at++]! >= 128);
      while (bytes[at++]! >= 128);
      let kind = bytes[at++]!;
      if (kind >= 128) kind = (kind - 127) * 128 + bytes[at++]!;
      at += kind < 2 ? 20 : kind < SPECIAL_SCRIPTS ? 32 : kind - SPECIAL_SCRIPTS;
    }
    if (!(at < end)) break;
    length = at;
    coins += count;
  }
  return { length, coins };
}

/** Adds up the pieces, in their order, and recomputes the node's hash of the coins. */
export class SnapshotSum {
  coins = 0;
  readonly #hash = createHash("sha256");
  #satoshis = 0;
  #highestHeight = 0;

  /** It frees the piece's entries. */
  add({ coins, satoshis, highestHeight, entries }: DecodedPiece): void {
    this.coins += coins;
    this.#satoshis += satoshis;
    this.#highestHeight = Math.max(this.#highestHeight, highestHeight);
    this.#hash.update(entries);
    release(entries);
  }

  finish(): SnapshotTotals {
    if (this.#satoshis > SATOSHIS_MAX) throw new DecodeError(`Cannot decode ${WHAT}: it holds over 21 million coins`);
    const totals = { coins: this.coins, satoshis: this.#satoshis, highestHeight: this.#highestHeight };
    return { ...totals, hash: hashToHex(hash("sha256", this.#hash.digest(), "buffer")) };
  }
}

/** Decodes pieces, in any order. */
export class SnapshotDecoder {
  readonly #visitor: CoinVisitor;
  #entries = new Uint8Array(0);
  #view = viewOf(this.#entries);
  #length = 0;
  #satoshis = 0;
  #highestHeight = 0;
  /** The transaction being read: where its entries start, and the order of its outputs so far. */
  #groupAt = 0;
  #lastIndex = -1;
  #inOrder = true;

  constructor(visitor: CoinVisitor) {
    this.#visitor = visitor;
  }

  decode({ bytes, position, coinsLeft, last }: SnapshotPiece): DecodedPiece {
    const reader = new ByteReader(bytes, WHAT, position);
    this.#length = this.#satoshis = this.#highestHeight = 0;
    let coins = 0;
    while (coins < coinsLeft && (last || reader.remaining > 0)) coins += this.#readGroup(reader, coinsLeft - coins);
    if (reader.remaining > 0) reader.fail("more bytes follow its last coin");
    const entries = this.#entries.slice(0, this.#length);
    return { coins, satoshis: this.#satoshis, highestHeight: this.#highestHeight, entries };
  }

  /** Returns how many coins the transaction has. */
  #readGroup(reader: ByteReader, coinsLeft: number): number {
    const txidAt = reader.skip(INDEX_AT), count = reader.compactSize();
    if (count === 0 || count > coinsLeft) {
      reader.fail(`the transaction before byte ${reader.position} claims ${count} coins`);
    }
    this.#groupAt = this.#length;
    this.#lastIndex = -1;
    this.#inOrder = true;
    for (let coin = 0; coin < count; coin++) {
      if (this.#length + COIN_BYTES_MAX > this.#entries.length) {
        this.#entries = new Uint8Array(this.#entries.buffer.transfer(2 * (this.#length + COIN_BYTES_MAX)));
        this.#view = viewOf(this.#entries);
      }
      copyBytes(reader.view, txidAt, this.#view, this.#length, INDEX_AT);
      this.#readCoin(reader);
    }
    if (!this.#inOrder) this.#sortGroup();
    return count;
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
    this.#visitor.coin(amount, height, view, scriptAt, scriptLength);
  }

  /**
   * The file sorts output indexes by their VARINT bytes, and the hash by value. The orders differ from index 16,512.
   */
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

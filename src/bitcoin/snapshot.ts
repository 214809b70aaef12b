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
const SNAPSHOT_LABEL = "the UTXO snapshot";

// `hash_serialized_3` covers each coin as its txid, index, height code and output. These are their offsets.
const INDEX_AT = 32;
const CODE_AT = 36;
const OUTPUT_AT = 40;
/** One coin with its txid takes at most this many bytes in the hashed form. */
const COIN_BYTES_MAX = OUTPUT_BYTES_MAX + 100;
/** A block has room for 111,111 outputs of 9 bytes, which take 5.5 MB with their txids. */
export const TRANSACTION_BYTES_MAX = 6_000_000;
const HEIGHT_MAX = 2 ** 31 - 2;

export interface SnapshotHeader {
  /** The network's magic is in hex. */
  readonly magic: string;
  readonly baseHash: string;
  readonly coinCount: number;
}

export interface SnapshotTotals {
  readonly coins: number;
  readonly satoshis: number;
  readonly highestHeight: number;
  /** Equals Core's `hash_serialized_3`. */
  readonly hash: string;
}

export interface CoinVisitor {
  coin(amount: number, height: number, view: DataView, scriptAt: number, scriptLength: number): void;
}

/** A piece of the file holds whole transactions. Only the last piece may end anywhere. */
export interface SnapshotPiece {
  readonly bytes: Uint8Array;
  /** The piece starts at this offset in the file. */
  readonly position: number;
  /** By the header's count, this many coins remain in this piece and the later ones. */
  readonly coinsLeft: number;
  readonly last: boolean;
}

export interface DecodedPiece extends Omit<SnapshotTotals, "hash"> {
  /** Holds the piece's coins in the form that is hashed. */
  readonly entries: Uint8Array;
}

export function decodeSnapshotHeader(bytes: Uint8Array): SnapshotHeader {
  const reader = new ByteReader(bytes, SNAPSHOT_LABEL);
  if (reader.take(5).toHex() !== SNAPSHOT_MAGIC) reader.fail("it is not a dumptxoutset file of Core 28 or newer");
  const version = reader.view.getUint16(reader.skip(2), true);
  if (version !== SNAPSHOT_VERSION) reader.fail(`its version is ${version}, and only ${SNAPSHOT_VERSION} is known`);
  return { magic: reader.take(4).toHex(), baseHash: hashToHex(reader.take(32)), coinCount: Number(reader.uint64()) };
}

/**
 * Finds where a piece may end: after the last transaction that is whole in `bytes`. Nothing is validated here, since
 * the piece is validated when it is decoded.
 */
export function measureWholeTransactions(bytes: Uint8Array): { length: number; coins: number } {
  const view = viewOf(bytes);
  const end = bytes.length - 9;
  let length = 0;
  let coins = 0;
  for (let at = INDEX_AT; at < end; at += INDEX_AT) {
    const first = bytes[at]!;
    const count = first < 253 ? first : first === 253 ? view.getUint16(at + 1, true) : view.getUint32(at + 1, true);
    at += first < 253 ? 1 : first === 253 ? 3 : 5;
    for (let coin = 0; coin < count && at < end; coin++) {
      at += bytes[at]! < 253 ? 1 : bytes[at] === 253 ? 3 : 5;
      // These two loops skip the VARINTs of the height and the amount.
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

  /** Adds the next piece, and frees its entries. */
  add({ coins, satoshis, highestHeight, entries }: DecodedPiece): void {
    this.coins += coins;
    this.#satoshis += satoshis;
    this.#highestHeight = Math.max(this.#highestHeight, highestHeight);
    this.#hash.update(entries);
    release(entries);
  }

  finish(): SnapshotTotals {
    if (this.#satoshis > SATOSHIS_MAX) {
      throw new DecodeError(`Cannot decode ${SNAPSHOT_LABEL}: it holds over 21 million coins`);
    }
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
  /**
   * These three describe the current transaction: where its entries start, and whether its outputs are in order so far.
   */
  #transactionAt = 0;
  #lastIndex = -1;
  #inOrder = true;

  constructor(visitor: CoinVisitor) {
    this.#visitor = visitor;
  }

  decode({ bytes, position, coinsLeft, last }: SnapshotPiece): DecodedPiece {
    const reader = new ByteReader(bytes, SNAPSHOT_LABEL, position);
    this.#length = 0;
    this.#satoshis = 0;
    this.#highestHeight = 0;
    let coins = 0;
    while (coins < coinsLeft && (last || reader.remaining > 0)) {
      coins += this.#readTransaction(reader, coinsLeft - coins);
    }
    if (reader.remaining > 0) reader.fail("more bytes follow its last coin");
    const entries = this.#entries.slice(0, this.#length);
    return { coins, satoshis: this.#satoshis, highestHeight: this.#highestHeight, entries };
  }

  /** Reads one transaction's coins, and returns how many there are. */
  #readTransaction(reader: ByteReader, coinsLeft: number): number {
    const txidAt = reader.skip(INDEX_AT);
    const count = reader.compactSize();
    if (count === 0 || count > coinsLeft) {
      reader.fail(`the transaction before byte ${reader.position} claims ${count} coins`);
    }
    this.#transactionAt = this.#length;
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
    if (!this.#inOrder) this.#sortOutputs();
    return count;
  }

  #readCoin(reader: ByteReader): void {
    const view = this.#view;
    const at = this.#length;
    const index = reader.compactSize();
    const code = readVarint(reader);
    if (index >= 2 ** 32 || code > 2 * HEIGHT_MAX || at - this.#transactionAt > TRANSACTION_BYTES_MAX) {
      reader.fail(`no block could hold the coin before byte ${reader.position}`);
    }
    const amount = readPackedAmount(reader);
    const height = code >>> 1;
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
  #sortOutputs(): void {
    const reader = new ByteReader(this.#entries.slice(this.#transactionAt, this.#length), SNAPSHOT_LABEL);
    const entries: { index: number; bytes: Uint8Array }[] = [];
    while (reader.remaining > 0) {
      const start = reader.skip(OUTPUT_AT + 8);
      reader.skip(reader.compactSize());
      const index = reader.view.getUint32(start + INDEX_AT, true);
      entries.push({ index, bytes: reader.bytes.subarray(start, reader.offset) });
    }
    let at = this.#transactionAt;
    for (const { bytes } of entries.sort((a, b) => a.index - b.index)) {
      this.#entries.set(bytes, at);
      at += bytes.length;
    }
  }
}

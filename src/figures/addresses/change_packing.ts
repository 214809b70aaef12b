/**
 * Packs the text of a row of `address_changes`. A number takes five bits to a character, lowest bits first, and a
 * sixth bit says that more follow. Text is a little larger than bytes, and needs no escaping in any engine.
 *
 * First come the totals before the row: last height, last spend's height plus one, received, sent and count. Then for each
 * change, the blocks since the one before, times eight, plus flags for which of its amounts and count follow. The totals and
 * each change end with the added columns, if the index has any. A height there is written plus one, so that null is zero.
 */
import type { Row, Value } from "../../store/declaration.ts";
import { type Change, changesLostError, type ChangesRow, withChanges } from "./changes.ts";
import { type AddressRecord, TOTALS_AT } from "./record.ts";
import type { AddressRow } from "./totals.ts";

/** The 64 digits run from "0" to "o", but for the backslash, which "p" stands in for. */
const DIGITS = Uint8Array.from({ length: 64 }, (_, digit) => digit === 44 ? 112 : 48 + digit);
const DIGIT_VALUES = Int8Array.from({ length: 128 }, (_, code) => DIGITS.indexOf(code));
const CONTINUATION_BIT = 32;
const HAS_RECEIVED = 1;
const HAS_SENT = 2;
const HAS_TX_COUNT = 4;
/** A 64-bit number takes at most this many characters. */
const NUMBER_BYTES_MAX = 13;

/** Packs changes from a tally's 32-bit words, so that a build allocates no bigint. */
export class ChangePacker {
  bytes: Uint8Array<ArrayBuffer>;
  length = 0;
  readonly #added: AddressRecord["added"];
  /** This much room holds the totals or one change, and the spare bytes that the store's encoders read. */
  readonly #roomBytes: number;
  #height = 0;

  constructor({ added, columns }: AddressRecord) {
    this.#added = added;
    this.#roomBytes = NUMBER_BYTES_MAX * columns.length;
    this.bytes = new Uint8Array(4 * this.#roomBytes);
  }

  /** The record at `words[at]` has the totals before the row. */
  beginRow(words: Int32Array, at: number): void {
    this.#makeRoom();
    this.#height = words[at + TOTALS_AT.last_height]!;
    this.#put(this.#height, 0);
    this.#put(words[at + TOTALS_AT.last_spend_height]! + 1, 0);
    this.#putAmount(words, at + TOTALS_AT.received_sat);
    this.#putAmount(words, at + TOTALS_AT.sent_sat);
    this.#put(words[at + TOTALS_AT.tx_count]!, 0);
    this.#putAdded(words, at);
  }

  /** Appends the record at `words[at]`, which must cover a single block. */
  add(words: Int32Array, at: number): void {
    const received = at + TOTALS_AT.received_sat;
    const sent = at + TOTALS_AT.sent_sat;
    const count = words[at + TOTALS_AT.tx_count]!;
    const height = words[at + TOTALS_AT.last_height]!;
    const flags = ((words[received]! | words[received + 1]!) === 0 ? 0 : HAS_RECEIVED) |
      ((words[sent]! | words[sent + 1]!) === 0 ? 0 : HAS_SENT) | (count === 1 ? 0 : HAS_TX_COUNT);
    this.#makeRoom();
    this.#put(height - this.#height << 3 | flags, 0);
    if (flags & HAS_RECEIVED) this.#putAmount(words, received);
    if (flags & HAS_SENT) this.#putAmount(words, sent);
    if (flags & HAS_TX_COUNT) this.#put(count, 0);
    this.#putAdded(words, at);
    this.#height = height;
  }

  #makeRoom(): void {
    if (this.length + this.#roomBytes > this.bytes.length) {
      this.bytes = new Uint8Array(this.bytes.buffer.transfer(2 * this.bytes.length));
    }
  }

  #putAdded(words: Int32Array, at: number): void {
    for (let index = 0; index < this.#added.length; index++) {
      const { fold, offset } = this.#added[index]!;
      if (fold === "sum") this.#putAmount(words, at + offset);
      else this.#put(words[at + offset]! + (fold === "count" ? 0 : 1), 0);
    }
  }

  #putAmount(words: Int32Array, at: number): void {
    this.#put(words[at]!, words[at + 1]!);
  }

  #put(low: number, high: number): void {
    const { bytes } = this;
    for (; high !== 0 || low >>> 5 !== 0; high >>>= 5) {
      bytes[this.length++] = DIGITS[low & 31 | CONTINUATION_BIT]!;
      low = low >>> 5 | high << 27;
    }
    bytes[this.length++] = DIGITS[low]!;
  }
}

/** `before` must include at least one change, and `changes` must not be empty. */
export function packRow(record: AddressRecord, { before, changes }: UnpackedRow): ChangesRow {
  const packer = new ChangePacker(record);
  const words = new Int32Array(record.layout.width);
  record.write(before, words, 0);
  packer.beginRow(words, 0);
  for (const change of changes) {
    record.write(withChanges(record, record.unused(before.address), [change]), words, 0);
    packer.add(words, 0);
  }
  const text = new TextDecoder().decode(packer.bytes.subarray(0, packer.length));
  return { address: before.address, height: changes.at(-1)!.height, changes: text };
}

export interface UnpackedRow {
  readonly before: AddressRow;
  /** The oldest change comes first. */
  readonly changes: readonly Change[];
}

/** The caller gives the address's first height, because rows do not store it. */
export function unpackRow(
  { added }: AddressRecord,
  { address, height: lastHeight, changes: text }: ChangesRow,
  firstHeight: number,
): UnpackedRow {
  let at = 0;
  /** Reads up to 50 bits, which a double holds. If the number has more, the next call reads the rest. */
  const readNumber = (): number => {
    let value = 0;
    for (let scale = 1; scale < 2 ** 50; scale *= 32) {
      const digit = DIGIT_VALUES[text.charCodeAt(at++)] ?? -1;
      if (digit < 0) throw changesLostError();
      value += (digit & 31) * scale;
      if (digit < CONTINUATION_BIT) break;
    }
    return value;
  };
  const readAmount = (): bigint => {
    const low = BigInt(readNumber());
    return DIGIT_VALUES[text.charCodeAt(at - 1)]! < CONTINUATION_BIT ? low : BigInt(readNumber()) << 50n | low;
  };
  const readAddedValue = (fold: string): Value => {
    if (fold === "sum") return readAmount();
    const value = readNumber();
    return fold === "count" ? value : value === 0 ? null : value - 1;
  };
  const readAddedColumns = (): Row | undefined =>
    added.length === 0 ? undefined : Object.fromEntries(added.map(({ name, fold }) => [name, readAddedValue(fold)]));
  let height = readNumber();
  const lastSpend = readNumber() - 1;
  const before = {
    address,
    received_sat: readAmount(),
    sent_sat: readAmount(),
    tx_count: readNumber(),
    first_height: firstHeight,
    last_height: height,
    last_spend_height: lastSpend < 0 ? null : lastSpend,
    ...readAddedColumns(),
  };
  const changes: Change[] = [];
  while (at < text.length) {
    const heightAndFlags = readNumber();
    height += heightAndFlags >>> 3;
    changes.push({
      height,
      received: heightAndFlags & HAS_RECEIVED ? readAmount() : 0n,
      sent: heightAndFlags & HAS_SENT ? readAmount() : 0n,
      txCount: heightAndFlags & HAS_TX_COUNT ? readNumber() : 1,
      added: readAddedColumns(),
    });
  }
  if (changes.at(-1)?.height !== lastHeight || before.last_height >= lastHeight) throw changesLostError();
  return { before, changes };
}

/**
 * The text in a row of `address_changes`. Each number is written five bits to a character, lowest bits first, and a sixth
 * bit says that more follow. Text is a little larger than bytes, and needs no escaping in any engine.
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
const VALUES = Int8Array.from({ length: 128 }, (_, code) => DIGITS.indexOf(code));
const MORE = 32;
const [RECEIVED, SENT, SEVERAL] = [1, 2, 4];
/** No number takes more. */
const NUMBER_BYTES_MAX = 13;

/** Takes records as words, so that a build makes no bigint. */
export class ChangePacker {
  bytes: Uint8Array<ArrayBuffer>;
  length = 0;
  readonly #added: AddressRecord["added"];
  /** Enough for the totals or a change, and for the spare bytes that the encoders read. */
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

  /** The record at `words[at]` is of one block. */
  add(words: Int32Array, at: number): void {
    const received = at + TOTALS_AT.received_sat;
    const sent = at + TOTALS_AT.sent_sat;
    const count = words[at + TOTALS_AT.tx_count]!;
    const height = words[at + TOTALS_AT.last_height]!;
    const flags = ((words[received]! | words[received + 1]!) === 0 ? 0 : RECEIVED) |
      ((words[sent]! | words[sent + 1]!) === 0 ? 0 : SENT) | (count === 1 ? 0 : SEVERAL);
    this.#makeRoom();
    this.#put(height - this.#height << 3 | flags, 0);
    if (flags & RECEIVED) this.#putAmount(words, received);
    if (flags & SENT) this.#putAmount(words, sent);
    if (flags & SEVERAL) this.#put(count, 0);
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
      bytes[this.length++] = DIGITS[low & 31 | MORE]!;
      low = low >>> 5 | high << 27;
    }
    bytes[this.length++] = DIGITS[low]!;
  }
}

/** `before` has had a change, and `changes` are not empty. */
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
  /** Oldest first. */
  readonly changes: readonly Change[];
}

/** Rows do not repeat the address's first height, so that is given. */
export function unpackRow(
  { added }: AddressRecord,
  { address, height: lastHeight, changes: text }: ChangesRow,
  firstHeight: number,
): UnpackedRow {
  let at = 0;
  /** Reads up to 50 bits, which a double holds. `at` is then still within the number if there are more. */
  const small = (): number => {
    let value = 0;
    for (let scale = 1; scale < 2 ** 50; scale *= 32) {
      const digit = VALUES[text.charCodeAt(at++)] ?? -1;
      if (digit < 0) throw changesLostError();
      value += (digit & 31) * scale;
      if (digit < MORE) break;
    }
    return value;
  };
  const amount = (): bigint => {
    const low = BigInt(small());
    return VALUES[text.charCodeAt(at - 1)]! < MORE ? low : BigInt(small()) << 50n | low;
  };
  const addedValue = (fold: string): Value => {
    if (fold === "sum") return amount();
    const value = small();
    return fold === "count" ? value : value === 0 ? null : value - 1;
  };
  const addedColumns = (): Row | undefined =>
    added.length === 0 ? undefined : Object.fromEntries(added.map(({ name, fold }) => [name, addedValue(fold)]));
  let height = small();
  const lastSpend = small() - 1;
  const before = {
    address,
    received_sat: amount(),
    sent_sat: amount(),
    tx_count: small(),
    first_height: firstHeight,
    last_height: height,
    last_spend_height: lastSpend < 0 ? null : lastSpend,
    ...addedColumns(),
  };
  const changes: Change[] = [];
  while (at < text.length) {
    const head = small();
    changes.push({
      height: height += head >>> 3,
      received: head & RECEIVED ? amount() : 0n,
      sent: head & SENT ? amount() : 0n,
      txCount: head & SEVERAL ? small() : 1,
      added: addedColumns(),
    });
  }
  if (changes.at(-1)?.height !== lastHeight || before.last_height >= lastHeight) throw changesLostError();
  return { before, changes };
}

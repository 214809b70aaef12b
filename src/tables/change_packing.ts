/**
 * The text in a row of `address_changes`. Each number is written five bits to a character, lowest bits first, and a sixth
 * bit says that more follow. Text is a little larger than bytes, and needs no escaping in any engine.
 *
 * First come the totals before the row: last height, last spend's height plus one, received, sent and count. Then for each
 * change, the blocks since the one before, times eight, plus flags for which of its amounts and count follow.
 */
import { type Change, changesLostError, type ChangesRow } from "./address_changes.ts";
import type { AddressRow } from "./address_index.ts";

/** The 64 digits run from "0" to "o", but for the backslash, which "p" stands in for. */
const DIGITS = Uint8Array.from({ length: 64 }, (_, digit) => digit === 44 ? 112 : 48 + digit);
const VALUES = Int8Array.from({ length: 128 }, (_, code) => DIGITS.indexOf(code));
const MORE = 32;
const [RECEIVED, SENT, SEVERAL] = [1, 2, 4];
/** Enough for the totals or a change, and for the spare bytes that the encoders read. */
const ROOM_BYTES = 64;

/** An amount is given as its low and high 32 bits, so that a build makes no bigint. */
export class ChangePacker {
  bytes: Uint8Array<ArrayBuffer>;
  length = 0;
  #height = 0;

  constructor(capacity: number) {
    this.bytes = new Uint8Array(capacity + ROOM_BYTES);
  }

  /** `sums` has the halves of received and of sent, then the count. `lastSpendHeight` is -1 if there is none. */
  beginRow(lastHeight: number, lastSpendHeight: number, sums: Int32Array, at: number): void {
    this.#makeRoom();
    this.#put(this.#height = lastHeight, 0);
    this.#put(lastSpendHeight + 1, 0);
    this.#put(sums[at]!, sums[at + 1]!);
    this.#put(sums[at + 2]!, sums[at + 3]!);
    this.#put(sums[at + 4]!, 0);
  }

  add(height: number, sums: Int32Array, at: number): void {
    const flags = ((sums[at]! | sums[at + 1]!) === 0 ? 0 : RECEIVED) |
      ((sums[at + 2]! | sums[at + 3]!) === 0 ? 0 : SENT) | (sums[at + 4] === 1 ? 0 : SEVERAL);
    this.#makeRoom();
    this.#put(height - this.#height << 3 | flags, 0);
    if (flags & RECEIVED) this.#put(sums[at]!, sums[at + 1]!);
    if (flags & SENT) this.#put(sums[at + 2]!, sums[at + 3]!);
    if (flags & SEVERAL) this.#put(sums[at + 4]!, 0);
    this.#height = height;
  }

  #makeRoom(): void {
    if (this.length + ROOM_BYTES > this.bytes.length) {
      this.bytes = new Uint8Array(this.bytes.buffer.transfer(2 * this.bytes.length));
    }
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

const [packer, wide, decoder] = [new ChangePacker(0), new BigInt64Array(3), new TextDecoder()];
const words = new Int32Array(wide.buffer);

function sumsOf(received: bigint, sent: bigint, count: number): Int32Array {
  [wide[0], wide[1], words[4]] = [received, sent, count];
  return words;
}

/** `before` has had a change, and `changes` are not empty. */
export function packRow(before: AddressRow, changes: readonly Change[]): ChangesRow {
  packer.length = 0;
  const totals = sumsOf(before.received_sat, before.sent_sat, before.tx_count);
  packer.beginRow(before.last_height!, before.last_spend_height ?? -1, totals, 0);
  for (const { height, received, sent, txCount } of changes) packer.add(height, sumsOf(received, sent, txCount), 0);
  const text = decoder.decode(packer.bytes.subarray(0, packer.length));
  return { address: before.address, height: changes.at(-1)!.height, changes: text };
}

export interface UnpackedRow {
  readonly before: AddressRow;
  /** Oldest first. */
  readonly changes: readonly Change[];
}

/** Rows do not repeat the address's first height, so that is given. */
export function unpackRow(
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
  };
  const changes: Change[] = [];
  while (at < text.length) {
    const head = small();
    changes.push({
      height: height += head >>> 3,
      received: head & RECEIVED ? amount() : 0n,
      sent: head & SENT ? amount() : 0n,
      txCount: head & SEVERAL ? small() : 1,
    });
  }
  if (changes.at(-1)?.height !== lastHeight || before.last_height >= lastHeight) throw changesLostError();
  return { before, changes };
}

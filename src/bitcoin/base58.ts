/**
 * Encodes a version byte and a 20-byte hash as Base58Check, four at a time, so that their checksums are hashed
 * together.
 */
import { viewOf } from "./bytes.ts";
import { CALLER_MEMORY_AT, CHUNK_BYTES, createSha256Lanes, DIGEST_BYTES, LANES } from "./sha256_simd.ts";

export const BASE58_DIGITS: Uint8Array = new TextEncoder().encode(
  "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz",
);

const MESSAGE_BYTES = 21;
const DIGESTS_AT = CALLER_MEMORY_AT + LANES * CHUNK_BYTES;
/** The 25 bytes are taken as nine limbs of 24 bits, and become nine groups of four digits. */
const LIMBS = 9;
const GROUP_BASE = 58 ** 4;
const PAIR_BASE = 58 ** 2;
/** Holds each limb's place value, split into groups. Nine products of a limb and a group add up exactly in a double. */
const PLACE_VALUES = Float64Array.from({ length: LIMBS * LIMBS }, (_, index) => {
  const group = Math.floor(index / LIMBS);
  const limb = index % LIMBS;
  return Number((1n << BigInt(24 * limb)) / BigInt(GROUP_BASE) ** BigInt(group) % BigInt(GROUP_BASE));
});
const DIGIT_PAIRS = Uint16Array.from(
  { length: PAIR_BASE },
  (_, pair) => BASE58_DIGITS[pair / 58 | 0]! << 8 | BASE58_DIGITS[pair % 58]!,
);

export class Base58Lanes {
  readonly #hasher = createSha256Lanes(DIGESTS_AT + LANES * DIGEST_BYTES);
  readonly #memory = new DataView(this.#hasher.memory.buffer);
  /** The least significant limb comes first. */
  readonly #limbs = new Float64Array(LIMBS);
  /** Three spare bytes let the digits be read a word at a time. */
  readonly #digits = viewOf(new Uint8Array(4 * LIMBS + 3));

  constructor() {
    for (let at = CALLER_MEMORY_AT; at < DIGESTS_AT; at += CHUNK_BYTES) {
      this.#memory.setUint8(at + MESSAGE_BYTES, 0x80);
      this.#memory.setUint32(at + CHUNK_BYTES - 4, 8 * MESSAGE_BYTES);
    }
  }

  /** Puts a version and a hash into one lane. The hash is the five words that start at `words[at]`. */
  fill(lane: number, version: number, words: Int32Array, at: number): void {
    const start = CALLER_MEMORY_AT + lane * CHUNK_BYTES;
    this.#memory.setUint8(start, version);
    for (let word = 0; word < 5; word++) this.#memory.setInt32(start + 1 + 4 * word, words[at + word]!, true);
  }

  hash(): void {
    const from = CALLER_MEMORY_AT;
    const to = DIGESTS_AT;
    this.#hasher.update(from, from + CHUNK_BYTES, from + 2 * CHUNK_BYTES, from + 3 * CHUNK_BYTES, CHUNK_BYTES);
    this.#hasher.finish(to, to + DIGEST_BYTES, to + 2 * DIGEST_BYTES, to + 3 * DIGEST_BYTES);
  }

  /**
   * Writes one lane's address, after `hash`. Returns where the address ends, and may overwrite three bytes beyond that.
   */
  write(lane: number, text: DataView, start: number): number {
    const memory = this.#memory;
    const limbs = this.#limbs;
    const digits = this.#digits;
    const message = CALLER_MEMORY_AT + lane * CHUNK_BYTES;
    const checksum = memory.getInt32(DIGESTS_AT + lane * DIGEST_BYTES);
    limbs[0] = checksum & 0xffffff;
    limbs[1] = memory.getUint16(message + MESSAGE_BYTES - 2) << 8 | checksum >>> 24;
    for (let limb = 2; limb < LIMBS - 1; limb++) limbs[limb] = memory.getInt32(message + 21 - 3 * limb) & 0xffffff;
    limbs[LIMBS - 1] = memory.getUint8(message);

    for (let group = 0, carry = 0; group < LIMBS; group++) {
      let sum = 0;
      // The place values of the lower limbs are too small to reach this group.
      for (let limb = group; limb < LIMBS; limb++) sum += limbs[limb]! * PLACE_VALUES[LIMBS * group + limb]!;
      sum += carry;
      carry = Math.floor(sum / GROUP_BASE);
      const rest = sum - carry * GROUP_BASE | 0;
      const high = rest / PAIR_BASE | 0;
      digits.setInt32(4 * (LIMBS - 1 - group), DIGIT_PAIRS[high]! << 16 | DIGIT_PAIRS[rest - high * PAIR_BASE]!);
    }
    // Of the leading zero digits, one is kept for each leading zero byte.
    let first = 0;
    while (digits.getUint8(first) === BASE58_DIGITS[0]) first++;
    for (let byte = message; memory.getUint8(byte) === 0; byte++) first--;
    for (let at = first; at < 4 * LIMBS; at += 4) text.setInt32(start + at - first, digits.getInt32(at, true), true);
    return start + 4 * LIMBS - first;
  }
}

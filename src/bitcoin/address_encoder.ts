import { kindOf, programLengthOf, PUBKEY_HASH, WITNESS } from "./address_key.ts";
import { base58Checksum } from "./base58_checksum.ts";
import { viewOf } from "./bytes.ts";
import type { Network } from "./networks.ts";

/** `bcrt1`, a version, 40 bytes of program and a checksum. */
export const ADDRESS_BYTES_MAX = 76;

const ascii = (text: string): Uint8Array => new TextEncoder().encode(text);
export const BASE58_DIGITS: Uint8Array = ascii("123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz");
export const BECH32_DIGITS: Uint8Array = ascii("qpzry9x8gf2tvdw0s3jn54khce6mua7l");

/** BIP173's generator, summed for each value of the five bits that leave the checksum; BIP350's constant. */
const GENERATOR = [0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd, 0x2a1462b3];
const FEEDBACK = Int32Array.from(
  { length: 32 },
  (_, top) => GENERATOR.reduce((sum, term, bit) => top >> bit & 1 ? sum ^ term : sum, 0),
);
const BECH32M = 0x2bc830a3;
/** The largest power of 58 whose remainders, times 2^24, stay exact in a double. */
const FOUR_DIGITS = 58 ** 4;

function checksumStep(checksum: number, value: number): number {
  return (checksum & 0x1ffffff) << 5 ^ value ^ FEEDBACK[checksum >>> 25]!;
}

/** Writes addresses straight into bytes, over ten times as fast as `@scure/base`, against which it is tested. */
export class AddressEncoder {
  readonly network: Network;
  readonly #prefix: Uint8Array;
  readonly #prefixChecksum: number;
  readonly #payload = new Uint8Array(25);
  readonly #payloadView = viewOf(this.#payload);
  readonly #limbs = new Float64Array(9);
  readonly #digits = new Uint8Array(36);

  constructor(network: Network) {
    this.network = network;
    this.#prefix = ascii(`${network.bech32Prefix}1`);
    const letters = [...ascii(network.bech32Prefix)];
    const expanded = [...letters.map((letter) => letter >> 5), 0, ...letters.map((letter) => letter & 31)];
    this.#prefixChecksum = expanded.reduce(checksumStep, 1);
  }

  /** Writes the address whose key is at `keys[at]`, and returns where it ends in `text`. */
  write(keys: Int32Array, at: number, text: Uint8Array, start: number): number {
    return kindOf(keys[at]!) < WITNESS ? this.#base58(keys, at, text, start) : this.#bech32(keys, at, text, start);
  }

  versionByte(kind: number): number {
    return kind === PUBKEY_HASH ? this.network.pubkeyHashVersion : this.network.scriptHashVersion;
  }

  #bech32(keys: Int32Array, at: number, text: Uint8Array, end: number): number {
    const version = kindOf(keys[at]!) - WITNESS;
    const length = programLengthOf(keys[at]!);
    for (let index = 0; index < this.#prefix.length; index++) text[end++] = this.#prefix[index]!;
    text[end++] = BECH32_DIGITS[version]!;
    let checksum = checksumStep(this.#prefixChecksum, version);
    let pending = 0;
    let bits = 0;
    for (let byte = 0; byte < length || bits > 0;) {
      if (bits < 5 && byte < length) {
        pending = pending << 8 | keys[at + 1 + (byte >> 2)]! >>> (byte << 3) & 255;
        bits += 8;
        byte++;
      }
      bits -= 5;
      const value = (bits < 0 ? pending << -bits : pending >> bits) & 31;
      text[end++] = BECH32_DIGITS[value]!;
      checksum = checksumStep(checksum, value);
    }
    for (let index = 0; index < 6; index++) checksum = checksumStep(checksum, 0);
    checksum ^= version === 0 ? 1 : BECH32M;
    for (let shift = 25; shift >= 0; shift -= 5) text[end++] = BECH32_DIGITS[checksum >> shift & 31]!;
    return end;
  }

  #base58(keys: Int32Array, at: number, text: Uint8Array, end: number): number {
    const payload = this.#payload, view = this.#payloadView, limbs = this.#limbs, digits = this.#digits;
    payload[0] = this.versionByte(kindOf(keys[at]!));
    for (let word = 0; word < 5; word++) view.setInt32(1 + 4 * word, keys[at + 1 + word]!, true);
    view.setInt32(21, base58Checksum(view));

    limbs[0] = payload[0];
    for (let limb = 1; limb < 9; limb++) limbs[limb] = view.getInt32(3 * limb - 3) & 0xffffff;
    for (let digit = 36, top = 0; digit > 0;) {
      while (top < 9 && limbs[top] === 0) top++;
      let remainder = 0;
      for (let limb = top; limb < 9; limb++) {
        const value = remainder * 0x1000000 + limbs[limb]!;
        const quotient = limbs[limb] = Math.floor(value / FOUR_DIGITS);
        remainder = value - quotient * FOUR_DIGITS;
      }
      for (let rest = remainder | 0, count = 0; count < 4; count++, rest = rest / 58 | 0) digits[--digit] = rest % 58;
    }
    for (let byte = 0; payload[byte] === 0; byte++) text[end++] = BASE58_DIGITS[0]!;
    let digit = 0;
    while (digits[digit] === 0) digit++;
    while (digit < 36) text[end++] = BASE58_DIGITS[digits[digit++]!]!;
    return end;
  }
}

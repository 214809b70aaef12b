import { ADDRESS_BYTES_MAX, AddressEncoder, BASE58_DIGITS, BECH32_DIGITS } from "../bitcoin/address_encoder.ts";
import { kindOf, WITNESS } from "../bitcoin/address_key.ts";
import type { Network } from "../bitcoin/networks.ts";

/** A cell is an address's first character and the next two of Base58 or three of bech32's data, in text order. */
const CELLS_PER_GROUP = 32 ** 3;
export const CELLS = 4 * CELLS_PER_GROUP;
/** About how many cells mainnet's addresses fall in. */
const BUSY_CELLS = 4800;
const SHIFT_MAX = 5;

const BECH32_RANK = BECH32_DIGITS.map((digit) => BECH32_DIGITS.toSorted().indexOf(digit));
const POWERS_OF_58 = Float64Array.from({ length: 37 }, (_, exponent) => 58 ** exponent);
/** Far more than the error of a leading-digits estimate made from 32 bits of the hash. */
const DOUBT = 1e-3;

/** How many cells (as a power of two) share a bucket, so that a usual bucket fills a quarter of a table. */
export function bucketShiftFor(addresses: number, tableCapacity: number): number {
  const cellsPerBucket = tableCapacity / 4 / (addresses / BUSY_CELLS);
  return Math.max(0, Math.min(SHIFT_MAX, Math.floor(Math.log2(cellsPerBucket))));
}

function bigEndian(word: number): number {
  return (word << 24 | word << 8 & 0xff0000 | word >>> 8 & 0xff00 | word >>> 24) >>> 0;
}

/** Numbers ranges of addresses in the order of their text, nearly always without spelling the address out. */
export class BucketMap {
  readonly encoder: AddressEncoder;
  readonly #shift: number;
  /** The first cell of the addresses that start with each character. */
  readonly #groups = new Int32Array(128);
  readonly #bech32Group: number;
  readonly #text = new Uint8Array(ADDRESS_BYTES_MAX);

  constructor(network: Network, shift: number) {
    this.encoder = new AddressEncoder(network);
    this.#shift = shift;
    const initials = [...network.name === "mainnet" ? "13" : "2mn", network.bech32Prefix[0]!].sort();
    initials.forEach((initial, index) => this.#groups[initial.charCodeAt(0)] = index * CELLS_PER_GROUP);
    this.#bech32Group = this.#groups[network.bech32Prefix.charCodeAt(0)]!;
  }

  bucketOf(keys: Int32Array, at: number): number {
    const kind = kindOf(keys[at]!);
    const top = bigEndian(keys[at + 1]!);
    if (kind < WITNESS) {
      return this.#base58Cell(keys, at, this.encoder.versionByte(kind) * 2 ** 32 + top) >> this.#shift;
    }
    const cell = BECH32_RANK[kind - WITNESS]! << 10 | BECH32_RANK[top >>> 27]! << 5 | BECH32_RANK[top >>> 22 & 31]!;
    return this.#bech32Group + cell >> this.#shift;
  }

  /** `top` is the first five of the 25 bytes that Base58 spells. */
  #base58Cell(keys: Int32Array, at: number, top: number): number {
    // One leading zero byte is spelled "1"; more are rare enough to spell out.
    if (top >= 2 ** 24) {
      const value = top * 2 ** 160;
      let digits = 32;
      while (value >= POWERS_OF_58[digits]!) digits++;
      const leading = value / POWERS_OF_58[digits - (top < 2 ** 32 ? 2 : 3)]!;
      const whole = Math.floor(leading);
      if (leading - whole > DOUBT && leading - whole < 1 - DOUBT) {
        return this.#groups[BASE58_DIGITS[whole / 58 ** 2 | 0]!]! + whole % 58 ** 2;
      }
    }
    const text = this.#text;
    this.encoder.write(keys, at, text, 0);
    return this.#groups[text[0]!]! + BASE58_DIGITS.indexOf(text[1]!) * 58 + BASE58_DIGITS.indexOf(text[2]!);
  }
}

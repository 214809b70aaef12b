import { KEY_WORDS_MAX, keyWordsOf, kindOf, programLengthOf, PUBKEY_HASH, WITNESS } from "./address_key.ts";
import { Base58Lanes } from "./base58.ts";
import { viewOf } from "./bytes.ts";
import type { Network } from "./networks.ts";
import { LANES } from "./sha256_simd.ts";

/** The longest address has `bcrt1`, a version, 40 bytes of program and a checksum. */
export const ADDRESS_BYTES_MAX = 76;
/** `writeAll` gives each address a slot this large: its text, a zero after it, and its length in the last byte. */
export const ADDRESS_SLOT_BYTES = ADDRESS_BYTES_MAX + 4;

const ascii = (text: string): Uint8Array => new TextEncoder().encode(text);
export const BECH32_DIGITS: Uint8Array = ascii("qpzry9x8gf2tvdw0s3jn54khce6mua7l");

/** BIP173 defines this checksum generator. */
const GENERATOR = [0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd, 0x2a1462b3];
/** BIP350 defines this checksum constant. */
const BECH32M = 0x2bc830a3;

function checksumStep(checksum: number, digit: number): number {
  return GENERATOR.reduce(
    (sum, term, bit) => checksum >>> 25 + bit & 1 ? sum ^ term : sum,
    (checksum & 0x1ffffff) << 5 ^ digit,
  );
}

/** Maps two bech32 digits (ten bits) to their two characters. */
const DIGIT_PAIRS = Uint16Array.from(
  { length: 1024 },
  (_, pair) => BECH32_DIGITS[pair >> 5]! << 8 | BECH32_DIGITS[pair & 31]!,
);
/** Maps the checksum's top ten bits to what they add as two steps shift them out. */
const CHECKSUM_FEEDBACK = Int32Array.from({ length: 1024 }, (_, top) => checksumStep(checksumStep(top << 20, 0), 0));

function checksumTwoSteps(checksum: number, pair: number): number {
  return (checksum & 0xfffff) << 10 ^ pair ^ CHECKSUM_FEEDBACK[checksum >>> 20]!;
}

/** The hasher is created on first use, since most commands encode no address. */
let base58: Base58Lanes | undefined;

/** Writes addresses straight into bytes, over ten times as fast as `@scure/base`, against which it is tested. */
export class AddressEncoder {
  readonly network: Network;
  readonly #prefix: Uint8Array;
  /** Holds, for each witness version, the checksum of the prefix and the version digit. */
  readonly #prefixChecksums: Int32Array;
  readonly #program = viewOf(new Uint8Array(4 * KEY_WORDS_MAX));
  /** Holds, for each hash lane, the output slot of the Base58 address that is waiting in it. */
  readonly #laneSlots = new Int32Array(LANES);
  readonly #single = { start: new Int32Array(1), text: new Uint8Array(ADDRESS_SLOT_BYTES), decoder: new TextDecoder() };

  constructor(network: Network) {
    this.network = network;
    this.#prefix = ascii(`${network.bech32Prefix}1`);
    const letters = [...ascii(network.bech32Prefix)];
    const expanded = [...letters.map((letter) => letter >> 5), 0, ...letters.map((letter) => letter & 31)];
    this.#prefixChecksums = Int32Array.from(
      { length: 17 },
      (_, version) => [...expanded, version].reduce(checksumStep, 1),
    );
  }

  /** Encodes the address whose key is at `keys[at]`. */
  textOf(keys: Int32Array, at: number): string {
    const { start, text, decoder } = this.#single;
    this.writeAll(keys, start.fill(at), viewOf(text));
    return decoder.decode(text.subarray(0, text.at(-1)));
  }

  /** Writes the addresses whose keys are at `starts`, each into a slot of `ADDRESS_SLOT_BYTES`. */
  writeAll(keys: Int32Array, starts: Int32Array, text: DataView): void {
    base58 ??= new Base58Lanes();
    const lanes = base58;
    let filled = 0;
    for (let index = 0, slot = 0; index < starts.length; index++, slot += ADDRESS_SLOT_BYTES) {
      const at = starts[index]!;
      const kind = kindOf(keys[at]!);
      if (kind >= WITNESS) endSlot(text, slot, this.#bech32(keys, at, text, slot));
      else {
        lanes.fill(filled, this.versionByte(kind), keys, at + 1);
        this.#laneSlots[filled++] = slot;
      }
      if (filled < LANES && (filled === 0 || index < starts.length - 1)) continue;
      lanes.hash();
      while (filled > 0) endSlot(text, this.#laneSlots[--filled]!, lanes.write(filled, text, this.#laneSlots[filled]!));
    }
  }

  versionByte(kind: number): number {
    return kind === PUBKEY_HASH ? this.network.pubkeyHashVersion : this.network.scriptHashVersion;
  }

  #bech32(keys: Int32Array, at: number, text: DataView, end: number): number {
    const head = keys[at]!;
    const version = kindOf(head) - WITNESS;
    const bits = 8 * programLengthOf(head);
    const program = this.#program;
    const prefix = this.#prefix;
    const words = keyWordsOf(head) - 1;
    for (let word = 0; word < words; word++) program.setInt32(4 * word, keys[at + 1 + word]!, true);
    program.setInt32(4 * words, 0);
    for (let index = 0; index < prefix.length; index++) text.setUint8(end++, prefix[index]!);
    text.setUint8(end++, BECH32_DIGITS[version]!);
    let checksum = this.#prefixChecksums[version]!;
    for (let bit = 0; bit < bits; bit += 10) {
      const pair = program.getUint16(bit >> 3) >> 6 - (bit & 7) & 1023;
      text.setUint16(end, DIGIT_PAIRS[pair]!);
      const both = bit + 5 < bits;
      checksum = both ? checksumTwoSteps(checksum, pair) : checksumStep(checksum, pair >> 5);
      end += both ? 2 : 1;
    }
    for (let index = 0; index < 3; index++) checksum = checksumTwoSteps(checksum, 0);
    checksum ^= version === 0 ? 1 : BECH32M;
    for (let shift = 20; shift >= 0; shift -= 10, end += 2) text.setUint16(end, DIGIT_PAIRS[checksum >> shift & 1023]!);
    return end;
  }
}

function endSlot(text: DataView, slot: number, end: number): void {
  text.setUint8(end, 0);
  text.setUint8(slot + ADDRESS_SLOT_BYTES - 1, end - slot);
}

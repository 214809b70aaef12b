/** Verifies the checksum that may follow a descriptor (BIP380). */
import { UsageError } from "../../base/errors.ts";
import { BECH32_DIGITS } from "../address_encoder.ts";

const CHARACTERS = "0123456789()[],'/*abcdefgh@:$%{}" + "IJKLMNOPQRSTUVWXYZ&+-.;<=>?!^_|~" +
  'ijklmnopqrstuvwxyzABCDEFGH`#"\\ ';
const GENERATOR = [0xf5dee51989n, 0xa9fdca3312n, 0x1bab10e32dn, 0x3706b1677an, 0x644d626ffdn];
const CHECKSUM_LENGTH = 8;

function checksumStep(checksum: bigint, symbol: number): bigint {
  const top = Number(checksum >> 35n);
  const shifted = (checksum & 0x7ffffffffn) << 5n ^ BigInt(symbol);
  return GENERATOR.reduce((sum, term, bit) => top >> bit & 1 ? sum ^ term : sum, shifted);
}

export function checksumOf(descriptor: string): string {
  const symbols: number[] = [];
  for (let start = 0; start < descriptor.length; start += 3) {
    // Each character gives its low five bits, and every three give one more symbol from their high bits.
    const values = Array.from(descriptor.slice(start, start + 3), (character) => CHARACTERS.indexOf(character));
    symbols.push(...values.map((value) => value & 31), values.reduce((high, value) => 3 * high + (value >> 5), 0));
  }
  const checksum = symbols.concat(Array(CHECKSUM_LENGTH).fill(0)).reduce(checksumStep, 1n) ^ 1n;
  const digits = checksum.toString(32).padStart(CHECKSUM_LENGTH, "0");
  return String.fromCharCode(...Array.from(digits, (digit) => BECH32_DIGITS[parseInt(digit, 32)]!));
}

/** Returns the descriptor alone. The checksum is optional, but a wrong one is refused. */
export function withoutChecksum(text: string): string {
  const [descriptor, ...given] = text.split("#") as [string, ...string[]];
  if (given.length === 0 || given.join() === checksumOf(descriptor)) return descriptor;
  throw new UsageError("The descriptor's checksum does not match. Check it for a typing mistake");
}

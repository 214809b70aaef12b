/** Decodes the compressed form in which Core stores coins, in UTXO snapshots and undo files alike. */
import { ECDH } from "node:crypto";
import { SATOSHIS_MAX } from "./block.ts";
import type { ByteReader } from "./bytes.ts";
import { SCRIPT_BYTES_MAX } from "./script_type.ts";

/** An uncompressed output takes at most this much for its amount, its script's length and its script. */
export const OUTPUT_BYTES_MAX = 8 + 3 + SCRIPT_BYTES_MAX;
/** Size codes below this value denote a standard script template. */
export const SPECIAL_SCRIPTS = 6;
/** Seven bytes of VARINT stay exact in a double. */
const EXACT_VARINT_MAX = 2 ** 50;
const POWERS_OF_TEN = Float64Array.from({ length: 10 }, (_, exponent) => 10 ** exponent);

/** Reads Core's VARINT, which is not LEB128. A value past 2^53 is rounded. */
export function readVarint(reader: ByteReader): number {
  for (let value = 0; value < 2 ** 57;) {
    const byte = reader.uint8();
    if (byte < 128) return value * 128 + byte;
    value = value * 128 + byte - 127;
  }
  return reader.fail(`the number before byte ${reader.position} is too long`);
}

function unpackHugeAmount(bytes: Uint8Array): number {
  const packed = bytes.reduce((value, byte) => value * 128n + BigInt(byte < 128 ? byte : byte - 127), 0n) - 1n;
  const exponent = packed % 10n;
  const rest = packed / 10n;
  return Number((exponent < 9n ? rest / 9n * 10n + rest % 9n + 1n : rest + 1n) * 10n ** exponent);
}

export function readPackedAmount(reader: ByteReader): number {
  const start = reader.offset;
  const packed = readVarint(reader);
  if (packed === 0) return 0;
  const rest = Math.floor((packed - 1) / 10);
  const exponent = packed - 1 - 10 * rest;
  const amount = packed > EXACT_VARINT_MAX
    ? unpackHugeAmount(reader.bytes.subarray(start, reader.offset))
    : (exponent < 9 ? rest + Math.floor(rest / 9) + 1 : rest + 1) * POWERS_OF_TEN[exponent]!;
  if (amount > SATOSHIS_MAX) reader.fail(`the amount before byte ${reader.position} is over 21 million coins`);
  return amount;
}

export function copyBytes(from: DataView, fromAt: number, to: DataView, toAt: number, length: number): void {
  let done = 0;
  for (; done + 16 <= length; done += 16) {
    to.setInt32(toAt + done, from.getInt32(fromAt + done, true), true);
    to.setInt32(toAt + done + 4, from.getInt32(fromAt + done + 4, true), true);
    to.setInt32(toAt + done + 8, from.getInt32(fromAt + done + 8, true), true);
    to.setInt32(toAt + done + 12, from.getInt32(fromAt + done + 12, true), true);
  }
  for (; done + 4 <= length; done += 4) to.setInt32(toAt + done, from.getInt32(fromAt + done, true), true);
  for (; done < length; done++) to.setUint8(toAt + done, from.getUint8(fromAt + done));
}

function unpackPublicKey(reader: ByteReader, kind: number): Uint8Array {
  const key = Uint8Array.of(2 + kind % 2, ...reader.take(32));
  try {
    return kind < 4 ? key : ECDH.convertKey(key, "secp256k1") as Uint8Array;
  } catch {
    return reader.fail(`the public key before byte ${reader.position} is not on the curve`);
  }
}

/** Decompresses a script into `target` at `at`, after its CompactSize length. Returns the script's own length. */
export function unpackScript(reader: ByteReader, target: DataView, at: number): number {
  const kind = readVarint(reader);
  if (kind >= SPECIAL_SCRIPTS) {
    const length = kind - SPECIAL_SCRIPTS;
    if (length > SCRIPT_BYTES_MAX) reader.fail(`the script before byte ${reader.position} claims ${length} bytes`);
    target.setUint8(at, Math.min(length, 253));
    if (length >= 253) target.setUint16(at + 1, length, true);
    copyBytes(reader.view, reader.skip(length), target, at + lengthBytesOf(length), length);
    return length;
  }
  // Kind 0 is P2PKH, kind 1 is P2SH, and kinds 2 to 5 are P2PK.
  if (kind === 0) {
    target.setUint32(at, 0x1976a914);
    copyBytes(reader.view, reader.skip(20), target, at + 4, 20);
    target.setUint16(at + 24, 0x88ac);
    return 25;
  }
  if (kind === 1) {
    target.setUint32(at, 0x17a91400);
    copyBytes(reader.view, reader.skip(20), target, at + 3, 20);
    target.setUint8(at + 23, 0x87);
    return 23;
  }
  const key = unpackPublicKey(reader, kind);
  new Uint8Array(target.buffer, target.byteOffset + at).set([key.length + 2, key.length, ...key, 0xac]);
  return key.length + 2;
}

/** Returns the size of the CompactSize that encodes a coin's script length. */
export function lengthBytesOf(scriptLength: number): number {
  return scriptLength < 253 ? 1 : 3;
}

export function writeAmount(target: DataView, at: number, amount: number): void {
  target.setUint32(at, amount >>> 0, true);
  target.setUint32(at + 4, amount / 2 ** 32, true);
}

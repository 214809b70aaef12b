/** Classifies a coin's script as Bitcoin Core's solver does. */
import { kindOf, programLengthOf, PUBKEY_HASH, SCRIPT_HASH, WITNESS } from "./address_key.ts";

/** A script type is an index into this list. Saved state stores those numbers, so new types must go at the end. */
export const SCRIPT_TYPES = [
  "pubkeyhash",
  "scripthash",
  "witness_v0_keyhash",
  "witness_v0_scripthash",
  "witness_v1_taproot",
  "anchor",
  "witness_unknown",
  "pubkey",
  "multisig",
  "nonstandard",
] as const;
// These are the indexes of the names in `SCRIPT_TYPES`.
const P2PKH = 0;
const P2SH = 1;
const P2WPKH = 2;
const P2WSH = 3;
const P2TR = 4;
const ANCHOR = 5;
const WITNESS_UNKNOWN = 6;
export const PUBKEY = 7;
export const MULTISIG = 8;
export const NONSTANDARD = 9;
/** The types below this have addresses. */
export const ADDRESS_TYPE_COUNT = PUBKEY;

const OP_PUSHDATA1 = 0x4c;
const OP_PUSHDATA4 = 0x4e;
const OP_1 = 0x51;
const OP_16 = 0x60;
const OP_RETURN = 0x6a;
const OP_CHECKSIG = 0xac;
const OP_CHECKMULTISIG = 0xae;
export const SCRIPT_BYTES_MAX = 10_000;
const MULTISIG_KEYS_MAX = 20;
const ANCHOR_PROGRAM = 0x734e;

export function startsWithOpReturn(view: DataView, at: number, length: number): boolean {
  return length > 0 && view.getUint8(at) === OP_RETURN;
}

/** An unspendable output never enters the UTXO set. */
export function isUnspendable(view: DataView, at: number, length: number): boolean {
  return length > SCRIPT_BYTES_MAX || startsWithOpReturn(view, at, length);
}

/** `start` is the program's first two bytes, little-endian. */
function witnessType(version: number, length: number, start: number): number {
  if (version === 0) return length === 20 ? P2WPKH : length === 32 ? P2WSH : NONSTANDARD;
  if (version === 1 && length === 32) return P2TR;
  return version === 1 && length === 2 && start === ANCHOR_PROGRAM ? ANCHOR : WITNESS_UNKNOWN;
}

function isPublicKey(view: DataView, at: number, length: number): boolean {
  if (length !== 33 && length !== 65) return false;
  const first = view.getUint8(at);
  return length === 33 ? first === 2 || first === 3 : first === 4 || first === 6 || first === 7;
}

function isMultisig(view: DataView, at: number, end: number): boolean {
  /** Reads a number from 1 to 20 in its shortest form. Returns 0 for anything else. */
  const readCount = (): number => {
    const opcode = at < end ? view.getUint8(at++) : 0;
    if (opcode >= OP_1 && opcode <= OP_16) return opcode - OP_1 + 1;
    const pushed = opcode === 1 && at < end ? view.getUint8(at++) : 0;
    return pushed > 16 && pushed <= MULTISIG_KEYS_MAX ? pushed : 0;
  };
  const required = readCount();
  let keys = 0;
  for (; at + 33 < end && view.getUint8(at) <= OP_PUSHDATA4; keys++) {
    const opcode = view.getUint8(at);
    const sizeBytes = opcode < OP_PUSHDATA1 ? 0 : 1 << opcode - OP_PUSHDATA1;
    const length = sizeBytes === 0
      ? opcode
      : (view.getUint32(at + 1, true) << 32 - 8 * sizeBytes) >>> 32 - 8 * sizeBytes;
    const start = at + 1 + sizeBytes;
    if (start + length > end || !isPublicKey(view, start, length)) return false;
    at = start + length;
  }
  return required > 0 && required <= keys && readCount() === keys && at === end;
}

/** The result is meaningless for an unspendable script. */
export function scriptTypeOf(view: DataView, at: number, length: number): number {
  if (length < 4) return NONSTANDARD;
  const first = view.getUint8(at);
  const second = view.getUint8(at + 1);
  const last = view.getUint8(at + length - 1);
  if (length <= 42 && second === length - 2 && (first === 0 || first >= OP_1 && first <= OP_16)) {
    return witnessType(first && first - OP_1 + 1, second, view.getUint16(at + 2, true));
  }
  if (length === 23 && first === 0xa9 && second === 20 && last === 0x87) return P2SH;
  if (length === 25 && first === 0x76 && view.getUint16(at + 1) === 0xa914 && view.getUint16(at + 23) === 0x88ac) {
    return P2PKH;
  }
  if (last === OP_CHECKSIG && first === length - 2 && isPublicKey(view, at + 1, first)) return PUBKEY;
  return last === OP_CHECKMULTISIG && isMultisig(view, at, at + length - 1) ? MULTISIG : NONSTANDARD;
}

export function scriptTypeOfKey(keys: Int32Array, at: number): number {
  const kind = kindOf(keys[at]!);
  if (kind === PUBKEY_HASH || kind === SCRIPT_HASH) return kind === PUBKEY_HASH ? P2PKH : P2SH;
  return witnessType(kind - WITNESS, programLengthOf(keys[at]!), keys[at + 1]! & 0xffff);
}

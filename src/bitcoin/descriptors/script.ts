/** Describes a script with gaps for its keys, so that it is built once and filled in for each address. */
import type { Key, PublicKey } from "./keys.ts";

/** Gives each key's value at one index of a range. */
export type KeyValues = (key: Key) => PublicKey;

/** Each piece is one opcode or one push in hex, or else a function that gives the hex of pieces that hold keys. */
export type Script = readonly (string | ((valueOf: KeyValues) => string))[];

export const OP = {
  IF: "63",
  NOTIF: "64",
  ELSE: "67",
  ENDIF: "68",
  VERIFY: "69",
  TOALTSTACK: "6b",
  FROMALTSTACK: "6c",
  IFDUP: "73",
  DUP: "76",
  SWAP: "7c",
  SIZE: "82",
  EQUAL: "87",
  EQUALVERIFY: "88",
  ZERO_NOTEQUAL: "92",
  ADD: "93",
  BOOLAND: "9a",
  BOOLOR: "9b",
  NUMEQUAL: "9c",
  NUMEQUALVERIFY: "9d",
  RIPEMD160: "a6",
  SHA256: "a8",
  HASH160: "a9",
  HASH256: "aa",
  CHECKSIG: "ac",
  CHECKSIGVERIFY: "ad",
  CHECKMULTISIG: "ae",
  CHECKMULTISIGVERIFY: "af",
  CHECKLOCKTIMEVERIFY: "b1",
  CHECKSEQUENCEVERIFY: "b2",
  CHECKSIGADD: "ba",
} as const;

const VERIFYING_FORMS: ReadonlyMap<Script[number], string> = new Map([
  [OP.EQUAL, OP.EQUALVERIFY],
  [OP.NUMEQUAL, OP.NUMEQUALVERIFY],
  [OP.CHECKSIG, OP.CHECKSIGVERIFY],
  [OP.CHECKMULTISIG, OP.CHECKMULTISIGVERIFY],
]);

const byteHex = (value: number): string => value.toString(16).padStart(2, "0");

export const xOnly = (key: string): string => key.slice(2);

/** Pushes up to 75 bytes, which is more than any key or hash has. */
export const push = (hex: string): string => byteHex(hex.length / 2) + hex;

/** Pushes a number from 0 to 2^31 - 1 in its shortest form. */
export function pushNumber(value: number): string {
  if (value <= 16) return byteHex(value === 0 ? 0 : 0x50 + value);
  let littleEndian = "";
  // The loop goes on while the top bit is set, because that bit of the last byte would be read as a minus sign.
  for (let rest = value; rest > 0x7f; rest >>= 8) littleEndian += byteHex(rest & 0xff);
  return push(littleEndian + byteHex(value >> 4 * littleEndian.length));
}

/** Appends OP_VERIFY, or merges it into the last opcode if that has a verifying form. */
export function withVerify(script: Script): Script {
  const merged = VERIFYING_FORMS.get(script.at(-1)!);
  return merged === undefined ? [...script, OP.VERIFY] : script.with(-1, merged);
}

export function hexOf(script: Script, valueOf: KeyValues): string {
  return script.reduce<string>((hex, piece) => hex + (typeof piece === "string" ? piece : piece(valueOf)), "");
}

/** Returns the script's size in bytes. A key that has yet to be derived is compressed, so any such key stands in. */
export function sizeOf(script: Script): number {
  const standIn: KeyValues = ({ root, participants }) => root ?? standIn(participants[0]!);
  return hexOf(script, standIn).length / 2;
}

/** Counts the opcodes other than pushes, which are those that the limit for a P2WSH script applies to. */
export function opcodeCountOf(script: Script): number {
  return script.filter((piece) => typeof piece === "string" && piece.length === 2 && piece > pushNumber(16)).length;
}

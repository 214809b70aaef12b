/** Parses key expressions: keys in hex, extended keys with their paths (BIP380, BIP389) and `musig()` (BIP390). */
import { UsageError } from "../../base/errors.ts";
import { base58check } from "../address.ts";
import type { Network } from "../networks.ts";
import { isSecret, SECRET_REFUSAL } from "../pasted.ts";
import { type Expression, invalid } from "./syntax.ts";
import { type Point, pointOf } from "./tweaked_keys.ts";

/** Maps each kind of extended public key (SLIP-132) to its version bytes. */
const VERSIONS: Readonly<Record<string, string>> = {
  xpub: "0488b21e",
  ypub: "049d7cb2",
  zpub: "04b24746",
  Ypub: "0295b43f",
  Zpub: "02aa7ed3",
  tpub: "043587cf",
  upub: "044a5262",
  vpub: "045f1cf6",
  Upub: "024289ef",
  Vpub: "02575483",
};
const EXTENDED_KEY_BYTES = 78;
const EXTENDED_KEY_LENGTH = 111;
/** BIP32 stores a key's depth in one byte. */
const DEPTH_MAX = 255;
const STEP_MAX = 2 ** 31 - 1;

/** Names the function that an expression is inside, which decides what the expression may be. */
export type Scope = "top" | "sh" | "wpkh" | "wsh" | "tr" | "musig";

export interface PublicKey {
  /** The key is compressed, unless the descriptor gave it uncompressed. */
  readonly hex: string;
  readonly point: Point;
  /** Only a key that can have children has a chain code. */
  readonly chainCode?: Uint8Array;
}

export interface Key {
  /** Each step lists its alternatives, and only a step such as `<0;1>` has more than one. */
  readonly steps: readonly (readonly number[])[];
  /** This is true if the path ends in `/*`. */
  readonly wildcard: boolean;
  /** This canonical form has no origin, and no extended keys but xpubs or tpubs. */
  readonly text: string;
  /** The path starts from this key. It is undefined for `musig()`, whose path starts from its participants' sum. */
  readonly root?: PublicKey;
  readonly participants: readonly Key[];
  /** This is true if the key could be followed by `/0/*`, and is followed by nothing. */
  readonly lacksPath: boolean;
}

const isMultipath = (step: readonly number[]): boolean => step.length > 1;

export const isRanged = (key: Key): boolean => key.wildcard || key.participants.some(isRanged);

/** Returns how many descriptors these keys stand for, which is more than one if any has a step such as `<0;1>`. */
export function pathCountOf(keys: readonly Key[]): number {
  const steps = keys.flatMap((key) => [key, ...key.participants]).flatMap((key) => key.steps);
  const [count = 1, other] = new Set(steps.filter(isMultipath).map(({ length }) => length));
  if (other !== undefined) throw invalid("its keys have different numbers of paths");
  return count;
}

function parseStep(text: string): number {
  if (/^(\d+|\*)['hH]$/.test(text)) {
    throw new UsageError("A public key cannot be followed by a hardened step. Give the key from below the last one");
  }
  if (text === "*") throw invalid("a key's path must end at its *");
  if (/^\d+$/.test(text) && Number(text) <= STEP_MAX) return Number(text);
  throw invalid("each step of a key's path must be a number below 2^31");
}

function parseAlternatives(text: string): number[] {
  if (!text.startsWith("<") || !text.endsWith(">")) return [parseStep(text)];
  const values = text.slice(1, -1).split(";").map(parseStep);
  if (values.length < 2) throw invalid("a step in <> needs two or more numbers, as in <0;1>");
  if (new Set(values).size < values.length) throw invalid("a step in <> has the same number twice");
  return values;
}

/** Completes a key with its path. `depth` is the BIP32 depth of the key that the path starts from. */
function withPath(start: Pick<Key, "text" | "root" | "participants">, path: string, depth: number): Key {
  // BIP388 writes the receive and change chains as `/**`.
  const [, ...parts] = path.replace(/\/\*\*$/, "/<0;1>/*").split("/");
  if (depth + parts.length > DEPTH_MAX) throw invalid(`a key's path goes below BIP32's depth of ${DEPTH_MAX}`);
  const wildcard = parts.at(-1) === "*";
  const steps = (wildcard ? parts.slice(0, -1) : parts).map(parseAlternatives);
  if (steps.filter(isMultipath).length > 1) throw invalid("a key's path can have only one step in <>");
  if (steps.some(isMultipath) && pathCountOf(start.participants) > 1) {
    throw invalid("musig() cannot have a step in <> both inside it and after it");
  }
  const stepsText = steps.map((step) => isMultipath(step) ? `/<${step.join(";")}>` : `/${step}`).join("");
  const text = start.text + stepsText + (wildcard ? "/*" : "");
  return { ...start, text, steps, wildcard, lacksPath: path === "" && depth + 2 <= DEPTH_MAX };
}

/** Completes a key that can have no children. */
function withoutPath(start: Pick<Key, "text" | "root" | "participants">): Key {
  return { ...start, steps: [], wildcard: false, lacksPath: false };
}

function publicKeyOf(hex: string): PublicKey {
  try {
    return { hex, point: pointOf(hex) };
  } catch {
    throw invalid("a key is not a point on the curve");
  }
}

function parseHexKey(text: string, scope: Scope): Key {
  if (!/^(0[23]|04.{64})?.{64}$/.test(text)) {
    throw invalid("a key in hex must be 33 bytes that start with 02 or 03, 65 that start with 04, or 32");
  }
  const isXOnly = text.length === 64;
  if (isXOnly && scope !== "tr") throw invalid("a key of 32 bytes is for tr() and rawtr() only, and not for musig()");
  if (text.length > 66 && scope !== "top" && scope !== "sh") {
    throw invalid(`${scope}() cannot hold an uncompressed key`);
  }
  return withoutPath({ text, root: publicKeyOf(isXOnly ? `02${text}` : text), participants: [] });
}

function decodeExtendedKey(text: string): Uint8Array {
  if (text.length !== EXTENDED_KEY_LENGTH) {
    throw new UsageError(`The key has ${text.length} characters, not ${EXTENDED_KEY_LENGTH}. Check how it was copied`);
  }
  try {
    return base58check.decode(text);
  } catch {
    throw new UsageError("The key's checksum does not match. Check it for a typing mistake");
  }
}

function parseExtendedKey(given: string, path: string, network: Network): Key {
  const isMainnet = network.name === "mainnet";
  if (/^[xyz]/i.test(given) !== isMainnet) {
    throw new UsageError(`The key is for ${isMainnet ? "a test network" : "mainnet"}, not for ${network.name}`);
  }
  const bytes = decodeExtendedKey(given);
  if (bytes.length !== EXTENDED_KEY_BYTES || bytes.subarray(0, 4).toHex() !== VERSIONS[given.slice(0, 4)]) {
    throw invalid("an extended key has unknown version bytes");
  }
  const depth = bytes[4]!;
  const parentAndIndex = bytes.subarray(5, 13);
  if (depth === 0 && parentAndIndex.some(Boolean)) throw invalid("an extended key of depth 0 names a parent");
  const root = { ...publicKeyOf(bytes.subarray(45).toHex()), chainCode: bytes.subarray(13, 45) };
  bytes.set(Uint8Array.fromHex(VERSIONS[isMainnet ? "xpub" : "tpub"]!));
  return withPath({ text: base58check.encode(bytes), root, participants: [] }, path, depth);
}

function parseMusig(expression: Expression, scope: Scope, network: Network): Key {
  const { args, suffix } = expression;
  if (scope !== "tr") throw invalid("musig() can only be a key of tr() or rawtr()", expression);
  if (!/^(\/|$)/.test(suffix)) throw invalid("only a path can follow musig()", expression);
  const participants = args.map((argument) => parseKey(argument, "musig", network));
  const start = { text: `musig(${participants.map(({ text }) => text).join()})`, participants };
  if (participants.every(({ root, wildcard }) => root?.chainCode && !wildcard)) return withPath(start, suffix, 0);
  if (suffix === "") return withoutPath(start);
  throw invalid("a path can follow musig() only if all its keys are extended keys with no *", expression);
}

/** Removes a key's origin, such as `[d34db33f/84h/0h/0h]`, which has no effect on addresses. */
function withoutOrigin(text: string): string {
  if (!/[[\]]/.test(text)) return text;
  const [, path, key] = /^\[[\da-f]{8}((?:\/\d+['h]?)*)\]([^[\]]*)$/i.exec(text) ?? [];
  if (key !== undefined && (path!.match(/\d+/g) ?? []).every((step) => Number(step) <= STEP_MAX)) return key;
  throw invalid("a key's origin must be 8 hex digits and then steps below 2^31, as in [d34db33f/84h/0h/0h]");
}

export function parseKey(expression: Expression, scope: Scope, network: Network): Key {
  const { name, args } = expression;
  if (name === "musig" && args.length > 0) return parseMusig(expression, scope, network);
  if (args.length > 0 || name === "") throw invalid("a key is expected", expression);
  const text = withoutOrigin(name);
  const [key = ""] = text.split("/", 1);
  const path = text.slice(key.length);
  if (Object.hasOwn(VERSIONS, key.slice(0, 4))) return parseExtendedKey(key, path, network);
  if (/^[\da-f]+$/i.test(key)) {
    if (path !== "") throw invalid("a key in hex cannot be followed by a path", expression);
    return parseHexKey(key.toLowerCase(), scope);
  }
  if (isSecret(key)) throw new UsageError(SECRET_REFUSAL);
  throw invalid("a key must be in hex or be an extended public key", expression);
}

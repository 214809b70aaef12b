/**
 * Derives a descriptor's addresses. The library would parse the descriptor again for each address, at a millisecond or
 * more. So it compiles the scripts once, around placeholder keys, and each address's keys are put in their places.
 */
import { expand, HDKey, networks, Output } from "@bitcoinerlab/descriptors-scure";
import { Buffer } from "node:buffer";
import { createHmac, hash } from "node:crypto";
import { UsageError } from "../base/errors.ts";
import { AddressEncoder } from "./address_encoder.ts";
import { KEY_WORDS_MAX, readScriptKey } from "./address_key.ts";
import { ByteWriter, viewOf } from "./bytes.ts";
import type { Network } from "./networks.ts";
import { addTweaks, compressedKeyOf, type Point, pointOf, withEvenY } from "./tweaked_keys.ts";

/**
 * Matches an extended key with its path, or a key in hex. It skips miniscript's hash arguments, which look like keys.
 */
const KEY_EXPRESSION = /[xt]pub\w+(?:\/\d+)*(?:\/\*)?|(?<=[(,\]])(?<!(?:sha|hash)256\()[\da-fA-F]{64,130}(?=[,)])/g;
const SORTED_KEYS = /sortedmulti(_a)?\([^()]*\)/g;

type LibraryNetwork = typeof networks.bitcoin;
type Expansion = ReturnType<typeof expand>;
type TapTree = NonNullable<Expansion["tapTreeInfo"]>;

export interface AddressRange {
  /** The descriptor has a single path for each key. */
  readonly descriptor: string;
  readonly first: number;
  readonly count: number;
}

/** Scripts, keys and hashes are hex strings throughout this file. */
interface Key {
  readonly key: string;
  readonly point: Point;
}

const sha256 = (hex: string): string => hash("sha256", Buffer.from(hex, "hex"));
const hash160 = (hex: string): string => hash("ripemd160", hash("sha256", Buffer.from(hex, "hex"), "buffer"));
const xOnly = (key: string): string => key.slice(-64);
const withPushOpcode = (hex: string): string => (hex.length / 2).toString(16) + hex;

/** Returns BIP340's tagged hash for this tag. */
function taggedHash(tag: string): (hex: string) => string {
  const prefix = hash("sha256", tag).repeat(2);
  return (hex) => sha256(prefix + hex);
}

const tapLeafHash = taggedHash("TapLeaf");
const tapBranchHash = taggedHash("TapBranch");
const tapTweakHash = taggedHash("TapTweak");

/** A script can hold a key in any of these forms. */
const KEY_FORMS: readonly ((key: string) => string)[] = [
  withPushOpcode,
  (key) => withPushOpcode(xOnly(key)),
  hash160,
  (key) => hash160(xOnly(key)),
];

/** Derives the key that `expression` stands for at each index of the range. */
function deriveKeys(expression: string, { first, count }: AddressRange, network: LibraryNetwork): Key[] {
  const [, extended, path, wildcard] = /^([xt]pub\w+)(.*?)(\/\*)?$/.exec(expression) ?? [];
  const parent = extended === undefined ? undefined : HDKey.fromExtendedKey(extended, network.bip32).derive(`m${path}`);
  const key = parent?.publicKey?.toHex() ?? expression.toLowerCase();
  const point = pointOf(key);
  if (wildcard === undefined) return Array(count).fill({ key, point });
  const tweaks = Array.from({ length: count }, (_, at) => {
    const index = (first + at).toString(16).padStart(8, "0");
    return createHmac("sha512", parent!.chainCode!).update(Buffer.from(key + index, "hex")).digest();
  });
  return addTweaks(Array(count).fill(point), tweaks).map((child) => ({ key: compressedKeyOf(child), point: child }));
}

/** Returns distinct keys in ascending order, so that `sortedmulti` moves none of them. */
function placeholderKeys(count: number): string[] {
  const tweaks = Array.from({ length: count }, (_, at) => hash("sha256", `placeholder ${at}`, "buffer"));
  const anyPoint = pointOf("1".padStart(64, "0"));
  return addTweaks(Array(count).fill(anyPoint), tweaks).map(withEvenY).map(compressedKeyOf).sort();
}

/** Returns a function that gives the script with real keys in place of the placeholders. */
function scriptTemplateOf(script: Uint8Array, placeholders: readonly string[]): (keys: readonly string[]) => string {
  const fillers = new Map(
    placeholders.flatMap((placeholder, place) =>
      KEY_FORMS.map((form) => [form(placeholder), (keys: readonly string[]): string => form(keys[place]!)] as const)
    ),
  );
  const pieces = script.toHex().split(new RegExp(`(${[...fillers.keys()].join("|")})`));
  return (keys) => pieces.map((piece) => fillers.get(piece)?.(keys) ?? piece).join("");
}

/** Returns a function that gives the script tree's Merkle root (BIP341) for real keys. */
function rootTemplateOf(tree: TapTree, placeholders: readonly string[]): (keys: readonly string[]) => string {
  if ("left" in tree) {
    const branches = [tree.left, tree.right].map((branch) => rootTemplateOf(branch, placeholders));
    return (keys) => tapBranchHash(branches.map((rootOf) => rootOf(keys)).sort().join(""));
  }
  const scriptOf = scriptTemplateOf(tree.tapScript, placeholders);
  const head = new ByteWriter().uint8(tree.version).compactSize(tree.tapScript.length).finish().toHex();
  return (keys) => tapLeafHash(head + scriptOf(keys));
}

/** Returns a function that sorts the keys of each `sortedmulti` in place, in BIP67's order. */
function sorterOf(descriptor: string): (keys: string[]) => string[] {
  const countKeys = (text: string): number => text.match(KEY_EXPRESSION)?.length ?? 0;
  const groups = Array.from(descriptor.matchAll(SORTED_KEYS), ({ 0: text, 1: inTaproot, index }) => ({
    start: countKeys(descriptor.slice(0, index)),
    count: countKeys(text),
    form: inTaproot ? xOnly : String,
  }));
  return (keys) => {
    for (const { start, count, form } of groups) {
      keys.splice(start, count, ...keys.slice(start, start + count).map((key) => form(key)).sort());
    }
    return keys;
  };
}

function addressOf(script: string, encoder: AddressEncoder): string {
  const key = new Int32Array(KEY_WORDS_MAX);
  readScriptKey(key, 0, viewOf(Uint8Array.fromHex(script)), 0, script.length / 2);
  return encoder.textOf(key, 0);
}

/** `columns` holds one list for each key of the descriptor, with that key's value at each index. */
function outputScriptsOf(descriptor: string, columns: readonly Key[][], network: LibraryNetwork): string[] {
  const placeholders = placeholderKeys(columns.length);
  const unusedPlaceholders = placeholders.values();
  const sortKeys = sorterOf(descriptor);
  const { payment, redeemScript, witnessScript, isTaproot, tapTreeInfo } = expand({
    descriptor: descriptor.replace(KEY_EXPRESSION, () => unusedPlaceholders.next().value!),
    network,
  });
  const rows = columns[0]!.map((_, at) => sortKeys(columns.map((column) => column[at]!.key)));
  if (isTaproot) {
    const internalKeys = columns[0]!;
    const rootOf = tapTreeInfo && rootTemplateOf(tapTreeInfo, placeholders);
    const tweaks = rows.map((keys) => {
      const internalKey = xOnly(keys[0]!);
      return Uint8Array.fromHex(tapTweakHash(internalKey + (rootOf?.(keys) ?? "")));
    });
    const outputKeys = addTweaks(internalKeys.map(({ point }) => withEvenY(point)), tweaks);
    return outputKeys.map((key) => `5120${xOnly(compressedKeyOf(key))}`);
  }
  const scriptOf = scriptTemplateOf(witnessScript ?? redeemScript ?? payment!.output!, placeholders);
  return rows.map((keys) => {
    const inner = witnessScript ? `0020${sha256(scriptOf(keys))}` : scriptOf(keys);
    return redeemScript ? `a914${hash160(inner)}87` : inner;
  });
}

function libraryAddress(descriptor: string, index: number, network: LibraryNetwork): string {
  try {
    return new Output({ descriptor, network, ...descriptor.includes("*") && { index } }).getAddress();
  } catch {
    // The library's error would quote the descriptor.
    throw new UsageError(
      "The descriptor is not valid, or is of a kind that is not supported. " +
        "These are: pkh, wpkh, sh, wsh, tr and addr, with multisig or miniscript inside",
    );
  }
}

/** Derives the addresses of each range. A key that several ranges share, as a bare xpub's do, is derived only once. */
export function deriveAddresses(ranges: readonly AddressRange[], ourNetwork: Network): string[][] {
  const { name } = ourNetwork;
  const encoder = new AddressEncoder(ourNetwork);
  const network = name === "mainnet" ? networks.bitcoin : name === "regtest" ? networks.regtest : networks.testnet;
  const derived = new Map<string, Key[]>();
  return ranges.map((range) => {
    const { descriptor, first, count } = range;
    const expected = libraryAddress(descriptor, first, network);
    if (!descriptor.includes("*")) return [expected];
    const columns = descriptor.match(KEY_EXPRESSION)!.map((expression) =>
      derived.getOrInsertComputed(`${expression} ${first} ${count}`, () => deriveKeys(expression, range, network))
    );
    const addresses = outputScriptsOf(descriptor, columns, network).map((script) => addressOf(script, encoder));
    // The first address is checked, because wrong addresses would look like an empty wallet.
    if (addresses[0] !== expected) throw new Error("The derived addresses differ from the descriptor library's");
    return addresses;
  });
}

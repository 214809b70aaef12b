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
import { addTweaks, keyOf, type Point, pointOf, withEvenY } from "./tweaked_keys.ts";

/** An extended key with its path, or a key in hex. The arguments of miniscript's hashes look like the second. */
const KEY = /[xt]pub\w+(?:\/\d+)*(?:\/\*)?|(?<=[(,\]])(?<!(?:sha|hash)256\()[\da-fA-F]{64,130}(?=[,)])/g;
const SORTED_KEYS = /sortedmulti(_a)?\([^()]*\)/g;

type LibraryNetwork = typeof networks.bitcoin;
type Expansion = ReturnType<typeof expand>;
type TapTree = NonNullable<Expansion["tapTreeInfo"]>;

export interface AddressRange {
  /** With one path for each key. */
  readonly descriptor: string;
  readonly first: number;
  readonly count: number;
}

/** Scripts, keys and hashes are in hex throughout. */
interface Key {
  readonly key: string;
  readonly point: Point;
}

const sha256 = (hex: string): string => hash("sha256", Buffer.from(hex, "hex"));
const hash160 = (hex: string): string => hash("ripemd160", hash("sha256", Buffer.from(hex, "hex"), "buffer"));
const xOnly = (key: string): string => key.slice(-64);
const pushed = (hex: string): string => (hex.length / 2).toString(16) + hex;
const [TAP_LEAF, TAP_BRANCH, TAP_TWEAK] = ["TapLeaf", "TapBranch", "TapTweak"].map((tag) => {
  const prefix = hash("sha256", tag).repeat(2);
  return (hex: string): string => sha256(prefix + hex);
}) as [typeof sha256, typeof sha256, typeof sha256];

/** The ways in which a script holds a key. */
const KEY_FORMS: readonly ((key: string) => string)[] = [
  pushed,
  (key) => pushed(xOnly(key)),
  hash160,
  (key) => hash160(xOnly(key)),
];

/** For each index of the range, the key that `expression` stands for. */
function keysOf(expression: string, { first, count }: AddressRange, network: LibraryNetwork): Key[] {
  const [, extended, path, wildcard] = /^([xt]pub\w+)(.*?)(\/\*)?$/.exec(expression) ?? [];
  const parent = extended === undefined ? undefined : HDKey.fromExtendedKey(extended, network.bip32).derive(`m${path}`);
  const key = parent?.publicKey?.toHex() ?? expression.toLowerCase(), point = pointOf(key);
  if (wildcard === undefined) return Array(count).fill({ key, point });
  const tweaks = Array.from({ length: count }, (_, at) => {
    const index = (first + at).toString(16).padStart(8, "0");
    return createHmac("sha512", parent!.chainCode!).update(Buffer.from(key + index, "hex")).digest();
  });
  return addTweaks(Array(count).fill(point), tweaks).map((child) => ({ key: keyOf(child), point: child }));
}

/** Distinct keys in ascending order, so that sorting them moves none. */
function placeholderKeys(count: number): string[] {
  const tweaks = Array.from({ length: count }, (_, at) => hash("sha256", `placeholder ${at}`, "buffer"));
  return addTweaks(Array(count).fill(pointOf("1".padStart(64, "0"))), tweaks).map(withEvenY).map(keyOf).sort();
}

/** A function that gives the script with other keys in the places of the placeholders. */
function templateOf(script: Uint8Array, placeholders: readonly string[]): (keys: readonly string[]) => string {
  const fillers = new Map(
    placeholders.flatMap((placeholder, place) =>
      KEY_FORMS.map((form) => [form(placeholder), (keys: readonly string[]): string => form(keys[place]!)] as const)
    ),
  );
  const pieces = script.toHex().split(new RegExp(`(${[...fillers.keys()].join("|")})`));
  return (keys) => pieces.map((piece) => fillers.get(piece)?.(keys) ?? piece).join("");
}

/** A function that gives BIP341's Merkle root. */
function rootTemplateOf(tree: TapTree, placeholders: readonly string[]): (keys: readonly string[]) => string {
  if ("left" in tree) {
    const branches = [tree.left, tree.right].map((branch) => rootTemplateOf(branch, placeholders));
    return (keys) => TAP_BRANCH(branches.map((rootOf) => rootOf(keys)).sort().join(""));
  }
  const scriptOf = templateOf(tree.tapScript, placeholders);
  const head = new ByteWriter().uint8(tree.version).compactSize(tree.tapScript.length).finish().toHex();
  return (keys) => TAP_LEAF(head + scriptOf(keys));
}

/** A function that puts the keys of each `sortedmulti` in BIP67's order, where they stand. */
function sorterOf(descriptor: string): (keys: string[]) => string[] {
  const keysIn = (text: string): number => text.match(KEY)?.length ?? 0;
  const groups = Array.from(descriptor.matchAll(SORTED_KEYS), ({ 0: text, 1: inTaproot, index }) => ({
    start: keysIn(descriptor.slice(0, index)),
    count: keysIn(text),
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

/** `columns` has, for each key of the descriptor, its value at each index. */
function outputScriptsOf(descriptor: string, columns: readonly Key[][], network: LibraryNetwork): string[] {
  const placeholders = placeholderKeys(columns.length), unused = placeholders.values(), sorted = sorterOf(descriptor);
  const { payment, redeemScript, witnessScript, isTaproot, tapTreeInfo } = expand({
    descriptor: descriptor.replace(KEY, () => unused.next().value!),
    network,
  });
  const rows = columns[0]!.map((_, at) => sorted(columns.map((column) => column[at]!.key)));
  if (isTaproot) {
    const rootOf = tapTreeInfo && rootTemplateOf(tapTreeInfo, placeholders);
    const tweaks = rows.map((keys) => Uint8Array.fromHex(TAP_TWEAK(xOnly(keys[0]!) + (rootOf?.(keys) ?? ""))));
    return addTweaks(columns[0]!.map(({ point }) => withEvenY(point)), tweaks).map((key) => `5120${xOnly(keyOf(key))}`);
  }
  const scriptOf = templateOf(witnessScript ?? redeemScript ?? payment!.output!, placeholders);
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

/** The addresses of each range. A key that several of them have, as a bare xpub's script types do, is derived once. */
export function deriveAddresses(ranges: readonly AddressRange[], ours: Network): string[][] {
  const [{ name }, encoder] = [ours, new AddressEncoder(ours)];
  const network = name === "mainnet" ? networks.bitcoin : name === "regtest" ? networks.regtest : networks.testnet;
  const derived = new Map<string, Key[]>();
  return ranges.map((range) => {
    const { descriptor, first, count } = range, expected = libraryAddress(descriptor, first, network);
    if (!descriptor.includes("*")) return [expected];
    const columns = descriptor.match(KEY)!.map((expression) =>
      derived.getOrInsertComputed(`${expression} ${first} ${count}`, () => keysOf(expression, range, network))
    );
    const addresses = outputScriptsOf(descriptor, columns, network).map((script) => addressOf(script, encoder));
    // Wrong addresses would read as an empty wallet.
    if (addresses[0] !== expected) throw new Error("The derived addresses differ from the descriptor library's");
    return addresses;
  });
}

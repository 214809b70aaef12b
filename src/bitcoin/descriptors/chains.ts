/** Turns an output descriptor (BIP380) or an extended public key into the chains of addresses that it stands for. */
import { sum } from "../../base/counts.ts";
import { UsageError } from "../../base/errors.ts";
import type { Network } from "../networks.ts";
import { compact } from "../pasted.ts";
import { withoutChecksum } from "./checksum.ts";
import { type Descriptor, parseDescriptor } from "./descriptor.ts";
import { deriveKeys, firstAddressCost, nextAddressCost } from "./key_derivation.ts";
import { isRanged, type Key, pathCountOf } from "./keys.ts";
import { invalid, textOf, unsupported } from "./syntax.ts";

/** Describes one sequence of a wallet's addresses, such as its receive or its change addresses. */
export interface Chain {
  /** The descriptor has a single path for each key, and no checksum or key origins. */
  readonly descriptor: string;
  /** Names the script's functions, such as `wpkh` or `sh(wpkh)`. */
  readonly scriptType: string;
  /** This is null unless the path ends in the usual `/0/*` or `/1/*`. */
  readonly role: "receive" | "change" | null;
  /** A chain that is not ranged has only one address. */
  readonly ranged: boolean;
  /** This is true if the given descriptor did not name this chain, but its wallet is likely to use it. */
  readonly added: boolean;
  /** Each address takes about as much work as deriving this many keys. */
  readonly keys: number;
  /** This is true for the chains of `combo()`, which also covers a pay-to-public-key script that has no address. */
  readonly missesPayToKey: boolean;
}

/** Maps an extended key's first letter (SLIP-132) to the scripts that it is used with. `@` stands for the key. */
const SCRIPTS_BY_LETTER: Readonly<Record<string, readonly string[]>> = {
  xt: ["pkh(@)", "sh(wpkh(@))", "wpkh(@)", "tr(@)"],
  yu: ["sh(wpkh(@))"],
  zv: ["wpkh(@)"],
};
/** These are the scripts of `combo()` that have an address, in Core's order. An uncompressed key has only the first. */
const COMBO_SCRIPTS = ["pkh(@)", "wpkh(@)", "sh(wpkh(@))"];

/** Parsing this many characters takes about as long as deriving a key. */
const CHARACTERS_PARSED_PER_KEY = 20;
/** Building and hashing the script of this many characters takes about as long as deriving a key. */
const CHARACTERS_HASHED_PER_KEY = 1000;
/** Bounds the work to reach the first address of all chains. A `multi_a` of 800 extended keys is within it. */
const FIRST_ADDRESSES_COST_MAX = 20_000;

const withKey = (scripts: readonly string[], key: string): string[] =>
  scripts.map((each) => each.replace("@", () => key));

/** A bare key does not say which script it is used with, so this returns a descriptor for each usual one. */
function descriptorsOfKey(text: string): string[] {
  const [, key, path = "/<0;1>/*"] = /^(?:\[[^\]]*\])?(\wpub\w+)(\/[^,)]*)?$/.exec(text) ?? [];
  if (key === undefined) throw new UsageError("That is neither a descriptor nor one extended public key");
  const scripts = Object.entries(SCRIPTS_BY_LETTER).find(([letters]) => letters.includes(key[0]!))?.[1];
  if (scripts === undefined) {
    throw new UsageError("One key of a multisig wallet does not give its addresses. Give the wallet's descriptor");
  }
  return withKey(scripts, key + path);
}

/** Throws if a miniscript has a key twice. Like Core, this compares the keys of the first address only. */
function checkRepeatedKeys({ miniscriptKeys }: Descriptor): void {
  const scripts = miniscriptKeys.filter(({ length }) => length > 1);
  const values = deriveKeys(scripts.flat(), { first: 0, count: 1 }).map(([value]) => value!.hex);
  for (const { length } of scripts) {
    if (new Set(values.splice(0, length)).size < length) throw invalid("a miniscript has the same key twice");
  }
}

/** Writes one descriptor for each script of a `combo()`, and for each number of a step such as `<0;1>` (BIP389). */
function singleDescriptors({ tree, keys }: Descriptor, keyText: (key: Key) => string): string[] {
  const text = textOf(tree, (part) => keys.has(part) ? keyText(keys.get(part)!) : undefined);
  const paths = Array.from(
    { length: pathCountOf([...keys.values()]) },
    (_, index) => text.replace(/<([^>]*)>/g, (_, steps: string) => steps.split(";")[index]!),
  );
  if (tree.name !== "combo") return paths;
  const isUncompressed = keys.values().some(({ root }) => root!.hex.startsWith("04"));
  const scripts = isUncompressed ? COMBO_SCRIPTS.slice(0, 1) : COMBO_SCRIPTS;
  return paths.flatMap((combo) => withKey(scripts, combo.slice("combo(".length, -1)));
}

function roleOf(descriptor: string): Chain["role"] {
  return (["receive", "change"] as const).find((_, step) => descriptor.includes(`/${step}/*`)) ?? null;
}

/** Returns the usual chains that a descriptor may leave out, and in which its wallet may have coins. */
function impliedDescriptors(descriptor: Descriptor, named: readonly string[]): string[] {
  // Some wallets' backups give the account's keys with no path, and mean both chains.
  if (!descriptor.keys.values().some(isRanged)) {
    return [0, 1].flatMap((step) =>
      singleDescriptors(descriptor, ({ text, lacksPath }) => lacksPath ? `${text}/${step}/*` : text)
    );
  }
  // The low bit swaps receive and change. A key that is used twice has its other chains at /2/* and /3/*, and so on.
  return named.filter(roleOf).map((each) => each.replace(/(?<=\/)\d+(?=\/\*)/g, (step) => String(Number(step) ^ 1)));
}

function chainsOfDescriptor(text: string, network: Network): Chain[] {
  const parsed = parseDescriptor(text, network);
  const keys = [...parsed.keys.values()];
  const firstCost = sum(keys.map(firstAddressCost));
  const nextCost = sum(keys.map(nextAddressCost));
  // A descriptor with one path usually implies a second chain.
  const chainCount = Math.max(2, pathCountOf(keys));
  if (chainCount * (firstCost + text.length / CHARACTERS_PARSED_PER_KEY) > FIRST_ADDRESSES_COST_MAX) {
    throw unsupported("its keys, steps and paths together would take too long to derive");
  }
  checkRepeatedKeys(parsed);
  const named = new Set(singleDescriptors(parsed, (key) => key.text));
  return Array.from(named.union(new Set(impliedDescriptors(parsed, [...named]))), (descriptor) => {
    const ranged = descriptor.includes("*");
    return {
      descriptor,
      scriptType: /^sh\(w\w+/.exec(descriptor)?.[0].concat(")") ?? descriptor.split("(", 1)[0]!,
      role: roleOf(descriptor),
      ranged,
      added: !named.has(descriptor),
      keys: Math.max(ranged ? nextCost : firstCost, Math.ceil(descriptor.length / CHARACTERS_HASHED_PER_KEY)),
      missesPayToKey: parsed.tree.name === "combo",
    };
  });
}

/**
 * Returns the chains that the text names, then those that it implies. Throws if the text is unusable on this network.
 */
export function chainsOf(given: string, network: Network): Chain[] {
  const text = withoutChecksum(compact(given));
  const chains = (text.includes("(") ? [text] : descriptorsOfKey(text))
    .flatMap((descriptor) => chainsOfDescriptor(descriptor, network));
  return chains.sort((a, b) => Number(a.added) - Number(b.added));
}

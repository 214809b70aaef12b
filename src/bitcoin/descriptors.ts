/**
 * Parses output descriptors (BIP380) and extended public keys. The library's errors quote them, so none is passed on.
 */
import { checksum } from "@bitcoinerlab/descriptors-scure";
import { UsageError } from "../base/errors.ts";
import { base58check } from "./address.ts";
import type { Network } from "./networks.ts";
import { compact, EXTENDED_PUBLIC_KEYS } from "./pasted.ts";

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
  /** This many keys are derived for each address. */
  readonly keys: number;
}

/** Maps an extended key's first letter (SLIP-132) to the scripts that it is used with. `@` stands for the key. */
const SCRIPTS_BY_LETTER: Readonly<Record<string, readonly string[]>> = {
  xt: ["pkh(@)", "sh(wpkh(@))", "wpkh(@)", "tr(@)"],
  yu: ["sh(wpkh(@))"],
  zv: ["wpkh(@)"],
};
const XPUB_VERSIONS = { mainnet: [0x04, 0x88, 0xb2, 0x1e], test: [0x04, 0x35, 0x87, 0xcf] };
const KEY_ORIGIN = /\[[\da-f]{8}(\/\d+['h]?)*\]/gi;
const KEY_WITHOUT_PATH = /[xt]pub\w{90,}(?=[,)])/g;
const MULTIPATH = /<([^<>]*)>/g;

/** Converts an extended key to an xpub or a tpub, because a descriptor may hold no other kind. */
function standardKey(key: string, network: Network): string {
  const isMainnet = network.name === "mainnet";
  if (/^[xyz]/i.test(key) !== isMainnet) {
    throw new UsageError(`The key is for ${isMainnet ? "a test network" : "mainnet"}, not for ${network.name}`);
  }
  try {
    const rest = base58check.decode(key).subarray(4);
    return base58check.encode(Uint8Array.of(...isMainnet ? XPUB_VERSIONS.mainnet : XPUB_VERSIONS.test, ...rest));
  } catch {
    throw new UsageError("The key's checksum does not match. Check it for a typing mistake");
  }
}

function withoutChecksum(text: string): string {
  const [descriptor, ...given] = text.split("#") as [string, ...string[]];
  if (given.length === 0 || given.join() === checksum(descriptor)) return descriptor;
  throw new UsageError("The descriptor's checksum does not match. Check it for a typing mistake");
}

/** A bare key does not say which script it is used with, so this returns a descriptor for each usual one. */
function descriptorsOfKey(text: string): string[] {
  const [, key, path = "/<0;1>/*"] = /^(?:\[[^\]]*\])?(\w+)(\/.*)?$/.exec(text) ?? [];
  if (key === undefined) throw new UsageError("That is neither a descriptor nor one extended public key");
  const scripts = Object.entries(SCRIPTS_BY_LETTER).find(([letters]) => letters.includes(key[0]!))?.[1];
  if (scripts === undefined) {
    throw new UsageError("One key of a multisig wallet does not give its addresses. Give the wallet's descriptor");
  }
  return scripts.map((script) => script.replace("@", () => key + path));
}

/** Expands a multipath descriptor (BIP389) into one descriptor for each path in `<0;1>`. */
function expandMultipath(descriptor: string): string[] {
  const counts = new Set(Array.from(descriptor.matchAll(MULTIPATH), ([, steps]) => steps!.split(";").length));
  if (counts.size > 1) throw new UsageError("The descriptor's keys have different numbers of paths");
  const [pathCount = 1] = counts;
  return Array.from(
    { length: pathCount },
    (_, index) => descriptor.replace(MULTIPATH, (_, steps: string) => steps.split(";")[index]!),
  );
}

function chainOf(descriptor: string, added: boolean): Chain {
  return {
    descriptor,
    scriptType: /^sh\(w\w+/.exec(descriptor)?.[0].concat(")") ?? descriptor.split("(")[0]!,
    role: (["receive", "change"] as const).find((_, step) => descriptor.includes(`/${step}/*`)) ?? null,
    ranged: descriptor.includes("*"),
    added,
    keys: Math.max(1, descriptor.match(/pub\w{90}|[\da-f]{64,}/gi)?.length ?? 0),
  };
}

/** Returns the usual chains that a descriptor leaves out, and in which its wallet may have coins. */
function impliedDescriptors({ descriptor, role, ranged }: Chain): string[] {
  // Some wallets' backups give the account's keys with no path, and mean both chains.
  if (!ranged) {
    return descriptor.search(KEY_WITHOUT_PATH) < 0
      ? []
      : expandMultipath(descriptor.replace(KEY_WITHOUT_PATH, "$&/<0;1>/*"));
  }
  // The low bit swaps receive and change. A key that is used twice has its other chains at /2/* and /3/*, and so on.
  return role === null ? [] : [descriptor.replace(/(?<=\/)\d+(?=\/\*)/g, (step) => String(Number(step) ^ 1))];
}

/**
 * Returns the chains that the text names, then those that it implies. Throws if the text is unusable on this network.
 */
export function chainsOf(given: string, network: Network): Chain[] {
  const text = withoutChecksum(compact(given)).replaceAll("/**", "/<0;1>/*");
  if (/^(combo|pk|multi|sortedmulti|raw)\(/.test(text)) {
    throw new UsageError("That descriptor can hold coins that have no address, and the index would miss those");
  }
  const descriptors = (text.includes("(") ? [text] : descriptorsOfKey(text))
    .map((each) => each.replace(KEY_ORIGIN, "").replace(EXTENDED_PUBLIC_KEYS, (key) => standardKey(key, network)));
  if (descriptors.some((each) => /pub\w+(\/[\d<;>*]+)*['hH]/.test(each.replace(EXTENDED_PUBLIC_KEYS, "pub_")))) {
    throw new UsageError("A public key cannot be followed by a hardened step. Give the key from below the last one");
  }
  // The library would take `KEY/*/*` to repeat the index, and Core refuses it.
  if (descriptors.some((each) => each.includes("*/"))) throw new UsageError("A key's path must end at its *");
  const named = descriptors.flatMap(expandMultipath);
  const chains = named.map((descriptor) => chainOf(descriptor, false));
  const implied = new Set(chains.flatMap(impliedDescriptors)).difference(new Set(named));
  return [...chains, ...implied.values().map((descriptor) => chainOf(descriptor, true))];
}

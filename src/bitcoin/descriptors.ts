/** Output descriptors (BIP380) and extended public keys. The library's errors quote them, so none of those is passed on. */
import { checksum, HDKey, networks, Output } from "@bitcoinerlab/descriptors-scure";
import { UsageError } from "../base/errors.ts";
import { base58check } from "./address.ts";
import type { Network } from "./networks.ts";
import { compact, EXTENDED_PUBLIC_KEYS } from "./pasted.ts";

/** One run of a wallet's addresses. */
export interface Chain {
  /** With one path for each key, and no checksum. */
  readonly descriptor: string;
  /** Such as `wpkh` or `sh(wpkh)`. */
  readonly scriptType: string;
  /** Null unless its path ends in the usual `/0/*` or `/1/*`. */
  readonly role: "receive" | "change" | null;
  /** If not, it has one address. */
  readonly ranged: boolean;
  /** How many keys are derived for each address. */
  readonly keys: number;
}

/** By a key's first letter (SLIP-132), the scripts that it is used with. */
const SCRIPTS_BY_LETTER: Readonly<Record<string, readonly string[]>> = {
  xt: ["pkh(@)", "sh(wpkh(@))", "wpkh(@)", "tr(@)"],
  yu: ["sh(wpkh(@))"],
  zv: ["wpkh(@)"],
};
const VERSIONS = { mainnet: [0x04, 0x88, 0xb2, 0x1e], test: [0x04, 0x35, 0x87, 0xcf] };
const RANGED_KEY = /([xt]pub\w+)((?:\/\d+)*)\/\*(?=[,)])/g;
const MULTIPATH = /<([^<>]*)>/g;

/** As an xpub or a tpub, which is all that a descriptor may hold. */
function standardKey(key: string, network: Network): string {
  const isMainnet = network.name === "mainnet";
  if (/^[xyz]/i.test(key) !== isMainnet) {
    throw new UsageError(`The key is for ${isMainnet ? "a test network" : "mainnet"}, not for ${network.name}`);
  }
  try {
    const rest = base58check.decode(key).subarray(4);
    return base58check.encode(Uint8Array.of(...isMainnet ? VERSIONS.mainnet : VERSIONS.test, ...rest));
  } catch {
    throw new UsageError("The key's checksum does not match. Check it for a typing mistake");
  }
}

function withoutChecksum(text: string): string {
  const [descriptor, ...given] = text.split("#") as [string, ...string[]];
  if (given.length === 0 || given.join() === checksum(descriptor)) return descriptor;
  throw new UsageError("The descriptor's checksum does not match. Check it for a typing mistake");
}

/** A key alone does not say its script, so each usual one is tried. */
function descriptorsOfKey(text: string): string[] {
  const [, key, path = "/<0;1>/*"] = /^(?:\[[^\]]*\])?(\w+)(\/.*)?$/.exec(text) ?? [];
  if (key === undefined) throw new UsageError("That is neither a descriptor nor one extended public key");
  const scripts = Object.entries(SCRIPTS_BY_LETTER).find(([letters]) => letters.includes(key[0]!))?.[1];
  if (scripts === undefined) {
    throw new UsageError("One key of a multisig wallet does not give its addresses. Give the wallet's descriptor");
  }
  return scripts.map((script) => script.replace("@", () => key + path));
}

/** A descriptor for each of the paths in `<0;1>` (BIP389). */
function singlePaths(descriptor: string): string[] {
  const counts = new Set(Array.from(descriptor.matchAll(MULTIPATH), ([, steps]) => steps!.split(";").length));
  if (counts.size > 1) throw new UsageError("The descriptor's keys have different numbers of paths");
  return Array.from(
    { length: [...counts][0] ?? 1 },
    (_, index) => descriptor.replace(MULTIPATH, (_, steps: string) => steps.split(";")[index]!),
  );
}

/** Throws for text that gives no addresses on this network. */
export function chainsOf(given: string, network: Network): Chain[] {
  const text = withoutChecksum(compact(given)).replaceAll("/**", "/<0;1>/*");
  if (/^(combo|pk|multi|sortedmulti|raw)\(/.test(text)) {
    throw new UsageError("That descriptor can hold coins that have no address, and the index would miss those");
  }
  const descriptors = (text.includes("(") ? [text] : descriptorsOfKey(text))
    .map((each) => each.replace(EXTENDED_PUBLIC_KEYS, (key) => standardKey(key, network)));
  if (descriptors.some((each) => /pub\w+(\/[\d<;>*]+)*['hH]/.test(each.replace(EXTENDED_PUBLIC_KEYS, "pub_")))) {
    throw new UsageError("A public key cannot be followed by a hardened step. Give the key from below the last one");
  }
  return descriptors.flatMap(singlePaths).map((descriptor) => ({
    descriptor,
    scriptType: /^sh\(w\w+/.exec(descriptor)?.[0].concat(")") ?? descriptor.split("(")[0]!,
    role: (["receive", "change"] as const).find((_, step) => descriptor.includes(`/${step}/*`)) ?? null,
    ranged: descriptor.includes("*"),
    keys: Math.max(1, descriptor.match(/pub\w{90}|[\da-f]{64,}/gi)?.length ?? 0),
  }));
}

/** `count` addresses, from the one at `first`. */
export function deriveAddresses({ descriptor }: Chain, first: number, count: number, { name }: Network): string[] {
  const network = name === "mainnet" ? networks.bitcoin : name === "regtest" ? networks.regtest : networks.testnet;
  // The library would walk each key's whole path again for every address, which takes three times as long.
  const parents = new Map<string, HDKey>();
  const keyAt = (index: number) => (whole: string, key: string, path: string): string =>
    parents.getOrInsertComputed(whole, () => HDKey.fromExtendedKey(key, network.bip32).derive(`m${path}`))
      .deriveChild(index).publicKey!.toHex();
  try {
    return Array.from(
      { length: count },
      (_, index) =>
        new Output({ descriptor: descriptor.replace(RANGED_KEY, keyAt(first + index)), network }).getAddress(),
    );
  } catch {
    throw new UsageError(
      "The descriptor is not valid, or is of a kind that is not supported. " +
        "These are: pkh, wpkh, sh, wsh, tr and addr, with multisig or miniscript inside",
    );
  }
}

import { bech32, bech32m, createBase58check } from "@scure/base";
import { hash } from "node:crypto";
import { UsageError } from "../base/errors.ts";
import { quoted } from "../base/text.ts";
import { ADDRESS_LENGTH_MAX, invalidAddressMessage } from "./address_mistakes.ts";
import { type Network, NETWORKS } from "./networks.ts";
import { isSecret, isWallet, pastedAddress, SECRET_REFUSAL } from "./pasted.ts";

/** A URI may also hold a message and a Lightning invoice. */
const PASTED_LENGTH_MAX = 4096;

export const base58check = createBase58check((bytes: Uint8Array) => hash("sha256", bytes, "buffer"));

export interface Address {
  /** Holds the canonical form, as the index stores it, in which bech32 is lower case. */
  readonly text: string;
  readonly script: Uint8Array;
}

function decodeBase58(text: string, network: Network): Address | undefined {
  const [version, ...digest] = base58check.decode(text);
  if (digest.length !== 20) return undefined;
  if (version === network.pubkeyHashVersion) {
    return { text, script: Uint8Array.of(0x76, 0xa9, 20, ...digest, 0x88, 0xac) };
  }
  return version === network.scriptHashVersion ? { text, script: Uint8Array.of(0xa9, 20, ...digest, 0x87) } : undefined;
}

function decodeBech32(text: string, network: Network): Address | undefined {
  const codec = text[network.bech32Prefix.length + 1]?.toLowerCase() === "q" ? bech32 : bech32m;
  const { prefix, words: [version = 17, ...words] } = codec.decode(text as `${string}1${string}`);
  const program = codec.fromWords(words);
  const hasValidLength = version === 0
    ? [20, 32].includes(program.length)
    : program.length >= 2 && program.length <= 40;
  if (prefix !== network.bech32Prefix || version > 16 || !hasValidLength) return undefined;
  return { text: text.toLowerCase(), script: Uint8Array.of(version && 0x50 + version, program.length, ...program) };
}

export function decodeAddress(text: string, network: Network): Address | undefined {
  if (text.length > ADDRESS_LENGTH_MAX) return undefined;
  try {
    const isBech32 = text.toLowerCase().startsWith(`${network.bech32Prefix}1`);
    return isBech32 ? decodeBech32(text, network) : decodeBase58(text, network);
  } catch {
    return undefined;
  }
}

/** Parses an address as people paste it. Throws if the text is not an address, or belongs to another network. */
export function parseAddress(given: string, network: Network): Address {
  const text = given.length > PASTED_LENGTH_MAX ? given : pastedAddress(given);
  const address = decodeAddress(text, network);
  if (address !== undefined) return address;
  if (isSecret(given)) throw new UsageError(SECRET_REFUSAL);
  if (isWallet(given)) throw new UsageError("That is a wallet's key or descriptor, and this takes one address");
  const otherNetworks = Object.values(NETWORKS).filter((other) => decodeAddress(text, other) !== undefined);
  if (otherNetworks.length === 0) throw new UsageError(invalidAddressMessage(text, quoted));
  const otherNames = otherNetworks.map((other) => other.name).join(" or ");
  throw new UsageError(`${quoted(text)} is an address of ${otherNames}, not of ${network.name}`);
}

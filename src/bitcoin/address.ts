import { bech32, bech32m, createBase58check } from "@scure/base";
import { hash } from "node:crypto";
import { UsageError } from "../base/errors.ts";
import { quoted } from "../base/text.ts";
import { type Network, NETWORKS } from "./networks.ts";

const base58check = createBase58check((bytes: Uint8Array) => hash("sha256", bytes, "buffer"));

export interface Address {
  /** As the index spells it: bech32 in lower case. */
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
  const fits = version === 0 ? [20, 32].includes(program.length) : program.length >= 2 && program.length <= 40;
  if (prefix !== network.bech32Prefix || version > 16 || !fits) return undefined;
  return { text: text.toLowerCase(), script: Uint8Array.of(version && 0x50 + version, program.length, ...program) };
}

function decodeAddress(text: string, network: Network): Address | undefined {
  if (text.length > 90) return undefined;
  try {
    return (text.toLowerCase().startsWith(`${network.bech32Prefix}1`) ? decodeBech32 : decodeBase58)(text, network);
  } catch {
    return undefined;
  }
}

/** Throws for text that is no address, or is another network's. */
export function parseAddress(text: string, network: Network): Address {
  const address = decodeAddress(text.trim(), network);
  if (address !== undefined) return address;
  const others = Object.values(NETWORKS).filter((other) => decodeAddress(text.trim(), other) !== undefined);
  throw new UsageError(
    others.length === 0
      ? `${quoted(text)} is not a valid address. Check it for a typing mistake`
      : `${quoted(text)} is an address of ${others.map(({ name }) => name).join(" or ")}, not of ${network.name}`,
  );
}

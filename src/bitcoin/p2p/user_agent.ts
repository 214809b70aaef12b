export interface Client {
  readonly name: string;
  /** This is the version as written in the user agent, or null if it has none. */
  readonly version: string | null;
  /** Gives the name and release series, such as `Core 27` or `Core 0.21`. */
  readonly series: string;
  /** Equals `series`, except that it also tells Knots apart by version, such as `Knots 29`. */
  readonly majorVersion: string;
  /** Gives the name and release, such as `Core 30.1`, `Core 0.21.1` or `btcd 0.24.2`. */
  readonly release: string;
  /** Lists the campaigns that the operator signals support for, such as `UASF`. */
  readonly tags: readonly string[];
}

/**
 * Maps BIP14 component names to clients. A fork also names what it is built on, so the more specific names come first.
 */
const CLIENTS: readonly (readonly [RegExp, string])[] = [
  [/^knots$/i, "Knots"],
  [/^utreexo/i, "Utreexo"],
  [/^btcd$/i, "btcd"],
  [/^bitcore/i, "Bitcore"],
  [/^libbitcoin/i, "libbitcoin"],
  [/^(bitcoin ?)?unlimited/i, "Unlimited"],
  [/^bcoin$/i, "bcoin"],
  [/^(bitcoin ?)?classic$/i, "Classic"],
  [/^ckcoind$/i, "CKCoinD"],
  [/^bitcoin ?abc$/i, "Bitcoin ABC"],
  [/^uasf/i, "UASF"],
  [/^satoshi$/i, "Core"],
];
const TAGS: readonly (readonly [RegExp, string])[] = [[/bip-?110/i, "BIP110"], [/uasf(?!-bip-?110)|bip-?148/i, "UASF"]];

/** Maps each BIP14 component's name to its version, ignoring comments. */
function components(userAgent: string): Map<string, string | undefined> {
  const parts = userAgent.replace(/\([^)]*\)?/g, "").split("/");
  return new Map(parts.map((part) => {
    const [name = "", version] = part.split(":");
    return [name.trim(), version?.trim() || undefined];
  }));
}

function majorVersionOf(name: string, version: string | undefined): string {
  const match = name === "Core" || name === "Knots" ? /^(\d{1,3})\.(\d{1,3})(?:\.(\d+))?/.exec(version ?? "") : null;
  if (match === null) return name;
  const [, major, minor, patch] = match;
  // Development builds have the minor version 99. Up to 0.21 that was the third number.
  if (minor === "99" || (major === "0" && patch === "99")) return `${name} (development)`;
  return major === "0" ? `${name} 0.${minor}` : `${name} ${major}`;
}

/** Core and Knots end each release's number with a 0 that their release notes leave out. */
function releaseOf(name: string, version: string | undefined): string {
  const number = /^v?(\d{1,3}(?:\.\d{1,3}){1,2})(?!\d)/.exec(version ?? "")?.[1];
  if (number === undefined) return name;
  return `${name} ${name === "Core" || name === "Knots" ? number.replace(/^([1-9]\d*\.\d+)\.0$/, "$1") : number}`;
}

export function classifyClient(userAgent: string): Client {
  const parts = components(userAgent);
  const tags = TAGS.filter(([pattern]) => pattern.test(userAgent)).map(([, tag]) => tag);
  const satoshiVersion = parts.get("Satoshi");
  const client = (name: string, version: string | undefined): Client => {
    const majorVersion = majorVersionOf(name, version);
    const series = name === "Core" ? majorVersion : name;
    return { name, version: version ?? null, series, majorVersion, release: releaseOf(name, version), tags };
  };
  // Some Knots builds name themselves only in a comment, with their date.
  if (satoshiVersion !== undefined && /\([^)]*knots:?\d/i.test(userAgent)) return client("Knots", satoshiVersion);
  for (const [pattern, name] of CLIENTS) {
    const found = parts.entries().find(([component]) => pattern.test(component));
    if (found === undefined) continue;
    const [, version] = found;
    return client(name, name === "Knots" ? satoshiVersion ?? version : version);
  }
  return client("Unknown", undefined);
}

const CACHED_AGENTS_MAX = 5000;
const classified = new Map<string, Client>();

/** Caches `classifyClient`, because nearly all nodes share a few user agents. */
export function classifyClientCached(userAgent: string): Client {
  if (classified.size >= CACHED_AGENTS_MAX) classified.clear();
  return classified.getOrInsertComputed(userAgent, classifyClient);
}

/** Core 23 and newer, forks included, answer `getaddr` at once. So if a pong comes first, no addresses will come. */
export function answersGetaddrAtOnce(userAgent: string): boolean {
  return parseInt(components(userAgent).get("Satoshi") ?? "", 10) >= 23;
}

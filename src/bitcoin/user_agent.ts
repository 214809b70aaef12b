export interface Client {
  readonly name: string;
  /** As the node spells it; null when it gives none. */
  readonly version: string | null;
  /** Name and release series, such as `Core 27` or `Core 0.21`. */
  readonly series: string;
  /** Causes that the operator signals, such as `UASF`. */
  readonly tags: readonly string[];
}

/** By BIP14 component name. A fork also names what it is built on, so the more particular names come first. */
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

/** Name to version, comments left out. */
function components(userAgent: string): Map<string, string | undefined> {
  const parts = userAgent.replace(/\([^)]*\)?/g, "").split("/");
  return new Map(parts.map((part) => {
    const [name = "", version] = part.split(":");
    return [name.trim(), version?.trim() || undefined];
  }));
}

function coreSeries(version: string | undefined): string {
  const match = /^(\d{1,3})\.(\d{1,3})/.exec(version ?? "");
  if (match === null) return "Core";
  if (match[2] === "99") return "Core (development)";
  return match[1] === "0" ? `Core 0.${match[2]}` : `Core ${match[1]}`;
}

export function classifyClient(userAgent: string): Client {
  const parts = components(userAgent);
  const tags = TAGS.filter(([pattern]) => pattern.test(userAgent)).map(([, tag]) => tag);
  const base = parts.get("Satoshi");
  // Some Knots builds name themselves only in a comment, with their date.
  if (base !== undefined && /\([^)]*knots:?\d/i.test(userAgent)) {
    return { name: "Knots", version: base, series: "Knots", tags };
  }
  for (const [pattern, name] of CLIENTS) {
    const found = parts.entries().find(([component]) => pattern.test(component));
    if (found === undefined) continue;
    const version = name === "Knots" ? base ?? found[1] : found[1];
    return { name, version: version ?? null, series: name === "Core" ? coreSeries(version) : name, tags };
  }
  return { name: "Unknown", version: null, series: "Unknown", tags };
}

/** Core 23 and its forks answer `getaddr` at once, so a pong with no addresses before it means that none will come. */
export function answersGetaddrAtOnce(userAgent: string): boolean {
  return parseInt(components(userAgent).get("Satoshi") ?? "", 10) >= 23;
}

/** Gives display names to the values by which nodes are counted. */
import countryCodes from "i18n-iso-countries/codes.json" with { type: "json" };
import { type Dimension, DIMENSIONS, UNKNOWN } from "../../tables/census_past.ts";

export const FACETS = [...DIMENSIONS, "trait"] as const;
export type Facet = Dimension | "trait";

const NAMES: Readonly<Partial<Record<Facet, Readonly<Record<string, string>>>>> = {
  network: { ipv4: "IPv4", ipv6: "IPv6", onion: "Tor", i2p: "I2P", cjdns: "CJDNS" },
  chain: { same: "Our chain", behind: "Behind on our chain", other: "Another chain" },
  service: {
    0: "All blocks",
    1: "Coin queries",
    2: "Bloom filters",
    3: "SegWit",
    4: "Thin blocks",
    6: "Block filters",
    10: "Recent blocks",
    11: "Encrypted transport",
  },
  storage: { archival: "Archival", pruned: "Pruned", neither: "Serves no blocks" },
  trait: { "archival": "Archival", "pruned": "Pruned", "far-behind": "Far behind", "look-alike": "Look-alike" },
};

let regions: Intl.DisplayNames | undefined;

export function nameOf(facet: Facet, value: string): string {
  if (value === UNKNOWN) return "Not known";
  if (facet === "country" && /^[A-Z]{2}$/.test(value)) {
    regions ??= new Intl.DisplayNames("en", { type: "region" });
    return regions.of(value)!;
  }
  if (Object.hasOwn(NAMES[facet] ?? {}, value)) return NAMES[facet]![value]!;
  return facet === "service" && /^\d+$/.test(value) ? `Unnamed service ${value}` : value;
}

/** A search treats these as names even if no node has them, so "US" never matches the letters in an address. */
export const KNOWN_NAMES: readonly string[] = [
  ...countryCodes.map(([code]) => code!),
  ...Object.values(NAMES).flatMap((names) => Object.values(names)),
].map((name) => name.toLowerCase());

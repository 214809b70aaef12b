/** Gives display names to the values by which nodes are counted. */
import countryCodes from "i18n-iso-countries/codes.json" with { type: "json" };
import countryNames from "i18n-iso-countries/langs/en.json" with { type: "json" };
import { type Dimension, DIMENSIONS, UNKNOWN } from "../../tables/census_past.ts";
import { type KnownNames, searchForm } from "./search.ts";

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

/** Gives what people call a value besides its display name, such as USA, Bitcoin Core 29 or an operator's number. */
function otherNamesOf(facet: Facet, value: string): readonly string[] {
  switch (facet) {
    case "country":
      return [value, (countryNames.countries as Record<string, string | string[]>)[value] ?? []].flat();
    case "asn":
      return [value, value.replace("AS", "AS "), value.replace("AS", "")];
    case "client":
    case "client_version":
    case "release":
      return [`Bitcoin ${value}`, ...Array.from(value.matchAll(/ ([\d.]+)$/g), ([, number]) => number!)];
    // A service's number is not a name, or a search for it would miss the versions with those digits.
    case "service":
    case "chain":
      return [];
    default:
      return [value];
  }
}

/** Gives every name by which a search finds the nodes that have a value. */
export function searchNamesOf(facet: Facet, value: string): string[] {
  return value === UNKNOWN ? [] : [nameOf(facet, value), ...otherNamesOf(facet, value)].map(searchForm);
}

let known: KnownNames | undefined;

export function knownNames(): KnownNames {
  known ??= {
    countries: [...new Set(countryCodes.flatMap(([code]) => searchNamesOf("country", code!)))],
    others: Object.values(NAMES).flatMap((names) => Object.values(names).map(searchForm)),
  };
  return known;
}

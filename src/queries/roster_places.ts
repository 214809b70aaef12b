/** Fills in the countries and operators that were not known when a roster was crawled. */
import { parseIp } from "../bitcoin/p2p/endpoint.ts";
import type { Condition } from "../store/query.ts";
import type { NodeRow } from "../tables/census.ts";
import { IPINFO, IPINFO_OFFLINE } from "../tables/ipinfo.ts";
import { TableError } from "../store/shape.ts";
import { Geo } from "../geo/geo.ts";
import { countryCode, type GeoDatabase, parseAsn, type Place } from "../geo/place.ts";
import type { TableReader } from "./store_reader.ts";

const ENRICHED_TABLES = [IPINFO, IPINFO_OFFLINE];
const IPS_PER_QUERY = 5000;

export type LocatableNode = Pick<NodeRow, "network" | "host" | "country" | "asn" | "as_name">;

export interface LocatedRoster<Node> {
  readonly roster: readonly Node[];
  /** Lists the rows that gained a country or an operator. */
  readonly changed: readonly Node[];
  /** This is true if any of the new data came from IPinfo, which must then be credited. */
  readonly usesIpinfo: boolean;
}

/** Fills in the countries and operators that the rows of a roster, or of the spans, lack. */
export type Locate = <Node extends LocatableNode>(roster: readonly Node[]) => Promise<LocatedRoster<Node>>;

export function lacksPlace({ network, country, asn }: LocatableNode): boolean {
  return (network === "ipv4" || network === "ipv6") && (country === null || asn === null);
}

/** States `lacksPlace` as conditions on a table. */
export const LACKS_PLACE: readonly Condition[] = [
  ["network", "in", ["ipv4", "ipv6"]],
  () => "country IS NULL OR asn IS NULL",
];

/** Reads what `enrich` has stored for these addresses. */
async function readEnrichedPlaces(
  tables: TableReader,
  table: typeof ENRICHED_TABLES[number],
  ips: readonly string[],
): Promise<GeoDatabase> {
  const places = new Map<string, Place>();
  await tables.read([table], async (view) => {
    for (let start = 0; start < ips.length; start += IPS_PER_QUERY) {
      const where = [["ip", "in", ips.slice(start, start + IPS_PER_QUERY)]] as const;
      for (const { ip, country, asn, org } of await view.select(table, { where, unordered: true })) {
        places.set(ip, {
          country: countryCode(country),
          asn: parseAsn(asn),
          asName: org.replace(/^AS\d+ ?/, "") || undefined,
        });
      }
    }
  }).catch((error) => {
    // Skip a table of that name that has another shape, or that this user may not read.
    if (!(error instanceof TableError)) throw error;
  });
  return { path: table.name, lookup: ({ host }) => places.get(host) };
}

async function locateRoster<Node extends LocatableNode>(
  roster: readonly Node[],
  geo: Geo,
  tables: TableReader,
): Promise<LocatedRoster<Node>> {
  const ips = [...new Set(roster.filter(lacksPlace).flatMap(({ host }) => parseIp(host)?.host ?? []))];
  const stored: GeoDatabase[] = [];
  for (const table of ips.length === 0 ? [] : ENRICHED_TABLES) {
    stored.push(await readEnrichedPlaces(tables, table, ips));
  }
  const sources = new Geo([...geo.databases, ...stored]);
  const changed: Node[] = [];
  const located = roster.map((row) => {
    const ip = lacksPlace(row) ? parseIp(row.host) : undefined;
    const { country = null, asn = null, asName = null } = ip === undefined ? {} : sources.lookup(ip);
    const gainsAs = row.asn === null && asn !== null;
    if (!gainsAs && (row.country !== null || country === null)) return row;
    changed.push({ ...row, country: row.country ?? country, ...gainsAs && { asn, as_name: asName } });
    return changed.at(-1)!;
  });
  return {
    roster: located,
    changed,
    usesIpinfo: changed.some(({ host }) => stored[0]!.lookup(parseIp(host)!) !== undefined),
  };
}

/** The locator takes a node's place from `geo`, or else from the tables that `enrich` writes. */
export function locatorOf(geo: Geo, tables: TableReader): Locate {
  return (roster) => locateRoster(roster, geo, tables);
}

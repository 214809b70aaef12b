import { join } from "node:path";
import { statIfVisible } from "../base/files.ts";
import type { Reporter } from "../base/reporter.ts";
import { type Host, isIp } from "../bitcoin/p2p/endpoint.ts";
import { parseMmdb } from "./mmdb.ts";
import type { GeoDatabase, Place } from "./place.ts";
import { readRangeCsv } from "./range_csv.ts";

/** node-crawler, a predecessor, keeps its database here. The file is used if no other database is found. */
export const NODE_CRAWLER_CSV = "/var/lib/openbitcoin-crawler/dbip-country-lite.csv";

export interface GeoFiles {
  readonly geoDir: string;
  readonly geoCsv: readonly string[];
  readonly geoMmdb: readonly string[];
}

/** Merges several databases: each field comes from the first database that has it. */
export class Geo {
  readonly databases: readonly GeoDatabase[];

  constructor(databases: readonly GeoDatabase[]) {
    this.databases = databases;
  }

  lookup(host: Host): Place {
    const merged: Record<string, unknown> = {};
    for (const database of isIp(host) ? this.databases : []) {
      const place = database.lookup(host) ?? {};
      // Skip an AS name or a city if this database disagrees with an earlier one about the AS number or the country.
      const disagreesOnAs = merged.asn !== undefined && merged.asn !== place.asn;
      const disagreesOnCountry = merged.country !== undefined && merged.country !== place.country;
      for (const [field, value] of Object.entries(place)) {
        if (value !== undefined && !(field.startsWith("as") ? disagreesOnAs : disagreesOnCountry)) {
          merged[field] ??= value;
        }
      }
    }
    return merged;
  }
}

export async function openGeoFile(path: string, format: "csv" | "mmdb", signal: AbortSignal): Promise<GeoDatabase> {
  return format === "csv" ? await readRangeCsv(path, signal) : parseMmdb(path, await Deno.readFile(path, { signal }));
}

/**
 * Lists the databases that exist, with their formats: first those that the options name, then those in the geo folder.
 */
export function findGeoFiles(files: GeoFiles, reporter: Reporter): Map<string, "csv" | "mmdb"> {
  const found = new Map<string, "csv" | "mmdb">();
  for (const [format, paths] of [["csv", files.geoCsv], ["mmdb", files.geoMmdb]] as const) {
    for (const path of paths) {
      if (statIfVisible(path) !== undefined) found.set(path, format);
      else reporter.note(`There is no geo database at ${path}`);
    }
  }
  const entries = statIfVisible(files.geoDir) === undefined ? [] : Array.from(Deno.readDirSync(files.geoDir));
  for (const name of entries.map((entry) => entry.name).sort()) {
    if (/\.(csv|mmdb)$/.test(name)) found.set(join(files.geoDir, name), name.endsWith(".csv") ? "csv" : "mmdb");
  }
  if (found.size === 0 && statIfVisible(NODE_CRAWLER_CSV) !== undefined) found.set(NODE_CRAWLER_CSV, "csv");
  return found;
}

/** An absent database only leaves its fields empty. A damaged one is an error. */
export async function openGeo(files: GeoFiles, reporter: Reporter, signal: AbortSignal): Promise<Geo> {
  const databases: GeoDatabase[] = [];
  for (const [path, format] of findGeoFiles(files, reporter)) databases.push(await openGeoFile(path, format, signal));
  return new Geo(databases);
}

import { BitcensusError, UsageError } from "../../base/errors.ts";
import { quoted } from "../../base/text.ts";
import { parseIp } from "../../bitcoin/p2p/endpoint.ts";
import { type Geo, type GeoFiles, openGeo } from "../../geo/geo.ts";
import { type GeoUpdateSummary, updateGeo } from "../../geo/update.ts";
import type { JobContext } from "../context.ts";
import { locatePublishedNodes } from "../locate_nodes.ts";
import type { GEO_LOOKUP_OPTIONS, GEO_UPDATE_OPTIONS } from "../options/geo_options.ts";
import type { Values } from "../../base/options.ts";
import { geoFilesOf } from "../settings/geo_files.ts";
import { dataFolderOf, storageSettingsOf } from "../settings/places.ts";

export async function runGeoUpdate(
  options: Values<typeof GEO_UPDATE_OPTIONS>,
  context: JobContext,
): Promise<GeoUpdateSummary> {
  const storage = storageSettingsOf(options);
  const files = geoFilesOf(options, () => storage.dataFolder);
  if (files.geoCsv.length > 1) {
    throw new UsageError("geo update replaces the country file that --geo-csv names: give one");
  }
  const job = {
    baseUrl: options.geoUrl,
    geoDir: files.geoDir,
    countryCsv: files.geoCsv[0],
    now: new Date(),
    reporter: context.reporter,
  };
  const summary = await updateGeo(job, context.signal);
  await locatePublishedNodes(storage, files, context);
  return summary;
}

export async function openRequiredGeo(files: GeoFiles, { signal, reporter }: JobContext): Promise<Geo> {
  const geo = await openGeo(files, reporter, signal);
  if (geo.databases.length > 0) return geo;
  throw new BitcensusError("There is no geo database. Run `bitcensus geo update`, or name one with --geo-mmdb");
}

export async function runGeoLookup(
  options: Values<typeof GEO_LOOKUP_OPTIONS>,
  context: JobContext,
  address: string,
): Promise<object> {
  const ip = parseIp(address.trim().replace(/^\[(.*)\]$/, "$1"));
  if (ip === undefined) throw new UsageError(`${quoted(address)} is not an IP address`);
  const files = geoFilesOf(options, () => dataFolderOf(options));
  const geo = await openRequiredGeo(files, context);
  const { country = null, asn = null, asName = null, ...rest } = geo.lookup(ip);
  return { ip: ip.host, country, asn, as_name: asName, ...rest, databases: geo.databases.map(({ path }) => path) };
}

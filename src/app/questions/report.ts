import { resolve } from "node:path";
import { replaceFile } from "../../base/files.ts";
import { Published } from "../../queries/published.ts";
import { openStoreReader } from "../../queries/store_reader.ts";
import { describeTarget } from "../../store/target.ts";
import type { JobContext } from "../context.ts";
import { cachedGeo } from "../geo_cache.ts";
import type { Values } from "../../base/options.ts";
import type { REPORT_OPTIONS } from "../options/output_options.ts";
import { noteOtherResults } from "../other_stores.ts";
import { geoFilesOf } from "../settings/geo_files.ts";
import { findPlaces, storageSettingsOf } from "../settings/places.ts";
import { storeNamingOf } from "../settings/store_naming.ts";
import { writeStream } from "../streams.ts";

export interface ReportSummary {
  readonly network: string;
  readonly store: string;
  readonly written_to: string;
  /** By part, why it is missing. */
  readonly unreadable: object;
}

export async function reportWith(options: Values<typeof REPORT_OPTIONS>, context: JobContext): Promise<ReportSummary> {
  const { out, title } = options;
  const storage = storageSettingsOf(options);
  const geoFiles = geoFilesOf(options, () => storage.dataFolder);
  const places = await findPlaces(storage);
  const { network, target } = places;

  // The pages and their libraries are loaded only by the commands that show them.
  const { drawReport } = await import("../../web/report.tsx");
  await using reader = openStoreReader(target, network.id);
  noteOtherResults(places, context.reporter);
  const published = new Published(reader, cachedGeo(geoFiles, context));
  const { html, failures } = await drawReport({ published, network, title, store: storeNamingOf(places) });
  for (const error of failures.errors.values()) {
    context.reporter.note(`Part of the report is missing. ${error.message}`);
  }
  await replaceFile(out, (file) => writeStream(file, html));
  return {
    network: network.id,
    store: describeTarget(target),
    written_to: resolve(out),
    unreadable: failures.publicReasons(),
  };
}

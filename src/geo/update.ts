import { createWriteStream } from "node:fs";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { withTimeout } from "../base/abort.ts";
import { BitcensusError, FailedRunError, messageOf } from "../base/errors.ts";
import { removeIfPresent } from "../base/files.ts";
import type { Reporter } from "../base/reporter.ts";
import { withSystemRemedy } from "../base/system_errors.ts";
import { openGeoFile } from "./geo.ts";

const DB_IP_CREDIT = "IP Geolocation by DB-IP (https://db-ip.com), CC BY 4.0";
const DOWNLOAD_TIMEOUT_MS = 900_000;
/** The limit is some thirty times the size of DB-IP's country file. */
const FILE_BYTES_MAX = 1_000_000_000;
/** This address is in the highest allocated block, so a CSV that covers it was not truncated. */
const HIGH_ADDRESS = { network: "ipv6", host: "2c0f:fb50::1" } as const;

interface GeoDownload {
  readonly kind: "country" | "asn";
  readonly format: "csv" | "mmdb";
  readonly path: string;
}

export interface GeoUpdateSummary {
  readonly installed: readonly { readonly kind: string; readonly month: string; readonly path: string }[];
  readonly failed: readonly { readonly kind: string; readonly error: string }[];
  readonly credit: string;
}

export interface GeoUpdateJob {
  readonly baseUrl: string;
  readonly geoDir: string;
  /** If this path is set, the country database is written there as CSV, and not to `geoDir` as MMDB. */
  readonly countryCsv: string | undefined;
  readonly now: Date;
  readonly reporter: Reporter;
}

async function* limitSize(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    if (bytes > FILE_BYTES_MAX) throw new Error("it unpacks to more than 1 GB");
    yield chunk;
  }
}

async function download(url: string, path: string, signal: AbortSignal): Promise<void> {
  const response = await fetch(url, { signal });
  if (!response.ok || response.body === null) {
    await response.body?.cancel();
    throw new Error(`HTTP ${response.status}`);
  }
  const file = createWriteStream(path, { flush: true });
  await pipeline(Readable.from(response.body), createGunzip(), limitSize, file, { signal });
}

/** The file is put in place only once it has been read back whole. */
async function install(url: string, { format, path }: GeoDownload, signal: AbortSignal): Promise<void> {
  const partial = `${path}.${Deno.pid}.partial`;
  await Deno.mkdir(dirname(path), { recursive: true });
  try {
    await withTimeout(DOWNLOAD_TIMEOUT_MS, signal, (limit) => download(url, partial, limit));
    const database = await openGeoFile(partial, format, signal);
    // An MMDB file keeps its header at the end, so one that opens is whole.
    if (format === "csv" && database.lookup(HIGH_ADDRESS) === undefined) throw new Error("it stops short of its end");
    await Deno.rename(partial, path);
  } finally {
    removeIfPresent(partial);
  }
}

/** Returns the month that it installed. A month's file can be some days late, so last month's is the fallback. */
async function installNewest(file: GeoDownload, job: GeoUpdateJob, signal: AbortSignal): Promise<string> {
  const failures: string[] = [];
  const thisMonth = job.now.toTemporalInstant().toZonedDateTimeISO("UTC").toPlainDate().toPlainYearMonth();
  for (const month of [thisMonth, thisMonth.subtract({ months: 1 })].map(String)) {
    const name = `dbip-${file.kind}-lite-${month}.${file.format}.gz`;
    job.reporter.note(`Downloading ${name}`);
    try {
      await install(`${job.baseUrl.replace(/\/$/, "")}/${name}`, file, signal);
      return month;
    } catch (error) {
      signal.throwIfAborted();
      failures.push(`${name}: ${messageOf(error instanceof TypeError ? error.cause ?? error : error)}`);
    }
  }
  throw new BitcensusError(failures.join("; "));
}

export function downloadedGeoPaths(geoDir: string): [country: string, asn: string] {
  return [join(geoDir, "dbip-country-lite.mmdb"), join(geoDir, "dbip-asn-lite.mmdb")];
}

export async function updateGeo(job: GeoUpdateJob, signal: AbortSignal): Promise<GeoUpdateSummary> {
  const [countryPath, asnPath] = downloadedGeoPaths(job.geoDir);
  const files: GeoDownload[] = [
    job.countryCsv === undefined
      ? { kind: "country", format: "mmdb", path: countryPath }
      : { kind: "country", format: "csv", path: job.countryCsv },
    { kind: "asn", format: "mmdb", path: asnPath },
  ];
  const installed: GeoUpdateSummary["installed"][number][] = [];
  const failed: GeoUpdateSummary["failed"][number][] = [];
  for (const file of files) {
    try {
      const month = await installNewest(file, job, signal);
      installed.push({ kind: file.kind, month, path: file.path });
    } catch (error) {
      signal.throwIfAborted();
      failed.push({ kind: file.kind, error: messageOf(withSystemRemedy(error)) });
    }
  }
  const summary = { installed, failed, credit: DB_IP_CREDIT };
  if (failed.length === 0) return summary;
  const causes = failed.map(({ error }) => error).join("; ");
  throw new FailedRunError(`Cannot update the geo databases: ${causes}. Those in place are kept; try later`, summary);
}

import { VersionedCache } from "../base/cache.ts";
import { messageOf } from "../base/errors.ts";
import { statIfVisible } from "../base/files.ts";
import { silentReporter } from "../base/reporter.ts";
import { findGeoFiles, Geo, type GeoFiles, openGeo } from "../geo/geo.ts";
import type { GeoSource } from "../queries/published.ts";
import type { JobContext } from "./context.ts";

/** Reopens the geo databases only when their files have changed. If that fails, it notes why and goes without. */
export function cachedGeo(files: GeoFiles, { signal, reporter }: JobContext): GeoSource {
  const opened = new VersionedCache<Geo>({ count: 1 });
  const version = (): string => {
    try {
      const paths = [...findGeoFiles(files, silentReporter).keys()];
      return paths.map((path) => `${path} ${statIfVisible(path)?.mtime?.getTime()}`).join();
    } catch (error) {
      // Opening the files will fail in the same way, and report the error.
      return messageOf(error);
    }
  };
  const openOrNote = (): Promise<Geo> =>
    openGeo(files, silentReporter, signal).catch((error) => {
      reporter.note(messageOf(error));
      return new Geo([]);
    });
  return { version, open: () => opened.get("geo", version(), openOrNote) };
}

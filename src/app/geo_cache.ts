import { messageOf } from "../base/errors.ts";
import { statIfVisible } from "../base/files.ts";
import { silentReporter } from "../base/reporter.ts";
import { findGeoFiles, Geo, type GeoFiles, openGeo } from "../geo/geo.ts";
import type { JobContext } from "./context.ts";

/** Reopens the geo databases only when their files have changed. If that fails, it notes why and goes without. */
export function cachedGeo(files: GeoFiles, { signal, reporter }: JobContext): () => Promise<Geo> {
  let last: { version: string; geo: Promise<Geo> } | undefined;
  return () => {
    const paths = [...findGeoFiles(files, silentReporter).keys()];
    const version = paths.map((path) => `${path} ${statIfVisible(path)?.mtime?.getTime()}`).join();
    if (version === last?.version) return last.geo;
    const geo = openGeo(files, silentReporter, signal).catch((error) => {
      reporter.note(messageOf(error));
      return new Geo([]);
    });
    return (last = { version, geo }).geo;
  };
}

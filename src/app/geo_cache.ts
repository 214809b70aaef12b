import { messageOf } from "../base/errors.ts";
import { statIfVisible } from "../base/files.ts";
import { silentReporter } from "../base/reporter.ts";
import { findGeoFiles, Geo, type GeoFiles, openGeo } from "../geo/geo.ts";
import type { GeoSource } from "../queries/published.ts";
import type { JobContext } from "./context.ts";

/** Reopens the geo databases only when their files have changed. If that fails, it notes why and goes without. */
export function cachedGeo(files: GeoFiles, { signal, reporter }: JobContext): GeoSource {
  let last: { version: string; geo: Promise<Geo> } | undefined;
  const version = (): string =>
    [...findGeoFiles(files, silentReporter).keys()].map((path) => `${path} ${statIfVisible(path)?.mtime?.getTime()}`)
      .join();
  const openOrNote = (): Promise<Geo> =>
    openGeo(files, silentReporter, signal).catch((error) => {
      reporter.note(messageOf(error));
      return new Geo([]);
    });
  return {
    version,
    open() {
      const current = version();
      if (last?.version !== current) last = { version: current, geo: openOrNote() };
      return last.geo;
    },
  };
}

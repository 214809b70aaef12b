import { join } from "node:path";
import type { GeoFiles } from "../../geo/geo.ts";
import type { GEO_OPTIONS } from "../options/common_options.ts";
import type { Values } from "../../base/options.ts";

/** `dataFolder` is not called if --geo-dir is given, so that a user with no home folder can get by. */
export function geoFilesOf(options: Values<typeof GEO_OPTIONS>, dataFolder: () => string): GeoFiles {
  return {
    geoDir: options.geoDir ?? join(dataFolder(), "geo"),
    geoCsv: options.geoCsv,
    geoMmdb: options.geoMmdb,
  };
}

import { runGeoLookup, runGeoUpdate } from "../../app/jobs/geo.ts";
import { GEO_LOOKUP_OPTIONS, GEO_UPDATE_OPTIONS } from "../../app/options/geo_options.ts";
import type { GeoUpdateSummary } from "../../geo/update.ts";
import type { Command } from "../command.ts";
import { figuresText } from "../table_output.ts";
import { lines } from "../words.ts";

export const geoUpdateCommand: Command<typeof GEO_UPDATE_OPTIONS, GeoUpdateSummary> = {
  usage: "geo update",
  help: "download DB-IP's country and ASN databases, and add what they know to the published nodes",
  options: GEO_UPDATE_OPTIONS,
  examples: [""],
  run: runGeoUpdate,
  describe: ({ installed, failed, credit }) =>
    lines(
      ...installed.map(({ kind, month, path }) => `Installed the ${kind} database of ${month} as ${path}`),
      ...failed.map(({ kind, error }) => `The ${kind} database FAILED: ${error}`),
      `If you publish these places, credit: ${credit}`,
    ),
};

export const geoLookupCommand: Command<typeof GEO_LOOKUP_OPTIONS> = {
  usage: "geo lookup <ip>",
  help: "look up an IP address in the offline databases",
  options: GEO_LOOKUP_OPTIONS,
  examples: ["198.51.100.1"],
  run: runGeoLookup,
  describe: figuresText,
};

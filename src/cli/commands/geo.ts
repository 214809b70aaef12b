import { geoLookupWith, geoUpdateWith } from "../../app/jobs/geo.ts";
import { GEO_LOOKUP_OPTIONS, GEO_UPDATE_OPTIONS } from "../../app/options/geo_options.ts";
import type { Command } from "../command.ts";

export const geoUpdateCommand: Command<typeof GEO_UPDATE_OPTIONS> = {
  usage: "geo update",
  help: "download DB-IP's country and ASN databases, and add what they know to the published nodes",
  options: GEO_UPDATE_OPTIONS,
  run: geoUpdateWith,
};

export const geoLookupCommand: Command<typeof GEO_LOOKUP_OPTIONS> = {
  usage: "geo lookup <ip>",
  help: "look up an IP address in the offline databases",
  options: GEO_LOOKUP_OPTIONS,
  run: geoLookupWith,
};

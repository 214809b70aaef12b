import { BitcensusError, UsageError } from "../base/errors.ts";
import { quoted } from "../base/text.ts";
import { parseIp } from "../bitcoin/endpoint.ts";
import { openGeo } from "../geo/geo.ts";
import { updateGeo } from "../geo/update.ts";
import type { Command } from "./command.ts";
import { DATA_OPTIONS, GEO_OPTIONS, geoFilesOf } from "./common_options.ts";
import { HTTP_URL, text, withVariables } from "./options.ts";

const LOOKUP_OPTIONS = { ...GEO_OPTIONS, ...DATA_OPTIONS };
const UPDATE_OPTIONS = {
  ...withVariables("BITCENSUS", {
    geoUrl: text("url", "where DB-IP's monthly files are", {
      fallback: "https://download.db-ip.com/free",
      check: HTTP_URL,
    }),
  }),
  ...LOOKUP_OPTIONS,
};

export const geoUpdateCommand: Command<typeof UPDATE_OPTIONS> = {
  usage: "geo update",
  help: "download DB-IP's country and ASN databases",
  options: UPDATE_OPTIONS,
  run(options, { signal, reporter }) {
    const { geoDir, geoCsv } = geoFilesOf(options);
    if (geoCsv.length > 1) throw new UsageError("geo update replaces the country file that --geo-csv names: give one");
    return updateGeo({ baseUrl: options.geoUrl, geoDir, countryCsv: geoCsv[0], now: new Date(), reporter }, signal);
  },
};

export const geoLookupCommand: Command<typeof LOOKUP_OPTIONS> = {
  usage: "geo lookup <ip>",
  help: "look up an IP address in the offline databases",
  options: LOOKUP_OPTIONS,
  async run(options, { signal, reporter }, operand) {
    const ip = parseIp(operand.trim().replace(/^\[(.*)\]$/, "$1"));
    if (ip === undefined) throw new UsageError(`${quoted(operand)} is not an IP address`);
    const geo = await openGeo(geoFilesOf(options), reporter, signal);
    if (geo.databases.length === 0) {
      throw new BitcensusError("There is no geo database. Run `bitcensus geo update`, or name one with --geo-mmdb");
    }
    const { country = null, asn = null, asName = null, ...rest } = geo.lookup(ip);
    return { ip: ip.host, country, asn, as_name: asName, ...rest, databases: geo.databases.map(({ path }) => path) };
  },
};

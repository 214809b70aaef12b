import { DATA_OPTIONS, GEO_OPTIONS } from "./common_options.ts";
import { HTTP_URL, text, withVariables } from "../../base/options.ts";
import { READER_OPTIONS } from "./store_options.ts";

export const GEO_LOOKUP_OPTIONS = { ...GEO_OPTIONS, ...DATA_OPTIONS };
export const GEO_UPDATE_OPTIONS = {
  ...withVariables("BITCENSUS", {
    geoUrl: text("url", "the address from which to download DB-IP's monthly files", {
      fallback: "https://download.db-ip.com/free",
      check: HTTP_URL,
    }),
  }),
  ...GEO_OPTIONS,
  ...READER_OPTIONS,
};

/** Declares the options of the commands that show the published tables. */
import { EXPORT_FORMATS } from "../../queries/export/formats.ts";
import { GEO_OPTIONS, POOLS_OPTIONS } from "./common_options.ts";
import { choice, DURATION, integer, list, must, text, withVariables } from "../../base/options.ts";
import { READER_OPTIONS } from "./store_options.ts";

const DOMAIN = must(
  "a domain name",
  (value) => value.length < 250 && /^([a-z\d][\w-]{0,62}\.)+[a-z][\w-]{0,62}\.?$/i.test(value),
);

/** A prefix may not start like one of the site's own paths, because a proxy may or may not strip the prefix. */
const PATH_PREFIX = must(
  "a path such as /census, that is none of the site's own",
  (value) =>
    /^\/?([\w~-][\w.~-]*(\/|$))*$/.test(value) &&
    !/^\/?(v1|api|openbitcoin|nodes?|network|coins|rich-list|address|status|about|search)(\/|$)/.test(value),
);
const ORIGIN = must(
  "a site with no path, such as https://example.org, or *",
  (value) => value === "*" || /^https?:\/\/[^/*@?#]+\/?$/i.test(value) && URL.canParse(value),
);

export const EXPORT_OPTIONS = {
  format: choice(EXPORT_FORMATS, "the output format (csv by default)"),
  out: text("path", "write to this file, replacing it only once complete (default: stdout); for all, a new folder"),
  at: text("date", "for nodes_seen and bitnodes: the roster of this UTC date, or at this time"),
  origin: text("name", "for zone: its domain, such as seed.example.org", { check: DOMAIN }),
  nameServer: list("name", "for zone: a server that the domain is delegated to", { check: DOMAIN }),
  maxAge: text("time", "for zone: refuse a census that is older", { fallback: "24h" as string, check: DURATION }),
  ...READER_OPTIONS,
  ...GEO_OPTIONS,
};

const PAGE_OPTIONS = withVariables("BITCENSUS", {
  title: text("text", "the site's name", { fallback: "Bitcoin census" as string }),
});

export const REPORT_OPTIONS = {
  out: text("path", "the file to write; it is replaced only once complete", { fallback: "report.html" as string }),
  ...PAGE_OPTIONS,
  ...POOLS_OPTIONS,
  ...READER_OPTIONS,
  ...GEO_OPTIONS,
};

export const SERVE_OPTIONS = {
  ...withVariables("BITCENSUS_SERVE", {
    host: text("address", "the address to listen on", { fallback: "127.0.0.1" as string }),
    port: integer("the port to listen on; 0 takes a free one", { fallback: 8380, max: 65535 }),
    pathPrefix: text("path", "serve under this path, such as /census, behind a proxy", { check: PATH_PREFIX }),
    corsOrigin: list("origin", "let scripts of this site read the API, such as https://example.org, or * for any", {
      check: ORIGIN,
    }),
  }),
  ...PAGE_OPTIONS,
  ...POOLS_OPTIONS,
  ...READER_OPTIONS,
  ...GEO_OPTIONS,
};

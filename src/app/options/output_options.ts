/** The options of the commands that show the published tables. */
import { PEER_NETWORKS } from "../../bitcoin/p2p/endpoint.ts";
import { EXPORT_FORMATS } from "../../queries/export/formats.ts";
import { ROSTER_SORTS, STATUSES } from "../../queries/nodes/roster.ts";
import { STEPS } from "../../queries/periods.ts";
import { STORAGES, TRAITS } from "../../queries/record/traits.ts";
import { GEO_OPTIONS, NODE_OPTIONS } from "./common_options.ts";
import { choice, DURATION, integer, list, must, parts, text, withVariables } from "../../base/options.ts";
import { READER_OPTIONS } from "./store_options.ts";

const DOMAIN = must(
  "a domain name",
  (value) => value.length < 250 && /^([a-z\d][\w-]{0,62}\.)+[a-z][\w-]{0,62}\.?$/i.test(value),
);

/** The site's own first names are refused, since a proxy may or may not take the prefix off. */
const PATH_PREFIX = must(
  "a path such as /census, that is none of the site's own",
  (value) =>
    /^\/?([\w~-][\w.~-]*(\/|$))*$/.test(value) &&
    !/^\/?(v1|api|openbitcoin|nodes?|network|coins|rich-list|address|about|search)(\/|$)/.test(value),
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

export const NODE_HISTORY_OPTIONS = {
  from: text(
    "date",
    "the timeline's first day, as YYYY, YYYY-MM or YYYY-MM-DD in UTC (default: 30 days before its end)",
  ),
  to: text("date", "its last day (default: today)"),
  ...READER_OPTIONS,
  ...GEO_OPTIONS,
};

/** The filters of `/v1/nodes`, for the library. */
export const ROSTER_OPTIONS = {
  search: text("words", "names as the pages show them, such as Knots 29 Germany"),
  q: text("text", "part of the address, agent or operator"),
  peerNetwork: choice(PEER_NETWORKS, "how it is reached"),
  client: text("name", "such as Knots"),
  version: text("name", "a client's major version, such as Knots 29"),
  release: text("name", "a client's release, such as Core 30.1"),
  tag: text("name", "a campaign that its agent names, such as BIP110"),
  storage: choice(STORAGES, "which blocks it serves"),
  country: text("code", "ISO 3166 alpha-2"),
  asn: integer("its operator's number", { max: 2 ** 32 - 1 }),
  service: integer("the number of a service bit that it sets", { max: 63 }),
  chain: choice(["same", "behind", "other", "unknown"], "the chain that it claims"),
  trait: choice(TRAITS, "a kind that the summary's diversity counts"),
  status: choice(STATUSES, "missing gives those that answered in the last 30 days, and failed their last test"),
  at: text("date", "the roster of this UTC date, or at this time"),
  sort: choice(ROSTER_SORTS, "a column; a minus reverses the order"),
  ...READER_OPTIONS,
  ...GEO_OPTIONS,
};

export const STATS_OPTIONS = { ...READER_OPTIONS, ...NODE_OPTIONS };

export const SERIES_RANGE_OPTIONS = {
  from: text("date", "the first day, as YYYY, YYYY-MM or YYYY-MM-DD in UTC"),
  to: text("date", "the last day; a year or a month means its end"),
  step: choice(STEPS, "one row for each", { fallback: "day" }),
  by: parts("dimensions", "for nodes_days: one or two, such as client_version,country (default: network)"),
  where: parts("dimension=value", "for nodes_days: count only such nodes, such as client=Knots"),
  ...READER_OPTIONS,
  ...GEO_OPTIONS,
};

export const SERIES_OPTIONS = {
  format: choice(["table", "csv", "json"], "the output format (default: table on a terminal, else json)"),
  ...SERIES_RANGE_OPTIONS,
};

const PAGE_OPTIONS = withVariables("BITCENSUS", {
  title: text("text", "the site's name", { fallback: "Bitcoin census" as string }),
});

export const REPORT_OPTIONS = {
  out: text("path", "the file to write; it is replaced only once complete", { fallback: "report.html" as string }),
  ...PAGE_OPTIONS,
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
  ...READER_OPTIONS,
  ...NODE_OPTIONS,
  ...GEO_OPTIONS,
};

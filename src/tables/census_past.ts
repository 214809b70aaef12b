/** Declares the tables that keep the census's history. Each time in them is one at which a run finished. */
import { declareTable, type RowOf, type Table } from "../store/declaration.ts";
import { NODES_CENSUS, NODES_SEEN } from "./census.ts";

const { host, port, network, user_agent, protocol_version, services, country, asn, as_name, chain, fork_height } =
  NODES_SEEN.columns;
/** These columns stay the same throughout a span: a stretch of runs in which a node kept answering. */
const SPAN_CONSTANTS = {
  network,
  user_agent,
  protocol_version,
  services,
  chain: { ...chain, since: undefined },
  fork_height: { ...fork_height, since: undefined },
  country,
  asn,
  as_name,
} as const;
export const SPAN_CONSTANT_COLUMNS = Object.keys(SPAN_CONSTANTS) as (keyof typeof SPAN_CONSTANTS)[];

const UPDATED_BY_RUN = { publication: "by key", committedBy: NODES_CENSUS } as const;

export const NODES_SCOPES = declareTable({
  name: "nodes_scopes",
  about: "Which addresses a run could dial. A list has spaces between its items.",
  publication: "by key",
  key: ["scope_id"],
  columns: {
    scope_id: { type: "text" },
    networks: { type: "text", about: "those that were dialled" },
    only_ranges: { type: "text", about: "`--only`" },
    excluded_ranges: { type: "text", about: "`--exclude`" },
    v2_only: { type: "boolean", about: "`--transport v2`" },
    addr_max_age_days: { type: "int", nullable: true },
  },
});

export const NODES_SPANS = declareTable({
  name: "nodes_spans",
  about:
    "Each stretch of runs in which a node answered every test, with the same agent, protocol, services, chain and place.",
  ...UPDATED_BY_RUN,
  key: ["host", "port", "first_seen"],
  order: ["first_seen", "host", "port"],
  // SQLite keeps its rowid, so that rows lie in the order of time and a past roster reads few pages.
  indexes: { by_length: ["length_class", "first_seen"] },
  columns: {
    host,
    port,
    first_seen: { type: "time", about: "the `finished_at` of its first run" },
    last_seen: { type: "time", nullable: true, about: "that of the last run that it answered; null while it lasts" },
    ...SPAN_CONSTANTS,
    length_class: { type: "int", nullable: true, about: "it lasted at most 2^n hours; null while it lasts" },
    inferred: {
      type: "boolean",
      default: false,
      since: 3,
      about: "made by an upgrade from `nodes_history`. What the node says of itself is then of a later answer",
    },
  },
});

export const NODES_UNTESTED = declareTable({
  name: "nodes_untested",
  about: "Each stretch of runs that should have tested a known node, and could not.",
  ...UPDATED_BY_RUN,
  key: ["host", "port", "first_run"],
  indexes: { by_end: ["last_run"] },
  columns: { host, port, first_run: { type: "time" }, last_run: { type: "time" } },
});

export const DIMENSIONS = [
  "network",
  "client",
  "client_version",
  "country",
  "asn",
  "service",
  "chain",
  "tag",
  "release",
  "storage",
] as const;
export type Dimension = typeof DIMENSIONS[number];
/** A node is counted under this value if its country, operator or chain is not known. */
export const UNKNOWN = "unknown";

export const NODES_DAYS = declareTable({
  name: "nodes_days",
  about: "The reachable nodes in the run that shows each UTC day. A day with no run has no row.",
  ...UPDATED_BY_RUN,
  key: ["dimension", "day", "value"],
  columns: {
    day: { type: "date" },
    dimension: { type: "text", about: DIMENSIONS.map((name) => `\`${name}\``).join(", ") },
    value: { type: "text", about: "such as `Knots 29`, `AS16276`, a service bit's number, or `unknown`" },
    nodes: { type: "int" },
    complete: { type: "boolean", about: "false if the day's count is partial" },
  },
});

export const NODES_DAY_GROUPS = declareTable({
  name: "nodes_day_groups",
  about: "The same runs' nodes by all dimensions at once, for a series by more than one.",
  ...UPDATED_BY_RUN,
  key: ["day"],
  columns: { day: { type: "date" }, groups_json: { type: "text" } },
});

export const NODES_OPERATORS = declareTable({
  name: "nodes_operators",
  about: "The latest name of each operator in `nodes_days`.",
  ...UPDATED_BY_RUN,
  key: ["value"],
  columns: { value: { type: "text", about: "such as `AS16276`" }, as_name: { type: "text" } },
});

const NULLABLE_COUNT = { type: "int", nullable: true } as const;

export const NODES_DAY_TOTALS = declareTable({
  name: "nodes_day_totals",
  about: "For each UTC day, the run that shows it, how concentrated its nodes were, and the churn in all its runs.",
  ...UPDATED_BY_RUN,
  key: ["day"],
  columns: {
    day: { type: "date" },
    run_id: { type: "text" },
    complete: NODES_DAYS.columns.complete,
    nodes: { type: "int" },
    nodes_with_asn: NULLABLE_COUNT,
    asns_for_half: { ...NULLABLE_COUNT, about: "how few ASNs hold over half of those" },
    nodes_with_country: NULLABLE_COUNT,
    countries_for_half: NULLABLE_COUNT,
    runs: { type: "int", about: "the day's runs that had an earlier one to compare with" },
    nodes_joined: { ...NULLABLE_COUNT, about: "summed over those" },
    nodes_left: NULLABLE_COUNT,
  },
});

export const PAST_TABLES: readonly Table[] = [
  NODES_SCOPES,
  NODES_SPANS,
  NODES_UNTESTED,
  NODES_DAYS,
  NODES_DAY_GROUPS,
  NODES_DAY_TOTALS,
  NODES_OPERATORS,
];

export type ScopeRow = RowOf<typeof NODES_SCOPES>;
export type SpanRow = RowOf<typeof NODES_SPANS>;
export type UntestedRow = RowOf<typeof NODES_UNTESTED>;
export type DayTotalsRow = RowOf<typeof NODES_DAY_TOTALS>;
export type NodeDayRow = RowOf<typeof NODES_DAYS>;

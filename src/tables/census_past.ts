/** The census's tables that keep the past. Their times are those at which runs finished. */
import { declareTable, type RowOf, type Table } from "../store/declaration.ts";
import type { Condition } from "../store/query.ts";
import { NODES_SEEN } from "./census.ts";

const { host, port, network, user_agent, protocol_version, services, country, asn, as_name, chain, fork_height } =
  NODES_SEEN.columns;
/** What holds throughout a span. */
const HELD = {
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
export const HELD_COLUMNS = Object.keys(HELD) as (keyof typeof HELD)[];

export const NODES_SPANS = declareTable({
  name: "nodes_spans",
  about: "Each stretch of runs in which a node answered, with the same agent, protocol, services, chain and place.",
  publication: "by key",
  key: ["host", "port", "first_seen"],
  order: ["first_seen", "host", "port"],
  // SQLite keeps its rowid, so that rows lie in the order of time and a past roster reads few pages.
  indexes: { by_length: ["length_class", "first_seen"] },
  columns: {
    host,
    port,
    first_seen: { type: "time", about: "the `finished_at` of its first run" },
    last_seen: { type: "time", nullable: true, about: "that of its last run; null while it lasts" },
    ...HELD,
    length_class: { type: "int", nullable: true, about: "it lasted at most 2^n hours; null while it lasts" },
  },
});

export const NODES_UNTESTED = declareTable({
  name: "nodes_untested",
  about:
    "Each stretch of runs that did not test a known node. It is written at the node's next test, or when it is forgotten.",
  publication: "by key",
  key: ["host", "port", "first_run"],
  columns: { host, port, first_run: { type: "time" }, last_run: { type: "time" } },
});

export const DIMENSIONS = ["network", "client", "client_version", "country", "asn", "service", "chain"] as const;
export type Dimension = typeof DIMENSIONS[number];
/** The value of a node whose country, operator or chain is not known. */
export const UNKNOWN = "unknown";

export const NODES_DAYS = declareTable({
  name: "nodes_days",
  about: "The reachable nodes in each UTC day's last complete run, or else its last run. A day with no run has no row.",
  publication: "by key",
  key: ["dimension", "day", "value"],
  columns: {
    day: { type: "date" },
    dimension: { type: "text", about: DIMENSIONS.map((name) => `\`${name}\``).join(", ") },
    value: { type: "text", about: "such as `Knots 29`, `AS16276`, a service bit's number, or `unknown`" },
    nodes: { type: "int" },
    complete: { type: "boolean", about: "whether that run was" },
  },
});

export const NODES_DAY_GROUPS = declareTable({
  name: "nodes_day_groups",
  about: "The same runs' nodes by all dimensions at once, for a series by more than one.",
  publication: "by key",
  key: ["day"],
  columns: { day: { type: "date" }, groups_json: { type: "text" } },
});

export const PAST_TABLES: readonly Table[] = [NODES_SPANS, NODES_UNTESTED, NODES_DAYS, NODES_DAY_GROUPS];

export type SpanRow = RowOf<typeof NODES_SPANS>;
export type UntestedRow = RowOf<typeof NODES_UNTESTED>;
export type NodeDayRow = RowOf<typeof NODES_DAYS>;

const HOUR_MS = 3_600_000;
/** Enough for 120 years. */
const LENGTH_CLASSES = Array.from({ length: 21 }, (_, index) => index);
export const IS_OPEN: Condition = () => "length_class IS NULL";

export function closedAt(span: SpanRow, last_seen: string): SpanRow {
  const hours = (Date.parse(last_seen) - Date.parse(span.first_seen)) / HOUR_MS;
  return { ...span, last_seen, length_class: LENGTH_CLASSES.find((each) => hours <= 2 ** each)! };
}

/** The spans that include the run at `time`. Within each class of length they began near it, so the index finds them. */
export function spansAt(time: string): Condition {
  const closed = LENGTH_CLASSES.map((each): Condition[] => [
    ["length_class", "=", each],
    ["first_seen", ">=", new Date(Math.max(0, Date.parse(time) - HOUR_MS * 2 ** each)).toISOString()],
    ["first_seen", "<=", time],
    ["last_seen", ">=", time],
  ]);
  return { anyOf: [[IS_OPEN, ["first_seen", "<=", time]], ...closed] };
}

export function spansEndedBefore(time: string): Condition[] {
  return [["length_class", "in", LENGTH_CLASSES], ["first_seen", "<", time], ["last_seen", "<", time]];
}

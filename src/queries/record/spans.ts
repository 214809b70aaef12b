/**
 * A span is a stretch of runs in which a node answered and did not change. This file finds the spans of a time or a
 * run.
 */
import { HOUR_MS, isoTime } from "../../base/days.ts";
import { formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import type { Condition } from "../../store/query.ts";
import type { View } from "../../store/view.ts";
import type { StoredRun } from "../../tables/census.ts";
import { NODES_SPANS, NODES_UNTESTED, type SpanRow } from "../../tables/census_past.ts";
import { emptiedTableError } from "../parts.ts";
import { readScopes } from "./scope.ts";

/** A span of class n lasts at most 2^n hours, so these classes cover 120 years. */
const LENGTH_CLASSES = Array.from({ length: 21 }, (_, index) => index);
export const IS_OPEN: Condition = () => "length_class IS NULL";

export function closedAt(span: SpanRow, last_seen: string): SpanRow {
  const hours = (Date.parse(last_seen) - Date.parse(span.first_seen)) / HOUR_MS;
  return { ...span, last_seen, length_class: LENGTH_CLASSES.find((each) => hours <= 2 ** each)! };
}

/**
 * Selects the spans that have not ended before `time`, and that meet any `more` conditions. A span's length class
 * bounds how long before `time` it can have begun, which lets the database use its index.
 */
export function spansSince(time: string, ...more: Condition[]): Condition[] {
  const closed = LENGTH_CLASSES.map((each): Condition[] => [
    ["length_class", "=", each],
    ["first_seen", ">=", isoTime(Date.parse(time) - HOUR_MS * 2 ** each)],
    ["last_seen", ">=", time],
    ...more,
  ]);
  const lasts: Condition = { anyOf: [[IS_OPEN], [["last_seen", ">=", time]]] };
  return [lasts, ...more, { anyOf: [[IS_OPEN, ...more], ...closed], forIndex: true }];
}

export function spansEndedBefore(time: string): Condition[] {
  return [["length_class", "in", LENGTH_CLASSES], ["first_seen", "<", time], ["last_seen", "<", time]];
}

export function untestedAt(time: string): Condition[] {
  return [["last_run", ">=", time], ["first_run", "<=", time]];
}

/**
 * Reads the spans of the nodes that answered a run, in any order. Throws unless their number matches the run's count.
 */
export async function readSpansOfRun(
  view: View,
  { finished_at, scope_id, reachable }: Pick<StoredRun, "finished_at" | "scope_id" | "reachable">,
): Promise<SpanRow[]> {
  const where = spansSince(finished_at, ["first_seen", "<=", finished_at]);
  const [covering, scopes] = await Promise.all([
    view.select(NODES_SPANS, { where, unordered: true }),
    readScopes(view),
  ]);
  // A span goes on through the runs that do not test its node.
  let spans = covering.filter(scopes(scope_id).includes);
  if (spans.length > reachable) {
    const rows = await view.select(NODES_UNTESTED, { where: untestedAt(finished_at), unordered: true });
    const untested = new Set(rows.map(formatEndpoint));
    spans = spans.filter((span) => !untested.has(formatEndpoint(span)));
  }
  if (spans.length !== reachable) throw emptiedTableError(NODES_SPANS.name, "crawl");
  return spans;
}

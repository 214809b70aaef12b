/** Rebuilds the roster of an earlier run from the nodes' spans. */
import { DAY_MS, isoTime } from "../../base/days.ts";
import { BitcensusError, UsageError } from "../../base/errors.ts";
import { classifyClientCached } from "../../bitcoin/p2p/user_agent.ts";
import { CHAIN_BLOCKS } from "../../figures/blocks.ts";
import type { Condition } from "../../store/query.ts";
import type { View } from "../../store/view.ts";
import { NODES_CENSUS } from "../../tables/census.ts";
import {
  NODES_SCOPES,
  NODES_SPANS,
  NODES_UNTESTED,
  type SPAN_CONSTANT_COLUMNS,
  type SpanRow,
} from "../../tables/census_past.ts";
import { readRuns, type Run } from "../census_tables.ts";
import type { Moment } from "../moments.ts";
import { NotPublishedError } from "../parts.ts";
import type { PastNodeRow, Published, StoredRoster } from "../published.ts";
import { type DayRun, IS_FULL_COUNT, isFullCount, readDayRun } from "../record/day_runs.ts";
import { readSpansOfRun } from "../record/spans.ts";
import type { TableReader } from "../store_reader.ts";

const LAST_TIME_MS = Date.UTC(2200, 0);

/** Nothing was measured at the time that was asked about, or nothing from then is kept. */
export class NotRecordedError extends BitcensusError {}

export interface PastRoster extends StoredRoster {
  /** This is false if the count is partial. */
  readonly complete: boolean;
  /** The spans are in the same order as the roster. */
  readonly spans: readonly SpanRow[];
}

export const ROSTER_TABLES = [NODES_CENSUS, NODES_SCOPES, NODES_SPANS, NODES_UNTESTED];

export function nodeOfSpan(
  span: Pick<SpanRow, "host" | "port" | typeof SPAN_CONSTANT_COLUMNS[number]>,
  seen_at: string,
): PastNodeRow {
  const { name, version } = classifyClientCached(span.user_agent);
  return {
    host: span.host,
    port: span.port,
    network: span.network,
    user_agent: span.user_agent,
    client: name,
    client_version: version,
    protocol_version: span.protocol_version,
    services: span.services,
    height: null,
    latency_ms: null,
    country: span.country,
    asn: span.asn,
    as_name: span.as_name,
    seen_at,
    transport: null,
    chain: span.chain,
    fork_height: span.fork_height,
  };
}

/** Finds the last run that finished between `fromMs` and `toMs`, and that meets any `more` conditions. */
export async function lastRunIn(
  view: View,
  fromMs: number,
  toMs: number,
  ...more: Condition[]
): Promise<Run | undefined> {
  const from = isoTime(Math.min(LAST_TIME_MS, fromMs));
  const to = isoTime(Math.min(LAST_TIME_MS, toMs));
  return (await readRuns(view, {
    where: [["finished_at", ">=", from], ["finished_at", "<=", to], ...more],
    last: true,
    limit: 1,
  }))[0];
}

/** `view` must cover `ROSTER_TABLES`. */
export async function rosterOfRun(view: View, run: Run): Promise<PastRoster> {
  if (!run.has_spans) {
    throw new NotRecordedError(
      `The roster of ${run.finished_at} is not kept: it is older than the spans, or than --keep-days. Its day's counts are in the series nodes_days`,
    );
  }
  const spans = await readSpansOfRun(view, run);
  spans.sort((a, b) => a.host < b.host ? -1 : a.host > b.host ? 1 : a.port - b.port);
  const roster = spans.map((span) => nodeOfSpan(span, run.finished_at));
  // Places may have been added to the spans since the run.
  const located = roster.filter(({ country }) => country !== null).length;
  const [latest] = located > run.located ? await readRuns(view, { last: true, limit: 1 }) : [];
  const summary = { ...run.summary, ...latest?.summary.uses_ipinfo && { uses_ipinfo: true } };
  return { run: { ...run, located, summary }, complete: isFullCount(run), spans, roster };
}

export async function timeMsOf(reader: TableReader, moment: Moment): Promise<number> {
  if ("timeMs" in moment) return moment.timeMs;
  const where = [["height", "=", moment.height]] as const;
  const [block] = await reader.read([CHAIN_BLOCKS], (view) => view.select(CHAIN_BLOCKS, { where }));
  if (block === undefined) throw new UsageError(`The index has no block ${moment.height}. Give a date or a time`);
  return Date.parse(block.time);
}

/** Finds the run that stands for a date or a time. A run that is over a day older is too stale to stand for it. */
async function runAt(
  view: View,
  { timeMs, date }: { timeMs: number; date: string | undefined },
  onlyComplete: boolean,
): Promise<Omit<DayRun, "day">> {
  const shown = date === undefined ? undefined : await readDayRun(view, date);
  if (shown !== undefined && (shown.complete || !onlyComplete)) return shown;
  const run = date === undefined
    ? await lastRunIn(view, timeMs - DAY_MS + 1, timeMs, ...onlyComplete ? [IS_FULL_COUNT] : [])
    : undefined;
  if (run !== undefined) return { run, complete: isFullCount(run) };
  if (await lastRunIn(view, 0, Infinity) === undefined) throw new NotPublishedError("census", "crawl");
  if (shown !== undefined) throw new NotRecordedError(`The count of ${date} is partial`);
  const when = date === undefined ? `in the 24 hours up to ${isoTime(timeMs)}` : `on ${date}`;
  throw new NotRecordedError(`No ${onlyComplete ? "complete " : ""}run finished ${when}`);
}

/**
 * A date gets the roster of the run that represents that day. A time gets that of the last run in the 24 hours before.
 */
export async function readPastRoster(
  published: Published,
  moment: Moment,
  { complete = false } = {},
): Promise<PastRoster> {
  const reader = published.reader.tables;
  const when = { timeMs: await timeMsOf(reader, moment), date: "date" in moment ? moment.date : undefined };
  const { found, isLatest } = await reader.read(ROSTER_TABLES, async (view) => {
    const [shown, [latest]] = await Promise.all([
      runAt(view, when, complete),
      view.select(NODES_CENSUS, { columns: ["run_id"], last: true, limit: 1 }),
    ]);
    const found = { ...await rosterOfRun(view, shown.run), complete: shown.complete };
    return { found, isLatest: latest!.run_id === shown.run.run_id };
  });
  return isLatest ? await published.addPlacesToRun(found) : found;
}

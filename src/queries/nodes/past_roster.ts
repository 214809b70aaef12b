/** The roster of an earlier run, from the spans. */
import { BitcensusError, UsageError } from "../../base/errors.ts";
import { cachedClient } from "../../bitcoin/p2p/user_agent.ts";
import type { Condition } from "../../store/query.ts";
import type { View } from "../../store/view.ts";
import { type NodeRow, NODES_CENSUS } from "../../tables/census.ts";
import { NODES_SPANS, type SpanRow, spansAt } from "../../tables/census_past.ts";
import { CHAIN_BLOCKS } from "../../tables/chain_figures.ts";
import type { TableReader } from "../../tables/store.ts";
import { IS_COMPLETE, readRuns, type Run } from "../census_tables.ts";
import type { Moment } from "../moments.ts";
import { emptiedTableError, NotPublishedError } from "../parts.ts";

const DAY_MS = 86_400_000;
const LAST_TIME_MS = Date.UTC(2200, 0);

/** Nothing was measured then, or nothing of it is kept. */
export class NotRecordedError extends BitcensusError {}

/** What changes from run to run is not kept. `seen_at` is when the run finished. */
export type PastNodeRow = Omit<NodeRow, "latency_ms"> & { readonly latency_ms: number | null };

export interface PastRoster {
  readonly run: Run;
  readonly roster: readonly PastNodeRow[];
  /** In the roster's order. */
  readonly spans: readonly SpanRow[];
}

export function nodeOfSpan(span: SpanRow, seen_at: string): PastNodeRow {
  const { name, version } = cachedClient(span.user_agent);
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

/** The last run that finished from `fromMs` to `toMs`, and meets any `more` conditions. */
export async function lastRunIn(
  view: View,
  fromMs: number,
  toMs: number,
  ...more: Condition[]
): Promise<Run | undefined> {
  const [from, to] = [fromMs, toMs].map((ms) => new Date(Math.min(LAST_TIME_MS, Math.max(0, ms))).toISOString());
  return (await readRuns(view, {
    where: [["finished_at", ">=", from!], ["finished_at", "<=", to!], ...more],
    last: true,
    limit: 1,
  }))[0];
}

export async function rosterOfRun(view: View, run: Run): Promise<PastRoster> {
  if (!run.has_spans) {
    throw new NotRecordedError(
      `The roster of ${run.finished_at} is not kept: it is older than the spans, or than --keep-days. Its day's counts are in the series nodes_days`,
    );
  }
  const spans = await view.select(NODES_SPANS, { where: [spansAt(run.finished_at)], unordered: true });
  if (spans.length !== run.reachable) throw emptiedTableError(NODES_SPANS.name, "crawl");
  spans.sort((a, b) => a.host < b.host ? -1 : a.host > b.host ? 1 : a.port - b.port);
  return { run, spans, roster: spans.map((span) => nodeOfSpan(span, run.finished_at)) };
}

async function timeMsOf(reader: TableReader, moment: Moment): Promise<number> {
  if ("timeMs" in moment) return moment.timeMs;
  const where = [["height", "=", moment.height]] as const;
  const [block] = await reader.read([CHAIN_BLOCKS], (view) => view.select(CHAIN_BLOCKS, { where }));
  if (block === undefined) throw new UsageError(`The index has no block ${moment.height}. Give a date or a time`);
  return Date.parse(block.time);
}

/** That of the last run in the day before the moment. An older one would only repeat what may have changed. */
export async function readPastRoster(
  reader: TableReader,
  moment: Moment,
  { complete = false } = {},
): Promise<PastRoster> {
  const timeMs = await timeMsOf(reader, moment);
  return await reader.read([NODES_CENSUS, NODES_SPANS], async (view) => {
    const run = await lastRunIn(view, timeMs - DAY_MS + 1, timeMs, ...complete ? [IS_COMPLETE] : []);
    if (run !== undefined) return await rosterOfRun(view, run);
    if (await lastRunIn(view, 0, Infinity) === undefined) throw new NotPublishedError("census", "crawl");
    throw new NotRecordedError(
      `No ${complete ? "complete " : ""}run finished in the 24 hours up to ${new Date(timeMs).toISOString()}`,
    );
  });
}

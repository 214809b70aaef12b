/** What the crawls have recorded of one node. */
import { UsageError } from "../../base/errors.ts";
import { grouped, quoted } from "../../base/text.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { type Endpoint, formatEndpoint, parseHost, splitHostPort } from "../../bitcoin/p2p/endpoint.ts";
import { compact } from "../../bitcoin/pasted.ts";
import type { RowOf, Table } from "../../store/declaration.ts";
import type { Condition, Query } from "../../store/query.ts";
import type { View } from "../../store/view.ts";
import { type HistoryRow, NODES_CENSUS, NODES_HISTORY, NODES_SEEN } from "../../tables/census.ts";
import { NODES_SPANS, NODES_UNTESTED, type SpanRow } from "../../tables/census_past.ts";
import type { TableReader } from "../../tables/store.ts";
import { readLastRun } from "../census_tables.ts";
import { NotPublishedError } from "../parts.ts";
import { parsePeriod, type Period } from "../periods.ts";
import { nodeOfSpan, NotRecordedError, type PastNodeRow } from "./past_roster.ts";
import { type NodeRecords, type NodeState, type Stretch, timelineOf, type Uptime, uptimeOf } from "./timeline.ts";

const DAY_MS = 86_400_000;
const WINDOW_DAYS = { "1d": 1, "7d": 7, "30d": 30 };

/** Takes `HOST`, `HOST:PORT` or Bitnodes' `HOST-PORT`, in any case and any form of IPv6. */
export function parseNodeAddress(given: string, network: Network): Endpoint {
  const text = compact(given).replace(/^[a-z]+:\/\/|\/$/gi, "");
  const [, dashed, dashedPort] = /^\[?(.+?)\]?-(\d{1,5})$/.exec(text) ?? [];
  const parts = dashed === undefined ? splitHostPort(text) : { host: dashed, port: Number(dashedPort) };
  const host = parts && parseHost(parts.host.replace(/\.$/, ""));
  if (host !== undefined) return { ...host, port: host.network === "i2p" ? 0 : parts!.port ?? network.port };
  throw new UsageError(`${quoted(given)} is not an IP, onion or I2P address, with or without a port`);
}

export interface NodeStatus {
  readonly address: string;
  /** In the last run, which finished at `as_of`. */
  readonly status: NodeState;
  readonly as_of: string;
  /** Why its last test failed, if it did. */
  readonly failure: string | null;
  readonly first_seen: string;
  readonly last_seen: string;
  /** Null once the crawl has forgotten it. */
  readonly last_tested: string | null;
  /** What it said of itself when it last answered. */
  readonly node: Partial<PastNodeRow>;
}

export interface NodeHistory extends NodeStatus {
  /** `period` is that of the timeline; the others end now. */
  readonly uptime: Readonly<Record<keyof typeof WINDOW_DAYS | "period", Uptime>>;
  /** Oldest first, as are the spans. */
  readonly timeline: readonly { readonly from: string; readonly to: string; readonly state: NodeState }[];
  readonly spans: readonly Omit<SpanRow, "host" | "port" | "length_class">[];
}

export const NODE_TABLES = [NODES_CENSUS, NODES_SEEN, NODES_HISTORY, NODES_SPANS, NODES_UNTESTED];

function lastClaims(history: HistoryRow | undefined, span: SpanRow | undefined): Partial<PastNodeRow> {
  if (history === undefined) return nodeOfSpan(span!, span!.last_seen ?? span!.first_seen);
  const { host, port, network, user_agent, protocol_version, services, height, last_seen: seen_at } = history;
  return {
    ...span && nodeOfSpan(span, seen_at),
    host,
    port,
    network,
    user_agent,
    protocol_version,
    services,
    height,
    seen_at,
  };
}

/** `view` has `NODE_TABLES`. Throws if the node has never answered. */
export async function readNodeStatus(
  view: View,
  { host, port }: Endpoint,
): Promise<{ status: NodeStatus; lastSpan: SpanRow | undefined; history: HistoryRow | undefined }> {
  const [run, where] = [await readLastRun(view), [["host", "=", host], ["port", "=", port]] as const];
  if (run === undefined) throw new NotPublishedError("census", "crawl");
  const [[seen], [history]] = [await view.select(NODES_SEEN, { where }), await view.select(NODES_HISTORY, { where })];
  const ends = { where: [...where, ["first_seen", "<=", run.finished_at]], limit: 1 } as const;
  const [[firstSpan], [lastSpan]] = [
    await view.select(NODES_SPANS, ends),
    await view.select(NODES_SPANS, { ...ends, last: true }),
  ];
  const address = formatEndpoint({ host, port });
  if ((seen ?? history ?? lastSpan) === undefined) {
    throw new NotRecordedError(`No crawl that is kept has reached ${address}. To test it now, run: bitcensus probe`);
  }
  const node = seen ?? lastClaims(history, lastSpan);
  // A node that has long been missing is not dialled in every run.
  const status = {
    address,
    status: seen
      ? "up" as const
      : history?.failure && history.last_tested >= run.started_at
      ? "down" as const
      : "not tested" as const,
    as_of: run.finished_at,
    failure: history?.failure ?? null,
    first_seen: [firstSpan?.first_seen, history?.first_seen, node.seen_at].filter((time) => time !== undefined)
      .sort()[0]!,
    last_seen: node.seen_at!,
    last_tested: history?.last_tested ?? seen?.seen_at ?? null,
    node,
  };
  return { status, lastSpan, history };
}

const isoTime = (ms: number): string => new Date(Math.max(0, ms)).toISOString();

/** The most rows that a timeline may be made from. */
export interface TimelineLimits {
  readonly runs: number;
  /** Of spans, and of stretches in which it was not tested. */
  readonly stretches: number;
}

/** The runs from `first` to `last`, and the node's records that bear on them. */
async function recordsIn(
  view: View,
  { host, port }: Endpoint,
  { first, last }: Period,
  limits: TimelineLimits | undefined,
): Promise<Omit<NodeRecords, "history">> {
  const within = async <Declared extends Table>(
    table: Declared,
    query: Query,
    what: keyof TimelineLimits,
  ): Promise<RowOf<Declared>[]> => {
    const rows = await view.select(table, { ...query, limit: limits && limits[what] + 1 });
    if (limits === undefined || rows.length <= limits[what]) return rows;
    throw new UsageError(`That period has over ${grouped(limits[what])} ${what}. Ask for a shorter one`);
  };
  const stretches = async <Declared extends Table>(table: Declared, start: string): Promise<RowOf<Declared>[]> => {
    const own: Condition[] = [["host", "=", host], ["port", "=", port]];
    return [
      ...await view.select(table, { where: [...own, [start, "<", first]], last: true, limit: 1 }),
      ...await within(table, { where: [...own, [start, ">=", first], [start, "<=", last]] }, "stretches"),
    ];
  };
  const where: Condition[] = [["finished_at", ">=", first], ["finished_at", "<=", last], () => "has_spans"];
  return {
    spans: await stretches(NODES_SPANS, "first_seen"),
    untested: await stretches(NODES_UNTESTED, "first_run"),
    // A store that has yet to be migrated has no such column.
    runs: await view.canRead(NODES_SPANS)
      ? await within(NODES_CENSUS, { columns: ["started_at", "finished_at"], where }, "runs")
      : [],
  };
}

/** `from` and `to` are years, months or dates. The period is the last 30 days by default. */
export function readNode(
  reader: TableReader,
  endpoint: Endpoint,
  { from, to, limits }: { from?: string; to?: string; limits?: TimelineLimits },
  nowMs: number = Date.now(),
): Promise<NodeHistory> {
  const monthMs = WINDOW_DAYS["30d"] * DAY_MS;
  const toMs = Math.min(nowMs, to === undefined ? Infinity : Date.parse(parsePeriod(to, "to").last) + DAY_MS);
  const fromMs = from === undefined ? toMs - monthMs : Date.parse(parsePeriod(from, "from").first);
  if (fromMs >= toMs) throw new UsageError("from must be before to, and before now");
  return reader.read(NODE_TABLES, async (view) => {
    const { status, history } = await readNodeStatus(view, endpoint);
    const read = async (firstMs: number, lastMs: number): Promise<[Stretch[], readonly SpanRow[]]> => {
      const around = {
        first: isoTime(firstMs - DAY_MS),
        last: isoTime(Math.min(lastMs + DAY_MS, Date.parse(status.as_of))),
      };
      const records = await recordsIn(view, endpoint, around, limits);
      return [timelineOf({ ...records, history }, firstMs, lastMs), records.spans];
    };
    const month = await read(nowMs - monthMs, nowMs), [recent] = month;
    const [timeline, spans] = (from ?? to) === undefined ? month : await read(fromMs, toMs);
    const windows = Object.entries(WINDOW_DAYS).map(([name, days]) => [name, uptimeOf(recent, nowMs - days * DAY_MS)]);
    const [first, last] = [isoTime(fromMs), isoTime(toMs)];
    return {
      ...status,
      uptime: { ...Object.fromEntries(windows), period: uptimeOf(timeline) },
      timeline: timeline.map(({ fromMs, toMs, state }) => ({ from: isoTime(fromMs), to: isoTime(toMs), state })),
      spans: spans.filter(({ first_seen, last_seen }) => first_seen <= last && (last_seen ?? last) >= first)
        .map(({ host: _host, port: _port, length_class: _class, ...span }) => span),
    };
  });
}

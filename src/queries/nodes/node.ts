/** What the crawls have recorded of one node. */
import { UsageError } from "../../base/errors.ts";
import { quoted } from "../../base/text.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { type Endpoint, formatEndpoint, parseHost, splitHostPort } from "../../bitcoin/p2p/endpoint.ts";
import { compact } from "../../bitcoin/pasted.ts";
import type { Condition } from "../../store/query.ts";
import type { View } from "../../store/view.ts";
import { type HistoryRow, NODES_CENSUS, NODES_HISTORY, NODES_SEEN } from "../../tables/census.ts";
import { NODES_SPANS, NODES_UNTESTED, type SpanRow } from "../../tables/census_past.ts";
import type { TableReader } from "../../tables/store.ts";
import { readLastRun } from "../census_tables.ts";
import { NotPublishedError } from "../parts.ts";
import { parsePeriod } from "../periods.ts";
import { nodeOfSpan, NotRecordedError, type PastNodeRow } from "./past_roster.ts";
import { type NodeRecords, type NodeState, timelineOf, type Uptime, uptimeOf } from "./timeline.ts";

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
): Promise<{ status: NodeStatus } & Pick<NodeRecords, "spans" | "history">> {
  const [run, where] = [await readLastRun(view), [["host", "=", host], ["port", "=", port]] as const];
  if (run === undefined) throw new NotPublishedError("census", "crawl");
  const [[seen], [history]] = [await view.select(NODES_SEEN, { where }), await view.select(NODES_HISTORY, { where })];
  const spans = await view.select(NODES_SPANS, { where: [...where, ["first_seen", "<=", run.finished_at]] });
  const address = formatEndpoint({ host, port });
  if ((seen ?? history ?? spans[0]) === undefined) {
    throw new NotRecordedError(`No crawl that is kept has reached ${address}. To test it now, run: bitcensus probe`);
  }
  const node = seen ?? lastClaims(history, spans.at(-1));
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
    first_seen: [spans[0]?.first_seen, history?.first_seen, node.seen_at].filter((time) => time !== undefined)
      .sort()[0]!,
    last_seen: node.seen_at!,
    last_tested: history?.last_tested ?? seen?.seen_at ?? null,
    node,
  };
  return { status, spans, history };
}

/** `from` and `to` are years, months or dates. The period is the last 30 days by default. */
export function readNode(
  reader: TableReader,
  endpoint: Endpoint,
  { from, to }: { from?: string; to?: string },
  nowMs: number = Date.now(),
): Promise<NodeHistory> {
  const monthMs = WINDOW_DAYS["30d"] * DAY_MS;
  const toMs = Math.min(nowMs, to === undefined ? Infinity : Date.parse(parsePeriod(to, "to").last) + DAY_MS);
  const fromMs = from === undefined ? toMs - monthMs : Date.parse(parsePeriod(from, "from").first);
  if (fromMs >= toMs) throw new UsageError("from must be before to, and before now");
  const text = (ms: number): string => new Date(Math.max(0, ms)).toISOString();
  return reader.read(NODE_TABLES, async (view) => {
    const { status, spans, history } = await readNodeStatus(view, endpoint);
    const untested = await view.select(NODES_UNTESTED, {
      where: [["host", "=", endpoint.host], ["port", "=", endpoint.port]],
    });
    const timelineIn = async (firstMs: number, lastMs: number): Promise<ReturnType<typeof timelineOf>> => {
      const where: Condition[] = [["finished_at", ">=", text(firstMs - DAY_MS)], [
        "finished_at",
        "<=",
        text(lastMs + DAY_MS),
      ], () => "has_spans"];
      // A store that has yet to be migrated has no such column.
      const runs = await view.canRead(NODES_SPANS)
        ? await view.select(NODES_CENSUS, { columns: ["started_at", "finished_at"], where })
        : [];
      return timelineOf({ runs, spans, untested, history }, firstMs, lastMs);
    };
    const recent = await timelineIn(nowMs - monthMs, nowMs);
    const timeline = (from ?? to) === undefined ? recent : await timelineIn(fromMs, toMs);
    const windows = Object.entries(WINDOW_DAYS).map(([name, days]) => [name, uptimeOf(recent, nowMs - days * DAY_MS)]);
    const [first, last] = [text(fromMs), text(toMs)];
    return {
      ...status,
      uptime: { ...Object.fromEntries(windows), period: uptimeOf(timeline) },
      timeline: timeline.map(({ fromMs, toMs, state }) => ({ from: text(fromMs), to: text(toMs), state })),
      spans: spans.filter(({ first_seen, last_seen }) => first_seen <= last && (last_seen ?? last) >= first)
        .map(({ host: _host, port: _port, length_class: _class, ...span }) => span),
    };
  });
}

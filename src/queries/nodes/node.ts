/** Reads what the crawls have recorded of one node. */
import * as z from "zod";
import { DAY_MS, isoTime } from "../../base/days.ts";
import { UsageError } from "../../base/errors.ts";
import { duration, grouped, percentText, quoted, shellWord } from "../../base/text.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { type Endpoint, formatEndpoint, parseHost, splitHostPort } from "../../bitcoin/p2p/endpoint.ts";
import { pastedEndpoint } from "../../bitcoin/pasted.ts";
import type { RowOf, Table } from "../../store/declaration.ts";
import type { Condition, Query } from "../../store/query.ts";
import type { View } from "../../store/view.ts";
import { type HistoryRow, NODES_CENSUS, NODES_HISTORY, NODES_SEEN } from "../../tables/census.ts";
import { NODES_SPANS, NODES_UNTESTED, type SpanRow } from "../../tables/census_past.ts";
import { readLastRun, type Run } from "../census_tables.ts";
import { type Limits, LOCAL_LIMITS } from "../limits.ts";
import { NotPublishedError } from "../parts.ts";
import { parsePeriod, PERIOD } from "../series/periods.ts";
import type { PastNodeRow, Published } from "../published.ts";
import { declareQuestion } from "../question.ts";
import { readScopes } from "../record/scope.ts";
import { untestedAt } from "../record/spans.ts";
import {
  IS_RECORDED,
  RECORDED_RUN_COLUMNS,
  recordedRunOf,
  resultsOf,
  scheduleFinder,
  spanTimes,
  STANDS_MS_MAX,
  type Stretch,
  timelineOf,
  untestedTimes,
  uptimeOf,
} from "../record/timeline.ts";
import { INTEGER, listOf, namedObject, shapeOf, TIME } from "../schemas.ts";
import { NODE_ROW } from "./schemas.ts";
import { nodeOfSpan, NotRecordedError, ROSTER_TABLES } from "./past_roster.ts";

const WINDOW_DAYS = { "1d": 1, "7d": 7, "30d": 30 };

/** Takes `HOST`, `HOST:PORT` or Bitnodes' `HOST-PORT`, in any case and any form of IPv6. */
export function parseNodeAddress(given: string, network: Network): Endpoint {
  const parts = splitHostPort(pastedEndpoint(given));
  const host = parts && parseHost(parts.host.replace(/\.$/, ""));
  if (host !== undefined) return { ...host, port: host.network === "i2p" ? 0 : parts!.port ?? network.port };
  throw new UsageError(`${quoted(given)} is not an IP, onion or I2P address, with or without a port`);
}

const STATE = z.enum(["up", "down", "not tested"]);
const UPTIME = namedObject("Uptime", {
  share: z.number().nullable().describe("of the tested time, and null if there is none"),
  tested_s: INTEGER,
});
const STATUS = {
  address: z.string(),
  status: STATE.describe("in the last run"),
  as_of: TIME.describe("when the last run finished"),
  failure: z.string().nullable().describe("why the node's last test failed, if it did"),
  first_seen: TIME,
  last_seen: TIME,
  last_tested: TIME.nullable().describe("null once the crawl has forgotten the node"),
  node: namedObject("NodeClaims", NODE_ROW),
};
const OUTPUT = namedObject("NodeHistory", {
  ...STATUS,
  uptime: z.object({ "1d": UPTIME, "7d": UPTIME, "30d": UPTIME, "period": UPTIME })
    .describe("`period` is that of the timeline, and the others end now"),
  timeline: listOf(namedObject("TimelineStretch", { from: TIME, to: TIME, state: STATE })).describe("oldest first"),
  spans: listOf(namedObject("Span", shapeOf(NODES_SPANS, "host", "port", "length_class", "inferred"))),
});
type NodeStatus = z.infer<z.ZodObject<typeof STATUS>>;
export type NodeHistory = z.infer<typeof OUTPUT>;

export const NODE_TABLES = [...ROSTER_TABLES, NODES_SEEN, NODES_HISTORY];

function lastClaims(history: HistoryRow | undefined, span: SpanRow | undefined): PastNodeRow {
  if (history === undefined) return nodeOfSpan(span!, span!.last_seen ?? span!.first_seen);
  const { height, last_seen, chain } = history;
  const { country = null, asn = null, as_name = null, fork_height = null } = span ?? {};
  const held = { country, asn, as_name, fork_height, chain: chain ?? span?.chain ?? null };
  return { ...nodeOfSpan({ ...history, ...held }, last_seen), height };
}

/** A node that has long been down is not dialled in every run, and stays down in those that skip it. */
async function isDownIn(view: View, run: Run, node: HistoryRow | undefined): Promise<boolean> {
  if (!node?.failure || !(await readScopes(view))(run.scope_id).includes(node)) return false;
  const where: Condition[] = [["host", "=", node.host], ["port", "=", node.port], ...untestedAt(run.finished_at)];
  return (await view.select(NODES_UNTESTED, { where, limit: 1 })).length === 0;
}

/** `view` must cover `NODE_TABLES`. Throws if the node has never answered. */
export async function readNodeStatus(
  view: View,
  { host, port }: Endpoint,
): Promise<{ status: NodeStatus; lastSpan: SpanRow | undefined; history: HistoryRow | undefined }> {
  const run = await readLastRun(view);
  if (run === undefined) throw new NotPublishedError("census", "crawl");
  const where = [["host", "=", host], ["port", "=", port]] as const;
  const ends = { where: [...where, ["first_seen", "<=", run.finished_at]], limit: 1 } as const;
  const [[seen], [history], [firstSpan], [lastSpan]] = await Promise.all([
    view.select(NODES_SEEN, { where }),
    view.select(NODES_HISTORY, { where }),
    view.select(NODES_SPANS, ends),
    view.select(NODES_SPANS, { ...ends, last: true }),
  ]);
  const address = formatEndpoint({ host, port });
  if ((seen ?? history ?? lastSpan) === undefined) {
    throw new NotRecordedError(
      `No crawl that is kept has reached ${address}. To test it now, run: bitcensus probe ${shellWord(address)}`,
    );
  }
  const node = seen ?? lastClaims(history, lastSpan);
  const status: NodeStatus = {
    address,
    status: seen ? "up" : await isDownIn(view, run, history) ? "down" : "not tested",
    as_of: run.finished_at,
    failure: history?.failure ?? null,
    first_seen: [firstSpan?.first_seen, history?.first_seen, node.seen_at].filter((time) => time !== undefined)
      .sort()[0]!,
    last_seen: node.seen_at,
    last_tested: history?.last_tested ?? seen?.seen_at ?? null,
    node,
  };
  return { status, lastSpan, history };
}

type TimelineLimits = Pick<Limits, "runs" | "stretches">;

/** Reads a node's timeline from `fromMs` to `toMs`, and the spans that it is made from. */
async function readTimeline(
  view: View,
  { status, history }: { status: NodeStatus; history: HistoryRow | undefined },
  { fromMs, toMs, limits }: { fromMs: number; toMs: number; limits: TimelineLimits },
): Promise<{ timeline: Stretch[]; spans: SpanRow[] }> {
  const first = isoTime(fromMs - STANDS_MS_MAX);
  const last = isoTime(Math.min(toMs, Date.parse(status.as_of)));
  const within = async <Declared extends Table>(
    table: Declared,
    query: Query,
    what: keyof TimelineLimits,
  ): Promise<RowOf<Declared>[]> => {
    const rows = await view.select(table, {
      ...query,
      limit: limits[what] === Infinity ? undefined : limits[what] + 1,
    });
    if (rows.length <= limits[what]) return rows;
    throw new UsageError(`That period has over ${grouped(limits[what])} ${what}. Ask for a shorter one`);
  };
  const stretches = async <Declared extends Table>(table: Declared, start: string): Promise<RowOf<Declared>[]> => {
    const own: Condition[] = [["host", "=", status.node.host], ["port", "=", status.node.port]];
    return (await Promise.all([
      view.select(table, { where: [...own, [start, "<", first]], last: true, limit: 1 }),
      within(table, { where: [...own, [start, ">=", first], [start, "<=", last]] }, "stretches"),
    ])).flat();
  };
  const where: Condition[] = [["finished_at", ">=", first], ["finished_at", "<=", last], IS_RECORDED];
  const [spans, untestedRows, runs, scopes] = await Promise.all([
    stretches(NODES_SPANS, "first_seen"),
    stretches(NODES_UNTESTED, "first_run"),
    within(NODES_CENSUS, { columns: RECORDED_RUN_COLUMNS, where }, "runs"),
    readScopes(view),
  ]);
  const untested = untestedRows.flatMap(untestedTimes);
  const lastSeen = spans.at(-1)?.last_seen;
  // Until a store is migrated, the runs since a node's last test may lack their row in `nodes_untested`.
  if (history?.failure === null && lastSeen && lastSeen >= history.last_seen) {
    untested.push(Date.parse(lastSeen) + 1, Infinity);
  }
  const schedule = scheduleFinder(runs.map((run) => recordedRunOf(run, scopes)))(status.node);
  const results = resultsOf(schedule, { spans: spans.flatMap(spanTimes), untested });
  return { timeline: timelineOf(schedule, results, fromMs, toMs), spans };
}

/** `from` and `to` are years, months or dates. The period is the last 30 days by default. */
export async function readNode(
  published: Published,
  endpoint: Endpoint,
  { from, to, limits = LOCAL_LIMITS }: { from?: string; to?: string; limits?: TimelineLimits },
  nowMs: number = Date.now(),
): Promise<NodeHistory> {
  const monthMs = WINDOW_DAYS["30d"] * DAY_MS;
  const toMs = Math.min(nowMs, to === undefined ? Infinity : Date.parse(parsePeriod(to, "to").last) + DAY_MS);
  const fromMs = from === undefined ? toMs - monthMs : Date.parse(parsePeriod(from, "from").first);
  if (fromMs >= toMs) throw new UsageError("from must be before to, and before now");
  const { status, month, period } = await published.reader.tables.read(NODE_TABLES, async (view) => {
    const found = await readNodeStatus(view, endpoint);
    const month = await readTimeline(view, found, { fromMs: nowMs - monthMs, toMs: nowMs, limits });
    const period = (from ?? to) === undefined ? month : await readTimeline(view, found, { fromMs, toMs, limits });
    return { status: found.status, month, period };
  });
  const windows = Object.entries(WINDOW_DAYS)
    .map(([name, days]) => [name, uptimeOf(month.timeline, nowMs - days * DAY_MS)]);
  const first = isoTime(fromMs);
  // An inferred span has no record of the node's software, so it is not listed.
  const spans = period.spans.filter(({ last_seen, inferred }) => !inferred && (last_seen ?? first) >= first);
  return {
    ...status,
    node: (await published.addPlaces([status.node]))[0]!,
    uptime: { ...Object.fromEntries(windows), period: uptimeOf(period.timeline) },
    timeline: period.timeline.map(({ fromMs, toMs, state }) => ({ from: isoTime(fromMs), to: isoTime(toMs), state })),
    spans: (await published.addPlaces(spans))
      .map(({ host: _host, port: _port, length_class: _class, inferred: _inferred, ...span }) => span),
  };
}

function uptimeWords({ share, tested_s }: z.infer<typeof UPTIME>): string {
  return share === null ? "not tested" : `${percentText(100 * share, 2)} of ${duration(tested_s)} tested`;
}

export const NODE = declareQuestion({
  summary: "one node's uptime, and when the crawls found it up",
  command: { usage: "node <host[:port]>", examples: ["198.51.100.1", "198.51.100.1:8333 --from 2026-03"] },
  route: { id: "getNode", path: "/v1/nodes/{node}", group: "Nodes", keys: "camelCase", cost: "large" },
  usesGeo: true,
  input: PERIOD,
  output: OUTPUT,
  display: {
    rows: ({ timeline }) => timeline,
    figures: ({ address, status, as_of, failure, first_seen, last_seen, node, uptime }) => ({
      address,
      status: `${status} in the run of ${as_of}${failure === null ? "" : `; its last test failed with ${failure}`}`,
      user_agent: node.user_agent,
      chain: node.chain,
      first_seen,
      last_seen,
      ...Object.fromEntries(Object.entries(uptime).map(([window, each]) => [`uptime_${window}`, uptimeWords(each)])),
    }),
  },
  answer: async ({ published, network, limits }, input, address: string) =>
    await readNode(published, parseNodeAddress(address, network), { ...input, limits }),
});

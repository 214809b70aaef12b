/** The census in the shapes of Bitnodes' API v1. What is unknown is null, but coordinates are 0.0, as they are there. */
import { rawJson } from "../../base/json.ts";
import { type Endpoint, formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import type { Condition } from "../../store/query.ts";
import { NODES_CENSUS, NODES_SEEN } from "../../tables/census.ts";
import { NODES_SPANS } from "../../tables/census_past.ts";
import { readLastRun, readRuns, type Run } from "../census_tables.ts";
import { NotPublishedError } from "../parts.ts";
import type { PastNodeRow, Published } from "../published.ts";
import { IS_WHOLE, isWhole } from "../record/day_runs.ts";
import { IS_OPEN } from "../record/spans.ts";
import type { TableReader } from "../store_reader.ts";
import { NODE_TABLES, readNodeStatus } from "./node.ts";
import { lastRunIn, NotRecordedError, type PastRoster, ROSTER_TABLES, rosterOfRun } from "./past_roster.ts";

/** As long as Bitnodes listed them. An older one is still served by its timestamp. */
const LISTED_MS = 60 * 86_400_000;
const NO_COORDINATE = rawJson("0.0");
const STATUSES = { "up": "UP", "down": "DOWN", "not tested": "PENDING" };

export const SNAPSHOT_FIELDS = ["user_agents", "coordinates"] as const;
type SnapshotField = typeof SNAPSHOT_FIELDS[number];

type Snapshot = Omit<PastRoster, "complete">;

const secondsOf = (time: string): number => Math.floor(Date.parse(time) / 1000);

function headOf(
  { finished_at, reachable, summary }: Run,
): { timestamp: number; total_nodes: number; latest_height: number | null } {
  return {
    timestamp: secondsOf(finished_at),
    total_nodes: reachable,
    latest_height: summary.diversity?.median_height ?? null,
  };
}

/** We keep no connection open, so "connected since" is the start of its span. */
function nodeArray(node: PastNodeRow, since: string | undefined): unknown[] {
  const [asn, operator] = node.network === "onion"
    ? ["TOR", "Tor network"]
    : [node.asn ? `AS${node.asn}` : null, node.as_name ?? null];
  const services = rawJson(String(BigInt.asUintN(64, node.services)));
  const claims = [
    node.protocol_version,
    node.user_agent,
    since ? secondsOf(since) : null,
    services,
    node.height ?? null,
  ];
  return [...claims, null, null, node.country ?? null, NO_COORDINATE, NO_COORDINATE, null, asn, operator];
}

export function snapshotOf({ run, roster, spans }: Snapshot, field?: SnapshotField): object {
  if (field === "coordinates") return { ...headOf(run), coordinates: [[NO_COORDINATE, NO_COORDINATE]] };
  if (field === "user_agents") {
    return {
      ...headOf(run),
      user_agents: [...new Set(roster.map((row) => row.user_agent))],
    };
  }
  const since = new Map(spans.map((span) => [formatEndpoint(span), span.first_seen]));
  const nodes = roster.map((row) => [formatEndpoint(row), nodeArray(row, since.get(formatEndpoint(row)))]);
  return { ...headOf(run), nodes: Object.fromEntries(nodes) };
}

/**
 * The last complete run's, or that of the one which finished in this second. Bitnodes' shape cannot say that a count is
 * partial, so no other run is a snapshot.
 */
export async function readSnapshot(published: Published, timestamp: number | undefined): Promise<Snapshot> {
  const { isLatest, ...snapshot } = await published.reader.tables.read([...ROSTER_TABLES, NODES_SEEN], async (view) => {
    const latest = await readLastRun(view);
    if (latest === undefined) throw new NotPublishedError("census", "crawl");
    const [fromMs, toMs] = timestamp === undefined ? [0, Infinity] : [1000 * timestamp, 1000 * timestamp + 999];
    const run = await lastRunIn(view, fromMs, toMs, IS_WHOLE);
    if (run === undefined && timestamp === undefined) throw new NotPublishedError("complete census", "crawl");
    if (run === undefined) throw new NotRecordedError("No complete run finished in that second");
    if (run.run_id !== latest.run_id) return { ...await rosterOfRun(view, run), isLatest: false };
    const spans = run.has_spans ? await view.select(NODES_SPANS, { where: [IS_OPEN], unordered: true }) : [];
    return { run, roster: await view.select(NODES_SEEN), spans, isLatest: true };
  });
  return isLatest ? await published.withPlaces(snapshot) : snapshot;
}

/** Newest first. `page` counts from 1. */
export function listSnapshots(
  reader: TableReader,
  { page, limit }: { page: number; limit: number },
): Promise<{ count: number; heads: ReturnType<typeof headOf>[] }> {
  return reader.read([NODES_CENSUS, NODES_SEEN], async (view) => {
    const latest = await readLastRun(view);
    if (!latest?.has_spans) {
      const heads = latest !== undefined && isWhole(latest) ? [headOf(latest)] : [];
      return { count: heads.length, heads: page === 1 ? heads : [] };
    }
    const since = new Date(Math.max(0, Date.parse(latest.finished_at) - LISTED_MS)).toISOString();
    const where: Condition[] = [["finished_at", ">=", since], () => "has_spans", IS_WHOLE];
    const rows = await view.select(NODES_CENSUS, { columns: ["finished_at"], where });
    // A timestamp names the last run of its second.
    const times = [...new Map(rows.map(({ finished_at }) => [finished_at.slice(0, 19), finished_at])).values()]
      .reverse();
    const shown = times.slice((page - 1) * limit, page * limit);
    const runs = shown.length === 0
      ? []
      : await readRuns(view, { where: [["finished_at", "in", shown]], last: true, limit });
    return { count: times.length, heads: runs.map(headOf) };
  });
}

export async function readNodeInBitnodesShape(published: Published, endpoint: Endpoint): Promise<object> {
  const { status: { status, failure, last_tested, node }, lastSpan } = await published.reader.tables.read(
    NODE_TABLES,
    (view) => readNodeStatus(view, endpoint),
  );
  return {
    hostname: null,
    address: endpoint.host,
    // The crawl forgets a node, and so its last test, once it has long been missing.
    status: STATUSES[failure === null && last_tested !== null ? status : "down"],
    data: nodeArray((await published.locate([node]))[0]!, lastSpan?.first_seen),
    bitcoin_address: "",
    url: "",
    verified: false,
    mbps: null,
  };
}

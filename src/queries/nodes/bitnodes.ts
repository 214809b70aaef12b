/**
 * Gives the census in the shapes of Bitnodes' API v1. An unknown value is null, but unknown coordinates are 0.0, as
 * theirs are.
 */
import { DAY_MS, isoTime } from "../../base/days.ts";
import { rawJson } from "../../base/json.ts";
import { type Endpoint, formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import type { Condition } from "../../store/query.ts";
import { NODES_CENSUS, NODES_SEEN } from "../../tables/census.ts";
import { NODES_SPANS } from "../../tables/census_past.ts";
import { readLastRun, readRuns, type Run } from "../census_tables.ts";
import { NotPublishedError } from "../parts.ts";
import type { PastNodeRow, Published } from "../published.ts";
import { IS_FULL_COUNT, isFullCount } from "../record/day_runs.ts";
import { IS_OPEN } from "../record/spans.ts";
import type { TableReader } from "../store_reader.ts";
import { NODE_TABLES, readNodeStatus } from "./node.ts";
import { lastRunIn, NotRecordedError, type PastRoster, ROSTER_TABLES, rosterOfRun } from "./past_roster.ts";

/** Bitnodes listed its snapshots for this long. An older one is still served by its timestamp. */
const LISTED_MS = 60 * DAY_MS;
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

/** The crawl keeps no connection open, so Bitnodes' "connected since" is the start of the node's span. */
function nodeArray(node: PastNodeRow, since: string | undefined): unknown[] {
  const isOnion = node.network === "onion";
  const asn = isOnion ? "TOR" : node.asn ? `AS${node.asn}` : null;
  const operator = isOnion ? "Tor network" : node.as_name ?? null;
  const services = rawJson(String(BigInt.asUintN(64, node.services)));
  const claims = [
    node.protocol_version,
    node.user_agent,
    since ? secondsOf(since) : null,
    services,
    node.height ?? null,
  ];
  const unknown = { hostname: null, city: null, timeZone: null };
  const place = [unknown.city, node.country ?? null, NO_COORDINATE, NO_COORDINATE, unknown.timeZone];
  return [...claims, unknown.hostname, ...place, asn, operator];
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
 * Reads the last complete run, or the one that finished in the second `timestamp`. Bitnodes' shape cannot say that a
 * count is partial, so no partial run is a snapshot.
 */
export async function readSnapshot(published: Published, timestamp: number | undefined): Promise<Snapshot> {
  const { isLatest, ...snapshot } = await published.reader.tables.read([...ROSTER_TABLES, NODES_SEEN], async (view) => {
    const latest = await readLastRun(view);
    if (latest === undefined) throw new NotPublishedError("census", "crawl");
    const fromMs = timestamp === undefined ? 0 : 1000 * timestamp;
    const toMs = timestamp === undefined ? Infinity : fromMs + 999;
    const run = await lastRunIn(view, fromMs, toMs, IS_FULL_COUNT);
    if (run === undefined && timestamp === undefined) throw new NotPublishedError("complete census", "crawl");
    if (run === undefined) throw new NotRecordedError("No complete run finished in that second");
    if (run.run_id !== latest.run_id) return { ...await rosterOfRun(view, run), isLatest: false };
    const spans = run.has_spans ? await view.select(NODES_SPANS, { where: [IS_OPEN], unordered: true }) : [];
    return { run, roster: await view.select(NODES_SEEN), spans, isLatest: true };
  });
  return isLatest ? await published.addPlacesToRun(snapshot) : snapshot;
}

/** Lists the newest snapshots first. `page` counts from 1. */
export function listSnapshots(
  reader: TableReader,
  { page, limit }: { page: number; limit: number },
): Promise<{ count: number; heads: ReturnType<typeof headOf>[] }> {
  return reader.read([NODES_CENSUS, NODES_SEEN], async (view) => {
    const latest = await readLastRun(view);
    if (!latest?.has_spans) {
      const heads = latest !== undefined && isFullCount(latest) ? [headOf(latest)] : [];
      return { count: heads.length, heads: page === 1 ? heads : [] };
    }
    const since = isoTime(Date.parse(latest.finished_at) - LISTED_MS);
    const where: Condition[] = [["finished_at", ">=", since], () => "has_spans", IS_FULL_COUNT];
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
    data: nodeArray((await published.addPlaces([node]))[0]!, lastSpan?.first_seen),
    bitcoin_address: "",
    url: "",
    verified: false,
    mbps: null,
  };
}

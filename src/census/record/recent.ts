/** Reads the recent runs and spans, from which the known nodes and their uptimes are computed. */
import { isoTime } from "../../base/days.ts";
import { formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import type { Scopes } from "../../queries/record/scope.ts";
import { IS_OPEN, spansSince } from "../../queries/record/spans.ts";
import {
  IS_RECORDED,
  type NodeRecord,
  RECORDED_RUN_COLUMNS,
  type RecordedRun,
  recordedRunOf,
  REMEMBERED_MS,
  spanTimes,
  STANDS_MS_MAX,
  untestedTimes,
} from "../../queries/record/timeline.ts";
import type { View, Writer } from "../../store/view.ts";
import { type HistoryRow, NODES_CENSUS, NODES_HISTORY, type StoredRun } from "../../tables/census.ts";
import { NODES_SPANS, NODES_UNTESTED, type SpanRow } from "../../tables/census_past.ts";
import type { RecordCache } from "./record_cache.ts";
import { readRun } from "./runs.ts";

/** Runs up to this old can affect the uptimes of the last 30 days. */
export const RUNS_KEPT_MS = REMEMBERED_MS + STANDS_MS_MAX;
/** A node counts as down for 30 days after a span ends, so spans are needed for 30 days longer than runs. */
export const SPANS_KEPT_MS = RUNS_KEPT_MS + REMEMBERED_MS;

const REPORTED_COLUMNS = ["network", "user_agent", "protocol_version", "services", "height", "chain"] as const;
const KNOWN_NODE_COLUMNS = [
  "host",
  "port",
  ...REPORTED_COLUMNS,
  "first_seen",
  "last_seen",
  "last_tested",
  "failure",
] as const;

/** Holds what a node said when it last answered, and how its last test went. */
export type KnownNode = Pick<HistoryRow, typeof KNOWN_NODE_COLUMNS[number]>;

/** Holds the stored history as of the latest run. The maps are keyed by address. */
export interface RecentPast {
  readonly runs: readonly RecordedRun[];
  readonly records: Map<string, NodeRecord>;
  readonly isFromCache: boolean;
  readonly openSpans: ReadonlyMap<string, SpanRow>;
  readonly known: ReadonlyMap<string, KnownNode>;
}

export const emptyRecord = (): NodeRecord => ({ spans: [], untested: [] });

/** Reads the nodes that answered in the 30 days up to the latest run. */
export function readKnownNodes(view: View): Promise<KnownNode[]> {
  return view.select(NODES_HISTORY, { columns: KNOWN_NODE_COLUMNS, unordered: true });
}

export async function readRecentRuns(view: View, latestMs: number, scopes: Scopes): Promise<RecordedRun[]> {
  const where = [["finished_at", ">=", isoTime(latestMs - RUNS_KEPT_MS)], IS_RECORDED] as const;
  const rows = await view.select(NODES_CENSUS, { columns: RECORDED_RUN_COLUMNS, where });
  return rows.map((row) => recordedRunOf(row, scopes));
}

/** A node's intervals do not overlap, so sorting their starts and ends as one list keeps each pair together. */
const ascending = (a: number, b: number): number => a - b;

/**
 * Adds the intervals that end at `sinceMs` or later to `records`, which must hold only intervals that ended earlier.
 */
async function addRecordsSince(view: View, records: Map<string, NodeRecord>, sinceMs: number): Promise<void> {
  const spans = view.pages(NODES_SPANS, {
    columns: ["host", "port", "first_seen", "last_seen"],
    where: spansSince(isoTime(sinceMs)),
    unordered: true,
  });
  for await (const page of spans) {
    for (const span of page) {
      records.getOrInsertComputed(formatEndpoint(span), emptyRecord).spans.push(...spanTimes(span));
    }
  }
  for await (
    const page of view.pages(NODES_UNTESTED, { where: [["last_run", ">=", isoTime(sinceMs)]], unordered: true })
  ) {
    for (const row of page) records.get(formatEndpoint(row))?.untested.push(...untestedTimes(row));
  }
  for (const { spans, untested } of records.values()) {
    spans.sort(ascending);
    untested.sort(ascending);
  }
}

export async function readRecentRecords(view: View, latestMs: number): Promise<Map<string, NodeRecord>> {
  const records = new Map<string, NodeRecord>();
  await addRecordsSince(view, records, latestMs - SPANS_KEPT_MS);
  return records;
}

/**
 * Returns the cached records, with what other data folders have published since. Returns undefined if the cache belongs
 * to no run in this store, or if one of its open spans ended too long ago to be among those that are read.
 */
async function readUpdatedCache(view: View, cache: RecordCache): Promise<Map<string, NodeRecord> | undefined> {
  const runId = cache.runId();
  const cached = runId === undefined ? undefined : await readRun(view, runId);
  if (!cached?.has_spans) return undefined;
  const sinceMs = Date.parse(cached.finished_at) - STANDS_MS_MAX;
  const records = cache.read();
  const openSince = records.values().filter(({ spans }) => spans.at(-1) === Infinity)
    .map(({ spans }) => ({ spans, firstMs: spans.at(-2)! })).toArray();
  for (const { spans, untested } of records.values()) {
    for (const times of [spans, untested]) while (times.at(-1)! >= sinceMs) times.length -= 2;
  }
  await addRecordsSince(view, records, sinceMs);
  const hasAllSpans = openSince.every(({ spans, firstMs }) => spans.includes(firstMs));
  return hasAllSpans ? records : undefined;
}

/** Reads, by address, the last span of each node that answered in the 30 days up to `latestMs`. */
export async function readLastSpans(view: View, latestMs: number): Promise<Map<string, SpanRow>> {
  const last = new Map<string, SpanRow>();
  const where = spansSince(isoTime(latestMs - REMEMBERED_MS + 1));
  for await (const page of view.pages(NODES_SPANS, { where, unordered: true })) {
    for (const span of page) {
      const address = formatEndpoint(span);
      if (span.first_seen > (last.get(address)?.first_seen ?? "")) last.set(address, span);
    }
  }
  return last;
}

async function readOpenSpans(writer: Writer): Promise<Map<string, SpanRow>> {
  const open = new Map<string, SpanRow>();
  const duplicates: SpanRow[] = [];
  for (const span of await writer.select(NODES_SPANS, { where: [IS_OPEN], unordered: true })) {
    if (open.getOrInsert(formatEndpoint(span), span) !== span) duplicates.push(span);
  }
  // ClickHouse has no locks, so two boxes that publish at once can each begin a span for a node.
  if (duplicates.length > 0) await writer.change([NODES_SPANS, duplicates.map((before) => ({ before }))]);
  return open;
}

/**
 * Rebuilds a known node from its last span. `stored` is its `nodes_history` row from a withdrawn run, if there is one.
 */
function knownNodeOf(span: SpanRow, record: NodeRecord, stored: KnownNode | undefined, latest: string): KnownNode {
  const { host, port, network, user_agent, protocol_version, services, chain, last_seen } = span;
  const firstSpan = isoTime(record.spans[0]!);
  return {
    ...{ host, port, network, user_agent, protocol_version, services, height: null, chain },
    first_seen: stored !== undefined && stored.first_seen < firstSpan ? stored.first_seen : firstSpan,
    last_seen: last_seen ?? latest,
    last_tested: latest,
    failure: last_seen === null ? null : stored?.failure ?? "Unexpected",
  };
}

/**
 * Reads the known nodes. A node whose `nodes_history` row is lost, or comes from a withdrawn run, is rebuilt from its
 * last span.
 */
async function readOrRebuildKnownNodes(
  view: View,
  { finished_at }: StoredRun,
  records: ReadonlyMap<string, NodeRecord>,
): Promise<Map<string, KnownNode>> {
  const latestMs = Date.parse(finished_at);
  const stored = new Map((await readKnownNodes(view)).map((node) => [formatEndpoint(node), node]));
  const known = new Map(stored.entries().filter(([, { last_tested }]) => last_tested <= finished_at));
  const lacksHistoryRow = ([address, { spans }]: [string, NodeRecord]): boolean =>
    !known.has(address) && latestMs - spans.at(-1)! < REMEMBERED_MS;
  if (!records.entries().some(lacksHistoryRow)) return known;
  for (const [address, span] of await readLastSpans(view, latestMs)) {
    const record = records.get(address);
    if (record === undefined || known.has(address)) continue;
    known.set(address, knownNodeOf(span, record, stored.get(address), finished_at));
  }
  return known;
}

/** Tells whether the records have exactly these spans open. They do not if the store's spans were edited by hand. */
function hasOpenSpans(records: ReadonlyMap<string, NodeRecord>, open: ReadonlyMap<string, SpanRow>): boolean {
  let count = 0;
  for (const [address, { spans }] of records) {
    if (spans.at(-1) !== Infinity) continue;
    if (spans.at(-2) !== Date.parse(open.get(address)?.first_seen ?? "")) return false;
    count++;
  }
  return count === open.size;
}

export async function readRecentPast(
  writer: Writer,
  latest: StoredRun | undefined,
  { scopes, cache }: { scopes: Scopes; cache: RecordCache },
): Promise<RecentPast> {
  const latestMs = latest === undefined ? 0 : Date.parse(latest.finished_at);
  const openSpans = await readOpenSpans(writer);
  const isCurrent = latest !== undefined && cache.runId() === latest.run_id;
  const cached = isCurrent ? cache.read() : await readUpdatedCache(writer, cache);
  const records = cached !== undefined && hasOpenSpans(cached, openSpans)
    ? cached
    : await readRecentRecords(writer, latestMs);
  const isFromCache = isCurrent && records === cached;
  const known = latest === undefined ? new Map() : await readOrRebuildKnownNodes(writer, latest, records);
  return { runs: await readRecentRuns(writer, latestMs, scopes), records, isFromCache, openSpans, known };
}

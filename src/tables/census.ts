import { declareTable, type RowOf } from "../store/declaration.ts";

export const NODES_CENSUS = declareTable({
  name: "nodes_census",
  about: "A row for each run. Check `complete` before you quote `reachable`.",
  publication: "appended",
  key: ["run_id"],
  order: ["finished_at", "run_id"],
  indexes: { by_finish: ["finished_at", "run_id", "complete", "has_spans", "stands_until", "scope_id", "left_out"] },
  columns: {
    run_id: { type: "text" },
    started_at: { type: "time" },
    finished_at: { type: "time" },
    reachable: { type: "int", about: "nodes that completed a handshake" },
    candidates: { type: "int", about: "addresses to dial" },
    tested: { type: "int" },
    located: { type: "int", about: "nodes with a country" },
    onion_candidates: { type: "int" },
    i2p_candidates: { type: "int" },
    complete: { type: "boolean" },
    summary: { type: "json", about: "what `crawl` printed" },
    recheck: { type: "boolean", default: false, since: 1 },
    nodes_joined: { type: "int", nullable: true, since: 1, about: "null with no earlier run to compare" },
    nodes_left: { type: "int", nullable: true, since: 1 },
    has_spans: { type: "boolean", default: false, since: 2, about: "whether `nodes_spans` holds its roster" },
    stands_until: {
      type: "time",
      nullable: true,
      since: 3,
      about: "until when its result for a node holds, unless the node is tested again; null if the spans lack the run",
    },
    scope_id: { type: "text", nullable: true, since: 3, about: "its row in `nodes_scopes`; null if not recorded" },
    left_out: {
      type: "int",
      nullable: true,
      since: 3,
      about: "nodes outside its scope that are up by another run's result, which still stands",
    },
  },
});

const SERVICES = { type: "bigint", about: "all 64 bits, so it is negative when bit 63 is set" } as const;
const HEIGHT = { type: "int", nullable: true, about: "null if the node gave none" } as const;
const UPTIME = { type: "float", nullable: true } as const;

export const NODES_SEEN = declareTable({
  name: "nodes_seen",
  about: "The nodes of the latest run.",
  publication: "replaced",
  committedBy: NODES_CENSUS,
  key: ["host", "port"],
  columns: {
    host: { type: "text" },
    port: { type: "int" },
    network: { type: "text", clickhouse: "LowCardinality(String)", about: "`ipv4`, `ipv6`, `onion`, `i2p` or `cjdns`" },
    user_agent: { type: "text" },
    client: { type: "text" },
    client_version: { type: "text", nullable: true },
    protocol_version: { type: "int" },
    services: SERVICES,
    height: HEIGHT,
    latency_ms: { type: "int", about: "from the dial to the end of the handshake" },
    country: { type: "text", nullable: true, about: "ISO 3166 alpha-2" },
    asn: { type: "uint32", nullable: true },
    as_name: { type: "text", nullable: true },
    seen_at: { type: "time" },
    transport: { type: "text", nullable: true, since: 1, about: "`v1` or `v2`, whichever worked" },
    chain: {
      type: "text",
      nullable: true,
      since: 2,
      about: "`same`, `behind` or `other`, as it claims; null if not learnt",
    },
    fork_height: {
      type: "int",
      nullable: true,
      since: 2,
      about: "for `other`: the last block that it shares with ours",
    },
  },
});

export const NODES_HISTORY = declareTable({
  name: "nodes_history",
  about: "Each node that answered in the last 30 days. What it says of itself is as of `last_seen`.",
  publication: "replaced",
  committedBy: NODES_CENSUS,
  key: ["host", "port"],
  columns: {
    host: { type: "text" },
    port: { type: "int" },
    network: { type: "text" },
    user_agent: { type: "text" },
    protocol_version: { type: "int" },
    services: SERVICES,
    height: HEIGHT,
    first_seen: { type: "time" },
    last_seen: { type: "time" },
    last_tested: { type: "time" },
    failure: { type: "text", nullable: true, about: "null if it answered its last test" },
    uptime_2h: {
      ...UPTIME,
      about: "the share of the tested time that it was up, from 0 to 1; null if none was tested",
    },
    uptime_8h: UPTIME,
    uptime_1d: UPTIME,
    uptime_7d: UPTIME,
    uptime_30d: UPTIME,
    tests_30d: { type: "int", about: "the runs that count it as up or down" },
    checks: { type: "text", about: "empty, once a crawl has moved it into `nodes_spans`" },
    chain: { ...NODES_SEEN.columns.chain, since: 3 },
  },
});

export const NODES_NETWORKS = declareTable({
  name: "nodes_networks",
  about: "A row for each network in each run.",
  publication: "appended",
  committedBy: NODES_CENSUS,
  key: ["run_id", "network"],
  order: ["finished_at", "run_id", "network"],
  columns: {
    run_id: { type: "text" },
    finished_at: { type: "time" },
    network: { type: "text" },
    dialed: { type: "boolean" },
    candidates: { type: "int" },
    tested: { type: "int" },
    reachable: { type: "int", nullable: true, about: "null where `dialed` is false" },
    complete: { type: "boolean" },
    nodes_joined: { type: "int", nullable: true },
    nodes_left: { type: "int", nullable: true },
  },
});

export const CENSUS_TABLES = [NODES_SEEN, NODES_CENSUS, NODES_NETWORKS, NODES_HISTORY];

export type ChainAgreement = "same" | "behind" | "other";
export type NodeRow = RowOf<typeof NODES_SEEN>;
export type HistoryRow = RowOf<typeof NODES_HISTORY>;
export type NetworkRow = RowOf<typeof NODES_NETWORKS>;
export type StoredRun = RowOf<typeof NODES_CENSUS>;

/**
 * Returns a run's summary as the store keeps it. Anyone may read that, so it leaves out the store's name and the
 * bootstrap errors, which name hosts, users and files.
 */
export function publicSummary(
  summary: { published_to?: unknown; bootstrap?: Readonly<Record<string, object>> },
): object {
  const { published_to: _store, bootstrap, ...rest } = summary;
  const counts = Object.entries(bootstrap ?? {}).map(([name, report]) => {
    const { errors, ...figures }: { errors?: readonly string[] } = report;
    return [name, { ...errors && { failed: errors.length > 0 }, ...figures }];
  });
  return { ...rest, ...bootstrap && { bootstrap: Object.fromEntries(counts) } };
}

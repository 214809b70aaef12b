import { countBy, type Counts, median, ranked } from "../../base/counts.ts";
import { seconds } from "../../base/text.ts";
import { type Endpoint, PEER_NETWORKS, type PeerNetwork } from "../../bitcoin/p2p/endpoint.ts";
import { serviceBits, serviceName } from "../../bitcoin/p2p/services.ts";
import { classifyClientCached } from "../../bitcoin/p2p/user_agent.ts";
import type { Geo } from "../../geo/geo.ts";
import { valuesOf } from "../../queries/record/dimensions.ts";
import type { NodeRow } from "../../tables/census.ts";
import type { Dimension } from "../../tables/census_past.ts";
import type { BootstrapReport } from "../schedule/bootstrap.ts";
import type { RunRecord } from "../crawl_state.ts";
import { BOOTSTRAP_SOURCES, type Candidate } from "../schedule/dial_queue.ts";
import type { ShortDeadlineReport } from "../schedule/short_deadline.ts";
import { type Diversity, diversityOf } from "./diversity.ts";
import type { DialFailure, Reachable } from "../net/outcome.ts";

export interface NetworkCounts {
  /** False for a network whose addresses are only counted. */
  readonly dialed: boolean;
  readonly candidates: number;
  readonly tested: number;
  /** Null if it is not dialled. */
  readonly reachable: number | null;
  readonly complete: boolean;
  /** `joined` and `left` are null if there is no earlier run to compare with. */
  readonly joined: number | null;
  readonly left: number | null;
}

/** What `crawl` prints. */
export interface CrawlSummary {
  readonly run_id: string;
  readonly network: string;
  readonly settings_id: string;
  readonly started_at: string;
  readonly finished_at: string;
  readonly duration_s: number;
  readonly sweep_s: number;
  readonly resumed: boolean;
  readonly recheck: boolean;
  readonly complete: boolean;
  readonly incomplete_because: readonly string[];
  /** The IP families to which this box has no route at all. They count as not dialled. */
  readonly unroutable_networks: readonly PeerNetwork[];
  readonly candidates: number;
  readonly dialed: number;
  readonly tested: number;
  readonly reachable: number;
  readonly reachable_pct: number;
  readonly joined: number | null;
  readonly left: number | null;
  /** The nodes outside its scope that are up by another run's result. Null unless it was published as the latest run. */
  readonly left_out: number | null;
  readonly left_out_by_network: Counts;
  readonly by_network: Readonly<Record<PeerNetwork, NetworkCounts>>;
  readonly located: number;
  /** Present if some places are from the `ipinfo` table. */
  readonly uses_ipinfo?: true;
  readonly onion_candidates: number;
  readonly i2p_candidates: number;
  readonly cjdns_candidates: number;
  readonly undialed_networks_capped: boolean;
  readonly median_latency_ms: number | null;
  /** The median of the nodes' clocks minus this box's. */
  readonly clock_offset_s: number | null;
  readonly failures: Counts;
  readonly stalled_handshakes: number;
  /** Null if `--connect-timeout-ms` or `--proxy` gave every dial the full deadline. */
  readonly short_deadline: ShortDeadlineReport | null;
  readonly not_tested: Counts;
  readonly reachable_by_network: Counts;
  readonly clients: Counts;
  readonly client_versions: Counts;
  readonly client_releases: Counts;
  /** Of the nodes whose chain was learnt. */
  readonly chains: Counts;
  /** The nodes on other chains, by the last height that they share with ours. */
  readonly fork_heights: Counts;
  readonly client_tags: Counts;
  readonly protocol_versions: Counts;
  readonly features: Counts;
  readonly service_bits: Counts;
  readonly countries: Counts;
  readonly transports: Counts;
  readonly diversity: Diversity;
  readonly discovery: {
    readonly unique_addresses_found: number;
    readonly addresses_disclosed: number;
    readonly peers_sharing: number;
    readonly late_peers: number;
    /** The pool of waiting connections was full, or the run was a recheck. */
    readonly late_peers_not_awaited: number;
    readonly late_peers_abandoned: number;
  };
  readonly bootstrap: Readonly<Record<string, BootstrapReport>>;
  /** Null for a sample, and for a run that was refused. */
  readonly published_to: string | null;
}

export interface Census {
  readonly run: RunRecord;
  readonly candidates: readonly Candidate[];
  readonly summary: CrawlSummary;
  readonly roster: readonly NodeRow[];
}

export function nodeRow({ host, port, network }: Endpoint, node: Reachable, geo: Geo): NodeRow {
  const client = classifyClientCached(node.userAgent);
  const place = geo.lookup({ network, host });
  return {
    host,
    port,
    network,
    user_agent: node.userAgent,
    client: client.name,
    client_version: client.version,
    protocol_version: node.protocolVersion,
    services: BigInt.asIntN(64, BigInt(node.services)),
    height: node.height < 0 ? null : node.height,
    latency_ms: node.latencyMs,
    country: place.country ?? null,
    asn: place.asn ?? null,
    as_name: place.asName ?? null,
    seen_at: new Date(node.seenAtMs).toISOString(),
    transport: node.transport,
    chain: node.chain ?? null,
    fork_height: node.forkHeight ?? null,
  };
}

type Breakdowns = Pick<
  CrawlSummary,
  | "clients"
  | "client_versions"
  | "client_releases"
  | "chains"
  | "fork_heights"
  | "client_tags"
  | "protocol_versions"
  | "features"
  | "service_bits"
  | "countries"
  | "transports"
  | "diversity"
>;

function breakdowns(roster: readonly NodeRow[]): Breakdowns {
  const countsOf = (dimension: Dimension): Counts => countBy(roster.flatMap((row) => valuesOf(row, dimension)));
  const bits = roster.map((row) => serviceBits(row.services));
  return {
    clients: countsOf("client"),
    // This grouping is node-crawler's, which `/nodes` gives too. It does not tell Knots apart by version.
    client_versions: countBy(roster.map((row) => classifyClientCached(row.user_agent).series)),
    client_releases: countsOf("client_version"),
    chains: countBy(roster.flatMap((row) => row.chain ?? [])),
    fork_heights: countBy(roster.flatMap((row) => row.fork_height?.toString() ?? [])),
    client_tags: countsOf("tag"),
    protocol_versions: countBy(roster.map((row) => String(row.protocol_version))),
    features: countBy(bits.flatMap((set) => [...new Set(set.map((bit) => serviceName(bit) ?? "(other bits)"))])),
    service_bits: countsOf("service"),
    countries: countBy(roster.flatMap((row) => row.country ?? []), Infinity),
    transports: countBy(roster.map((row) => row.transport!)),
    diversity: diversityOf(roster),
  };
}

function wasDialled(run: RunRecord, network: PeerNetwork): boolean {
  return run.dialledNetworks.includes(network) && !run.unroutableNetworks?.includes(network);
}

/** The networks of a recheck that its census did not cover in full. */
function inheritedGaps(run: RunRecord): PeerNetwork[] {
  const uncovered = [...run.basis?.incomplete ?? [], ...run.basis?.unroutableNetworks ?? []];
  return PEER_NETWORKS.filter((network) => uncovered.includes(network) && wasDialled(run, network));
}

function incompleteBecause(run: RunRecord, notTested: number): string[] {
  const reasons = [
    run.cutShortBy,
    run.capped && "cap",
    notTested && "not tested",
    run.seedsFileFailed && "seeds file",
    inheritedGaps(run).length && "last census",
  ];
  return reasons.filter((reason) => typeof reason === "string");
}

function networkCounts(run: RunRecord, all: readonly Candidate[], network: PeerNetwork): NetworkCounts {
  const own = all.filter((candidate) => candidate.network === network);
  const count = (kind: string): number => own.filter(({ outcome }) => outcome?.kind === kind).length;
  const [dialed, tested] = [wasDialled(run, network), count("reachable") + count("failed")];
  // A run that was cut short may have missed addresses on any network.
  const gaps = run.cutShortBy !== undefined || run.cappedNetworks.includes(network) ||
    run.seedsFileFailed || inheritedGaps(run).includes(network);
  return {
    dialed,
    candidates: dialed ? own.length : run.basis?.candidates[network] ?? own.length,
    tested,
    reachable: dialed ? count("reachable") : null,
    complete: dialed && tested === own.length && !gaps,
    joined: null,
    left: null,
  };
}

/** Every figure is counted from the candidates' outcomes, so a resumed run sums up like an unbroken one. */
export function summarize(
  run: RunRecord,
  all: readonly Candidate[],
  { networkId, geo }: { networkId: string; geo: Geo },
): Census {
  const candidates = all.filter(({ network }) => wasDialled(run, network));
  const nodes: Reachable[] = [];
  const roster: NodeRow[] = [];
  const failures: DialFailure[] = [];
  for (const candidate of candidates) {
    const { outcome } = candidate;
    if (outcome?.kind === "reachable") {
      nodes.push(outcome);
      roster.push(nodeRow(candidate, outcome, geo));
    } else if (outcome !== undefined) failures.push(outcome);
  }
  const notTested = failures.filter(({ kind }) => kind === "untested");
  const dialed = nodes.length + failures.length;
  const known = run.basis?.candidates ?? countBy(all.map(({ network }) => network));
  const networks = PEER_NETWORKS.map((network) => [network, networkCounts(run, all, network)]);
  const byNetwork: CrawlSummary["by_network"] = Object.fromEntries(networks);
  const reasons = incompleteBecause(run, notTested.length);
  const summary: CrawlSummary = {
    run_id: run.runId,
    network: networkId,
    settings_id: run.settingsId,
    started_at: new Date(run.startedAtMs).toISOString(),
    finished_at: new Date(run.finishedAtMs!).toISOString(),
    duration_s: seconds(run.spentMs),
    sweep_s: seconds(run.diallingMs),
    resumed: run.sittings > 1,
    recheck: run.basis !== undefined,
    complete: reasons.length === 0,
    incomplete_because: reasons,
    unroutable_networks: run.unroutableNetworks ?? [],
    candidates: candidates.length,
    dialed,
    tested: dialed - notTested.length,
    reachable: nodes.length,
    reachable_pct: dialed === 0 ? 0 : Math.round(1000 * nodes.length / dialed) / 10,
    joined: null,
    left: null,
    left_out: null,
    left_out_by_network: {},
    by_network: byNetwork,
    located: roster.filter((row) => row.country !== null).length,
    onion_candidates: known.onion ?? 0,
    i2p_candidates: known.i2p ?? 0,
    cjdns_candidates: known.cjdns ?? 0,
    undialed_networks_capped: run.countCapped,
    median_latency_ms: median(nodes.map((node) => node.latencyMs)),
    clock_offset_s: median(nodes.map((node) => node.clockOffsetS)),
    // For compatibility with the btz crawler, a stalled handshake is reported as a ConnectTimeout.
    failures: countBy(failures.map(({ reason }) => reason === "HandshakeTimeout" ? "ConnectTimeout" : reason)),
    stalled_handshakes: failures.filter(({ reason }) => reason === "HandshakeTimeout").length,
    short_deadline: run.shortDeadline ?? null,
    not_tested: countBy(notTested.map(({ reason }) => reason)),
    reachable_by_network: ranked(
      Object.entries(byNetwork).flatMap(([name, { reachable }]) => reachable ? [[name, reachable]] : []),
    ),
    ...breakdowns(roster),
    discovery: {
      unique_addresses_found: candidates.filter(({ source }) => !BOOTSTRAP_SOURCES.has(source)).length,
      addresses_disclosed: nodes.reduce((sum, node) => sum + node.disclosed, 0),
      peers_sharing: nodes.filter((node) => node.disclosed > 0).length,
      late_peers: run.latePeers,
      late_peers_not_awaited: run.latePeersTurnedAway,
      late_peers_abandoned: run.latePeersAbandoned,
    },
    bootstrap: run.bootstrap,
    published_to: null,
  };
  return { run, candidates: all, summary, roster };
}

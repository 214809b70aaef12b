import { isoTime } from "../base/days.ts";
import { type Endpoint, formatEndpoint } from "../bitcoin/p2p/endpoint.ts";
import { serviceBits, serviceName } from "../bitcoin/p2p/services.ts";
import type { HistoryRow, NodeRow } from "../tables/census.ts";
import { bootstrapFromList, runUnsavedCrawl } from "./crawl.ts";
import { type Candidate, SEED } from "./schedule/dial_queue.ts";
import type { CrawlMemory } from "./history/memory.ts";
import type { CrawlJob } from "./run.ts";
import { nodeRow } from "./summary/summary.ts";

type Status = "reachable" | "failed" | "not tested";

/** Says what earlier crawls recorded about an address. */
export interface CensusView {
  readonly status: Status | "never heard of";
  readonly reason: string | null;
  readonly as_of: string | null;
  readonly history: Partial<HistoryRow> | null;
}

/** `probe` prints this summary. */
export interface ProbeSummary {
  readonly address: string;
  readonly status: Status;
  readonly reason: string | null;
  /** A census would publish this row for the node. */
  readonly node: (NodeRow & { readonly features: readonly string[] }) | null;
  readonly census: CensusView;
}

export const NEVER_HEARD_OF: CensusView = { status: "never heard of", reason: null, as_of: null, history: null };

/** Describes a node that has answered a crawl in the last 30 days. */
export function describeKnownNode(node: HistoryRow): CensusView {
  const history = Object.fromEntries(Object.entries(node).filter(([key]) => /_seen$|^uptime|^tests/.test(key)));
  return {
    status: node.failure === null ? "reachable" : "failed",
    reason: node.failure,
    as_of: node.last_tested,
    history,
  };
}

/** Describes an address that has no history row, and that only the crawl's state can know of. */
export function describeUnreachedAddress(memory: CrawlMemory, endpoint: Endpoint): CensusView {
  if (memory.wasReached(endpoint)) return { status: "reachable", reason: null, as_of: null, history: null };
  const address = memory.address(endpoint);
  if (address === undefined) return NEVER_HEARD_OF;
  const as_of = isoTime(address.run_ms);
  return {
    status: address.tested ? "failed" : "not tested",
    reason: address.reason ?? "NotDialed",
    as_of,
    history: null,
  };
}

/** Tests some addresses by running a crawl that has no other candidate. One that may not be dialled is left out. */
export async function dialOnce(
  job: CrawlJob,
  endpoints: readonly Endpoint[],
  signal: AbortSignal,
): Promise<Map<string, Candidate>> {
  if (endpoints.length === 0) return new Map();
  const bootstraps = [bootstrapFromList("probe", SEED, endpoints, job)];
  const scope = { asksForAddresses: () => false, isNew: () => false };
  const { candidates } = await runUnsavedCrawl({ ...job, bootstraps }, scope, signal);
  return new Map(candidates.map((candidate) => [formatEndpoint(candidate), candidate]));
}

export async function probeNode(
  job: CrawlJob,
  endpoint: Endpoint,
  signal: AbortSignal,
): Promise<Omit<ProbeSummary, "census">> {
  const [candidate] = (await dialOnce(job, [endpoint], signal)).values();
  const address = formatEndpoint(endpoint);
  const outcome = candidate?.outcome;
  if (outcome?.kind !== "reachable") {
    return {
      address,
      status: outcome?.kind === "failed" ? "failed" : "not tested",
      reason: outcome?.reason ?? "Excluded",
      node: null,
    };
  }
  const row = nodeRow(candidate!, outcome, job.geo);
  const features = serviceBits(row.services).map((bit) => serviceName(bit) ?? `bit ${bit}`);
  return { address, status: "reachable", reason: null, node: { ...row, features } };
}

import { type Endpoint, formatEndpoint } from "../bitcoin/p2p/endpoint.ts";
import { serviceBits, serviceName } from "../bitcoin/p2p/services.ts";
import type { HistoryRow, NodeRow } from "../tables/census.ts";
import { unsavedCensus } from "./crawl.ts";
import { SEED } from "./schedule/dial_queue.ts";
import type { CrawlMemory } from "./history/memory.ts";
import type { CrawlJob } from "./run.ts";
import { nodeRow } from "./summary/summary.ts";

type Status = "reachable" | "failed" | "not tested";

/** What earlier crawls recorded about an address. */
export interface CensusView {
  readonly status: Status | "never heard of";
  readonly reason: string | null;
  readonly as_of: string | null;
  readonly history: Partial<HistoryRow> | null;
}

/** What `probe` prints. */
export interface ProbeSummary {
  readonly address: string;
  readonly status: Status;
  readonly reason: string | null;
  /** The row that a census would give it. */
  readonly node: (NodeRow & { readonly features: readonly string[] }) | null;
  readonly census: CensusView;
}

export const NEVER_HEARD_OF: CensusView = { status: "never heard of", reason: null, as_of: null, history: null };

/** For a node that has answered a crawl in the last 30 days. */
export function censusViewOfNode(node: HistoryRow): CensusView {
  const history = Object.fromEntries(Object.entries(node).filter(([key]) => /_seen$|^uptime|^tests/.test(key)));
  return {
    status: node.failure === null ? "reachable" : "failed",
    reason: node.failure,
    as_of: node.last_tested,
    history,
  };
}

/** For any other address, which only the crawl's state knows. */
export function censusViewOf(memory: CrawlMemory, endpoint: Endpoint): CensusView {
  if (memory.wasReached(endpoint)) return { status: "reachable", reason: null, as_of: null, history: null };
  const address = memory.address(endpoint);
  if (address === undefined) return NEVER_HEARD_OF;
  const as_of = new Date(address.run_ms).toISOString();
  return {
    status: address.tested ? "failed" : "not tested",
    reason: address.reason ?? "NotDialed",
    as_of,
    history: null,
  };
}

/** A census of one address. */
export async function probeNode(
  job: CrawlJob,
  endpoint: Endpoint,
  signal: AbortSignal,
): Promise<Omit<ProbeSummary, "census">> {
  const time = Math.floor(job.clock.wallMs() / 1000);
  const bootstraps = [{ name: "probe", source: SEED, parts: () => [{ find: () => [{ ...endpoint, time }] }] }];
  const scope = { asksForAddresses: () => false, isNew: () => false };
  const { candidates: [candidate] } = await unsavedCensus({ ...job, bootstraps }, scope, signal);
  const [address, outcome] = [formatEndpoint(endpoint), candidate?.outcome];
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

import { type Endpoint, formatEndpoint, type PeerNetwork } from "../bitcoin/endpoint.ts";
import type { HistoryRow, NodeRow } from "../store/census_store.ts";
import type { Candidate } from "./dial_queue.ts";
import { tally, uptimesOf, type WindowRuns, WINDOWS_MS, withCheck } from "./uptime.ts";

const DAY_MS = WINDOWS_MS["1d"];
export const FORGET_MS: number = WINDOWS_MS["30d"];

export interface Turnover {
  joined: number;
  left: number;
}

/** For a day, a node that is gone is tried in every run. Then, once an eighth of its absence has passed. */
export function isDue({ last_seen, last_tested }: HistoryRow, nowMs: number): boolean {
  const testedMs = Date.parse(last_tested);
  const absentMs = testedMs - Date.parse(last_seen);
  return absentMs < DAY_MS || nowMs - testedMs >= absentMs / 8;
}

export function endpointOf({ network, host, port }: Pick<NodeRow, "network" | "host" | "port">): Endpoint {
  return { network: network as PeerNetwork, host, port };
}

type Facts = Omit<HistoryRow, keyof ReturnType<typeof uptimesOf> | "tests_30d">;

function seenIn(node: NodeRow, old: HistoryRow | undefined): Omit<Facts, "checks"> {
  const { host, port, network, user_agent, protocol_version, services, height, seen_at } = node;
  const times = { first_seen: old?.first_seen ?? seen_at, last_seen: seen_at, last_tested: seen_at };
  return { host, port, network, user_agent, protocol_version, services, height, ...times, failure: null };
}

function completed(facts: Omit<Facts, "checks">, checks: string, runs: WindowRuns): HistoryRow {
  return { ...facts, ...uptimesOf(checks, runs), tests_30d: tally(checks, runs["30d"]).tested, checks };
}

/** The history of a store that has a roster, and nothing older. */
export function historyOfRoster(roster: readonly NodeRow[], runs: WindowRuns): HistoryRow[] {
  return roster.map((node) => completed(seenIn(node, undefined), "1u", runs));
}

export interface FinishedRun {
  readonly roster: readonly NodeRow[];
  readonly candidates: readonly Candidate[];
  readonly finishedAtMs: number;
  /** This run among them. */
  readonly windowRuns: WindowRuns;
  readonly nodesMax: number;
}

/** Every node's history after one more run, and who joined and left each network in it. */
export function advanceHistory(
  before: readonly HistoryRow[],
  { roster, candidates, finishedAtMs, windowRuns, nodesMax }: FinishedRun,
): { rows: HistoryRow[]; turnover: Map<string, Turnover> } {
  const unseen = new Map(before.map((row) => [formatEndpoint(row), row]));
  const turnover = new Map<string, Turnover>();
  const count = (network: string, change: keyof Turnover): void => {
    if (!turnover.has(network)) turnover.set(network, { joined: 0, left: 0 });
    turnover.get(network)![change]++;
  };
  const runs = windowRuns["30d"];
  const rows = roster.map((node) => {
    const old = unseen.get(formatEndpoint(node));
    unseen.delete(formatEndpoint(node));
    if (old?.failure !== null) count(node.network, "joined");
    return completed(seenIn(node, old), withCheck(old?.checks ?? "", "u", runs), windowRuns);
  });
  const failures = new Map<string, string>();
  for (const candidate of unseen.size === 0 ? [] : candidates) {
    const { outcome } = candidate;
    if (outcome?.kind === "failed" && unseen.has(formatEndpoint(candidate))) {
      failures.set(formatEndpoint(candidate), outcome.reason);
    }
  }
  const last_tested = new Date(finishedAtMs).toISOString();
  const absent = Array.from(unseen, ([key, old]) => {
    const failure = failures.get(key);
    if (failure === undefined) return completed(old, withCheck(old.checks, "n", runs), windowRuns);
    if (old.failure === null) count(old.network, "left");
    return completed({ ...old, failure, last_tested }, withCheck(old.checks, "d", runs), windowRuns);
  });
  const remembered = absent.filter(({ last_seen }) => finishedAtMs - Date.parse(last_seen) < FORGET_MS)
    .sort((a, b) => Date.parse(b.last_seen) - Date.parse(a.last_seen)).slice(0, nodesMax);
  return { rows: rows.concat(remembered), turnover };
}

import { type Endpoint, formatEndpoint, type PeerNetwork } from "../../bitcoin/p2p/endpoint.ts";
import type { HistoryRow, NodeRow } from "../../tables/census.ts";
import type { UntestedRow } from "../../tables/census_past.ts";
import type { Candidate } from "../schedule/dial_queue.ts";
import {
  type Check,
  compactChecks,
  expandChecks,
  runsUntested,
  summarizeChecks,
  type Uptimes,
  type WindowRuns,
  windowRunsOf,
  WINDOWS_MS,
  withCheck,
} from "./uptime.ts";

const DAY_MS = WINDOWS_MS["1d"];
const FORGET_MS = WINDOWS_MS["30d"];

export interface History {
  /** When each run finished, oldest first. Each node's `checks` cover the same runs, newest first. */
  readonly finishTimesMs: readonly number[];
  readonly nodes: readonly HistoryRow[];
}

/**
 * The time before which history is dropped: 30 days back, counting a gap between runs as one day at most, so that a
 * single run with a clock far in the future cannot erase the history.
 */
function retentionStartMs(finishTimesMs: readonly number[]): number {
  let leftMs = FORGET_MS;
  for (let index = finishTimesMs.length - 1; index > 0; index--) {
    const gapMs = Math.min(DAY_MS, Math.max(0, finishTimesMs[index]! - finishTimesMs[index - 1]!));
    if (gapMs >= leftMs) return finishTimesMs[index]! - leftMs;
    leftMs -= gapMs;
  }
  return finishTimesMs[0]! - leftMs;
}

export function seenLately({ last_seen }: HistoryRow, nowMs: number): boolean {
  return nowMs - Date.parse(last_seen) < FORGET_MS;
}

/** Removes the runs dated after `limitMs`, with their results for each node. */
export function withoutRunsAfter(history: History, limitMs: number): History {
  const newestFirst = history.finishTimesMs.toReversed();
  const kept = newestFirst.filter((atMs) => atMs <= limitMs);
  if (kept.length === newestFirst.length) return history;
  const nodes = history.nodes.flatMap((node): HistoryRow[] => {
    const letters = [...expandChecks(node.checks, newestFirst.length)].filter((_, run) => newestFirst[run]! <= limitMs)
      .join("");
    if (!letters.includes("u")) return [];
    const tested = letters.search(/[ud]/);
    const corrected = (time: string, run: number): string =>
      Date.parse(time) <= limitMs ? time : new Date(kept[run]!).toISOString();
    return [{
      ...node,
      checks: compactChecks(letters),
      first_seen: corrected(node.first_seen, letters.lastIndexOf("u")),
      last_seen: corrected(node.last_seen, letters.indexOf("u")),
      last_tested: corrected(node.last_tested, tested),
      failure: letters[tested] === "u" ? null : node.failure ?? "Unexpected",
    }];
  });
  return { finishTimesMs: kept.toReversed(), nodes };
}

export interface Turnover {
  joined: number;
  left: number;
}

/**
 * Whether to dial a known node in this run. A missing node is dialled in every run for a day, and after that at
 * intervals of an eighth of the time that it has been missing.
 */
export function isDue({ last_seen, last_tested }: HistoryRow, nowMs: number): boolean {
  const testedMs = Date.parse(last_tested);
  const absentMs = testedMs - Date.parse(last_seen);
  return absentMs < DAY_MS || testedMs > nowMs || nowMs - testedMs >= absentMs / 8;
}

/** Whether a missing node has been left alone only about as long as `isDue` says. If it then fails, it was down meanwhile. */
function wasBackedOff({ last_seen, last_tested }: HistoryRow, nowMs: number): boolean {
  const testedMs = Date.parse(last_tested), absentMs = testedMs - Date.parse(last_seen);
  return absentMs >= DAY_MS && nowMs - testedMs <= absentMs / 4 + DAY_MS;
}

export function endpointOf({ network, host, port }: Pick<NodeRow, "network" | "host" | "port">): Endpoint {
  return { network: network as PeerNetwork, host, port };
}

type Facts = Omit<HistoryRow, keyof Uptimes | "tests_30d">;

function seenIn(node: NodeRow, old: HistoryRow | undefined): Omit<Facts, "checks"> {
  const { host, port, network, user_agent, protocol_version, services, height, seen_at } = node;
  const first_seen = old?.first_seen ?? seen_at;
  return {
    host,
    port,
    network,
    user_agent,
    protocol_version,
    services,
    height,
    first_seen,
    last_seen: seen_at,
    last_tested: seen_at,
    failure: null,
  };
}

function completed(facts: Omit<Facts, "checks">, checks: string, runs: WindowRuns, kept = Infinity): HistoryRow {
  return Object.assign({}, facts, summarizeChecks(checks, runs, kept));
}

/** Starts a history from a roster, for a store that has no history yet. */
export function historyOfRoster(roster: readonly NodeRow[], runs: WindowRuns): HistoryRow[] {
  return roster.map((node) => completed(seenIn(node, undefined), "1u", runs));
}

export interface FinishedRun {
  readonly roster: readonly NodeRow[];
  readonly candidates: readonly Candidate[];
  readonly finishedAtMs: number;
  readonly nodesMax: number;
}

/** Every node's history after one more run, who joined and left each network in it, and which were untested before it. */
export function advanceHistory(
  before: History,
  { roster, candidates, finishedAtMs, nodesMax }: FinishedRun,
): { history: History; turnover: Map<string, Turnover>; untested: UntestedRow[] } {
  const startMs = retentionStartMs([...before.finishTimesMs, finishedAtMs]);
  const finishTimesMs = [...before.finishTimesMs.filter((atMs) => atMs > startMs), finishedAtMs];
  const windowRuns = windowRunsOf(finishTimesMs, finishedAtMs);
  const unseen = new Map(before.nodes.map((row) => [formatEndpoint(row), row]));
  const turnover = new Map<string, Turnover>();
  const count = (network: string, change: keyof Turnover): void => {
    if (!turnover.has(network)) turnover.set(network, { joined: 0, left: 0 });
    turnover.get(network)![change]++;
  };
  const checked = (facts: Omit<Facts, "checks">, checks: string, check: Check): HistoryRow =>
    completed(facts, withCheck(checks, check), windowRuns, finishTimesMs.length);
  const untested: UntestedRow[] = [];
  const noteUntested = ({ host, port, checks }: HistoryRow, timesMs = before.finishTimesMs): void => {
    const runs = Math.min(runsUntested(checks), timesMs.length);
    if (runs === 0) return;
    const [first_run, last_run] = [-runs, -1].map((place) => new Date(timesMs.at(place)!).toISOString());
    untested.push({ host, port, first_run: first_run!, last_run: last_run! });
  };
  const rows = roster.map((node) => {
    const key = formatEndpoint(node), old = unseen.get(key);
    unseen.delete(key);
    if (old !== undefined) noteUntested(old);
    if (old?.failure !== null) count(node.network, "joined");
    return checked(seenIn(node, old), old?.checks ?? "", "u");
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
    if (failure === undefined) {
      const row = checked(old, old.checks, "n");
      // It is leaving `nodes_history`, which until now showed when it was last tested.
      if (!seenLately(old, finishedAtMs) && seenLately(old, before.finishTimesMs.at(-1)!)) {
        noteUntested(row, finishTimesMs);
      }
      return row;
    }
    if (old.failure === null) count(old.network, "left");
    if (!wasBackedOff(old, finishedAtMs)) noteUntested(old);
    return checked({ ...old, failure, last_tested }, old.checks, "d");
  });
  const remembered = absent.filter(({ last_seen }) => Date.parse(last_seen) > startMs)
    .sort((a, b) => Date.parse(b.last_seen) - Date.parse(a.last_seen)).slice(0, nodesMax);
  return { history: { finishTimesMs, nodes: rows.concat(remembered) }, turnover, untested };
}

import type { Clock } from "../base/clock.ts";
import type { Reporter } from "../base/reporter.ts";
import { grouped } from "../base/text.ts";
import type { Gossip } from "../bitcoin/p2p/addr.ts";
import { formatEndpoint } from "../bitcoin/p2p/endpoint.ts";
import type { Geo } from "../geo/geo.ts";
import type { KnownNode } from "./record/recent.ts";
import { type Bootstrap, BootstrapRunner } from "./schedule/bootstrap.ts";
import type { RunRecord } from "./crawl_state.ts";
import { type Candidate, NODE_SOURCES } from "./schedule/dial_queue.ts";
import type { OwnChain } from "./net/chain_check.ts";
import type { DialPath } from "./net/dialer.ts";
import { Frontier, type FrontierChanges } from "./schedule/frontier.ts";
import { CandidateCollector } from "./schedule/collector.ts";
import type { CrawlSettings } from "./settings.ts";
import { DialScheduler } from "./schedule/scheduler.ts";
import { recentNodeCounts, unroutableNetworksOf } from "./schedule/unroutable.ts";

const CHECKPOINT_MS = 1000;

export interface CrawlJob {
  readonly settings: CrawlSettings;
  readonly clock: Clock;
  readonly paths: readonly DialPath[];
  readonly bootstraps: readonly Bootstrap[];
  readonly geo: Geo;
  /** `ownChain` is undefined if the crawl has no access to the operator's node. */
  readonly ownChain?: OwnChain;
  readonly reporter: Reporter;
}

/** Limits address discovery. By default every node is asked for addresses, and all of them are accepted. */
export interface CrawlScope {
  readonly asksForAddresses?: (candidate: Candidate) => boolean;
  readonly isNew?: (entry: Gossip) => boolean;
}

export interface RunInProgress extends CrawlScope {
  readonly run: RunRecord;
  readonly candidates: Iterable<Candidate>;
  /** Earlier runs reached these nodes. A sample crawl has no history. */
  readonly history?: readonly KnownNode[];
  readonly checkpoint: (run: RunRecord, changes: FrontierChanges) => void;
}

/** Starts or resumes a run and takes it to its end. If interrupted, it checkpoints and throws the signal's reason. */
export async function crawlToEnd(
  { settings, clock, paths, bootstraps, ownChain, reporter }: CrawlJob,
  { run, candidates, checkpoint, asksForAddresses = () => true, isNew = () => true, history = [] }: RunInProgress,
  signal: AbortSignal,
): Promise<{ run: RunRecord; candidates: Candidate[] }> {
  const startedMs = clock.monotonicMs();
  const frontier = new Frontier(settings.candidatesMax, run.dialledNetworks);
  frontier.restore(candidates);
  const collector = new CandidateCollector(frontier, settings, {
    clock,
    isNew,
    staleSinceMs: run.basis?.finishedAtMs ?? 0,
  });
  const recentNodes = recentNodeCounts(history, run.startedAtMs);
  const answeredBefore = new Set(history.map(formatEndpoint));
  const scheduler = new DialScheduler({
    settings,
    clock,
    paths,
    frontier,
    collector,
    ownChain,
    asksForAddresses,
    isKnownNode: (candidate) => NODE_SOURCES.has(candidate.source) || answeredBefore.has(formatEndpoint(candidate)),
    recentNodes,
  });
  const stopBootstraps = new AbortController();
  const timeoutMs = settings.bootstrapTimeoutMs;
  const bootstrapping = new BootstrapRunner(bootstraps, { collector, reporter, timeoutMs }, stopBootstraps.signal);

  const currentRecord = (): RunRecord => ({
    ...run,
    sittings: run.sittings + 1,
    spentMs: run.spentMs + clock.monotonicMs() - startedMs,
    diallingMs: run.diallingMs + scheduler.diallingMs,
    latePeers: run.latePeers + scheduler.late.admitted,
    latePeersTurnedAway: run.latePeersTurnedAway + scheduler.late.turnedAway,
    latePeersAbandoned: scheduler.late.abandoned,
    shortDeadline: scheduler.shortDeadline?.reportAfter(run.shortDeadline),
    capped: run.capped || frontier.capped.some((network) => run.dialledNetworks.includes(network)),
    countCapped: run.countCapped || frontier.capped.some((network) => !run.dialledNetworks.includes(network)),
    cappedNetworks: [...new Set([...run.cappedNetworks, ...frontier.capped])],
    bootstrap: bootstrapping.reports,
    seedsFileFailed: bootstrapping.seedsFileFailed,
  });
  let checkpointedMs = startedMs;
  const onTick = (): void => {
    if (clock.monotonicMs() - checkpointedMs < CHECKPOINT_MS) return;
    checkpoint(currentRecord(), frontier.takeChanges());
    checkpointedMs = clock.monotonicMs();
    const detail = `${grouped(scheduler.reachable)} reachable, waiting on ${grouped(scheduler.waiting)} old nodes`;
    const total = Math.min(frontier.dialable, settings.dialsMax);
    reporter.progress({ phase: "crawl", done: scheduler.classifier.settled, total, unit: "addresses", detail });
  };

  let ending: Pick<RunRecord, "finishedAtMs" | "cutShortBy" | "unroutableNetworks"> = {};
  try {
    const end = await scheduler.run(
      { spentMs: run.spentMs, bootstrapping: () => bootstrapping.active, onTick },
      signal,
    );
    const workLeft = scheduler.classifier.settled < frontier.dialable || bootstrapping.active;
    const cutShortBy = end === "sampled" ? "sample" : workLeft ? "budget" : undefined;
    const unroutableNetworks = unroutableNetworksOf(run, [...frontier.candidates()], recentNodes);
    ending = { finishedAtMs: clock.wallMs(), cutShortBy, unroutableNetworks };
  } finally {
    stopBootstraps.abort(new Error("the run ended first"));
    await bootstrapping.done;
    run = { ...currentRecord(), ...ending };
    checkpoint(run, frontier.takeChanges());
  }
  return { run, candidates: [...frontier.candidates()] };
}

import type { Clock } from "../base/clock.ts";
import type { Reporter } from "../base/reporter.ts";
import { grouped } from "../base/text.ts";
import type { Gossip } from "../bitcoin/p2p_addr.ts";
import type { Geo } from "../geo/geo.ts";
import { type Bootstrap, Bootstrapping } from "./bootstrap.ts";
import type { RunRecord } from "./crawl_state.ts";
import type { Candidate } from "./dial_queue.ts";
import type { DialPath } from "./dialer.ts";
import { Frontier, type FrontierChanges } from "./frontier.ts";
import { Intake } from "./intake.ts";
import type { CrawlSettings } from "./settings.ts";
import { Sweep } from "./sweep.ts";

const CHECKPOINT_MS = 1000;

export interface CrawlJob {
  readonly settings: CrawlSettings;
  readonly clock: Clock;
  readonly paths: readonly DialPath[];
  readonly bootstraps: readonly Bootstrap[];
  readonly geo: Geo;
  readonly reporter: Reporter;
}

/** What narrows a run. A census asks every node for addresses, and takes them all. */
export interface SittingScope {
  readonly harvests?: (candidate: Candidate) => boolean;
  readonly isNews?: (entry: Gossip) => boolean;
}

export interface RunSoFar extends SittingScope {
  readonly run: RunRecord;
  readonly candidates: Iterable<Candidate>;
  readonly checkpoint: (run: RunRecord, changes: FrontierChanges) => void;
}

/** Takes a run from where it stands to its end. If interrupted, it checkpoints and throws the signal's reason. */
export async function sit(
  { settings, clock, paths, bootstraps, reporter }: CrawlJob,
  { run, candidates, checkpoint, harvests = () => true, isNews = () => true }: RunSoFar,
  signal: AbortSignal,
): Promise<{ run: RunRecord; candidates: Candidate[] }> {
  const startedMs = clock.monotonicMs();
  const frontier = new Frontier(settings.candidatesMax, run.dialledNetworks);
  frontier.restore(candidates);
  const intake = new Intake(frontier, settings, { clock, isNews });
  const sweep = new Sweep({ settings, clock, paths, frontier, intake, harvests });
  const stopBootstraps = new AbortController();
  const timeoutMs = settings.bootstrapTimeoutMs;
  const bootstrapping = new Bootstrapping(bootstraps, { intake, reporter, timeoutMs }, stopBootstraps.signal);

  const record = (): RunRecord => ({
    ...run,
    sittings: run.sittings + 1,
    spentMs: run.spentMs + clock.monotonicMs() - startedMs,
    diallingMs: run.diallingMs + sweep.diallingMs,
    latePeers: run.latePeers + sweep.late.admitted,
    latePeersTurnedAway: run.latePeersTurnedAway + sweep.late.turnedAway,
    capped: run.capped || frontier.capped.some((network) => run.dialledNetworks.includes(network)),
    countCapped: run.countCapped || frontier.capped.some((network) => !run.dialledNetworks.includes(network)),
    cappedNetworks: [...new Set([...run.cappedNetworks ?? [], ...frontier.capped])],
    bootstrap: bootstrapping.reports,
  });
  let checkpointedMs = startedMs;
  const onTick = (): void => {
    if (clock.monotonicMs() - checkpointedMs < CHECKPOINT_MS) return;
    checkpoint(record(), frontier.takeChanges());
    checkpointedMs = clock.monotonicMs();
    const detail = `${grouped(sweep.reachable)} reachable, waiting on ${grouped(sweep.waiting)} old nodes`;
    const total = Math.min(frontier.dialable, settings.dialsMax);
    reporter.progress({ phase: "crawl", done: sweep.verdicts.settled, total, unit: "addresses", detail });
  };

  let ending: Pick<RunRecord, "finishedAtMs" | "cutShortBy"> = {};
  try {
    const end = await sweep.run({ spentMs: run.spentMs, bootstrapping: () => bootstrapping.active, onTick }, signal);
    const workLeft = sweep.verdicts.settled < frontier.dialable || bootstrapping.active;
    const cutShortBy = end === "sampled" ? "sample" : workLeft ? "budget" : undefined;
    ending = { finishedAtMs: clock.wallMs(), cutShortBy };
  } finally {
    stopBootstraps.abort(new Error("the run ended first"));
    await bootstrapping.done;
    run = { ...record(), ...ending };
    checkpoint(run, frontier.takeChanges());
  }
  return { run, candidates: [...frontier.candidates()] };
}

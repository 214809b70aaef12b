import { hash } from "node:crypto";
import { BitcensusError, FailedRunError, messageOf } from "../base/errors.ts";
import { grouped } from "../base/text.ts";
import type { Endpoint, PeerNetwork } from "../bitcoin/endpoint.ts";
import type { CensusStore } from "../store/census_store.ts";
import type { CrawlState, RunRecord } from "./crawl_state.ts";
import { LAST_RUN } from "./frontier.ts";
import { type CrawlJob, sit } from "./sitting.ts";
import { type Census, type CrawlSummary, summarize } from "./summary.ts";

export interface Publishing {
  readonly state: CrawlState;
  readonly store: CensusStore;
  /** Publish even a run under half the size of the last. */
  readonly force: boolean;
}

/** Runs are comparable, and a checkpoint can be resumed, when what decides who counts is the same. */
function settingsIdOf({ settings, dialers }: CrawlJob): string {
  const { network, only, exclude, addrMaxAgeDays, connectTimeoutMs, handshakeTimeoutMs, protocolVersion } = settings;
  const scope = [network.id, Object.keys(dialers).sort(), only.toSorted(), exclude.toSorted(), addrMaxAgeDays];
  return hash("sha256", JSON.stringify([scope, connectTimeoutMs, handshakeTimeoutMs, protocolVersion])).slice(0, 12);
}

function newRun(job: CrawlJob): RunRecord {
  return {
    runId: crypto.randomUUID(),
    settingsId: settingsIdOf(job),
    dialledNetworks: Object.keys(job.dialers) as PeerNetwork[],
    startedAtMs: job.clock.wallMs(),
    sittings: 0,
    spentMs: 0,
    diallingMs: 0,
    latePeers: 0,
    latePeersTurnedAway: 0,
    capped: false,
    countCapped: false,
    bootstrap: {},
  };
}

function startingFrom(lastRoster: readonly Endpoint[], job: CrawlJob): CrawlJob {
  const time = Math.floor(job.clock.wallMs() / 1000);
  const entries = lastRoster.map((endpoint) => ({ ...endpoint, time }));
  return {
    ...job,
    bootstraps: [{ name: "last_run", source: LAST_RUN, parts: () => [{ find: () => entries }] }, ...job.bootstraps],
  };
}

function refuseEmpty(summary: CrawlSummary): void {
  if (summary.reachable > 0) return;
  const cause = summary.candidates === 0
    ? "there was no address to dial. Give --seed, allow the DNS seeds or name a node; check --only and --exclude"
    : `none of ${
      grouped(summary.candidates)
    } addresses completed a handshake. Check --network and this box's connection`;
  throw new FailedRunError(`The crawl reached nobody and published nothing: ${cause}`, summary);
}

async function refuseShrunken(summary: CrawlSummary, store: CensusStore): Promise<void> {
  const last = summary.complete ? await store.lastCompleteCount(summary.settings_id) : undefined;
  if (last === undefined || summary.reachable * 2 >= last) return;
  throw new FailedRunError(
    `The crawl published nothing: it reached ${grouped(summary.reachable)} nodes, under half of the last run's ` +
      `${grouped(last)}. Check this box's connection; if the network really shrank, run again with --force`,
    summary,
  );
}

async function publish({ summary, roster }: Census, { state, store, force }: Publishing): Promise<CrawlSummary> {
  const published = { ...summary, published_to: store.description };
  const { run_id, started_at, finished_at, reachable, candidates, tested, located, complete } = summary;
  const { onion_candidates, i2p_candidates } = summary;
  const counts = { reachable, candidates, tested, located, onion_candidates, i2p_candidates };
  try {
    refuseEmpty(summary);
    // The store may have taken the run just before a crash, or with its reply lost.
    if (!await store.hasRun(run_id)) {
      if (!force) await refuseShrunken(summary, store);
      await store.publish({ run_id, started_at, finished_at, ...counts, complete, summary: published }, roster);
    }
  } catch (cause) {
    if (cause instanceof FailedRunError) {
      state.discard();
      throw cause;
    }
    throw new BitcensusError(`${messageOf(cause)}. The census is saved, and the next run publishes it`, { cause });
  }
  state.retire();
  return published;
}

/** Counts and prints, and leaves the store and the checkpoint alone. */
export async function sampleCrawl(
  job: CrawlJob,
  lastRoster: readonly Endpoint[],
  signal: AbortSignal,
): Promise<CrawlSummary> {
  const unsaved = { run: newRun(job), candidates: [], checkpoint(): void {} };
  const { run, candidates } = await sit(startingFrom(lastRoster, job), unsaved, signal);
  const { summary } = summarize(run, candidates, { networkId: job.settings.network.id, geo: job.geo });
  refuseEmpty(summary);
  return summary;
}

/** A whole census: resumed if there is a checkpoint to resume, then published. */
export async function runCrawl(job: CrawlJob, publishing: Publishing, signal: AbortSignal): Promise<CrawlSummary> {
  const { state } = publishing;
  const { settings, clock, reporter } = job;
  const context = { networkId: settings.network.id, geo: job.geo };
  const saved = state.run();
  const ageMs = clock.wallMs() - (saved?.startedAtMs ?? 0);
  const current = saved?.settingsId === settingsIdOf(job) && ageMs >= 0 && ageMs <= settings.resumeWithinMs;

  if (saved?.finishedAtMs !== undefined) {
    reporter.note(`Publishing the census that finished at ${new Date(saved.finishedAtMs).toISOString()}`);
    try {
      const summary = await publish(summarize(saved, [...state.candidates()], context), publishing);
      if (current) return summary;
    } catch (error) {
      if (current || !(error instanceof FailedRunError)) throw error;
      reporter.note(error.message);
    }
  } else if (saved !== undefined) {
    const when = new Date(saved.startedAtMs).toISOString();
    reporter.note(
      current ? `Resuming the crawl of ${when}` : `Starting afresh: the crawl of ${when} is another census`,
    );
    if (!current) state.discard();
  }

  const soFar = {
    run: state.run() ?? newRun(job),
    candidates: state.candidates(),
    checkpoint: state.checkpoint.bind(state),
  };
  const { run, candidates } = await sit(startingFrom(state.lastRoster(), job), soFar, signal);
  return await publish(summarize(run, candidates, context), publishing);
}

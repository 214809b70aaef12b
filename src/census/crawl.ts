import { hash } from "node:crypto";
import { FailedRunError } from "../base/errors.ts";
import { type Endpoint, PEER_NETWORKS, type PeerNetwork } from "../bitcoin/endpoint.ts";
import type { Bootstrap } from "./bootstrap.ts";
import type { RunRecord } from "./crawl_state.ts";
import { HISTORY, LAST_RUN } from "./dial_queue.ts";
import { groupOf } from "./dialer.ts";
import { endpointOf, isDue } from "./history.ts";
import type { CensusBasis } from "./memory.ts";
import { adoptHistory, publish, type Publishing, refuseEmpty } from "./publish.ts";
import { recheckScope } from "./recheck.ts";
import { type CrawlJob, sit, type SittingScope } from "./sitting.ts";
import { type Census, type CrawlSummary, summarize } from "./summary.ts";

function dialledNetworksOf({ paths }: CrawlJob): PeerNetwork[] {
  return PEER_NETWORKS.filter((network) => paths.some(({ group }) => group === groupOf(network)));
}

/** Runs are comparable, and a checkpoint can be resumed, when what decides who counts is the same. */
function settingsIdOf(job: CrawlJob): string {
  const { network, only, exclude, addrMaxAgeDays, connectTimeoutMs, handshakeTimeoutMs, protocolVersion } =
    job.settings;
  const scope = [network.id, dialledNetworksOf(job).sort(), only.toSorted(), exclude.toSorted(), addrMaxAgeDays];
  // Only what is turned on is added, so that a plain crawl's id stays what its published runs have.
  const detours = job.paths.filter(({ group, proxied }) => proxied || group !== "clearnet")
    .map(({ group, connectTimeoutMs }) => `${group} ${connectTimeoutMs}`);
  const more = [...new Set(detours), ...job.settings.transport === "v2" ? ["v2"] : []];
  return hash("sha256", JSON.stringify([scope, connectTimeoutMs, handshakeTimeoutMs, protocolVersion, ...more]))
    .slice(0, 12);
}

function newRun(job: CrawlJob, basis?: CensusBasis): RunRecord {
  return {
    runId: crypto.randomUUID(),
    settingsId: settingsIdOf(job),
    dialledNetworks: dialledNetworksOf(job),
    startedAtMs: job.clock.wallMs(),
    sittings: 0,
    spentMs: 0,
    diallingMs: 0,
    latePeers: 0,
    latePeersTurnedAway: 0,
    capped: false,
    countCapped: false,
    bootstrap: {},
    basis,
  };
}

function remembered(name: string, source: string, endpoints: readonly Endpoint[], { clock }: CrawlJob): Bootstrap {
  const time = Math.floor(clock.wallMs() / 1000);
  return { name, source, parts: () => [{ find: () => endpoints.map((endpoint) => ({ ...endpoint, time })) }] };
}

/** One run that leaves the store and the checkpoint alone. */
export async function unsavedCensus(job: CrawlJob, scope: SittingScope, signal: AbortSignal): Promise<Census> {
  const { run, candidates } = await sit(
    job,
    { run: newRun(job), candidates: [], checkpoint(): void {}, ...scope },
    signal,
  );
  return summarize(run, candidates, { networkId: job.settings.network.id, geo: job.geo });
}

export async function sampleCrawl(
  job: CrawlJob,
  lastRoster: readonly Endpoint[],
  signal: AbortSignal,
): Promise<CrawlSummary> {
  const bootstraps = [remembered("last_run", LAST_RUN, lastRoster, job), ...job.bootstraps];
  const { summary } = await unsavedCensus({ ...job, bootstraps }, {}, signal);
  refuseEmpty(summary);
  return summary;
}

/** Publishes a finished run that the store has yet to take, or drops one that cannot be resumed. */
async function settleCheckpoint(job: CrawlJob, publishing: Publishing): Promise<CrawlSummary | undefined> {
  const { settings, clock, reporter, geo } = job;
  const { state } = publishing;
  const saved = state.run();
  if (saved === undefined) return undefined;
  const ageMs = clock.wallMs() - saved.startedAtMs;
  const current = saved.settingsId === settingsIdOf(job) && ageMs >= 0 && ageMs <= settings.resumeWithinMs;
  if (saved.finishedAtMs === undefined) {
    const when = new Date(saved.startedAtMs).toISOString();
    reporter.note(
      current ? `Resuming the crawl of ${when}` : `Starting afresh: the crawl of ${when} is another census`,
    );
    if (!current) state.discard();
    return undefined;
  }
  reporter.note(`Publishing the census that finished at ${new Date(saved.finishedAtMs).toISOString()}`);
  try {
    const census = summarize(saved, [...state.candidates()], { networkId: settings.network.id, geo });
    const summary = await publish(census, publishing);
    return current ? summary : undefined;
  } catch (error) {
    if (current || !(error instanceof FailedRunError)) throw error;
    reporter.note(error.message);
    return undefined;
  }
}

/** One published run, resumed if there is a checkpoint to resume. It is a recheck if the last census is recent enough. */
export async function runCrawl(job: CrawlJob, publishing: Publishing, signal: AbortSignal): Promise<CrawlSummary> {
  const { state } = publishing;
  const { settings, clock, geo } = job;
  await adoptHistory(publishing);
  const late = await settleCheckpoint(job, publishing);
  if (late !== undefined) return late;

  const last = state.memory.lastCensus();
  const ageMs = clock.wallMs() - (last?.finishedAtMs ?? 0);
  const fresh = last?.settingsId === settingsIdOf(job) && ageMs >= 0 && ageMs < settings.recheckWithinMs;
  const run = state.run() ?? newRun(job, fresh ? last : undefined);
  const lastRoster = state.lastRoster();
  const due = state.memory.nodes().filter((row) => isDue(row, clock.wallMs())).map(endpointOf);
  const bootstraps = [
    remembered("last_run", LAST_RUN, lastRoster, job),
    ...job.bootstraps.filter(({ name }) => run.basis === undefined || name.startsWith("seeds")),
    remembered("history", HISTORY, due, job),
  ];
  const scope = run.basis === undefined ? {} : recheckScope(run, state.memory, lastRoster.length);
  const soFar = { run, candidates: state.candidates(), checkpoint: state.checkpoint.bind(state), ...scope };
  // An old node's addresses are not worth a minute of a recheck.
  const latePeersMax = run.basis === undefined ? settings.latePeersMax : 0;
  const ended = await sit({ ...job, bootstraps, settings: { ...settings, latePeersMax } }, soFar, signal);
  return await publish(summarize(ended.run, ended.candidates, { networkId: settings.network.id, geo }), publishing);
}

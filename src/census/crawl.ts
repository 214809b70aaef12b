import { hash } from "node:crypto";
import { isoTime } from "../base/days.ts";
import { FailedRunError } from "../base/errors.ts";
import { type Endpoint, endpointOf, PEER_NETWORKS, type PeerNetwork } from "../bitcoin/p2p/endpoint.ts";
import { waitForStore } from "../store/outage.ts";
import type { Bootstrap } from "./schedule/bootstrap.ts";
import type { RunRecord } from "./crawl_state.ts";
import { HISTORY, LAST_RUN } from "./schedule/dial_queue.ts";
import { groupOf } from "./net/dialer.ts";
import { CLOCK_TOLERANCE_MS, refuseEmpty } from "./guards.ts";
import { isDue } from "./history/backoff.ts";
import type { CensusBasis } from "./history/memory.ts";
import { publish, type PublishTarget } from "./publish.ts";
import { recheckScope } from "./history/recheck.ts";
import { type CrawlJob, type CrawlScope, crawlToEnd } from "./run.ts";
import { type Census, type CrawlSummary, summarize } from "./summary/summary.ts";

function dialledNetworksOf({ paths }: CrawlJob): PeerNetwork[] {
  return PEER_NETWORKS.filter((network) => paths.some(({ group }) => group === groupOf(network)));
}

/** Hashes the settings that affect which nodes are counted. Only runs with the same id are compared or resumed. */
function settingsIdOf(job: CrawlJob): string {
  const { network, only, exclude, addrMaxAgeDays, connectTimeoutMs, handshakeTimeoutMs, protocolVersion } =
    job.settings;
  const scope = [network.id, dialledNetworksOf(job).sort(), only.toSorted(), exclude.toSorted(), addrMaxAgeDays];
  // Optional features are hashed only when enabled, so that a default crawl keeps the id of its earlier runs.
  const extraPaths = job.paths.filter(({ group, proxied }) => proxied || group !== "clearnet")
    .map(({ group, connectTimeoutMs }) => `${group} ${connectTimeoutMs}`);
  const optional = [...new Set(extraPaths), ...job.settings.transport === "v2" ? ["v2"] : []];
  return hash("sha256", JSON.stringify([scope, connectTimeoutMs, handshakeTimeoutMs, protocolVersion, ...optional]))
    .slice(0, 12);
}

function newRun(job: CrawlJob, basis?: CensusBasis): RunRecord {
  const { only, exclude, transport, addrMaxAgeDays } = job.settings;
  return {
    runId: crypto.randomUUID(),
    settingsId: settingsIdOf(job),
    dialledNetworks: dialledNetworksOf(job),
    limits: { only, exclude, transport, addrMaxAgeDays },
    startedAtMs: job.clock.wallMs(),
    sittings: 0,
    spentMs: 0,
    diallingMs: 0,
    latePeers: 0,
    latePeersTurnedAway: 0,
    latePeersAbandoned: 0,
    capped: false,
    countCapped: false,
    cappedNetworks: [],
    seedsFileFailed: false,
    bootstrap: {},
    basis,
  };
}

export function bootstrapFromList(
  name: string,
  source: string,
  endpoints: readonly Endpoint[],
  { clock }: CrawlJob,
): Bootstrap {
  const time = Math.floor(clock.wallMs() / 1000);
  return { name, source, parts: () => [{ find: () => endpoints.map((endpoint) => ({ ...endpoint, time })) }] };
}

/** Runs a crawl that writes neither to the store nor to the checkpoint. */
export async function runUnsavedCrawl(job: CrawlJob, scope: CrawlScope, signal: AbortSignal): Promise<Census> {
  const { run, candidates } = await crawlToEnd(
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
  const bootstraps = [bootstrapFromList("last_run", LAST_RUN, lastRoster, job), ...job.bootstraps];
  const { summary } = await runUnsavedCrawl({ ...job, bootstraps }, {}, signal);
  refuseEmpty(summary);
  return summary;
}

/** Handles a leftover checkpoint: publishes it if its run finished, and discards it if it cannot be resumed. */
async function handleLeftoverCheckpoint(
  job: CrawlJob,
  target: PublishTarget,
  signal: AbortSignal,
): Promise<CrawlSummary | undefined> {
  const { settings, clock, reporter, geo } = job;
  const { state } = target;
  const discardedMs = state.takeDiscardedStartMs();
  if (discardedMs !== undefined) {
    const when = isoTime(discardedMs);
    reporter.note(`Starting afresh: the crawl of ${when} was checkpointed by an earlier release`);
  }
  const saved = state.run();
  if (saved === undefined) return undefined;
  const ageMs = clock.wallMs() - saved.startedAtMs;
  const isResumable = saved.settingsId === settingsIdOf(job) && ageMs >= 0 && ageMs <= settings.resumeWithinMs;
  // Discard a run that is already published (the state was restored from a backup), or that is dated in the future.
  const mustDiscard = saved.finishedAtMs === undefined
    ? await target.store.hasRun(saved.runId)
    : saved.finishedAtMs > clock.wallMs() + 2 * CLOCK_TOLERANCE_MS;
  if (mustDiscard) {
    state.discard();
    return undefined;
  }
  if (saved.finishedAtMs === undefined) {
    const when = isoTime(saved.startedAtMs);
    reporter.note(
      isResumable ? `Resuming the crawl of ${when}` : `Starting afresh: the crawl of ${when} is another census`,
    );
    if (!isResumable) state.discard();
    return undefined;
  }
  reporter.note(`Publishing the census that finished at ${isoTime(saved.finishedAtMs)}`);
  try {
    const census = summarize(saved, [...state.candidates()], { networkId: settings.network.id, geo });
    const summary = await publish(census, target, { clock, reporter, signal });
    return isResumable ? summary : undefined;
  } catch (error) {
    if (isResumable || !(error instanceof FailedRunError)) throw error;
    reporter.note(error.message);
    return undefined;
  }
}

/**
 * Runs a crawl and publishes it, resuming from a checkpoint if there is one. The run is only a recheck of the known
 * nodes if the last full census is recent enough.
 */
export async function runCrawl(job: CrawlJob, target: PublishTarget, signal: AbortSignal): Promise<CrawlSummary> {
  const { state } = target;
  const { settings, clock, geo } = job;
  const leftoverSummary = await handleLeftoverCheckpoint(job, target, signal);
  if (leftoverSummary !== undefined) return leftoverSummary;

  const last = state.memory.lastCensus();
  const ageMs = clock.wallMs() - (last?.finishedAtMs ?? 0);
  const isRecheck = last?.settingsId === settingsIdOf(job) && ageMs >= 0 && ageMs < settings.recheckWithinMs;
  const run = state.run() ?? newRun(job, isRecheck ? last : undefined);
  const history = await waitForStore({ ...job, signal }, target.storeWaitMs ?? 0, () => target.store.knownNodes());
  const up = history.filter(({ failure }) => failure === null).map(endpointOf);
  // A new store knows no node, but the data folder may.
  const lastRoster = history.length === 0
    ? state.lastRoster()
    : up.filter(({ network }) => run.dialledNetworks.includes(network));
  const due = history.filter((node) => isDue(node, clock.wallMs())).map(endpointOf);
  const bootstraps = [
    bootstrapFromList("last_run", LAST_RUN, lastRoster, job),
    ...job.bootstraps.filter(({ name }) => run.basis === undefined || name.startsWith("seeds")),
    bootstrapFromList("history", HISTORY, due, job),
  ];
  const scope = run.basis === undefined ? {} : recheckScope(run, state.memory, lastRoster.length);
  const inProgress = {
    run,
    candidates: state.candidates(),
    checkpoint: state.checkpoint.bind(state),
    history,
    ...scope,
  };
  // A recheck does not wait for old nodes, which can take a minute to answer `getaddr`.
  const latePeersMax = run.basis === undefined ? settings.latePeersMax : 0;
  const ended = await crawlToEnd({ ...job, bootstraps, settings: { ...settings, latePeersMax } }, inProgress, signal);
  const census = summarize(ended.run, ended.candidates, { networkId: settings.network.id, geo });
  return await publish(census, target, { ...job, signal });
}

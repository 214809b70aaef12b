import type { Clock } from "../base/clock.ts";
import { isoTime } from "../base/days.ts";
import { BitcensusError, FailedRunError, messageOf, StoreUnavailableError } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import type { Locate } from "../queries/roster_places.ts";
import type { StoredRun } from "../tables/census.ts";
import { waitForStore } from "../store/outage.ts";
import type { CrawlState } from "./crawl_state.ts";
import { CLOCK_TOLERANCE_MS, describeClockSkew, refuseEmpty, refuseShrunken, refuseWrongClock } from "./guards.ts";
import type { CensusStore } from "./record/store.ts";
import { placeFigures } from "./summary/places.ts";
import type { Census, CrawlSummary } from "./summary/summary.ts";

/** The state keeps up to this many times `--max-candidates` unreached addresses. */
const REMEMBERED_PER_CANDIDATE = 4;

export interface PublishTarget {
  readonly state: CrawlState;
  readonly store: CensusStore;
  /** Publish even a run under half the size of the last, or one whose clock is in doubt. */
  readonly force: boolean;
  readonly candidatesMax: number;
  /**
   * Spans, and runs other than the one that represents each day, are kept for this many days. Undefined means for ever.
   */
  readonly keepDays?: number;
  /** Publishing waits this long for a store that is unavailable. */
  readonly storeWaitMs?: number;
  /** Adds the places that enrichment has found. */
  readonly locate?: Locate;
}

export interface PublishContext {
  readonly clock: Clock;
  readonly reporter: Reporter;
  readonly signal: AbortSignal;
}

/** Saves the addresses of a published run for later runs, and clears its checkpoint. */
function saveForLaterRuns({ run, summary }: Census, { state, candidatesMax }: PublishTarget): void {
  const { memory, file } = state;
  const networks = Object.entries(summary.by_network);
  file.transaction(() => {
    memory.saveUnreached(run.finishedAtMs!, REMEMBERED_PER_CANDIDATE * candidatesMax);
    if (run.basis !== undefined) return;
    memory.saveCensus({
      settingsId: run.settingsId,
      finishedAtMs: run.finishedAtMs!,
      candidates: Object.fromEntries(networks.map(([name, counts]) => [name, counts.candidates])),
      incomplete: networks.filter(([, { dialed, complete }]) => dialed && !complete).map(([name]) => name),
      unroutableNetworks: run.unroutableNetworks,
    });
  });
  state.clearPublished();
}

/** Moves a run's finish time just past the latest run's, if that came from a machine whose clock is slightly ahead. */
function finishTimeAfterLatest(finishedAtMs: number, latest: StoredRun | undefined, nowMs: number): number {
  const latestMs = latest === undefined ? -Infinity : Date.parse(latest.finished_at);
  return latestMs < nowMs || latestMs - finishedAtMs > CLOCK_TOLERANCE_MS ? finishedAtMs : latestMs + 1;
}

async function withEnrichedPlaces(census: Census, { locate }: PublishTarget): Promise<Census> {
  const located = await locate?.(census.roster);
  if (!located?.changed.length) return census;
  const { roster, usesIpinfo } = located;
  return {
    ...census,
    roster,
    summary: { ...census.summary, ...placeFigures(roster), ...usesIpinfo && { uses_ipinfo: true } },
  };
}

/** This is safe to repeat, because the store may have committed the run just before a crash or a lost reply. */
async function publishOnce(
  given: Census,
  target: PublishTarget,
  { clock, reporter }: PublishContext,
): Promise<CrawlSummary> {
  const { state, store, force, candidatesMax, keepDays } = target;
  const latest = await store.latestRun();
  const nowMs = clock.wallMs();
  const isStored = await store.hasRun(given.run.runId);
  if (!isStored) {
    if (!force) await refuseShrunken(given.summary, store);
    await refuseWrongClock(given.summary, { store, latest, nowMs, force });
  }
  const run = state.run() ?? given.run;
  const finishedAtMs = isStored ? run.finishedAtMs! : finishTimeAfterLatest(run.finishedAtMs!, latest, nowMs);
  const finished_at = isoTime(finishedAtMs);
  const dated = { ...given, run: { ...run, finishedAtMs }, summary: { ...given.summary, finished_at } };
  state.saveRun(dated.run);
  const latestValidTime = isoTime(Math.max(nowMs + CLOCK_TOLERANCE_MS, finishedAtMs));
  const latestIsMisdated = !isStored && latest !== undefined && latest.finished_at > latestValidTime;
  const summary = await store.publish(await withEnrichedPlaces(dated, target), {
    cache: state.recordCache,
    absentMax: candidatesMax,
    keepDays,
    withdrawAfter: latestIsMisdated ? latestValidTime : undefined,
  });
  if (latestIsMisdated) {
    reporter.note(`Withdrew the runs that a wrong clock had dated in the future, up to ${latest.finished_at}`);
  } else if (!isStored && latest !== undefined && latest.finished_at > finished_at) {
    reporter.note("The store has a later run, so this one is recorded and the roster stays");
  }
  saveForLaterRuns(dated, target);
  return { ...summary, published_to: store.description };
}

export async function publish(census: Census, target: PublishTarget, context: PublishContext): Promise<CrawlSummary> {
  const { state, storeWaitMs = 0 } = target;
  const skew = describeClockSkew(census.summary);
  if (skew !== undefined) context.reporter.note(`Warning: ${skew}`);
  try {
    refuseEmpty(census.summary);
    return await waitForStore(context, storeWaitMs, () => publishOnce(census, target, context));
  } catch (cause) {
    if (cause instanceof FailedRunError) {
      state.discard();
      throw cause;
    }
    const ErrorClass = cause instanceof StoreUnavailableError ? StoreUnavailableError : BitcensusError;
    throw new ErrorClass(`${messageOf(cause)}. The census is saved, and the next run publishes it`, { cause });
  }
}

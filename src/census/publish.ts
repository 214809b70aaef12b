import type { Clock } from "../base/clock.ts";
import { dateOfDay, dayOf } from "../base/days.ts";
import { BitcensusError, FailedRunError, messageOf, StoreUnavailableError } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import { retry } from "../base/retry.ts";
import type { LocatedRoster } from "../queries/roster_places.ts";
import { CensusMovedError, type CensusResult, type CensusStore } from "../tables/census_store.ts";
import { type NodeRow, publicSummary, type StoredRun } from "../tables/census.ts";
import { waitForStore } from "../store/outage.ts";
import type { CrawlState, RunRecord } from "./crawl_state.ts";
import { CLOCK_TOLERANCE_MS, describeClockSkew, refuseEmpty, refuseShrunken, refuseWrongClock } from "./guards.ts";
import { advanceHistory, type History, historyOfRoster, seenLately, withoutRunsAfter } from "./history/history.ts";
import { placeFigures } from "./summary/places.ts";
import type { Census, CrawlSummary } from "./summary/summary.ts";
import { windowRunsOf } from "./history/uptime.ts";

/** The state keeps up to this many times `--max-candidates` unreached addresses. */
const REMEMBERED_PER_CANDIDATE = 4;
const PUBLISH_ATTEMPTS = 5;

export interface PublishTarget {
  readonly state: CrawlState;
  readonly store: CensusStore;
  /** Publish even a run under half the size of the last, or one whose clock is in doubt. */
  readonly force: boolean;
  readonly candidatesMax: number;
  /** For how long spans, and the runs that are not their day's, are kept. Undefined means for ever. */
  readonly keepDays?: number;
  /** How long to wait for a store that is unavailable. */
  readonly storeWaitMs?: number;
  /** Adds the places that enrichment has found. */
  locate?(roster: readonly NodeRow[]): Promise<LocatedRoster>;
}

export interface PublishContext {
  readonly clock: Clock;
  readonly reporter: Reporter;
  readonly signal: AbortSignal;
}

/**
 * Copies the store's history into the local state if that is out of date, and returns the store's latest run. The data
 * folder may be new, restored from a backup, or one of several that share the store.
 */
export async function adoptHistory({ state, store }: PublishTarget, nowMs: number): Promise<StoredRun | undefined> {
  const { memory, file } = state;
  const latest = await store.latestRun();
  if (latest === undefined) return undefined;
  const [latestMs, known] = [Date.parse(latest.finished_at), memory.finishTimes()];
  if (known.some((atMs) => atMs === latestMs || (atMs > latestMs && atMs <= nowMs))) return latest;
  const { finishTimesMs, history, roster } = (await store.stored())!;
  const nodes = history.length > 0 ? history : historyOfRoster(roster, windowRunsOf(finishTimesMs, latestMs));
  file.transaction(() => memory.saveHistory({ finishTimesMs, nodes }));
  return latest;
}

/** Adds a run to the history, unless the history already holds that run or a later one. */
function withRun(
  before: History,
  { run, roster, candidates }: Census,
  nodesMax: number,
): { history: History; turnover: RunRecord["turnover"]; untested?: CensusResult["untested"] } {
  const finishedAtMs = run.finishedAtMs!;
  if (before.finishTimesMs.some((atMs) => atMs >= finishedAtMs)) return { history: before, turnover: run.turnover };
  const { history, turnover, untested } = advanceHistory(before, { roster, candidates, finishedAtMs, nodesMax });
  // Report no turnover for a network that no earlier run reached: all of its nodes would appear to have joined.
  const comparable = run.dialledNetworks.filter((network) =>
    !run.unroutableNetworks?.includes(network) && before.nodes.some((row) => row.network === network)
  );
  return {
    history,
    untested,
    turnover: Object.fromEntries(comparable.map((name) => [name, turnover.get(name) ?? { joined: 0, left: 0 }])),
  };
}

/** Saves the history and addresses of a published run for later runs, and clears its checkpoint. */
function remember({ run, summary }: Census, history: History, { state, candidatesMax }: PublishTarget): void {
  const { memory, file } = state;
  const networks = Object.entries(summary.by_network);
  file.transaction(() => {
    memory.saveHistory(history);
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
function datedAfter(census: Census, latest: StoredRun | undefined, nowMs: number): Census {
  const latestMs = latest === undefined || latest.run_id === census.run.runId
    ? -Infinity
    : Date.parse(latest.finished_at);
  if (latestMs < nowMs || latestMs - census.run.finishedAtMs! > CLOCK_TOLERANCE_MS) return census;
  const finishedAtMs = latestMs + 1;
  const summary = { ...census.summary, finished_at: new Date(finishedAtMs).toISOString() };
  return { ...census, run: { ...census.run, finishedAtMs }, summary };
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

function withTurnover(summary: CrawlSummary, turnover: NonNullable<RunRecord["turnover"]>): CrawlSummary {
  const known = Object.values(turnover);
  const sum = (key: "joined" | "left"): number | null =>
    known.length === 0 ? null : known.reduce((total, each) => total + each[key], 0);
  const networks = Object.entries(summary.by_network).map(([name, counts]) => [name, { ...counts, ...turnover[name] }]);
  return { ...summary, joined: sum("joined"), left: sum("left"), by_network: Object.fromEntries(networks) };
}

export function rowsOfRun(summary: CrawlSummary): Pick<CensusResult, "run" | "networks"> {
  const { run_id, started_at, finished_at, reachable, candidates, tested, located, complete, recheck } = summary;
  const { onion_candidates, i2p_candidates, joined: nodes_joined, left: nodes_left } = summary;
  const counts = { reachable, candidates, tested, located, onion_candidates, i2p_candidates, nodes_joined, nodes_left };
  return {
    run: { run_id, started_at, finished_at, ...counts, complete, recheck, summary: publicSummary(summary) },
    networks: Object.entries(summary.by_network).map(([network, { joined, left, ...rest }]) => (
      { run_id, finished_at, network, ...rest, nodes_joined: joined, nodes_left: left }
    )),
  };
}

/** It counts back from the run before this one, so that a single run with a clock far ahead drops nothing. */
function keptFrom({ finishTimesMs }: History, days: number): string | undefined {
  const previousMs = finishTimesMs.at(-2);
  return previousMs === undefined
    ? undefined
    : `${dateOfDay(Math.max(0, dayOf(previousMs / 1000) - days))}T00:00:00.000Z`;
}

/** Idempotent, because the store may have committed the run just before a crash or a lost reply. */
async function publishOnce(
  given: Census,
  target: PublishTarget,
  { clock, reporter }: PublishContext,
): Promise<CrawlSummary> {
  const { state, store, force, candidatesMax, keepDays } = target;
  const latest = await adoptHistory(target, clock.wallMs());
  const [stored, known, nowMs] = [await store.hasRun(given.run.runId), state.memory.history(), clock.wallMs()];
  if (!stored) {
    if (!force) await refuseShrunken(given.summary, store);
    refuseWrongClock(given.summary, { latest, finishTimesMs: known.finishTimesMs, nowMs, force });
  }
  const census = await withEnrichedPlaces(
    datedAfter({ ...given, run: state.run() ?? given.run }, latest, nowMs),
    target,
  );
  const limitMs = Math.max(nowMs + CLOCK_TOLERANCE_MS, census.run.finishedAtMs!);
  const misdated = latest !== undefined && Date.parse(latest.finished_at) > limitMs;
  const { history, turnover = {}, untested } = withRun(withoutRunsAfter(known, limitMs), census, candidatesMax);
  state.saveRun({ ...census.run, turnover });
  const finished_at = new Date(census.run.finishedAtMs!).toISOString();
  const summary = { ...withTurnover(census.summary, turnover), finished_at, published_to: store.description };
  if (!stored) {
    await store.publish({
      ...rowsOfRun(summary),
      roster: census.roster,
      history: history.nodes.filter((node) => seenLately(node, census.run.finishedAtMs!)),
      untested,
      keepFrom: keepDays && !misdated ? keptFrom(history, keepDays) : undefined,
      follows: latest?.run_id ?? null,
      withdrawAfter: misdated ? new Date(limitMs).toISOString() : undefined,
    });
    if (misdated) {
      reporter.note(`Withdrew the runs that a wrong clock had dated in the future, up to ${latest.finished_at}`);
    } else if (latest !== undefined && latest.finished_at > finished_at) {
      reporter.note("The store has a later run, so this one is recorded and the roster stays");
    }
  }
  remember(census, history, target);
  return summary;
}

export async function publish(census: Census, target: PublishTarget, context: PublishContext): Promise<CrawlSummary> {
  const { state, storeWaitMs = 0 } = target;
  const skew = describeClockSkew(census.summary);
  if (skew !== undefined) context.reporter.note(`Warning: ${skew}`);
  try {
    refuseEmpty(census.summary);
    return await waitForStore(context, storeWaitMs, () =>
      retry(() => publishOnce(census, target, context), {
        clock: context.clock,
        delayMs: ({ error, attempt }) =>
          error instanceof CensusMovedError && attempt < PUBLISH_ATTEMPTS ? 0 : undefined,
      }));
  } catch (cause) {
    if (cause instanceof FailedRunError) {
      state.discard();
      throw cause;
    }
    const Kind = cause instanceof StoreUnavailableError ? StoreUnavailableError : BitcensusError;
    throw new Kind(`${messageOf(cause)}. The census is saved, and the next run publishes it`, { cause });
  }
}

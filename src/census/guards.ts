/** These checks keep a bad run from replacing a good one. */
import { DAY_MS } from "../base/days.ts";
import { FailedRunError } from "../base/errors.ts";
import { duration, grouped } from "../base/text.ts";
import type { StoredRun } from "../tables/census.ts";
import type { CensusStore } from "./record/store.ts";
import type { CrawlSummary } from "./summary/summary.ts";

/** Clock differences up to this size are ignored. */
export const CLOCK_TOLERANCE_MS = 600_000;
/**
 * Peers can lie about the time, so they block a run only if our clock is so far ahead that it would expire the saved
 * addresses.
 */
const CLOCK_AHEAD_MS_MAX = 7 * DAY_MS;
const RECENT_RUNS = { count: 10_000, spanMs: 30 * DAY_MS };

export function refuseEmpty(summary: CrawlSummary): void {
  if (summary.reachable > 0) return;
  const cause = summary.candidates === 0
    ? "there was no address to dial. Give --seed, allow the DNS seeds or name a node; check --only and --exclude"
    : `none of ${
      grouped(summary.candidates)
    } addresses completed a handshake. Check --network and this box's connection`;
  throw new FailedRunError(`The crawl reached nobody and published nothing: ${cause}`, summary);
}

/**
 * Throws if the run reached under half as many nodes as the last complete run with the same settings. If there is no
 * such run, the comparison is with an incomplete one or, if this run is incomplete too, with the latest of any kind.
 */
export async function refuseShrunken(summary: CrawlSummary, store: CensusStore): Promise<void> {
  const settingsId = summary.settings_id;
  const last = await store.latestRun({ settingsId, complete: true }) ?? await store.latestRun({ settingsId }) ??
    (summary.complete ? undefined : await store.latestRun());
  if (last === undefined || summary.reachable * 2 >= last.reachable) return;
  throw new FailedRunError(
    `The crawl published nothing: it reached ${grouped(summary.reachable)} nodes, under half of the last run's ` +
      `${grouped(last.reachable)}. Check this box's connection; if the network really shrank, run again with --force`,
    summary,
  );
}

/** Describes how far the local clock is from the nodes' clocks. Returns undefined if they agree. */
export function describeClockSkew(
  { clock_offset_s: offset }: Pick<CrawlSummary, "clock_offset_s">,
): string | undefined {
  if (typeof offset !== "number" || Math.abs(1000 * offset) <= CLOCK_TOLERANCE_MS) return undefined;
  return `this box's clock is ${duration(Math.abs(offset))} ${offset < 0 ? "ahead of" : "behind"} the nodes' clocks`;
}

/**
 * Returns the finish times of the last 30 days' runs. A gap between runs counts as a day at most, because a run may be
 * dated years ahead.
 */
async function recentFinishTimesMs(store: CensusStore): Promise<number[]> {
  const times = await store.finishTimesMs(RECENT_RUNS.count);
  let spannedMs = 0;
  return times.filter((timeMs, index) => {
    spannedMs += Math.min(DAY_MS, (times[index - 1] ?? timeMs) - timeMs);
    return spannedMs < RECENT_RUNS.spanMs;
  });
}

/**
 * Throws if the local clock is wrong. If the latest run is dated after `nowMs` and this does not throw, that run's
 * clock was the wrong one.
 */
export async function refuseWrongClock(
  summary: CrawlSummary,
  { store, latest, nowMs, force }: { store: CensusStore; latest: StoredRun | undefined; nowMs: number; force: boolean },
): Promise<void> {
  if (latest === undefined) return;
  const refuse = (cause: string): never => {
    throw new FailedRunError(`The crawl published nothing: ${cause}`, summary);
  };
  const latestMs = Date.parse(latest.finished_at);
  const offsetMs = 1000 * (summary.clock_offset_s ?? 0);
  const skew = describeClockSkew(summary);
  // Ignore the nodes' time if it is earlier than the last run, since it cannot be right.
  if (!force && offsetMs < -CLOCK_AHEAD_MS_MAX && nowMs + offsetMs > latestMs - CLOCK_TOLERANCE_MS) {
    refuse(`${skew}. Set the clock; if it is right, run again with --force`);
  }
  if (latestMs <= nowMs + CLOCK_TOLERANCE_MS) return;
  if (offsetMs > CLOCK_TOLERANCE_MS) refuse(`${skew}, and before the last run. Set the clock`);
  const latestSummary: Partial<CrawlSummary> = JSON.parse(latest.summary);
  const latestClockConfirmed = typeof latestSummary.clock_offset_s === "number" &&
    describeClockSkew(latestSummary as CrawlSummary) === undefined;
  const ownClockConfirmed = summary.clock_offset_s !== null && skew === undefined;
  const finishTimesMs = await recentFinishTimesMs(store);
  const mostAreEarlier = 2 * finishTimesMs.filter((atMs) => atMs <= nowMs).length >= finishTimesMs.length;
  if (force || (ownClockConfirmed && !latestClockConfirmed) || mostAreEarlier) return;
  refuse(
    `the last run is dated ${latest.finished_at}, after this box's clock. Set the clock; if it is right, run again ` +
      "with --force, which withdraws the runs that are dated in the future",
  );
}

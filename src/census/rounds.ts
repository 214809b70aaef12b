import type { Clock } from "../base/clock.ts";
import { BitcensusError, FailedRunError, StoreUnavailableError } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import { repeatUntilStopped } from "../base/retry.ts";
import type { CrawlSummary } from "./summary/summary.ts";

/**
 * Starts a run every `everyMs`, or at once if the last one overran, until the signal aborts. The loop survives a
 * refused run and a store outage. After one successful run it survives any `BitcensusError`, such as a half-copied geo
 * file, since the settings are then known to work.
 */
export async function crawlRounds(
  round: () => Promise<CrawlSummary>,
  { everyMs, clock, reporter }: { everyMs: number; clock: Clock; reporter: Reporter },
  signal: AbortSignal,
): Promise<CrawlSummary | undefined> {
  let last: CrawlSummary | undefined;
  let startedMs = 0;
  const untilNextMs = (): number => Math.max(0, startedMs + everyMs - clock.monotonicMs());
  const mayPass = (error: unknown): boolean =>
    error instanceof FailedRunError || error instanceof StoreUnavailableError ||
    error instanceof BitcensusError && last !== undefined;
  await repeatUntilStopped(async () => {
    startedMs = clock.monotonicMs();
    last = await round();
    return untilNextMs();
  }, { clock, signal, reporter, pauseAfter: (error) => mayPass(error) ? untilNextMs() : undefined });
  return last;
}

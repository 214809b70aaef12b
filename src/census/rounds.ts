import type { Clock } from "../base/clock.ts";
import { BitcensusError, FailedRunError, StoreUnavailableError } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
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
  while (!signal.aborted) {
    const startedMs = clock.monotonicMs();
    try {
      last = await round();
    } catch (error) {
      if (signal.aborted) break;
      if (!(error instanceof BitcensusError)) throw error;
      if (last === undefined && !(error instanceof FailedRunError || error instanceof StoreUnavailableError)) {
        throw error;
      }
      reporter.note(`Will try again. ${error.message}`);
    }
    await clock.sleep(Math.max(0, startedMs + everyMs - clock.monotonicMs()), signal).catch(() => {});
  }
  return last;
}

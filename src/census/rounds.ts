import type { Clock } from "../base/clock.ts";
import { FailedRunError, StoreUnavailableError } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import type { CrawlSummary } from "./summary.ts";

/** Starts a run each `everyMs`, or as the last one ends, until the signal. A refused run or a store outage ends nothing. */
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
      if (!(error instanceof FailedRunError || error instanceof StoreUnavailableError)) throw error;
      reporter.note(`Will try again. ${error.message}`);
    }
    await clock.sleep(Math.max(0, startedMs + everyMs - clock.monotonicMs()), signal).catch(() => {});
  }
  return last;
}

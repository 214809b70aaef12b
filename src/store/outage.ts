import type { Clock } from "../base/clock.ts";
import { StoreUnavailableError } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import { backoffMs, retry } from "../base/retry.ts";

/** A job waits this long for the store if it can keep its result for the next run. */
export const SHORT_STORE_WAIT_MS = 15_000;

/** Runs `work` again while the store is unavailable, for up to `limitMs`. The work must be safe to repeat. */
export function waitForStore<T>(
  { clock, reporter, signal }: { clock: Clock; reporter: Reporter; signal?: AbortSignal },
  limitMs: number,
  work: () => Promise<T>,
): Promise<T> {
  return retry(work, {
    clock,
    signal,
    delayMs({ error, attempt, elapsedMs }) {
      if (!(error instanceof StoreUnavailableError) || elapsedMs >= limitMs) return undefined;
      if (attempt === 1) reporter.note(`Waiting for the store. ${error.message}`);
      return backoffMs(attempt, 250, 4000);
    },
  });
}

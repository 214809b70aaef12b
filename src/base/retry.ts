import type { Clock } from "./clock.ts";

export interface FailedAttempt {
  readonly error: unknown;
  /** Counted from 1. */
  readonly attempt: number;
  /** Time since the first failure. */
  readonly elapsedMs: number;
}

export interface RetryOptions {
  readonly clock: Clock;
  /** Aborting ends the wait between attempts. */
  readonly signal?: AbortSignal;
  /** How long to wait before the next attempt, or undefined to give up and throw the error. */
  delayMs(failure: FailedAttempt): number | undefined;
}

/** Calls `work` until it succeeds, or until `delayMs` gives up. */
export async function retry<T>(work: () => Promise<T>, { clock, signal, delayMs }: RetryOptions): Promise<T> {
  let firstFailureMs: number | undefined;
  for (let attempt = 1;; attempt++) {
    try {
      return await work();
    } catch (error) {
      firstFailureMs ??= clock.monotonicMs();
      const waitMs = delayMs({ error, attempt, elapsedMs: clock.monotonicMs() - firstFailureMs });
      if (waitMs === undefined) throw error;
      if (waitMs > 0) await clock.sleep(waitMs, signal);
    }
  }
}

/** A delay that doubles with each attempt, up to `maxMs`. */
export function backoffMs(attempt: number, firstMs: number, maxMs: number): number {
  return Math.min(firstMs * 2 ** (attempt - 1), maxMs);
}

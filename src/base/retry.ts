import type { Clock } from "./clock.ts";
import { messageOf } from "./errors.ts";
import type { Reporter } from "./reporter.ts";

export interface FailedAttempt {
  readonly error: unknown;
  /** The first attempt is 1. */
  readonly attempt: number;
  /** This is the time since the first failure. */
  readonly elapsedMs: number;
}

export interface RetryOptions {
  readonly clock: Clock;
  /** Aborting ends the wait between attempts. */
  readonly signal?: AbortSignal;
  /** Returns how long to wait before the next attempt, or undefined to give up and throw the error. */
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

/** Returns a delay that doubles with each attempt, up to `maxMs`. */
export function backoffMs(attempt: number, firstMs: number, maxMs: number): number {
  return Math.min(firstMs * 2 ** (attempt - 1), maxMs);
}

export interface RepeatOptions {
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly reporter: Pick<Reporter, "note">;
  /** Gives the pause after a round that has failed, or undefined to end the loop with that error. */
  pauseAfter(error: unknown): number | undefined | Promise<number | undefined>;
}

/** Runs one round after another until the signal aborts. A round resolves to the pause that follows it, in ms. */
export async function repeatUntilStopped(round: () => Promise<number>, options: RepeatOptions): Promise<void> {
  const { clock, signal, reporter, pauseAfter } = options;
  while (!signal.aborted) {
    let pauseMs: number | undefined;
    try {
      pauseMs = await round();
    } catch (error) {
      if (signal.aborted) return;
      pauseMs = await pauseAfter(error);
      if (pauseMs === undefined) throw error;
      reporter.note(`Will try again. ${messageOf(error)}`);
    }
    await clock.sleep(pauseMs, signal).catch(() => {});
  }
}

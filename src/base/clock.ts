import { setTimeout as sleep } from "node:timers/promises";

/** An injectable clock. Use wall time for timestamps, and monotonic time for durations. */
export interface Clock {
  wallMs(): number;
  monotonicMs(): number;
  /** Rejects with the signal's reason when it aborts. */
  sleep(milliseconds: number, signal?: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  wallMs: () => Date.now(),
  monotonicMs: () => performance.now(),
  sleep: (milliseconds, signal) => sleep(milliseconds, undefined, { signal }).catch(() => signal?.throwIfAborted()),
};

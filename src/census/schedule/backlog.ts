import type { Candidate, DialQueue } from "./dial_queue.ts";

/**
 * Holds the addresses that one group of networks has left to dial, including retries. The group's dial pools share it.
 */
export class Backlog {
  readonly queue: DialQueue;
  readonly #retries: { readonly candidate: Candidate; readonly dueMs: number }[] = [];
  readonly #deferred: Candidate[] = [];

  constructor(queue: DialQueue) {
    this.queue = queue;
  }

  get hasRepeats(): boolean {
    return this.#retries.length + this.#deferred.length > 0;
  }

  /** Schedules a retry. `dueMs` must not decrease between calls, because the list is not sorted. */
  retryAt(dueMs: number, candidate: Candidate): void {
    this.#retries.push({ candidate, dueMs });
  }

  /** Queues a candidate to be dialled again as soon as a socket is free. */
  defer(candidate: Candidate): void {
    this.#deferred.push(candidate);
  }

  nextRepeat(nowMs: number): Candidate | undefined {
    if (this.#deferred.length > 0) return this.#deferred.pop();
    return this.#retries.length > 0 && this.#retries[0]!.dueMs <= nowMs ? this.#retries.shift()!.candidate : undefined;
  }
}

import type { Candidate, DialQueue } from "./dial_queue.ts";

/** All that one group of networks has left to dial. Every lane of that group draws on it. */
export class Backlog {
  /** Nodes that have answered in this run, to serve as controls. */
  readonly answered: Candidate[] = [];
  readonly queue: DialQueue;
  readonly #retries: { readonly candidate: Candidate; readonly dueMs: number }[] = [];
  readonly #deferred: Candidate[] = [];
  #controls = 0;

  constructor(queue: DialQueue) {
    this.queue = queue;
  }

  get hasRepeats(): boolean {
    return this.#retries.length + this.#deferred.length > 0;
  }

  /** Call it with times that never fall. */
  retryAt(dueMs: number, candidate: Candidate): void {
    this.#retries.push({ candidate, dueMs });
  }

  /** Dials it again as soon as there is a socket. */
  defer(candidate: Candidate): void {
    this.#deferred.push(candidate);
  }

  nextRepeat(nowMs: number): Candidate | undefined {
    if (this.#deferred.length > 0) return this.#deferred.pop();
    return this.#retries.length > 0 && this.#retries[0]!.dueMs <= nowMs ? this.#retries.shift()!.candidate : undefined;
  }

  /** They take turns, so that none is troubled often. */
  nextControl(): Candidate | undefined {
    return this.answered[this.#controls++ % this.answered.length];
  }
}

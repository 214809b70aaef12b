import type { Clock } from "../base/clock.ts";
import type { Reporter } from "../base/reporter.ts";
import { type NodeCondition, NodeUnavailableError } from "./errors.ts";

const PAUSE_MS = { first: 50, most: 5000 };
/** A node that stops cuts one reply. One that cuts the same reply again and again will not do better. */
const CUTS_MAX = 3;
const NOTE_AFTER_MS = 1000;

/** Tries a call again while the node is down, starting or busy, for up to `limitMs`. */
export class Patience {
  readonly limitMs: number;
  readonly #clock: Clock;
  readonly #reporter: Pick<Reporter, "note">;
  #noted = false;

  constructor(limitMs: number, clock: Clock, reporter: Pick<Reporter, "note">) {
    this.limitMs = limitMs;
    this.#clock = clock;
    this.#reporter = reporter;
  }

  async retry<T>(call: () => Promise<T>, signal: AbortSignal, unless: readonly NodeCondition[] = []): Promise<T> {
    let firstFailureMs: number | undefined;
    for (let pauseMs = PAUSE_MS.first, cuts = 0;; pauseMs = Math.min(2 * pauseMs, PAUSE_MS.most)) {
      try {
        const result = await call();
        if (firstFailureMs !== undefined) this.#noted = false;
        return result;
      } catch (error) {
        if (!(error instanceof NodeUnavailableError) || unless.includes(error.condition)) throw error;
        const waitedMs = this.#clock.monotonicMs() - (firstFailureMs ??= this.#clock.monotonicMs());
        if (waitedMs >= this.limitMs || (error.condition === "cut" && ++cuts > CUTS_MAX)) throw error;
        if (!this.#noted && waitedMs >= NOTE_AFTER_MS) {
          this.#noted = true;
          this.#reporter.note(`Waiting for the node. ${error.message}`);
        }
      }
      await this.#clock.sleep(pauseMs, signal);
    }
  }
}

import { abortable } from "./abort.ts";
import { BitcensusError } from "./errors.ts";

export class BusyError extends BitcensusError {
  constructor() {
    super("The server is busy with other large requests. Try again");
  }
}

/** Runs a limited number of tasks at once, in the order in which they arrived. */
export class Queue {
  readonly #waitingMax: number;
  readonly #waiting = new Set<() => void>();
  #free: number;

  constructor({ atOnce, waiting }: { atOnce: number; waiting: number }) {
    this.#free = atOnce;
    this.#waitingMax = waiting;
  }

  /**
   * Throws a `BusyError` if too many tasks are waiting. The signal ends the wait for a turn, but not a running task.
   */
  async run<T>(task: () => Promise<T>, signal: AbortSignal): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await this.#waitForTurn(signal);
    try {
      return await task();
    } finally {
      this.#passTurn();
    }
  }

  async #waitForTurn(signal: AbortSignal): Promise<void> {
    if (this.#waiting.size >= this.#waitingMax) throw new BusyError();
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#waiting.add(resolve);
    await abortable(promise, signal).catch((error) => {
      // The turn may have come just as the wait ended.
      if (!this.#waiting.delete(resolve)) this.#passTurn();
      throw error;
    });
  }

  #passTurn(): void {
    const [next] = this.#waiting;
    if (next === undefined) this.#free++;
    else {
      this.#waiting.delete(next);
      next();
    }
  }
}

/** Pages and the API share one thread. Pages take turns, and while the API is in demand they get only a share of it. */
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { NEVER, withTimeout } from "../base/abort.ts";
import { BusyError } from "./failures.ts";

/** After a page, the API has the thread to itself for this many times as long as the page took. */
const PAUSE_FACTOR = 5;
/** A page that takes longer is waiting for the store, and need not hold up the next. */
const TURN_MS_MAX = 100;
/** The API is in demand if it has had this many requests within a second. */
const IN_DEMAND = { requests: 100, withinMs: 1000 };
const WAITING_MAX = 1000;

export class PageTurns {
  /** When the latest requests came, in a ring. */
  readonly #requestsMs = new Float64Array(IN_DEMAND.requests).fill(-Infinity);
  #oldest = 0;
  #waiting = 0;
  #last: Promise<unknown> = Promise.resolve();

  noteApiRequest(): void {
    this.#requestsMs[this.#oldest] = performance.now();
    this.#oldest = (this.#oldest + 1) % IN_DEMAND.requests;
  }

  run<T>(work: () => Promise<T>): Promise<T> {
    if (this.#waiting >= WAITING_MAX) return Promise.reject(new BusyError());
    this.#waiting++;
    const turn = this.#last, result = turn.then(work);
    this.#last = turn.then(async () => {
      const startedMs = performance.now();
      await withTimeout(TURN_MS_MAX, NEVER, () => result).catch(() => {});
      const nowMs = performance.now(), inDemand = nowMs - this.#requestsMs[this.#oldest]! < IN_DEMAND.withinMs;
      await (inDemand ? sleep(PAUSE_FACTOR * Math.min(TURN_MS_MAX, nowMs - startedMs + 1)) : setImmediate());
      this.#waiting--;
    });
    return result;
  }
}

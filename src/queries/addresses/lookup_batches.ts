import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { NEVER, withTimeout } from "../../base/abort.ts";
import type { IndexReader } from "../index/reader.ts";
import type { AddressTotals } from "./schemas.ts";
import { lookUpAddresses } from "./totals.ts";

const BATCH_MAX = 1000;
/** A pause between reads under load lets batches fill up. Many small reads would take a whole core. */
const BATCH_DELAY_MS = 3;

interface Waiter extends PromiseWithResolvers<AddressTotals | undefined> {
  readonly address: string;
}

/** Lookups that arrive while the store is being read share the next read, so that its cost is paid once for all. */
export class LookupBatches {
  readonly #reader: IndexReader;
  readonly #timeoutMs: number;
  readonly #waiting: Waiter[] = [];
  #reading = false;

  constructor(reader: IndexReader, timeoutMs: number) {
    this.#reader = reader;
    this.#timeoutMs = timeoutMs;
  }

  /** Resolves to undefined if there is no index. */
  totalsOf(address: string): Promise<AddressTotals | undefined> {
    const waiter = { address, ...Promise.withResolvers<AddressTotals | undefined>() };
    this.#waiting.push(waiter);
    if (!this.#reading) void this.#drain();
    return waiter.promise;
  }

  async #drain(): Promise<void> {
    this.#reading = true;
    // SQLite reads synchronously, so yield first to let requests that arrived together join this batch.
    await setImmediate();
    while (this.#waiting.length > 0) {
      const batch = this.#waiting.splice(0, BATCH_MAX);
      try {
        const read = (): ReturnType<typeof lookUpAddresses> =>
          lookUpAddresses(this.#reader, batch.map(({ address }) => address));
        const found = await withTimeout(this.#timeoutMs, NEVER, read);
        batch.forEach(({ resolve }, index) => resolve(found?.totals[index]));
      } catch (error) {
        // Reject the queued lookups too, or the queue would grow without limit during an outage.
        for (const { reject } of [...batch, ...this.#waiting.splice(0)]) reject(error);
      }
      if (batch.length + this.#waiting.length > 1) await sleep(BATCH_DELAY_MS);
    }
    this.#reading = false;
  }
}

import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { NEVER, withTimeout } from "../base/abort.ts";
import { type AddressTotals, lookUpAddresses } from "../store/address_totals.ts";
import type { IndexReader } from "../store/index_store.ts";

const BATCH_MAX = 1000;
/** Under load, reads that follow each other at once would take a whole core for a few lookups each. */
const GATHER_MS = 3;

interface Waiter extends PromiseWithResolvers<AddressTotals | undefined> {
  readonly address: string;
}

/** Lookups that arrive while the store is being read share the next read, so that its cost is paid once for them all. */
export class AddressLookups {
  readonly #reader: IndexReader;
  readonly #timeoutMs: number;
  readonly #waiting: Waiter[] = [];
  #reading = false;

  constructor(reader: IndexReader, timeoutMs: number) {
    this.#reader = reader;
    this.#timeoutMs = timeoutMs;
  }

  /** Undefined if there is no index. */
  totalsOf(address: string): Promise<AddressTotals | undefined> {
    const waiter = { address, ...Promise.withResolvers<AddressTotals | undefined>() };
    this.#waiting.push(waiter);
    if (!this.#reading) void this.#drain();
    return waiter.promise;
  }

  async #drain(): Promise<void> {
    this.#reading = true;
    // SQLite answers without yielding, so the requests that came together must be let in first.
    await setImmediate();
    while (this.#waiting.length > 0) {
      const batch = this.#waiting.splice(0, BATCH_MAX);
      try {
        const read = (): ReturnType<typeof lookUpAddresses> =>
          lookUpAddresses(this.#reader, batch.map(({ address }) => address));
        const found = await withTimeout(this.#timeoutMs, NEVER, read);
        batch.forEach(({ resolve }, index) => resolve(found?.totals[index]));
      } catch (error) {
        // The queue goes too, or an outage would let it grow without end.
        for (const { reject } of [...batch, ...this.#waiting.splice(0)]) reject(error);
      }
      if (batch.length + this.#waiting.length > 1) await sleep(GATHER_MS);
    }
    this.#reading = false;
  }
}

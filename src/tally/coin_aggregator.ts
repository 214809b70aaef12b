import type { CoinVisitor } from "../bitcoin/snapshot.ts";
import { RECEIVED } from "./record.ts";
import type { AddressTable } from "./table.ts";
import { EventQueue } from "./event_queue.ts";

/** Adds coins to a table, each as a transaction of its own that pays the address at the coin's height. */
export class CoinAggregator implements CoinVisitor {
  readonly #queue: EventQueue;

  constructor(table: AddressTable, onFull: () => void) {
    this.#queue = new EventQueue(table, onFull);
  }

  coin(amount: number, height: number, view: DataView, scriptAt: number, scriptLength: number): void {
    const queue = this.#queue;
    queue.height = height;
    queue.beginTransaction();
    if (queue.beginEvent(view, scriptAt, scriptLength)) queue.endEvent(RECEIVED, amount | 0, amount / 2 ** 32 | 0);
  }

  /** The caller must call this after the last coin. */
  end(): void {
    this.#queue.flush();
  }
}

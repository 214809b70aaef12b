import type { CoinVisitor } from "../bitcoin/snapshot.ts";
import { RECEIVED } from "../store/row_batch.ts";
import type { AddressTable } from "./table.ts";
import { TouchQueue } from "./touch_queue.ts";

/** Adds coins to a table: an address's balance as received, its coins as transactions, its oldest as first height. */
export class CoinSummer implements CoinVisitor {
  readonly unaddressed = { coins: 0, satoshis: 0 };
  readonly #queue: TouchQueue;

  constructor(table: AddressTable, whenFull: () => void) {
    this.#queue = new TouchQueue(table, whenFull);
  }

  coin(amount: number, height: number, view: DataView, scriptAt: number, scriptLength: number): void {
    const queue = this.#queue;
    queue.height = height;
    queue.beginTransaction();
    if (queue.script(view, scriptAt, scriptLength)) return queue.amount(RECEIVED, amount | 0, amount / 2 ** 32 | 0);
    this.unaddressed.coins++;
    this.unaddressed.satoshis += amount;
  }

  end(): void {
    this.#queue.flush();
  }
}

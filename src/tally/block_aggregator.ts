import { type BlockBytes, type OutputVisitor, walkBlock } from "../bitcoin/block.ts";
import { RECEIVED, SENT } from "./record.ts";
import type { AddressTable } from "./table.ts";
import { EventQueue } from "./event_queue.ts";

/** Adds blocks to a table, in any order. */
export class BlockAggregator implements OutputVisitor {
  readonly #queue: EventQueue;
  #reversed = false;

  constructor(table: AddressTable, whenFull: () => void) {
    this.#queue = new EventQueue(table, whenFull);
  }

  /** Returns its count of transactions. `reversed` swaps received and sent, which takes the block out of a balance. */
  add(block: BlockBytes, height: number, reversed = false): number {
    this.#queue.height = height;
    this.#reversed = reversed;
    const transactions = walkBlock(block, this);
    this.#queue.flush();
    return transactions;
  }

  beginTransaction(): void {
    this.#queue.beginTransaction();
  }

  output(view: DataView, valueAt: number, scriptAt: number, scriptLength: number, spent: boolean): void {
    if (!this.#queue.script(view, scriptAt, scriptLength)) return;
    const side = spent === this.#reversed ? RECEIVED : SENT;
    this.#queue.amount(side, view.getInt32(valueAt, true), view.getInt32(valueAt + 4, true));
  }
}

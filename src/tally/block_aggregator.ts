import { type BlockBytes, type OutputVisitor, walkBlock } from "../bitcoin/block.ts";
import { RECEIVED, SENT } from "./record.ts";
import type { AddressTable } from "./table.ts";
import { EventQueue } from "./event_queue.ts";

/** Adds blocks to a table, in any order. */
export class BlockAggregator implements OutputVisitor {
  readonly #queue: EventQueue;
  #reversed = false;

  constructor(table: AddressTable, onFull: () => void) {
    this.#queue = new EventQueue(table, onFull);
  }

  /**
   * Returns the block's transaction count. `reversed` swaps received and sent, which takes the block out of a balance.
   */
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
    if (!this.#queue.beginEvent(view, scriptAt, scriptLength)) return;
    const side = spent === this.#reversed ? RECEIVED : SENT;
    this.#queue.endEvent(side, view.getInt32(valueAt, true), view.getInt32(valueAt + 4, true));
  }
}

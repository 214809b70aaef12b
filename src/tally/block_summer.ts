import { type BlockBytes, type OutputVisitor, walkBlock } from "../bitcoin/block.ts";
import { RECEIVED, SENT } from "../store/row_batch.ts";
import type { AddressTable } from "./table.ts";
import { TouchQueue } from "./touch_queue.ts";

/** Adds blocks to a table, in any order. */
export class BlockSummer implements OutputVisitor {
  readonly #queue: TouchQueue;
  #reversed = false;

  constructor(table: AddressTable, whenFull: () => void) {
    this.#queue = new TouchQueue(table, whenFull);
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

import { KEY_WORDS_MAX, readScriptKey } from "../bitcoin/address_key.ts";
import { type BlockBytes, type OutputVisitor, walkBlock } from "../bitcoin/block.ts";
import { LAST_SPEND_HEIGHT, RECEIVED, SENT } from "../store/row_batch.ts";
import type { AddressTable } from "./table.ts";

/** Adds blocks to a table, in any order. */
export class BlockSummer implements OutputVisitor {
  readonly #table: AddressTable;
  readonly #whenFull: () => void;
  readonly #key = new Int32Array(KEY_WORDS_MAX);
  #transaction = 0;
  #height = 0;
  #reversed = false;

  constructor(table: AddressTable, whenFull: () => void) {
    this.#table = table;
    this.#whenFull = whenFull;
  }

  /** Returns its count of transactions. `reversed` swaps received and sent, which takes the block out of a balance. */
  add(block: BlockBytes, height: number, reversed = false): number {
    this.#height = height;
    this.#reversed = reversed;
    return walkBlock(block, this);
  }

  beginTransaction(): void {
    if (this.#table.full) this.#whenFull();
    this.#transaction = this.#transaction + 1 | 0 || 1;
  }

  output(view: DataView, valueAt: number, scriptAt: number, scriptLength: number, spent: boolean): void {
    if (!readScriptKey(this.#key, view, scriptAt, scriptLength)) return;
    const table = this.#table;
    const totals = table.totalsOf(this.#key, 0);
    const low = view.getInt32(valueAt, true), high = view.getInt32(valueAt + 4, true);
    table.addAmount(totals + (spent === this.#reversed ? RECEIVED : SENT), low, high);
    table.touch(totals, this.#height, this.#transaction);
    if (spent && (low | high) !== 0 && this.#height > table.entries[totals + LAST_SPEND_HEIGHT]!) {
      table.entries[totals + LAST_SPEND_HEIGHT] = this.#height;
    }
  }
}

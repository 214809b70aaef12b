import { KEY_WORDS_MAX, readScriptKey } from "../bitcoin/address_key.ts";
import { LAST_SPEND_HEIGHT, SENT } from "../store/row_batch.ts";
import { GROUP_SIZE } from "./prefetch.ts";
import type { AddressTable } from "./table.ts";

/** A touch is a key, then these. */
const SIDE = KEY_WORDS_MAX, LOW = SIDE + 1, HIGH = SIDE + 2, HEIGHT = SIDE + 3, TRANSACTION = SIDE + 4;
const TOUCH_WORDS = TRANSACTION + 1;
const STARTS = Int32Array.from({ length: GROUP_SIZE }, (_, index) => index * TOUCH_WORDS);

/** Amounts on their way into a table, held so that their addresses can be looked up as a group. */
export class TouchQueue {
  /** Of the touches to come. */
  height = 0;
  readonly #table: AddressTable;
  readonly #whenFull: () => void;
  readonly #touches = new Int32Array(GROUP_SIZE * TOUCH_WORDS);
  #count = 0;
  #transaction = 0;

  constructor(table: AddressTable, whenFull: () => void) {
    this.#table = table;
    this.#whenFull = whenFull;
  }

  /** Only here may the table be emptied, or a transaction could count twice for an address. */
  beginTransaction(): void {
    if (this.#table.size + this.#count >= this.#table.capacity) {
      this.flush();
      if (this.#table.full) this.#whenFull();
    }
    this.#transaction = this.#transaction + 1 | 0 || 1;
  }

  /** False if the script has no address. Otherwise `amount` must come next. */
  script(view: DataView, at: number, length: number): boolean {
    return readScriptKey(this.#touches, this.#count * TOUCH_WORDS, view, at, length);
  }

  /** `side` is `RECEIVED` or `SENT`. */
  amount(side: number, low: number, high: number): void {
    const touches = this.#touches, at = this.#count * TOUCH_WORDS;
    touches[at + SIDE] = side;
    touches[at + LOW] = low;
    touches[at + HIGH] = high;
    touches[at + HEIGHT] = this.height;
    touches[at + TRANSACTION] = this.#transaction;
    if (++this.#count === GROUP_SIZE) this.flush();
  }

  flush(): void {
    const table = this.#table, { entries } = table, touches = this.#touches;
    const found = table.totalsOf(touches, STARTS, this.#count);
    for (let index = 0, at = 0; index < this.#count; index++, at += TOUCH_WORDS) {
      const totals = found[index]!, side = touches[at + SIDE]!, height = touches[at + HEIGHT]!;
      const low = touches[at + LOW]!, high = touches[at + HIGH]!;
      table.addAmount(totals + side, low, high);
      table.touch(totals, height, touches[at + TRANSACTION]!);
      if (side === SENT && (low | high) !== 0 && height > entries[totals + LAST_SPEND_HEIGHT]!) {
        entries[totals + LAST_SPEND_HEIGHT] = height;
      }
    }
    this.#count = 0;
  }
}

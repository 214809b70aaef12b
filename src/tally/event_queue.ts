import { KEY_WORDS_MAX, readScriptKey } from "../bitcoin/address_key.ts";
import { GROUP_SIZE } from "./prefetch.ts";
import { NONZERO } from "./record.ts";
import type { AddressTable } from "./table.ts";

/** An event is a key, and then these. */
const FLAGS = KEY_WORDS_MAX, LOW = FLAGS + 1, HIGH = FLAGS + 2, HEIGHT = FLAGS + 3, TRANSACTION = FLAGS + 4;
const EVENT_WORDS = TRANSACTION + 1;
const STARTS = Int32Array.from({ length: GROUP_SIZE }, (_, index) => index * EVENT_WORDS);

/** Events on their way into a table. They wait here so that their addresses can be looked up as a group. */
export class EventQueue {
  /** Of the events to come. */
  height = 0;
  readonly #table: AddressTable;
  readonly #whenFull: () => void;
  readonly #events = new Int32Array(GROUP_SIZE * EVENT_WORDS);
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

  /** Begins an event. False if the script has no address; otherwise `amount` must come next. */
  script(view: DataView, at: number, length: number): boolean {
    return readScriptKey(this.#events, this.#count * EVENT_WORDS, view, at, length);
  }

  /** `side` is `RECEIVED` or `SENT`. */
  amount(side: number, low: number, high: number): void {
    const events = this.#events, at = this.#count * EVENT_WORDS;
    events[at + FLAGS] = (low | high) === 0 ? side : side | NONZERO;
    events[at + LOW] = low;
    events[at + HIGH] = high;
    events[at + HEIGHT] = this.height;
    events[at + TRANSACTION] = this.#transaction;
    if (++this.#count === GROUP_SIZE) this.flush();
  }

  flush(): void {
    const table = this.#table, events = this.#events;
    const records = table.recordsOf(events, STARTS, this.#count);
    for (let index = 0, at = 0; index < this.#count; index++, at += EVENT_WORDS) {
      const flags = events[at + FLAGS]! | table.enterTransaction(records[index]!, events[at + TRANSACTION]!);
      table.addEvent(records[index]!, flags, events[at + LOW]!, events[at + HIGH]!, events[at + HEIGHT]!);
    }
    this.#count = 0;
  }
}

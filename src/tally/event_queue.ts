import { KEY_WORDS_MAX, readScriptKey } from "../bitcoin/address_key.ts";
import { GROUP_SIZE } from "./prefetch.ts";
import { NONZERO } from "./record.ts";
import type { AddressTable } from "./table.ts";

/** A queued event is an address key, followed by one word at each of these offsets. */
const FLAGS = KEY_WORDS_MAX;
const LOW = FLAGS + 1;
const HIGH = FLAGS + 2;
const HEIGHT = FLAGS + 3;
const TRANSACTION = FLAGS + 4;
const EVENT_WORDS = TRANSACTION + 1;
const EVENT_STARTS = Int32Array.from({ length: GROUP_SIZE }, (_, index) => index * EVENT_WORDS);

/** Queues inputs and outputs (events) for a table, so that their addresses can be looked up as a group. */
export class EventQueue {
  /** The events that are queued next get this block height. */
  height = 0;
  readonly #table: AddressTable;
  readonly #onFull: () => void;
  readonly #events = new Int32Array(GROUP_SIZE * EVENT_WORDS);
  #count = 0;
  #transaction = 0;

  constructor(table: AddressTable, onFull: () => void) {
    this.#table = table;
    this.#onFull = onFull;
  }

  /** The table may be emptied only here, or a transaction could count twice for an address. */
  beginTransaction(): void {
    if (this.#table.size + this.#count >= this.#table.capacity) {
      this.flush();
      if (this.#table.full) this.#onFull();
    }
    // The number wraps at 32 bits and skips 0, which marks a record that no transaction has touched.
    this.#transaction = this.#transaction + 1 | 0 || 1;
  }

  /** Returns false if the script has no address. Otherwise the caller must call `endEvent` next. */
  beginEvent(view: DataView, at: number, length: number): boolean {
    return readScriptKey(this.#events, this.#count * EVENT_WORDS, view, at, length);
  }

  /** `side` is `RECEIVED` or `SENT`. */
  endEvent(side: number, low: number, high: number): void {
    const events = this.#events;
    const at = this.#count * EVENT_WORDS;
    events[at + FLAGS] = (low | high) === 0 ? side : side | NONZERO;
    events[at + LOW] = low;
    events[at + HIGH] = high;
    events[at + HEIGHT] = this.height;
    events[at + TRANSACTION] = this.#transaction;
    this.#count++;
    if (this.#count === GROUP_SIZE) this.flush();
  }

  flush(): void {
    const table = this.#table;
    const events = this.#events;
    const records = table.findOrAddRecords(events, EVENT_STARTS, this.#count);
    for (let index = 0, at = 0; index < this.#count; index++, at += EVENT_WORDS) {
      const flags = events[at + FLAGS]! | table.enterTransaction(records[index]!, events[at + TRANSACTION]!);
      table.addEvent(records[index]!, flags, events[at + LOW]!, events[at + HIGH]!, events[at + HEIGHT]!);
    }
    this.#count = 0;
  }
}

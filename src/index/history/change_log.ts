/** With history, no record in a bucket spans two blocks. This keeps each one, to give an address's changes in order. */
import { type AddressTable, RECORD_START, type RecordObserver } from "../../tally/table.ts";
import type { TotalsOffsets } from "../projections/totals.ts";

/** A change is the halves of received and of sent, a count of transactions, and a height. */
export const [RECEIVED, SENT, COUNT, HEIGHT] = [0, 2, 4, 5];
export const CHANGE_WORDS = 6;
/** A link is a change, and then the same address's link before it, from 1. */
const LINK_WORDS = CHANGE_WORDS + 1;
/** Mainnet has about three records for each address. What is kept of them comes out of the memory of the table's entries. */
const RECORDS_PER_ENTRY = 4;
export const BYTES_PER_ENTRY = 4 + RECORDS_PER_ENTRY * 4 * LINK_WORDS;

/** Adds one change's amounts and count to another's. */
export function addChange(target: Int32Array, to: number, source: Int32Array, from: number): void {
  for (let word = RECEIVED; word <= SENT; word += 2) {
    const low = source[from + word]!, sum = target[to + word]! + low | 0;
    target[to + word] = sum;
    target[to + word + 1]! += source[from + word + 1]! + (sum >>> 0 < low >>> 0 ? 1 : 0);
  }
  target[to + COUNT]! += source[from + COUNT]!;
}

export class ChangeLog implements RecordObserver {
  /** Those of the address that was last asked for, oldest first. */
  changes: Int32Array = new Int32Array(64 * CHANGE_WORDS);
  readonly #table: AddressTable;
  readonly #offsets: TotalsOffsets;
  /** By entry, its last link from 1. */
  readonly #heads: Int32Array;
  #links: Int32Array<ArrayBuffer>;
  #count = 0;
  /** One address's links, each as its height times 2^28 plus its number. */
  #order = new Float64Array(64);

  constructor(table: AddressTable, offsets: TotalsOffsets) {
    this.#table = table;
    this.#offsets = offsets;
    this.#heads = new Int32Array(table.entries.length / table.entryWords);
    this.#links = new Int32Array(LINK_WORDS * RECORDS_PER_ENTRY * this.#heads.length);
  }

  get full(): boolean {
    return this.#count > RECORDS_PER_ENTRY * this.#table.capacity;
  }

  clear(): void {
    this.#heads.fill(0, 0, Math.min(this.#count, this.#heads.length));
    this.#count = 0;
  }

  record(recordAt: number, words: Int32Array, at: number): void {
    const link = LINK_WORDS * this.#count++, entry = (recordAt - RECORD_START) / this.#table.entryWords | 0;
    // One address is never split, however many records it has.
    if (link === this.#links.length) this.#links = new Int32Array(this.#links.buffer.transfer(8 * link));
    this.#copy(words, at, this.#links, link);
    this.#links[link + CHANGE_WORDS] = this.#heads[entry]!;
    this.#heads[entry] = this.#count;
  }

  /** Fills `changes` from totals alone, as `impliedChanges` does. Returns how many there are, or 0 if they do not tell. */
  readImplied(words: Int32Array, at: number): number {
    const { changes } = this, lastHeight = words[at + this.#offsets.lastHeight]!;
    this.#copy(words, at, changes, 0);
    if (changes[HEIGHT] === lastHeight) return 1;
    if (changes[COUNT] !== 2 || changes[RECEIVED] !== changes[SENT] || changes[RECEIVED + 1] !== changes[SENT + 1]) {
      return 0;
    }
    changes[CHANGE_WORDS + SENT] = changes[SENT]!;
    changes[CHANGE_WORDS + SENT + 1] = changes[SENT + 1]!;
    changes[SENT] =
      changes[SENT + 1] =
      changes[CHANGE_WORDS + RECEIVED] =
      changes[CHANGE_WORDS + RECEIVED + 1] =
        0;
    changes[COUNT] = changes[CHANGE_WORDS + COUNT] = 1;
    changes[CHANGE_WORDS + HEIGHT] = lastHeight;
    return 2;
  }

  /** Fills `changes` for the entry that starts there in the table, and returns how many there are. */
  read(entryStart: number): number {
    const linkCount = this.#sortLinks(entryStart / this.#table.entryWords | 0), links = this.#links;
    if (this.changes.length < CHANGE_WORDS * linkCount) {
      this.changes = new Int32Array(CHANGE_WORDS * this.#order.length);
    }
    const { changes } = this;
    let at = -CHANGE_WORDS;
    for (let index = 0; index < linkCount; index++) {
      const link = LINK_WORDS * (this.#order[index]! & 2 ** 28 - 1);
      // A spill in the middle of a block leaves two records of it.
      if (at >= 0 && changes[at + HEIGHT] === links[link + HEIGHT]) addChange(changes, at, links, link);
      else {
        at += CHANGE_WORDS;
        for (let word = 0; word < CHANGE_WORDS; word++) changes[at + word] = links[link + word]!;
      }
    }
    return at / CHANGE_WORDS + 1;
  }

  #copy(words: Int32Array, at: number, target: Int32Array, to: number): void {
    const { received, sent, txCount, firstHeight } = this.#offsets;
    target[to + RECEIVED] = words[at + received]!;
    target[to + RECEIVED + 1] = words[at + received + 1]!;
    target[to + SENT] = words[at + sent]!;
    target[to + SENT + 1] = words[at + sent + 1]!;
    target[to + COUNT] = words[at + txCount]!;
    target[to + HEIGHT] = words[at + firstHeight]!;
  }

  /** Fills `#order`, and returns how much of it. */
  #sortLinks(entry: number): number {
    const links = this.#links;
    let count = 0;
    for (let next = this.#heads[entry]!; next !== 0; next = links[LINK_WORDS * next - 1]!) {
      if (count === this.#order.length) this.#order = new Float64Array(this.#order.buffer.transfer(16 * count));
      this.#order[count++] = links[LINK_WORDS * (next - 1) + HEIGHT]! * 2 ** 28 + next - 1;
    }
    const order = this.#order;
    if (count > 12) order.subarray(0, count).sort();
    else {
      // An insertion sort, since a call into the runtime would cost more than sorting so few.
      for (let index = 1; index < count; index++) {
        const value = order[index]!;
        let place = index;
        for (; place > 0 && order[place - 1]! > value; place--) order[place] = order[place - 1]!;
        order[place] = value;
      }
    }
    return count;
  }
}

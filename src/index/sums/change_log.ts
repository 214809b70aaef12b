/** With history, no record in a bucket spans two blocks. This keeps each one, to give an address's changes in order. */
import { TOTALS_AT } from "../../figures/addresses/record.ts";
import { NO_HEIGHT, type RecordLayout } from "../../tally/record.ts";
import { type AddressTable, RECORD_START, type RecordObserver } from "../../tally/table.ts";

/** Mainnet has about three records for each address. What is kept of them comes out of the memory of the table's entries. */
const RECORDS_PER_ENTRY = 4;
const HEIGHT = TOTALS_AT.last_height;

export function logBytesPerEntry({ width }: RecordLayout): number {
  return 4 + RECORDS_PER_ENTRY * 4 * (width + 1);
}

export class ChangeLog implements RecordObserver {
  /** A record for each block of the address that was last asked for, oldest first. */
  changes: Int32Array;
  readonly #table: AddressTable;
  readonly #width: number;
  /** By entry, its last link from 1. */
  readonly #heads: Int32Array;
  /** A link is a record, and then the same address's link before it, from 1. */
  #links: Int32Array<ArrayBuffer>;
  #count = 0;
  /** One address's links, each as its height times 2^28 plus its number. */
  #order = new Float64Array(64);

  constructor(table: AddressTable) {
    this.#table = table;
    this.#width = table.layout.width;
    this.changes = new Int32Array(this.#order.length * this.#width);
    this.#heads = new Int32Array(table.entries.length / table.entryWords);
    this.#links = new Int32Array((this.#width + 1) * RECORDS_PER_ENTRY * this.#heads.length);
  }

  get full(): boolean {
    return this.#count > RECORDS_PER_ENTRY * this.#table.capacity;
  }

  clear(): void {
    this.#heads.fill(0, 0, Math.min(this.#count, this.#heads.length));
    this.#count = 0;
  }

  record(recordAt: number, words: Int32Array, at: number): void {
    const width = this.#width;
    const link = (width + 1) * this.#count++;
    const entry = (recordAt - RECORD_START) / this.#table.entryWords | 0;
    // One address is never split, however many records it has.
    if (link === this.#links.length) this.#links = new Int32Array(this.#links.buffer.transfer(8 * link));
    const links = this.#links;
    for (let word = 0; word < width; word++) links[link + word] = words[at + word]!;
    links[link + width] = this.#heads[entry]!;
    this.#heads[entry] = this.#count;
  }

  /** Fills `changes` from lifetime totals that imply `count` of them, which spares following the links. */
  readImplied(words: Int32Array, at: number, count: number): number {
    const { changes } = this;
    const width = this.#width;
    for (let word = 0; word < width; word++) changes[word] = words[at + word]!;
    if (count === 1) return 1;
    const { received_sat, sent_sat, tx_count, first_height, last_height, last_spend_height } = TOTALS_AT;
    // The first block only paid the address, and the second only emptied it.
    for (let word = 0; word < width; word++) changes[width + word] = words[at + word]!;
    changes[sent_sat] = changes[sent_sat + 1] = 0;
    changes[width + received_sat] = changes[width + received_sat + 1] = 0;
    changes[tx_count] = changes[width + tx_count] = 1;
    changes[last_height] = changes[first_height]!;
    changes[last_spend_height] = NO_HEIGHT;
    changes[width + first_height] = changes[width + last_height]!;
    return 2;
  }

  /** Fills `changes` for the entry that starts there in the table, and returns how many there are. */
  read(entryStart: number): number {
    const linkCount = this.#sortLinks(entryStart / this.#table.entryWords | 0);
    const width = this.#width;
    if (this.changes.length < width * linkCount) this.changes = new Int32Array(width * this.#order.length);
    const { changes } = this;
    const links = this.#links;
    let at = -width;
    for (let index = 0; index < linkCount; index++) {
      const link = (width + 1) * (this.#order[index]! & 2 ** 28 - 1);
      // A spill in the middle of a block leaves two records of it.
      if (at >= 0 && changes[at + HEIGHT] === links[link + HEIGHT]) this.#table.layout.merge(changes, at, links, link);
      else {
        at += width;
        for (let word = 0; word < width; word++) changes[at + word] = links[link + word]!;
      }
    }
    return at / width + 1;
  }

  /** Fills `#order`, and returns how much of it. */
  #sortLinks(entry: number): number {
    const links = this.#links;
    const linkWords = this.#width + 1;
    let count = 0;
    for (let next = this.#heads[entry]!; next !== 0; next = links[linkWords * next - 1]!) {
      if (count === this.#order.length) this.#order = new Float64Array(this.#order.buffer.transfer(16 * count));
      this.#order[count++] = links[linkWords * (next - 1) + HEIGHT]! * 2 ** 28 + next - 1;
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

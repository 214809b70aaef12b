/**
 * Keeps every record of a bucket as it is folded, to list an address's changes in order. With history, each record
 * covers a single block.
 */
import { TOTALS_AT } from "../../figures/addresses/record.ts";
import { NO_HEIGHT, type RecordLayout } from "../../tally/record.ts";
import { type AddressTable, RECORD_START, type RecordObserver } from "../../tally/table.ts";

/** Mainnet has about three records for each address. The log's memory is taken from the table's share. */
const RECORDS_PER_ENTRY = 4;
const HEIGHT = TOTALS_AT.last_height;

export function logBytesPerEntry({ width }: RecordLayout): number {
  return 4 + RECORDS_PER_ENTRY * 4 * (width + 1);
}

export class ChangeLog implements RecordObserver {
  /** Holds the result of the last read: a record for each block that touched the address, oldest first. */
  changes: Int32Array;
  readonly #table: AddressTable;
  readonly #width: number;
  /** Gives, for each table entry, the number of its newest link. Links are numbered from 1, and 0 means none. */
  readonly #heads: Int32Array;
  /** Each address has a linked list here. A link is a record, followed by the number of the previous link. */
  #links: Int32Array<ArrayBuffer>;
  #count = 0;
  /** Holds sort keys for one address's links: the height times 2^28, plus the link's index. */
  #sortKeys = new Float64Array(64);

  constructor(table: AddressTable) {
    this.#table = table;
    this.#width = table.layout.width;
    this.changes = new Int32Array(this.#sortKeys.length * this.#width);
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
    // A bucket cannot be split within one address, so the log must grow however many records that has.
    if (link === this.#links.length) this.#links = new Int32Array(this.#links.buffer.transfer(8 * link));
    const links = this.#links;
    for (let word = 0; word < width; word++) links[link + word] = words[at + word]!;
    links[link + width] = this.#heads[entry]!;
    this.#heads[entry] = this.#count;
  }

  /** Fills `changes` from lifetime totals that imply `count` changes, which is faster than following the links. */
  readImplied(words: Int32Array, at: number, count: number): number {
    const { changes } = this;
    const width = this.#width;
    for (let word = 0; word < width; word++) changes[word] = words[at + word]!;
    if (count === 1) return 1;
    const { received_sat, sent_sat, tx_count, first_height, last_height, last_spend_height } = TOTALS_AT;
    // The first block only paid the address, and the second only emptied it.
    for (let word = 0; word < width; word++) changes[width + word] = words[at + word]!;
    changes[sent_sat] = 0;
    changes[sent_sat + 1] = 0;
    changes[tx_count] = 1;
    changes[last_height] = changes[first_height]!;
    changes[last_spend_height] = NO_HEIGHT;
    changes[width + received_sat] = 0;
    changes[width + received_sat + 1] = 0;
    changes[width + tx_count] = 1;
    changes[width + first_height] = changes[width + last_height]!;
    return 2;
  }

  /** Fills `changes` for the table entry at `entryStart`, and returns how many there are. */
  read(entryStart: number): number {
    const linkCount = this.#sortLinks(entryStart / this.#table.entryWords | 0);
    const width = this.#width;
    if (this.changes.length < width * linkCount) this.changes = new Int32Array(width * this.#sortKeys.length);
    const { changes } = this;
    const links = this.#links;
    let at = -width;
    for (let index = 0; index < linkCount; index++) {
      const link = (width + 1) * (this.#sortKeys[index]! & 2 ** 28 - 1);
      // A spill in the middle of a block leaves two records of it.
      if (at >= 0 && changes[at + HEIGHT] === links[link + HEIGHT]) this.#table.layout.merge(changes, at, links, link);
      else {
        at += width;
        for (let word = 0; word < width; word++) changes[at + word] = links[link + word]!;
      }
    }
    return at / width + 1;
  }

  /** Fills `#sortKeys` with an entry's links in height order, and returns their count. */
  #sortLinks(entry: number): number {
    const links = this.#links;
    const linkWords = this.#width + 1;
    let count = 0;
    for (let next = this.#heads[entry]!; next !== 0; next = links[linkWords * next - 1]!) {
      if (count === this.#sortKeys.length) {
        this.#sortKeys = new Float64Array(this.#sortKeys.buffer.transfer(16 * count));
      }
      this.#sortKeys[count++] = links[linkWords * (next - 1) + HEIGHT]! * 2 ** 28 + next - 1;
    }
    const sortKeys = this.#sortKeys;
    if (count > 12) sortKeys.subarray(0, count).sort();
    else {
      // So few keys take an insertion sort, since a call into the runtime would cost more.
      for (let index = 1; index < count; index++) {
        const value = sortKeys[index]!;
        let place = index;
        for (; place > 0 && sortKeys[place - 1]! > value; place--) sortKeys[place] = sortKeys[place - 1]!;
        sortKeys[place] = value;
      }
    }
    return count;
  }
}

import { release } from "../base/memory.ts";
import { KEY_WORDS_MAX, keyWordsOf } from "../bitcoin/address_key.ts";
import { GROUP_SIZE, prefetch } from "./prefetch.ts";
import { addAmount, COUNT, FIRST_IN_TRANSACTION, MIN, type RecordLayout, SUM } from "./record.ts";

/** An entry is a key, then its record from here on, then the last transaction that touched it. */
export const RECORD_START = KEY_WORDS_MAX;

/**
 * Each entry needs this much besides its record: for its key, its hash slots, their copy while they double, and its
 * place in the sort order.
 */
const OVERHEAD_BYTES = 124;
const ENTRIES_MAX = 20_000_000;
/**
 * A table may pass its capacity by this much, since it is emptied only between transactions. No block has this many
 * inputs and outputs.
 */
const SPARE_ENTRIES = 420_000;
const SLOTS_MIN = 1024;

/** Sees each record of a bucket as it is folded. */
export interface RecordObserver {
  /** True once the observer has no room for more records. */
  readonly full: boolean;
  clear(): void;
  /** The record at `words[at]` is being added to the one at `recordAt` in the table's entries. */
  record(recordAt: number, words: Int32Array, at: number): void;
}

export function entriesWithin(memoryBytes: number, { width }: RecordLayout, observerBytes = 0): number {
  return Math.max(2, Math.min(ENTRIES_MAX, Math.floor(memoryBytes / (OVERHEAD_BYTES + 4 * width + observerBytes))));
}

/** A hash table of records by address key, in one flat array. The OS provides the memory only as it is used. */
export class AddressTable {
  readonly layout: RecordLayout;
  readonly entries: Int32Array;
  readonly entryWords: number;
  readonly capacity: number;
  size = 0;
  /** Events of different periods go to different records, even for one address. With history, a period is a block. */
  period = 0;

  /** Each slot is a hash and an entry's number plus one, or zero if it is empty. Probing is linear. */
  readonly #slots: Int32Array;
  #mask = SLOTS_MIN - 1;
  readonly #hashes = new Int32Array(GROUP_SIZE);
  readonly #found = new Int32Array(GROUP_SIZE);
  readonly #recordStarts = new Int32Array(GROUP_SIZE);
  /** The seed is random, because anyone can choose addresses that collide under a known hash. */
  readonly #seed = crypto.getRandomValues(new Int32Array(1))[0]!;

  constructor(layout: RecordLayout, capacity: number) {
    this.layout = layout;
    this.entryWords = RECORD_START + layout.width + 1;
    this.capacity = capacity;
    this.entries = new Int32Array((capacity + SPARE_ENTRIES) * this.entryWords);
    this.#slots = new Int32Array(2 * 2 ** Math.ceil(Math.log2(2 * (capacity + SPARE_ENTRIES) + 1)));
  }

  get full(): boolean {
    return this.size >= this.capacity;
  }

  /** Empties the table, and sizes it so that `expected` entries will fit without rehashing. */
  clear(expected = 0): void {
    this.size = 0;
    this.#emptySlots(Math.max(SLOTS_MIN, 2 ** Math.ceil(Math.log2(2 * Math.min(expected, this.capacity) + 1))));
  }

  /**
   * Returns where the record of each key starts in `entries`, adding an empty record for a new key. The next call
   * overwrites the result.
   */
  findOrAddRecords(keys: Int32Array, starts: Int32Array, count: number): Int32Array {
    const entries = this.entries;
    const slots = this.#slots;
    const mask = this.#mask;
    const hashes = this.#hashes;
    const found = this.#found;
    for (let index = 0; index < count; index++) hashes[index] = this.#hash(keys, starts[index]!);
    for (let index = 0; index < count; index++) found[index] = Math.max(0, slots[2 * (hashes[index]! & mask) + 1]! - 1);
    prefetch(entries, this.entryWords, found, 0, count);
    for (let index = 0; index < count; index++) found[index] = this.#findOrAdd(keys, starts[index]!, hashes[index]!);
    return found;
  }

  #findOrAdd(keys: Int32Array, at: number, hash: number): number {
    const entries = this.entries;
    const slots = this.#slots;
    const mask = this.#mask;
    const words = keyWordsOf(keys[at]!);
    let slot = hash & mask;
    for (; slots[2 * slot + 1] !== 0; slot = slot + 1 & mask) {
      if (slots[2 * slot] !== hash) continue;
      const entry = (slots[2 * slot + 1]! - 1) * this.entryWords;
      let word = 0;
      while (word < words && entries[entry + word] === keys[at + word]) word++;
      if (word === words) return entry + RECORD_START;
    }
    const entry = this.size++ * this.entryWords;
    slots[2 * slot] = hash;
    slots[2 * slot + 1] = this.size;
    for (let word = 0; word < words; word++) entries[entry + word] = keys[at + word]!;
    const { empty } = this.layout;
    for (let word = 0; word < empty.length; word++) entries[entry + RECORD_START + word] = empty[word]!;
    entries[entry + RECORD_START + empty.length] = 0;
    if (2 * this.size > mask) this.#doubleSlots();
    return entry + RECORD_START;
  }

  /**
   * Returns `FIRST_IN_TRANSACTION` the first time that a transaction touches a record, and 0 after that. `transaction`
   * is any number but 0.
   */
  enterTransaction(record: number, transaction: number): number {
    const at = record + this.layout.width;
    if (this.entries[at] === transaction) return 0;
    this.entries[at] = transaction;
    return FIRST_IN_TRANSACTION;
  }

  /** Adds one input or output to a record. `low` and `high` are the 32-bit halves of its amount. */
  addEvent(record: number, flags: number, low: number, high: number, height: number): void {
    const entries = this.entries;
    const { conditions, folds, offsets } = this.layout;
    for (let index = 0; index < folds.length; index++) {
      if ((flags & conditions[index]!) !== conditions[index]) continue;
      const fold = folds[index]!;
      const at = record + offsets[index]!;
      if (fold === SUM) addAmount(entries, at, low, high);
      else if (fold === COUNT) entries[at]!++;
      else if (fold === MIN ? height < entries[at]! >>> 0 : height > entries[at]!) entries[at] = height;
    }
  }

  /** Merges records into the table. `words` holds keys, each followed by its record. */
  merge(words: Int32Array, observer?: RecordObserver): void {
    const starts = this.#recordStarts;
    const { width } = this.layout;
    for (let at = 0; at < words.length;) {
      let count = 0;
      while (count < GROUP_SIZE && at < words.length) {
        starts[count++] = at;
        at += keyWordsOf(words[at]!) + width;
      }
      const records = this.findOrAddRecords(words, starts, count);
      for (let index = 0; index < count; index++) {
        const sourceAt = starts[index]! + keyWordsOf(words[starts[index]!]!);
        this.layout.merge(this.entries, records[index]!, words, sourceAt);
        observer?.record(records[index]!, words, sourceAt);
      }
    }
  }

  #hash(keys: Int32Array, at: number): number {
    let hash = this.#seed;
    const words = keyWordsOf(keys[at]!);
    for (let word = 0; word < words; word++) {
      hash = Math.imul(hash ^ keys[at + word]!, 0x9e3779b1);
      hash = Math.imul(hash ^ hash >>> 15, 0x85ebca6b);
    }
    // One key never has the same hash in two periods, and records are told apart by their hashes too.
    return (hash ^ hash >>> 16) + Math.imul(this.period, 0x9e3779b1) | 0;
  }

  #emptySlots(slotCount: number): void {
    this.#mask = slotCount - 1;
    this.#slots.fill(0, 0, 2 * slotCount);
  }

  /** Rehashes from the old slots, not from the entries, because their order is nearly that of the new slots. */
  #doubleSlots(): void {
    const slots = this.#slots;
    const old = slots.slice(0, 2 * (this.#mask + 1));
    this.#emptySlots(old.length);
    const mask = this.#mask;
    for (let at = 0; at < old.length; at += 2) {
      if (old[at + 1] === 0) continue;
      let slot = old[at]! & mask;
      while (slots[2 * slot + 1] !== 0) slot = slot + 1 & mask;
      slots[2 * slot] = old[at]!;
      slots[2 * slot + 1] = old[at + 1]!;
    }
    release(old);
  }
}

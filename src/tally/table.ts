import { KEY_WORDS_MAX, keyWordsOf } from "../bitcoin/address_key.ts";
import {
  FIRST_HEIGHT,
  LAST_HEIGHT,
  LAST_SPEND_HEIGHT,
  RECEIVED,
  SENT,
  TOTAL_WORDS,
  TX_COUNT,
} from "../store/row_batch.ts";

/** An entry is a key, its totals, and the last transaction that touched it. */
export const TOTALS = KEY_WORDS_MAX;
const LAST_TRANSACTION = TOTALS + TOTAL_WORDS;
export const ENTRY_WORDS = LAST_TRANSACTION + 1;

/** The entry, its hash slots, and its text and place in the order when it is sorted. */
const BYTES_PER_ENTRY = 200;
const ENTRIES_MAX = 20_000_000;
/** A table is emptied only between transactions, and no block has this many inputs and outputs. */
const OVERRUN_ENTRIES = 420_000;
const SLOTS_MIN = 1024;
const NO_HEIGHT = 0x7fffffff;
/** A sum that no longer fits 63 bits keeps this bit of its high word for good, so it can never wrap unseen. */
const OVERFLOWED = -0x80000000;

export function entriesWithin(memoryBytes: number): number {
  return Math.max(2, Math.min(ENTRIES_MAX, Math.floor(memoryBytes / BYTES_PER_ENTRY)));
}

/** Totals by address key, in one flat array. The OS provides the memory only as it is used. */
export class AddressTable {
  readonly entries: Int32Array;
  readonly capacity: number;
  size = 0;

  /** Pairs of a hash and an entry's number from 1, probed in order. */
  readonly #slots: Int32Array;
  #mask = SLOTS_MIN - 1;
  /** Random, because anyone can choose addresses that collide under a known hash. */
  readonly #seed = crypto.getRandomValues(new Int32Array(1))[0]!;

  constructor(capacity: number) {
    this.capacity = capacity;
    this.entries = new Int32Array((capacity + OVERRUN_ENTRIES) * ENTRY_WORDS);
    this.#slots = new Int32Array(2 * 2 ** Math.ceil(Math.log2(2 * (capacity + OVERRUN_ENTRIES) + 1)));
  }

  get full(): boolean {
    return this.size >= this.capacity;
  }

  /** `expected` entries will fit without rehashing. */
  clear(expected = 0): void {
    this.size = 0;
    this.#resize(Math.max(SLOTS_MIN, 2 ** Math.ceil(Math.log2(2 * Math.min(expected, this.capacity) + 1))));
  }

  /** Where the totals of the key at `keys[at]` are in `entries`. A new key starts with none. */
  totalsOf(keys: Int32Array, at: number): number {
    const entries = this.entries, slots = this.#slots, mask = this.#mask;
    const words = keyWordsOf(keys[at]!);
    const hash = this.#hash(keys, at, words);
    let slot = hash & mask;
    for (let found; (found = slots[2 * slot + 1]!) !== 0; slot = slot + 1 & mask) {
      if (slots[2 * slot] !== hash) continue;
      const entry = (found - 1) * ENTRY_WORDS;
      let word = 0;
      while (word < words && entries[entry + word] === keys[at + word]) word++;
      if (word === words) return entry + TOTALS;
    }
    const entry = this.size++ * ENTRY_WORDS;
    slots[2 * slot] = hash;
    slots[2 * slot + 1] = this.size;
    for (let word = 0; word < words; word++) entries[entry + word] = keys[at + word]!;
    for (let word = TOTALS; word < ENTRY_WORDS; word++) entries[entry + word] = 0;
    entries[entry + TOTALS + FIRST_HEIGHT] = NO_HEIGHT;
    entries[entry + TOTALS + LAST_SPEND_HEIGHT] = -1;
    if (2 * this.size > mask) this.#resize(2 * (mask + 1));
    return entry + TOTALS;
  }

  /** Adds 64 bits to the amount at `entries[at]`. */
  addAmount(at: number, low: number, high: number): void {
    const entries = this.entries;
    const sum = entries[at]! + low | 0;
    const before = entries[at + 1]!;
    entries[at] = sum;
    entries[at + 1] = before + high + (sum >>> 0 < low >>> 0 ? 1 : 0) | (before | high) & OVERFLOWED;
  }

  /** Notes activity at a height. A transaction (any number but 0) counts once, however often it touches an address. */
  touch(totals: number, height: number, transaction: number): void {
    const entries = this.entries;
    if (entries[totals + TOTAL_WORDS] === transaction) return;
    entries[totals + TOTAL_WORDS] = transaction;
    entries[totals + TX_COUNT]!++;
    if (height < entries[totals + FIRST_HEIGHT]!) entries[totals + FIRST_HEIGHT] = height;
    if (height > entries[totals + LAST_HEIGHT]!) entries[totals + LAST_HEIGHT] = height;
  }

  /** Adds a record, which is a key and then its totals, and returns where the next one starts. */
  merge(records: Int32Array, at: number): number {
    const entries = this.entries;
    const to = this.totalsOf(records, at);
    const from = at + keyWordsOf(records[at]!);
    this.addAmount(to + RECEIVED, records[from + RECEIVED]!, records[from + RECEIVED + 1]!);
    this.addAmount(to + SENT, records[from + SENT]!, records[from + SENT + 1]!);
    entries[to + TX_COUNT]! += records[from + TX_COUNT]!;
    entries[to + FIRST_HEIGHT] = Math.min(entries[to + FIRST_HEIGHT]!, records[from + FIRST_HEIGHT]!);
    entries[to + LAST_HEIGHT] = Math.max(entries[to + LAST_HEIGHT]!, records[from + LAST_HEIGHT]!);
    entries[to + LAST_SPEND_HEIGHT] = Math.max(entries[to + LAST_SPEND_HEIGHT]!, records[from + LAST_SPEND_HEIGHT]!);
    return from + TOTAL_WORDS;
  }

  #hash(keys: Int32Array, at: number, words: number): number {
    let hash = this.#seed;
    for (let word = 0; word < words; word++) {
      hash = Math.imul(hash ^ keys[at + word]!, 0x9e3779b1);
      hash = Math.imul(hash ^ hash >>> 15, 0x85ebca6b);
    }
    return hash ^ hash >>> 16;
  }

  #resize(slotCount: number): void {
    const entries = this.entries, slots = this.#slots;
    const mask = this.#mask = slotCount - 1;
    slots.fill(0, 0, 2 * slotCount);
    for (let index = 0, entry = 0; index < this.size; index++, entry += ENTRY_WORDS) {
      const hash = this.#hash(entries, entry, keyWordsOf(entries[entry]!));
      let slot = hash & mask;
      while (slots[2 * slot + 1] !== 0) slot = slot + 1 & mask;
      slots[2 * slot] = hash;
      slots[2 * slot + 1] = index + 1;
    }
  }
}

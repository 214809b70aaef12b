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
import { GROUP_SIZE, prefetch } from "./prefetch.ts";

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
  readonly #hashes = new Int32Array(GROUP_SIZE);
  readonly #found = new Int32Array(GROUP_SIZE);
  readonly #recordStarts = new Int32Array(GROUP_SIZE);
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
    this.#emptySlots(Math.max(SLOTS_MIN, 2 ** Math.ceil(Math.log2(2 * Math.min(expected, this.capacity) + 1))));
  }

  /** Where the totals of a group of keys are in `entries`, valid until the next call. A new key starts with none. */
  totalsOf(keys: Int32Array, starts: Int32Array, count: number): Int32Array {
    const entries = this.entries, slots = this.#slots, mask = this.#mask, hashes = this.#hashes, found = this.#found;
    for (let index = 0; index < count; index++) hashes[index] = this.#hash(keys, starts[index]!);
    for (let index = 0; index < count; index++) found[index] = Math.max(0, slots[2 * (hashes[index]! & mask) + 1]! - 1);
    prefetch(entries, ENTRY_WORDS, found, 0, count);
    for (let index = 0; index < count; index++) found[index] = this.#find(keys, starts[index]!, hashes[index]!);
    return found;
  }

  #find(keys: Int32Array, at: number, hash: number): number {
    const entries = this.entries, slots = this.#slots, mask = this.#mask;
    const words = keyWordsOf(keys[at]!);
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
    if (2 * this.size > mask) this.#doubleSlots();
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

  /** Adds records, each a key and then its totals. */
  merge(records: Int32Array): void {
    const starts = this.#recordStarts;
    for (let at = 0; at < records.length;) {
      let count = 0;
      for (; count < GROUP_SIZE && at < records.length; at += keyWordsOf(records[at]!) + TOTAL_WORDS) {
        starts[count++] = at;
      }
      const totals = this.totalsOf(records, starts, count);
      for (let index = 0; index < count; index++) {
        this.#addTotals(totals[index]!, records, starts[index]! + keyWordsOf(records[starts[index]!]!));
      }
    }
  }

  #addTotals(to: number, records: Int32Array, from: number): void {
    const entries = this.entries;
    this.addAmount(to + RECEIVED, records[from + RECEIVED]!, records[from + RECEIVED + 1]!);
    this.addAmount(to + SENT, records[from + SENT]!, records[from + SENT + 1]!);
    entries[to + TX_COUNT]! += records[from + TX_COUNT]!;
    entries[to + FIRST_HEIGHT] = Math.min(entries[to + FIRST_HEIGHT]!, records[from + FIRST_HEIGHT]!);
    entries[to + LAST_HEIGHT] = Math.max(entries[to + LAST_HEIGHT]!, records[from + LAST_HEIGHT]!);
    entries[to + LAST_SPEND_HEIGHT] = Math.max(entries[to + LAST_SPEND_HEIGHT]!, records[from + LAST_SPEND_HEIGHT]!);
  }

  #hash(keys: Int32Array, at: number): number {
    let hash = this.#seed;
    for (let word = 0, words = keyWordsOf(keys[at]!); word < words; word++) {
      hash = Math.imul(hash ^ keys[at + word]!, 0x9e3779b1);
      hash = Math.imul(hash ^ hash >>> 15, 0x85ebca6b);
    }
    return hash ^ hash >>> 16;
  }

  #emptySlots(slotCount: number): void {
    this.#mask = slotCount - 1;
    this.#slots.fill(0, 0, 2 * slotCount);
  }

  /** From the old slots, not the entries: their order is nearly that of the new ones. */
  #doubleSlots(): void {
    const slots = this.#slots, old = slots.slice(0, 2 * (this.#mask + 1));
    this.#emptySlots(old.length);
    for (let at = 0, mask = this.#mask; at < old.length; at += 2) {
      if (old[at + 1] === 0) continue;
      let slot = old[at]! & mask;
      while (slots[2 * slot + 1] !== 0) slot = slot + 1 & mask;
      slots[2 * slot] = old[at]!;
      slots[2 * slot + 1] = old[at + 1]!;
    }
    // Frees it now, not at some later collection.
    old.buffer.transfer(0);
  }
}

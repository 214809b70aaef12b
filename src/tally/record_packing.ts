/**
 * Packs records for bucket files. Most words of a record are unset, small, or equal to another: an emptied address
 * has sent what it received, and its last height is often its first. So each word has a two-bit code.
 *
 * A packed record is the key's first word in two bytes, the rest of the key, and then for each four words a byte of codes
 * and the words that need writing.
 */
import { KEY_WORDS_MAX, keyWordsOf } from "../bitcoin/address_key.ts";
import { COUNT, MAX, MIN, type RecordLayout, SUM } from "./record.ts";

const UNSET = 0;
const REPEATED = 1;
const SHORT = 2;
const WHOLE = 3;

export class RecordPacker {
  /** Packing one record touches at most this many bytes. */
  readonly bytesMax: number;
  readonly #empty: Int32Array;
  /** Gives, for each word, the distance back to the same word of the previous aggregate of its kind, or 0. */
  readonly #distances: Int32Array;
  /** Gives, for each word, the bits that its short form keeps: one byte or three. */
  readonly #shortMasks: Int32Array;

  constructor({ empty, width, folds, offsets }: RecordLayout) {
    this.bytesMax = 4 * KEY_WORDS_MAX + 5 * width;
    this.#empty = empty;
    this.#distances = new Int32Array(width);
    this.#shortMasks = new Int32Array(width).fill(0xffffff);
    const kinds = folds.map((fold) => fold === MAX ? MIN : fold);
    kinds.forEach((kind, index) => {
      const start = offsets[index]!;
      const earlier = kinds.subarray(0, index).lastIndexOf(kind);
      if (earlier >= 0) this.#distances.fill(start - offsets[earlier]!, start, offsets[index + 1]);
      if (kind === COUNT || kind === SUM) this.#shortMasks[kind === SUM ? start + 1 : start] = 0xff;
    });
  }

  /** Returns where the packed record ends. */
  pack(source: Int32Array, keyAt: number, recordAt: number, target: DataView, at: number): number {
    const empty = this.#empty;
    const distances = this.#distances;
    const masks = this.#shortMasks;
    target.setUint16(at, source[keyAt]!, true);
    at += 2;
    const keyWords = keyWordsOf(source[keyAt]!);
    for (let word = 1; word < keyWords; word++, at += 4) {
      target.setInt32(at, source[keyAt + word]!, true);
    }
    for (let word = 0; word < empty.length;) {
      const codesAt = at++;
      let codes = 0;
      for (let shift = 0; shift < 8 && word < empty.length; shift += 2, word++) {
        const value = source[recordAt + word]!;
        const distance = distances[word]!;
        const mask = masks[word]!;
        if (value === empty[word]) continue;
        if (distance !== 0 && value === source[recordAt + word - distance]) {
          codes |= REPEATED << shift;
          continue;
        }
        target.setInt32(at, value, true);
        const isShort = (value & mask) === value;
        codes |= (isShort ? SHORT : WHOLE) << shift;
        at += !isShort ? 4 : mask === 0xff ? 1 : 3;
      }
      target.setUint8(codesAt, codes);
    }
    return at;
  }

  /** Writes each record after its key, and returns how many words that took. It reads up to three bytes past `end`. */
  unpack(source: DataView, at: number, end: number, words: Int32Array): number {
    const empty = this.#empty;
    const distances = this.#distances;
    const masks = this.#shortMasks;
    let to = 0;
    while (at < end) {
      const firstWord = source.getUint16(at, true);
      const keyWords = keyWordsOf(firstWord);
      words[to++] = firstWord;
      at += 2;
      for (let word = 1; word < keyWords; word++, at += 4) words[to++] = source.getInt32(at, true);
      for (let word = 0, codes = 0; word < empty.length; word++, to++, codes >>= 2) {
        if ((word & 3) === 0) codes = source.getUint8(at++);
        const code = codes & 3;
        if (code === UNSET) words[to] = empty[word]!;
        else if (code === REPEATED) words[to] = words[to - distances[word]!]!;
        else {
          const mask = code === SHORT ? masks[word]! : -1;
          words[to] = source.getInt32(at, true) & mask;
          at += code === WHOLE ? 4 : mask === 0xff ? 1 : 3;
        }
      }
    }
    return to;
  }
}

/**
 * A key stores an address as 32-bit words, so that billions can be summed with no string or object for each. Word 0,
 * the head, holds the kind in its low byte and the program's length above that. The program follows, padded with zeros
 * to a whole word.
 */
export const KEY_WORDS_MAX = 11;

export const ADDRESS_SCRIPT_BYTES_MAX = 42;

export const PUBKEY_HASH = 0;
export const SCRIPT_HASH = 1;
/** The kind of a witness program is `WITNESS` plus its version. */
export const WITNESS = 2;

export function kindOf(head: number): number {
  return head & 255;
}

export function programLengthOf(head: number): number {
  return head >>> 8;
}

export function keyWordsOf(head: number): number {
  return 1 + (((head >>> 8) + 3) >> 2);
}

function writeKey(keys: Int32Array, to: number, kind: number, view: DataView, at: number, length: number): true {
  keys[to] = kind | length << 8;
  const whole = length >> 2;
  for (let word = 0; word < whole; word++) keys[to + 1 + word] = view.getInt32(at + 4 * word, true);
  if (length & 3) {
    let rest = 0;
    for (let byte = length - 1; byte >= 4 * whole; byte--) rest = rest << 8 | view.getUint8(at + byte);
    keys[to + 1 + whole] = rest;
  }
  return true;
}

/** Writes the key of the script at `at` to `keys[to]`. Returns false if Core gives that script no address. */
export function readScriptKey(keys: Int32Array, to: number, view: DataView, at: number, length: number): boolean {
  if (length < 4 || length > ADDRESS_SCRIPT_BYTES_MAX) return false;
  const first = view.getUint8(at);
  const second = view.getUint8(at + 1);
  // P2PKH is OP_DUP OP_HASH160 <20 bytes> OP_EQUALVERIFY OP_CHECKSIG.
  if (first === 0x76) {
    const matches = length === 25 && view.getUint16(at + 1) === 0xa914 && view.getUint16(at + 23) === 0x88ac;
    return matches && writeKey(keys, to, PUBKEY_HASH, view, at + 3, 20);
  }
  // P2SH is OP_HASH160 <20 bytes> OP_EQUAL.
  if (first === 0xa9) {
    return length === 23 && second === 20 && view.getUint8(at + 22) === 0x87 &&
      writeKey(keys, to, SCRIPT_HASH, view, at + 2, 20);
  }
  // A witness program is OP_0 or OP_1 to OP_16, and then one push.
  if (second !== length - 2) return false;
  if (first === 0) return (second === 20 || second === 32) && writeKey(keys, to, WITNESS, view, at + 2, second);
  return first >= 0x51 && first <= 0x60 && writeKey(keys, to, WITNESS + first - 0x50, view, at + 2, second);
}

import { isIPv4 } from "node:net";

const TEXTS_MAX = 1_000_000;
/** From this many texts on, IPv4 addresses go into a table of 4 bytes each, which takes 128 MB. */
const PACKING_THRESHOLD = 100_000;
const SLOT_BITS = 25;
const DOT = ".".charCodeAt(0);
const ZERO = "0".charCodeAt(0);

/** Returns an IPv4 address as a number, or 0 for any other text. This runs for every line, so it allocates nothing. */
function ipv4Number(text: string): number {
  if (!isIPv4(text)) return 0;
  let number = 0;
  let byte = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === DOT) number = (number + byte) * 256;
    byte = code === DOT ? 0 : byte * 10 + code - ZERO;
  }
  return number + byte;
}

/** Picks an address's slot by Fibonacci hashing. */
function slotOf(number: number): number {
  return Math.imul(number, 0x9e3779b1) >>> (32 - SLOT_BITS);
}

/** Holds a set of strings in bounded memory. `has` may give a false negative, but never a false positive. */
export class SeenTexts {
  readonly #texts = new Set<string>();
  #ipv4: Uint32Array | undefined;

  has(text: string): boolean {
    const number = this.#ipv4 === undefined ? 0 : ipv4Number(text);
    return (number !== 0 && this.#ipv4![slotOf(number)] === number) || this.#texts.has(text);
  }

  add(text: string): void {
    const number = this.#texts.size < PACKING_THRESHOLD ? 0 : ipv4Number(text);
    if (number !== 0) {
      this.#ipv4 ??= new Uint32Array(2 ** SLOT_BITS);
      this.#ipv4[slotOf(number)] = number;
    } else if (this.#texts.size < TEXTS_MAX) {
      this.#texts.add(text);
    }
  }
}

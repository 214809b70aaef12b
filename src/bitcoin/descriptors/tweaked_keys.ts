/**
 * Adds multiples of secp256k1's generator to many public keys at once, as BIP32's children and BIP341's outputs need.
 * The keys share each modular inversion, which makes it several times as fast as one key at a time. It is not constant
 * time, and so is for public keys only.
 */
import { secp256k1 } from "@noble/curves/secp256k1.js";

export interface Point {
  readonly x: bigint;
  readonly y: bigint;
}

const { BASE, Fp } = secp256k1.Point;
const P = Fp.ORDER;
const SCALAR_BYTES = 32;

/** Adds `terms[i]` to `sums[i]` for every i. Undefined is the point at infinity. The two points must differ in x. */
function addEach(sums: (Point | undefined)[], terms: readonly (Point | undefined)[]): void {
  // Montgomery's trick computes all the inverses from the one inverse of their product.
  const products: bigint[] = [];
  let product = 1n;
  terms.forEach((term, at) => {
    products.push(product);
    if (term && sums[at]) product = product * (term.x - sums[at].x) % P;
  });
  let inverse = Fp.inv(Fp.create(product));
  for (let at = terms.length - 1; at >= 0; at--) {
    const term = terms[at];
    const sum = sums[at];
    if (term === undefined || sum === undefined) {
      sums[at] = sum ?? term;
      continue;
    }
    const deltaX = term.x - sum.x;
    const slope = (term.y - sum.y) * inverse * products[at]! % P;
    const x = (slope * slope - sum.x - term.x) % P;
    inverse = inverse * deltaX % P;
    sums[at] = { x, y: (slope * (sum.x - x) - sum.y) % P };
  }
}

/** Builds a table of the generator's multiples, indexed by a byte's value and then its place in a big-endian scalar. */
function multiplesOfGenerator(): (Point | undefined)[][] {
  const powers = [BASE];
  while (powers.length < 8 * SCALAR_BYTES) powers.push(powers.at(-1)!.double());
  const timesPowerOfTwo = (bit: number): Point[] =>
    powers.filter((_, exponent) => exponent % 8 === bit).reverse().map((point) => point.toAffine());
  const once = timesPowerOfTwo(0);
  const table: (Point | undefined)[][] = [[], once, timesPowerOfTwo(1)];
  while (table.length < 256) {
    const next = [...table.at(-1)!];
    addEach(next, once);
    table.push(next);
  }
  return table;
}

let multiples: (Point | undefined)[][] | undefined;

/** Adds the generator times its tweak to each point. A tweak is a hash of its point, so the two never cancel. */
export function addTweaks(points: readonly Point[], tweaks: readonly Uint8Array[]): Point[] {
  multiples ??= multiplesOfGenerator();
  const table = multiples;
  const sums = Array<Point | undefined>(points.length);
  for (let place = 0; place < SCALAR_BYTES; place++) addEach(sums, tweaks.map((tweak) => table[tweak[place]!]![place]));
  addEach(sums, points);
  return sums.map((sum) => ({ x: Fp.create(sum!.x), y: Fp.create(sum!.y) }));
}

/** Parses a public key in hex: compressed, uncompressed or x-only. */
export function pointOf(key: string): Point {
  return secp256k1.Point.fromHex(key.length === 64 ? `02${key}` : key).toAffine();
}

/** Returns the point with the same x and an even y, which is what an x-only key means in BIP340. */
export const withEvenY = ({ x, y }: Point): Point => ({ x, y: y & 1n ? P - y : y });

/** Returns the compressed public key in hex. */
export const compressedKeyOf = ({ x, y }: Point): string => (y & 1n ? "03" : "02") + x.toString(16).padStart(64, "0");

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

const { BASE, Fp } = secp256k1.Point, P = Fp.ORDER;
const SCALAR_BYTES = 32;

/** Adds each of `terms` to its place in `sums`. Undefined stands for zero. No pair may share its x. */
function addEach(sums: (Point | undefined)[], terms: readonly (Point | undefined)[]): void {
  // Montgomery's trick gets every inverse from that of their product.
  const products: bigint[] = [];
  let product = 1n;
  terms.forEach((term, at) => {
    products.push(product);
    if (term && sums[at]) product = product * (term.x - sums[at].x) % P;
  });
  let inverse = Fp.inv(Fp.create(product));
  for (let at = terms.length - 1; at >= 0; at--) {
    const term = terms[at], sum = sums[at];
    if (term === undefined || sum === undefined) {
      sums[at] = sum ?? term;
      continue;
    }
    const run = term.x - sum.x, slope = (term.y - sum.y) * inverse * products[at]! % P;
    const x = (slope * slope - sum.x - term.x) % P;
    inverse = inverse * run % P;
    sums[at] = { x, y: (slope * (sum.x - x) - sum.y) % P };
  }
}

/** By a byte's value and then its place in a big-endian scalar, that multiple of the generator. */
function multiplesOfGenerator(): (Point | undefined)[][] {
  const powers = [BASE];
  while (powers.length < 8 * SCALAR_BYTES) powers.push(powers.at(-1)!.double());
  const [once, twice] = [0, 1].map((bit) =>
    powers.filter((_, exponent) => exponent % 8 === bit).reverse().map((point) => point.toAffine())
  );
  const table: (Point | undefined)[][] = [[], once!, twice!];
  while (table.length < 256) {
    table.push([...table.at(-1)!]);
    addEach(table.at(-1)!, once!);
  }
  return table;
}

let multiples: (Point | undefined)[][] | undefined;

/** Each of `points`, plus the generator times its tweak. A tweak is a hash of its point, so the two never cancel. */
export function addTweaks(points: readonly Point[], tweaks: readonly Uint8Array[]): Point[] {
  const table = multiples ??= multiplesOfGenerator(), sums = Array<Point | undefined>(points.length);
  for (let place = 0; place < SCALAR_BYTES; place++) addEach(sums, tweaks.map((tweak) => table[tweak[place]!]![place]));
  addEach(sums, points);
  return sums.map((sum) => ({ x: Fp.create(sum!.x), y: Fp.create(sum!.y) }));
}

/** Takes a key in hex: compressed, uncompressed or x-only. */
export function pointOf(key: string): Point {
  return secp256k1.Point.fromHex(key.length === 64 ? `02${key}` : key).toAffine();
}

/** The point that BIP340 means by this one's x. */
export const withEvenY = ({ x, y }: Point): Point => ({ x, y: y & 1n ? P - y : y });

/** In hex, compressed. */
export const keyOf = ({ x, y }: Point): string => (y & 1n ? "03" : "02") + x.toString(16).padStart(64, "0");

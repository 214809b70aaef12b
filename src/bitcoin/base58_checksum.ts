/** The first 32 bits of the fractional part of each of the first primes' roots: SHA-256's constants (FIPS 180-4). */
function rootFractions(count: number, root: (prime: number) => number): Int32Array {
  const primes: number[] = [];
  for (let number = 2; primes.length < count; number++) {
    if (primes.every((prime) => number % prime !== 0)) primes.push(number);
  }
  return Int32Array.from(primes, (prime) => (root(prime) % 1) * 2 ** 32);
}

const INITIAL = rootFractions(8, Math.sqrt);
const ROUND = rootFractions(64, Math.cbrt);
const schedule = new Int32Array(64);

/** Hashes the one padded block in the first 16 words of `schedule`, and leaves the digest in its first 8. */
function hashBlock(): void {
  const w = schedule;
  for (let i = 16; i < 64; i++) {
    const x = w[i - 15]!, y = w[i - 2]!;
    const s0 = (x >>> 7 | x << 25) ^ (x >>> 18 | x << 14) ^ x >>> 3;
    const s1 = (y >>> 17 | y << 15) ^ (y >>> 19 | y << 13) ^ y >>> 10;
    w[i] = w[i - 16]! + s0 + w[i - 7]! + s1 | 0;
  }
  let a = INITIAL[0]!, b = INITIAL[1]!, c = INITIAL[2]!, d = INITIAL[3]!;
  let e = INITIAL[4]!, f = INITIAL[5]!, g = INITIAL[6]!, h = INITIAL[7]!;
  for (let i = 0; i < 64; i++) {
    const s1 = (e >>> 6 | e << 26) ^ (e >>> 11 | e << 21) ^ (e >>> 25 | e << 7);
    const s0 = (a >>> 2 | a << 30) ^ (a >>> 13 | a << 19) ^ (a >>> 22 | a << 10);
    const sum = h + s1 + (e & f ^ ~e & g) + ROUND[i]! + w[i]! | 0;
    const majority = a & b ^ a & c ^ b & c;
    h = g, g = f, f = e, e = d + sum | 0;
    d = c, c = b, b = a, a = sum + s0 + majority | 0;
  }
  w[0] = a, w[1] = b, w[2] = c, w[3] = d, w[4] = e, w[5] = f, w[6] = g, w[7] = h;
  for (let i = 0; i < 8; i++) w[i]! += INITIAL[i]!;
}

function pad(fromWord: number, messageBytes: number): void {
  for (let i = fromWord; i < 15; i++) schedule[i] = 0;
  schedule[15] = 8 * messageBytes;
}

/**
 * The first word of the double SHA-256 of the first 21 bytes of `payload`. Written out here because two calls into
 * `node:crypto` cost several times the hashing itself, once for each Base58 address.
 */
export function base58Checksum(payload: DataView): number {
  for (let i = 0; i < 5; i++) schedule[i] = payload.getInt32(4 * i);
  schedule[5] = payload.getUint8(20) << 24 | 0x800000;
  pad(6, 21);
  hashBlock();
  schedule[8] = 0x80000000;
  pad(9, 32);
  hashBlock();
  return schedule[0]!;
}

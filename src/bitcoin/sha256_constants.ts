/** Computes SHA-256's constants (FIPS 180-4): the first 32 fractional bits of the roots of the first primes. */
function rootFractions(count: number, root: (prime: number) => number): Int32Array {
  const primes: number[] = [];
  for (let number = 2; primes.length < count; number++) {
    if (primes.every((prime) => number % prime !== 0)) primes.push(number);
  }
  return Int32Array.from(primes, (prime) => (root(prime) % 1) * 2 ** 32);
}

export const INITIAL_STATE: Int32Array = rootFractions(8, Math.sqrt);
export const ROUND_CONSTANTS: Int32Array = rootFractions(64, Math.cbrt);

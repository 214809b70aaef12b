// These are bit numbers in a node's service flags.
export const NETWORK = 0;
export const NETWORK_LIMITED = 10;
export const P2P_V2 = 11;

const NAMES: ReadonlyMap<number, string> = new Map([
  [NETWORK, "NODE_NETWORK"],
  [1, "NODE_GETUTXO"],
  [2, "NODE_BLOOM"],
  [3, "NODE_WITNESS"],
  [4, "NODE_XTHIN"],
  [6, "NODE_COMPACT_FILTERS"],
  [NETWORK_LIMITED, "NODE_NETWORK_LIMITED"],
  [P2P_V2, "NODE_P2P_V2"],
]);

export function hasService(services: bigint, bit: number): boolean {
  return (services >> BigInt(bit) & 1n) === 1n;
}

/** Returns the numbers of the bits that are set, lowest first. */
export function serviceBits(services: bigint): number[] {
  const bits: number[] = [];
  for (let bit = 0, rest = BigInt.asUintN(64, services); rest > 0n; bit++, rest >>= 1n) {
    if (rest & 1n) bits.push(bit);
  }
  return bits;
}

/** Returns undefined for a bit whose meaning is unassigned or disputed. */
export function serviceName(bit: number): string | undefined {
  return NAMES.get(bit);
}

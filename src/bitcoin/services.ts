const NAMES: ReadonlyMap<number, string> = new Map([
  [0, "NODE_NETWORK"],
  [1, "NODE_GETUTXO"],
  [2, "NODE_BLOOM"],
  [3, "NODE_WITNESS"],
  [4, "NODE_XTHIN"],
  [6, "NODE_COMPACT_FILTERS"],
  [10, "NODE_NETWORK_LIMITED"],
  [11, "NODE_P2P_V2"],
]);

/** The numbers of the bits that are set, lowest first. */
export function serviceBits(services: bigint): number[] {
  const bits: number[] = [];
  for (let bit = 0, rest = BigInt.asUintN(64, services); rest > 0n; bit++, rest >>= 1n) {
    if (rest & 1n) bits.push(bit);
  }
  return bits;
}

/** Undefined for a bit whose meaning is unassigned or disputed. */
export function serviceName(bit: number): string | undefined {
  return NAMES.get(bit);
}

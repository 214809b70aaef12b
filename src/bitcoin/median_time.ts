/** The median time past (BIP113) is taken over this many blocks, including the newest. */
export const MEDIAN_BLOCKS = 11;

/** `times` must end with the block's own time. */
export function medianTimeOf(times: readonly number[]): number {
  const sorted = times.slice(-MEDIAN_BLOCKS).sort((a, b) => a - b);
  return sorted[sorted.length >> 1]!;
}

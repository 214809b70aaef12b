/** How many blocks' times, the newest included, make a median time past (BIP113). */
export const MEDIAN_BLOCKS = 11;

/** `times` end with the block's own. */
export function medianTimeOf(times: readonly number[]): number {
  const sorted = times.slice(-MEDIAN_BLOCKS).sort((a, b) => a - b);
  return sorted[sorted.length >> 1]!;
}

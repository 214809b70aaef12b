/** How many reads are made to overlap. */
export const GROUP_SIZE = 128;
/** Keeps the compiler from dropping the reads. */
const sink = new Int32Array(1);

/**
 * Brings into the cache the items of `width` elements that `numbers` lists, for the group from `start` on. Used one by
 * one they would each wait for memory; this loop does nothing else, so its waits overlap.
 */
export function prefetch(items: Int32Array, width: number, numbers: Int32Array, start: number, end: number): void {
  let seen = 0;
  for (let index = start, last = Math.min(end, start + GROUP_SIZE); index < last; index++) {
    seen ^= items[numbers[index]! * width]! ^ items[numbers[index]! * width + width - 1]!;
  }
  sink[0] = seen;
}

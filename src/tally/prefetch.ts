/** This many entries are prefetched together, so that their cache misses overlap. */
export const GROUP_SIZE = 128;
/** Storing the result here keeps the compiler from dropping the reads. */
const sink = new Int32Array(1);

/**
 * Loads a group of items into the CPU's cache: those that `indexes` lists from `start` on, each `width` words long.
 * Read one by one, each would wait for memory. This loop does nothing else, so its waits overlap.
 */
export function prefetch(items: Int32Array, width: number, indexes: Int32Array, start: number, end: number): void {
  let seen = 0;
  const groupEnd = Math.min(end, start + GROUP_SIZE);
  for (let index = start; index < groupEnd; index++) {
    seen ^= items[indexes[index]! * width]! ^ items[indexes[index]! * width + width - 1]!;
  }
  sink[0] = seen;
}

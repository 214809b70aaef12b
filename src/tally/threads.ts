/** Shares `--memory` among threads. */

/** A thread needs this much besides its hash table. Only the first two threads get it outside `--memory`. */
const THREAD_OVERHEAD_BYTES = 32e6;
const UNCOUNTED_THREADS = 2;

/** Returns the most threads that still leave a quarter of the memory for their hash tables. */
export function threadsWithin(memoryBytes: number): number {
  return UNCOUNTED_THREADS + Math.floor(0.75 * memoryBytes / THREAD_OVERHEAD_BYTES);
}

/** Returns the bytes that each thread's hash table may use. */
export function memoryPerThread(memoryBytes: number, threads: number): number {
  return (memoryBytes - THREAD_OVERHEAD_BYTES * Math.max(0, threads - UNCOUNTED_THREADS)) / threads;
}

/** How `--memory` is shared among threads. */

/** What a thread needs besides its table. Beyond the first two threads, it comes out of `--memory`. */
const THREAD_BYTES = 32e6;
const FREE_THREADS = 2;

/** The most threads that leave a quarter of the memory for their tables. */
export function threadsWithin(memoryBytes: number): number {
  return FREE_THREADS + Math.floor(0.75 * memoryBytes / THREAD_BYTES);
}

/** For each thread's table. */
export function memoryPerThread(memoryBytes: number, threads: number): number {
  return (memoryBytes - THREAD_BYTES * Math.max(0, threads - FREE_THREADS)) / threads;
}

import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

/**
 * Returns a function that collects this thread's garbage if the heap has grown by `bytes`. Call it between large tasks.
 * Left alone, V8 collects in the middle of a task, takes the task's data for the usual heap size, and lets the heap
 * grow to a multiple of that.
 */
export function garbageCollector(bytes: number): () => void {
  setFlagsFromString("--expose-gc");
  const collect: () => void = runInNewContext("gc");
  const used = (): number => getHeapStatistics().used_heap_size;
  let live = used();
  return () => {
    if (used() < live + bytes) return;
    collect();
    live = used();
  };
}

import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

/**
 * A function that collects this thread's garbage if the heap has grown by `bytes`. Call it between large tasks. V8 would
 * collect in the middle of one, take all that it holds for the usual size, and let the heap grow to a multiple of that.
 */
export function garbageCollector(bytes: number): () => void {
  setFlagsFromString("--expose-gc");
  const collect: () => void = runInNewContext("gc"), used = (): number => getHeapStatistics().used_heap_size;
  let live = used();
  return () => {
    if (used() < live + bytes) return;
    collect();
    live = used();
  };
}

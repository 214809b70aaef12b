import type { WorkerThread } from "../../base/worker.ts";
import type { RecordFile } from "../../tally/record_file.ts";
import type { FoldTotals } from "../figures/thread_sums.ts";
import type { FoldedRows, FoldOptions } from "./folded_rows.ts";
import type { FoldedBatch, IndexWorker } from "./worker.ts";

/** Folds buckets on several threads at once, and yields their rows in bucket order. */
export async function* foldInOrder(
  threads: readonly WorkerThread<IndexWorker>[],
  files: readonly RecordFile[],
  { signal, totals, ...options }: FoldOptions & { signal: AbortSignal; totals: Pick<FoldTotals, "lowest" | "add"> },
): AsyncGenerator<FoldedRows> {
  /** What each thread is working on. File `n` goes to thread `n` modulo their count. */
  const ahead: Promise<FoldedBatch>[] = [];
  const request = (thread: number, file: RecordFile | undefined): void => {
    ahead[thread] = threads[thread]!.call("fold", { file, lowest: totals.lowest, ...options });
    // A failure is reported when its batch is awaited.
    ahead[thread].catch(() => {});
  };
  files.slice(0, threads.length).forEach((file, thread) => request(thread, file));
  for (let next = 0; next < files.length;) {
    signal.throwIfAborted();
    const thread = next % threads.length;
    const { batches, sums } = await ahead[thread]!, last = sums !== undefined;
    if (last) totals.add(sums);
    const following = last ? files[next++ + threads.length] : undefined;
    if (!last || following !== undefined) request(thread, following);
    yield* batches;
  }
}

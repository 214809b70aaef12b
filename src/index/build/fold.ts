import type { WorkerThread } from "../../base/worker.ts";
import type { RecordFile } from "../../tally/record_file.ts";
import type { FoldTotals } from "./fold_totals.ts";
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
  const request = (index: number, { begins }: { begins: boolean }): void => {
    const thread = index % threads.length;
    const file = begins ? files[index] : undefined;
    const isLast = index + threads.length >= files.length;
    ahead[thread] = threads[thread]!.call("fold", { file, lowest: totals.lowest, isLast, ...options });
    // A failure is reported when its batch is awaited.
    ahead[thread].catch(() => {});
  };
  files.slice(0, threads.length).forEach((_, index) => request(index, { begins: true }));
  for (let next = 0; next < files.length;) {
    signal.throwIfAborted();
    const { batches, sums } = await ahead[next % threads.length]!;
    if (sums === undefined) request(next, { begins: false });
    else {
      totals.add(sums);
      if (next + threads.length < files.length) request(next + threads.length, { begins: true });
      next++;
    }
    yield* batches;
  }
}

import type { WorkerThread } from "../../base/worker.ts";
import type { RecordFile } from "../../tally/record_file.ts";
import type { RangeSums } from "./fold_totals.ts";
import type { FoldedRows, FoldOptions } from "./folded_rows.ts";
import type { FoldReply, IndexWorker } from "./worker.ts";

/** Folds buckets on several threads at once, and yields their rows in bucket order. */
export async function* foldInOrder(
  threads: readonly WorkerThread<IndexWorker>[],
  files: readonly RecordFile[],
  { signal, totals, ...options }: FoldOptions & { signal: AbortSignal; totals: Pick<RangeSums, "floors" | "add"> },
): AsyncGenerator<FoldedRows> {
  /** Holds each thread's pending reply. File `n` goes to thread `n` modulo the count of threads. */
  const pending: Promise<FoldReply>[] = [];
  const request = (index: number, { startsFile }: { startsFile: boolean }): void => {
    const thread = index % threads.length;
    const file = startsFile ? files[index] : undefined;
    const isLast = index + threads.length >= files.length;
    pending[thread] = threads[thread]!.call("fold", { file, floors: totals.floors, isLast, ...options });
    // A failure is reported when its reply is awaited.
    pending[thread].catch(() => {});
  };
  files.slice(0, threads.length).forEach((_, index) => request(index, { startsFile: true }));
  for (let next = 0; next < files.length;) {
    signal.throwIfAborted();
    const { batches, sums } = await pending[next % threads.length]!;
    if (sums === undefined) request(next, { startsFile: false });
    else {
      totals.add(sums);
      if (next + threads.length < files.length) request(next + threads.length, { startsFile: true });
      next++;
    }
    yield* batches;
  }
}

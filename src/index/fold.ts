import type { WorkerThread } from "../base/worker.ts";
import type { RowBatch } from "../store/row_batch.ts";
import type { RecordFile } from "../tally/record_file.ts";
import type { FoldedBatch, IndexWorker } from "./worker.ts";

/** Folds buckets on several threads at once, and hands over their rows in bucket order. */
export class OrderedFold {
  readonly #threads: readonly WorkerThread<IndexWorker>[];
  readonly #files: readonly RecordFile[];
  /** What each thread is working on. File `n` goes to thread `n` modulo their count. */
  readonly #ahead: (Promise<FoldedBatch> | undefined)[] = [];
  #next = 0;

  constructor(threads: readonly WorkerThread<IndexWorker>[], files: readonly RecordFile[]) {
    this.#threads = threads;
    this.#files = files;
    files.slice(0, threads.length).forEach((file, turn) => this.#ask(turn, file));
  }

  /** The rows of the next `count` files. */
  async *take(count: number, signal: AbortSignal): AsyncGenerator<RowBatch> {
    for (const end = this.#next + count; this.#next < end;) {
      signal.throwIfAborted();
      const turn = this.#next % this.#threads.length;
      const { batch, last } = await this.#ahead[turn]!;
      const following = last ? this.#files[this.#next++ + this.#threads.length] : undefined;
      if (!last || following !== undefined) this.#ask(turn, following);
      yield batch;
    }
  }

  #ask(turn: number, file: RecordFile | undefined): void {
    this.#ahead[turn] = this.#threads[turn]!.call("fold", file);
    // A failure is reported when its turn comes.
    this.#ahead[turn].catch(() => {});
  }
}

const COMMIT_BYTES_MAX = 256e6;
const COMMITS_MIN = 6;

/** Groups files into commits: few enough to cost little, and enough that an interruption loses little. */
export function commitGroups(files: readonly RecordFile[]): RecordFile[][] {
  const limit = Math.min(COMMIT_BYTES_MAX, files.reduce((sum, { bytes }) => sum + bytes, 0) / COMMITS_MIN);
  const groups: RecordFile[][] = [];
  let bytes = Infinity;
  for (const file of files) {
    if (bytes >= limit) {
      groups.push([]);
      bytes = 0;
    }
    groups.at(-1)!.push(file);
    bytes += file.bytes;
  }
  return groups;
}

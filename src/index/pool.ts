import { WorkerThread } from "../base/worker.ts";
import type { Buckets } from "../tally/buckets.ts";
import { entriesWithin } from "../tally/table.ts";
import type { BuildSettings, ChainAccess } from "./job.ts";
import { type IndexWorker, WORKER_NAME, WORKER_URL } from "./worker.ts";

/** What a thread needs besides its table. Beyond the first two threads, it comes out of `--memory`. */
const THREAD_BYTES = 64e6;

export function tableCapacityOf({ memoryBytes, workers, foldThreads }: BuildSettings): number {
  const threads = Math.max(workers, foldThreads);
  return entriesWithin(Math.max(memoryBytes - THREAD_BYTES * Math.max(0, threads - 2), memoryBytes / 4) / threads);
}

/** The build's threads, each with a table of its own and all with the same buckets. */
export class WorkerPool implements AsyncDisposable {
  readonly threads: readonly WorkerThread<IndexWorker>[];
  readonly ready: Promise<unknown>;
  readonly folder: string;

  constructor(
    { network, node, source, files, reporter }: ChainAccess,
    settings: BuildSettings,
    { buckets, bucketShift }: { buckets: Buckets; bucketShift: number },
  ) {
    const setup = {
      address: node.address,
      patienceMs: node.patience.limitMs,
      source,
      files,
      layout: { network, bucketShift, tableCapacity: tableCapacityOf(settings) },
      folder: buckets.folder,
      lengths: buckets.lengths,
    };
    this.folder = buckets.folder;
    this.threads = Array.from(
      { length: Math.max(settings.workers, settings.foldThreads) },
      (_, index) => new WorkerThread(WORKER_URL, WORKER_NAME, (note) => index === 0 && reporter.note(note)),
    );
    this.ready = Promise.all(this.threads.map((thread) => thread.call("setUp", setup)));
    this.ready.catch(() => {});
  }

  /** Makes every scan under way fail soon. */
  async stop(): Promise<void> {
    await Promise.allSettled(this.threads.map((thread) => thread.call("stop")));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
    await Promise.all(this.threads.map((thread) => thread.close()));
  }
}

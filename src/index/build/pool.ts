import { WorkerThread } from "../../base/worker.ts";
import { DamagedBucketError } from "../../tally/record_file.ts";
import { addressRecordOf } from "../../figures/addresses/record.ts";
import { INDEX_FORMAT } from "../../figures/catalog.ts";
import { balancedStarts, bucketCountFor, type BucketStarts } from "../../tally/bucket_map.ts";
import { memoryPerThread } from "../../tally/threads.ts";
import type { Buckets } from "../../tally/buckets.ts";
import { entriesWithin } from "../../tally/table.ts";
import type { BuildSettings, ChainAccess } from "../job.ts";
import { logBytesPerEntry } from "../sums/change_log.ts";
import { ChainMovedError, type IndexWorker, WORKER_NAME, WORKER_URL } from "./worker.ts";

/** The build recovers from these errors of its threads. */
const ERROR_CLASSES = { ChainMovedError, DamagedBucketError };

/** A thread takes about this much to rank mainnet's months, which is taken from its table's share, up to a quarter. */
const MONTH_RANKS_BYTES = 50e6;

function tableCapacityOf({ memoryBytes, history }: BuildSettings, threads: number): number {
  const { layout } = addressRecordOf(INDEX_FORMAT);
  const bytes = memoryPerThread(memoryBytes, threads);
  if (!history) return entriesWithin(bytes, layout, 0);
  return entriesWithin(Math.max(0.75 * bytes, bytes - MONTH_RANKS_BYTES), layout, logBytesPerEntry(layout));
}

export function planBuckets({ network }: ChainAccess, settings: BuildSettings, addresses: number): BucketStarts {
  const scan = tableCapacityOf(settings, settings.workers);
  const fold = tableCapacityOf(settings, settings.foldThreads);
  return balancedStarts(network, bucketCountFor(addresses, { scan, fold }));
}

/** The build's threads, each with a table of its own and all with the same buckets. */
export class WorkerPool implements AsyncDisposable {
  readonly threads: readonly WorkerThread<IndexWorker>[];
  readonly ready: Promise<unknown>;
  readonly folder: string;

  constructor(
    { network, node, source, files, reporter }: ChainAccess,
    settings: BuildSettings,
    { threads, buckets, bucketStarts }: {
      threads: number;
      buckets: Buckets;
      bucketStarts: BucketStarts;
    },
  ) {
    const setup = {
      address: node.address,
      waitMs: node.waitMs,
      // History needs the heights of spent coins. If the files lack a block, RPC gives those and REST does not.
      source: settings.history && files !== undefined ? "rpc" as const : source,
      files,
      layout: {
        format: INDEX_FORMAT,
        history: settings.history ?? false,
        network,
        bucketStarts,
        tableCapacity: tableCapacityOf(settings, threads),
      },
      folder: buckets.folder,
      lengths: buckets.lengths,
    };
    this.folder = buckets.folder;
    this.threads = Array.from(
      { length: threads },
      (_, index) =>
        new WorkerThread(WORKER_URL, WORKER_NAME, (note) => index === 0 && reporter.note(note), ERROR_CLASSES),
    );
    this.ready = Promise.all(this.threads.map((thread) => thread.call("setUp", setup)));
    // A failure is reported when `ready` is awaited.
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

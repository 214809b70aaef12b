/** The second half of a build: folds the buckets into rows, and loads them into the store by key ranges. */
import { freeBytes } from "../../base/files.ts";
import { grouped } from "../../base/text.ts";
import type { WorkerThread } from "../../base/worker.ts";
import type { BlockLoad, CommitRange, LoadMarker, Sentinel } from "../../store/block_engine.ts";
import type { EncodedRows } from "../../store/row_batch.ts";
import type { BucketMap } from "../../tally/bucket_map.ts";
import type { RecordFile } from "../../tally/record_file.ts";
import { type BuildSettings, type IndexJob, nowText } from "../job.ts";
import { foldInOrder } from "./fold.ts";
import { FoldTotals } from "./fold_totals.ts";
import type { FoldedRows } from "./folded_rows.ts";
import type { WorkerPool } from "./pool.ts";
import { lowDiskError } from "./preflight.ts";
import { type BucketRange, planRanges } from "./ranges.ts";
import type { IndexWorker } from "./worker.ts";

/** A range whose rows are in the store, and have yet to be committed. */
interface LoadedRange {
  readonly rowCount: number;
  readonly otherRowCount: number;
  readonly sentinel: Sentinel | undefined;
  readonly commit: CommitRange;
}

async function loadRange(load: BlockLoad, range: BucketRange, folded: AsyncIterable<FoldedRows>): Promise<LoadedRange> {
  const sum = { rowCount: 0, otherRowCount: 0, sentinel: undefined as Sentinel | undefined };
  async function* counted(): AsyncGenerator<EncodedRows> {
    let previous = range.from ?? "";
    for await (const { firstAddress, lastAddress, tables, sentinel } of folded) {
      // The engines take the order on trust, and a table that is out of order would hide rows from lookups.
      if (firstAddress <= previous || range.to !== undefined && lastAddress >= range.to) {
        throw new Error(`The addresses from ${firstAddress} to ${lastAddress} are out of order`);
      }
      previous = lastAddress;
      tables.forEach(({ count }, index) => sum[index === 0 ? "rowCount" : "otherRowCount"] += count);
      sum.sentinel = sentinel;
      yield* tables.filter(({ count }) => count > 0);
    }
  }
  const commit = await load.loadRange(range, counted());
  return { ...sum, commit };
}

/**
 * Loads as many ranges at once as the store takes, and commits them in key order. A range's bucket files are removed once
 * `onCommit` has recorded its commit. Returns the last marker.
 */
export async function loadBuckets(
  job: IndexJob,
  { minFreeBytes }: BuildSettings,
  { load, files, map, pool, days, totals, onCommit }: {
    load: BlockLoad;
    files: readonly RecordFile[];
    map: BucketMap;
    pool: WorkerPool;
    days: Uint16Array | undefined;
    /** Of the ranges that have been committed. */
    totals: FoldTotals;
    onCommit(marker: LoadMarker): void;
  },
): Promise<LoadMarker> {
  const { store: { localFolder }, state, reporter } = job;
  const { format, concurrency, rangesMax } = load;
  let { marker } = load;
  const encoding = { format, buildId: marker.buildId, time: nowText(job) };
  const ranges = planRanges(files, map, { firstBucket: marker.nextBucket, concurrency, rangesMax });
  const failure = new AbortController(), signal = AbortSignal.any([job.signal, failure.signal]);
  const total = files.reduce((sum, { bytes }) => sum + bytes, 0) / 1e6;
  let done = 0;
  const showProgress = (): void =>
    reporter.progress({ phase: "fold", done, total, unit: "MB", detail: `${grouped(marker.rowCount)} addresses` });

  async function commitRange({ nextBucket, files }: BucketRange, loaded: LoadedRange, own: FoldTotals): Promise<void> {
    const reached = {
      buildId: marker.buildId,
      nextBucket,
      rowCount: marker.rowCount + loaded.rowCount,
      otherRowCount: (marker.otherRowCount ?? 0) + loaded.otherRowCount,
      sentinel: loaded.sentinel ?? marker.sentinel,
    };
    totals.add(own.result());
    // Before the commit, so that whichever marker the store is found to have, its sums are there.
    state.saveSums("fold", nextBucket, totals.result());
    await loaded.commit(reached);
    onCommit(marker = reached);
    await Promise.all(files.map(({ path }) => Deno.remove(path)));
    done += files.reduce((sum, { bytes }) => sum + bytes, 0) / 1e6;
    showProgress();
  }

  /** For each range that has been begun, its commit. */
  const commits: Promise<void>[] = [];
  async function loadOn(threads: readonly WorkerThread<IndexWorker>[]): Promise<void> {
    while (commits.length < ranges.length) {
      const index = commits.length, range = ranges[index]!, own = new FoldTotals(totals.lowest);
      const loading = (async () => {
        // Loading stays close to the last commit, so that an interruption loses little.
        await commits[index - 2 * concurrency];
        signal.throwIfAborted();
        if (localFolder !== undefined && freeBytes(localFolder) < minFreeBytes) {
          throw lowDiskError(localFolder, minFreeBytes);
        }
        return await loadRange(load, range, foldInOrder(threads, range.files, { encoding, days, totals: own, signal }));
      })();
      commits.push(Promise.all([loading, commits[index - 1]]).then(([loaded]) => commitRange(range, loaded, own)));
      commits[index]!.catch((error) => failure.abort(error));
      await loading;
    }
  }

  await pool.ready;
  showProgress();
  const shares = Map.groupBy(pool.threads, (_, index) => index % concurrency);
  // Everything must have come to rest before a failure is reported: the caller may resume at once.
  await Promise.allSettled([...shares.values()].map(loadOn));
  await Promise.allSettled(commits);
  failure.signal.throwIfAborted();
  return marker;
}

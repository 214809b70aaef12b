/** The second half of a build: folds the buckets into rows, and loads them into the store by key ranges. */
import { freeBytes } from "../../base/files.ts";
import { grouped } from "../../base/text.ts";
import type { WorkerThread } from "../../base/worker.ts";
import type { AddressTableLoad, CommitRange, LoadMarker, Sentinel } from "../../store/block_engine.ts";
import type { EncodedRows } from "../../store/row_batch.ts";
import type { BucketMap } from "../../tally/bucket_map.ts";
import { type RecordFile, totalBytes } from "../../tally/record_file.ts";
import { type BuildSettings, type IndexJob, nowIso } from "../job.ts";
import { foldInOrder } from "./fold.ts";
import { type FoldTotals, RangeSums } from "./fold_totals.ts";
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

async function loadRange(
  load: AddressTableLoad,
  range: BucketRange,
  folded: AsyncIterable<FoldedRows>,
): Promise<LoadedRange> {
  let rowCount = 0;
  let otherRowCount = 0;
  let lastSentinel: Sentinel | undefined;
  async function* checkedRows(): AsyncGenerator<EncodedRows> {
    let previous = range.from ?? "";
    for await (const { firstAddress, lastAddress, tables, sentinel } of folded) {
      // The engines do not check the order, and a table that is out of order would hide rows from lookups.
      if (firstAddress <= previous || range.to !== undefined && lastAddress >= range.to) {
        throw new Error(`The addresses from ${firstAddress} to ${lastAddress} are out of order`);
      }
      previous = lastAddress;
      const [addressRows, changeRows] = tables;
      rowCount += addressRows!.count;
      otherRowCount += changeRows?.count ?? 0;
      lastSentinel = sentinel;
      yield* tables.filter(({ count }) => count > 0);
    }
  }
  const commit = await load.loadRange(range, checkedRows());
  return { rowCount, otherRowCount, sentinel: lastSentinel, commit };
}

/**
 * Loads as many ranges at once as the store takes, and commits them in key order. A range's bucket files are removed once
 * `onCommit` has recorded its commit. Returns the last marker.
 */
export async function loadBuckets(
  job: IndexJob,
  { minFreeBytes }: BuildSettings,
  { load, files, map, pool, days, totals, onCommit }: {
    load: AddressTableLoad;
    files: readonly RecordFile[];
    map: BucketMap;
    pool: WorkerPool;
    days: Uint16Array | undefined;
    /** These totals cover the ranges that have been committed. */
    totals: FoldTotals;
    onCommit(marker: LoadMarker): void;
  },
): Promise<LoadMarker> {
  const { store: { localFolder }, state, reporter } = job;
  const { format, concurrency, rangesMax } = load;
  let { marker } = load;
  const encoding = { format, buildId: marker.buildId, time: nowIso(job) };
  const ranges = planRanges(files, map, { firstBucket: marker.nextBucket, concurrency, rangesMax });
  const failure = new AbortController();
  const signal = AbortSignal.any([job.signal, failure.signal]);
  const total = totalBytes(files) / 1e6;
  let done = 0;
  const showProgress = (): void =>
    reporter.progress({ phase: "fold", done, total, unit: "MB", detail: `${grouped(marker.rowCount)} addresses` });

  async function commitRange(
    { nextBucket, files }: BucketRange,
    loaded: LoadedRange,
    rangeTotals: RangeSums,
  ): Promise<void> {
    const nextMarker = {
      buildId: marker.buildId,
      nextBucket,
      rowCount: marker.rowCount + loaded.rowCount,
      otherRowCount: (marker.otherRowCount ?? 0) + loaded.otherRowCount,
      sentinel: loaded.sentinel ?? marker.sentinel,
    };
    totals.add(rangeTotals.result());
    // The sums are saved before the commit, so that they exist for whichever marker the store has after a crash.
    state.saveSums("fold", nextBucket, totals.result());
    await loaded.commit(nextMarker);
    marker = nextMarker;
    onCommit(marker);
    await Promise.all(files.map(({ path }) => Deno.remove(path)));
    done += totalBytes(files) / 1e6;
    showProgress();
  }

  /** Holds the commit of each range that has been started. */
  const commits: Promise<void>[] = [];
  async function loadOn(threads: readonly WorkerThread<IndexWorker>[]): Promise<void> {
    while (commits.length < ranges.length) {
      const index = commits.length;
      const range = ranges[index]!;
      const rangeTotals = new RangeSums(totals.floors);
      const loading = (async () => {
        // Loading stays close to the last commit, so that an interruption loses little.
        await commits[index - 2 * concurrency];
        signal.throwIfAborted();
        if (localFolder !== undefined && freeBytes(localFolder) < minFreeBytes) {
          throw lowDiskError(localFolder, minFreeBytes);
        }
        return await loadRange(
          load,
          range,
          foldInOrder(threads, range.files, { encoding, days, totals: rangeTotals, signal }),
        );
      })();
      commits.push(
        Promise.all([loading, commits[index - 1]]).then(([loaded]) => commitRange(range, loaded, rangeTotals)),
      );
      commits[index]!.catch((error) => failure.abort(error));
      await loading;
    }
  }

  await pool.ready;
  showProgress();
  const threadGroups = Map.groupBy(pool.threads, (_, index) => index % concurrency);
  // All loads and commits must end before a failure is reported, since the caller may resume at once.
  await Promise.allSettled([...threadGroups.values()].map(loadOn));
  await Promise.allSettled(commits);
  failure.signal.throwIfAborted();
  return marker;
}

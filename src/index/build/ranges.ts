/** Divides the buckets into the key ranges that are loaded and committed one by one. */
import type { KeyRange } from "../../store/block_engine.ts";
import type { BucketMap } from "../../tally/bucket_map.ts";
import { type RecordFile, totalBytes } from "../../tally/record_file.ts";

/** Ranges are few enough to cost little, and small enough that an interruption loses little. */
const RANGE_BYTES_MAX = 256e6;
const RANGES_MIN = 6;

export interface BucketRange extends KeyRange {
  readonly files: readonly RecordFile[];
  readonly nextBucket: number;
}

/**
 * Returns ranges of about equal size that cover every key from `firstBucket` on. `files` are the buckets from there on.
 */
export function planRanges(
  files: readonly RecordFile[],
  map: BucketMap,
  { firstBucket, concurrency, rangesMax = Infinity }: { firstBucket: number; concurrency: number; rangesMax?: number },
): BucketRange[] {
  // A store that is partitioned by range needs one even for an empty chain.
  if (files.length === 0) {
    return firstBucket > 0 ? [] : [{ firstBucket, nextBucket: 1, from: undefined, to: undefined, files }];
  }
  const total = totalBytes(files);
  const wanted = Math.min(rangesMax, Math.max(RANGES_MIN, concurrency, Math.ceil(total / RANGE_BYTES_MAX)));
  // Each connection gets the same number of ranges, so that none is idle at the end.
  const count = wanted < concurrency ? wanted : wanted - wanted % concurrency;
  let bytesBefore = 0;
  const byRange = Map.groupBy(files, ({ bytes }) => {
    const midpoint = bytesBefore + bytes / 2;
    bytesBefore += bytes;
    return Math.floor(midpoint * count / total);
  });
  const groups = [...byRange.values()];
  const starts = groups.map((group) => map.lowerBoundOf(group[0]!.bucket));
  return groups.map((files, index) => ({
    firstBucket: files[0]!.bucket,
    nextBucket: files.at(-1)!.bucket + 1,
    from: index === 0 && firstBucket === 0 ? undefined : starts[index],
    to: starts[index + 1],
    files,
  }));
}

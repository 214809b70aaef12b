import { join } from "node:path";
import { removeIfPresent, statIfVisible, syncPath } from "../base/files.ts";
import { BUCKETS_MAX } from "./bucket_map.ts";
import { DamagedBucketError, type RecordFile, writeAt } from "./record_file.ts";

const SYNCS_AT_ONCE = 32;

/** Lists each bucket that is not empty with its length in bytes, in bucket order. */
export type BucketLengths = readonly (readonly [bucket: number, bytes: number])[];

/** A folder of append-only bucket files. Threads share one by sharing `lengths`. */
export class Buckets {
  readonly folder: string;
  readonly lengths: BigInt64Array;

  constructor(folder: string, lengths: BigInt64Array = new BigInt64Array(new SharedArrayBuffer(8 * BUCKETS_MAX))) {
    this.folder = folder;
    this.lengths = lengths;
  }

  append(bucket: number, frame: Uint8Array): void {
    const offset = Atomics.add(this.lengths, bucket, BigInt(frame.length));
    writeAt(this.#path(bucket), Number(offset), frame);
  }

  files(): RecordFile[] {
    const files: RecordFile[] = [];
    for (let bucket = 0; bucket < BUCKETS_MAX; bucket++) {
      const bytes = this.lengths[bucket]!;
      if (bytes > 0n) files.push({ path: this.#path(bucket), bucket, bytes: Number(bytes) });
    }
    return files;
  }

  /** Makes all that was appended durable, and returns what a checkpoint must keep. */
  async sync(): Promise<BucketLengths> {
    const files = this.files();
    for (let start = 0; start < files.length; start += SYNCS_AT_ONCE) {
      await Promise.all(files.slice(start, start + SYNCS_AT_ONCE).map(({ path }) => syncPath(path)));
    }
    await Promise.all([this.folder, join(this.folder, "..")].map(syncPath));
    return files.map(({ bucket, bytes }) => [bucket, bytes]);
  }

  /** Goes back to a checkpoint: what was written since is cut off, and every other file is removed. */
  restore(lengths: BucketLengths): void {
    Deno.mkdirSync(this.folder, { recursive: true });
    for (const [bucket, bytes] of lengths) {
      const size = statIfVisible(this.#path(bucket))?.size;
      if (size === undefined) throw new DamagedBucketError(this.#path(bucket), "is missing");
      if (size < bytes) throw new DamagedBucketError(this.#path(bucket), `is cut short: ${size} of ${bytes} bytes`);
    }
    this.lengths.fill(0n);
    for (const [bucket, bytes] of lengths) {
      Deno.truncateSync(this.#path(bucket), bytes);
      this.lengths[bucket] = BigInt(bytes);
    }
    const kept = new Set(this.files().map(({ path }) => path));
    for (const { name } of Deno.readDirSync(this.folder)) {
      if (!kept.has(join(this.folder, name))) removeIfPresent(join(this.folder, name));
    }
  }

  remove(): void {
    removeIfPresent(this.folder);
  }

  #path(bucket: number): string {
    return join(this.folder, `${String(bucket).padStart(6, "0")}.bucket`);
  }
}

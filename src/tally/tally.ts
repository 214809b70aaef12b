import { removeIfPresent } from "../base/files.ts";
import type { Network } from "../bitcoin/networks.ts";
import type { RowBatch } from "../store/row_batch.ts";
import { BucketMap, CELLS } from "./bucket_map.ts";
import type { Buckets } from "./buckets.ts";
import { GROUP_SIZE, prefetch } from "./prefetch.ts";
import { FrameWriter, readFrames, type RecordFile } from "./record_file.ts";
import { RowSorter } from "./sorted_rows.ts";
import { RECORD_BYTES, splitFile } from "./split.ts";
import { AddressTable, ENTRY_WORDS, TOTALS } from "./table.ts";

export interface TallyLayout {
  readonly network: Network;
  readonly bucketShift: number;
  readonly tableCapacity: number;
}

/** A group-by over addresses that outgrows memory: sum in `table`, spill to buckets, then fold each bucket. */
export class Tally {
  readonly table: AddressTable;
  readonly buckets: Buckets;
  spills = 0;
  readonly #map: BucketMap;
  readonly sorter: RowSorter;
  readonly #writer = new FrameWriter((bucket, frame) => this.buckets.append(bucket, frame));
  readonly #bucketOf: Int32Array;
  readonly #order: Int32Array;

  constructor(buckets: Buckets, { network, bucketShift, tableCapacity }: TallyLayout) {
    this.buckets = buckets;
    this.table = new AddressTable(tableCapacity);
    this.#map = new BucketMap(network, bucketShift);
    this.sorter = new RowSorter(this.#map.encoder);
    this.#bucketOf = new Int32Array(this.table.entries.length / ENTRY_WORDS);
    this.#order = new Int32Array(this.#bucketOf.length);
  }

  /** Empties the table into the buckets. */
  spill(): void {
    const { entries, size } = this.table;
    if (size === 0) return;
    // A counting sort by bucket.
    const ends = new Int32Array(CELLS + 1), bucketOf = this.#bucketOf, order = this.#order, writer = this.#writer;
    for (let index = 0; index < size; index++) {
      ends[1 + (bucketOf[index] = this.#map.bucketOf(entries, index * ENTRY_WORDS))]!++;
    }
    for (let bucket = 1; bucket < CELLS; bucket++) ends[bucket]! += ends[bucket - 1]!;
    for (let index = 0; index < size; index++) order[ends[bucketOf[index]!]!++] = index;
    for (let bucket = 0, index = 0; bucket < CELLS; bucket++) {
      writer.bucket = bucket;
      for (; index < ends[bucket]!; index++) {
        if (index % GROUP_SIZE === 0) prefetch(entries, ENTRY_WORDS, order, index, size);
        writer.add(entries, order[index]! * ENTRY_WORDS, order[index]! * ENTRY_WORDS + TOTALS);
      }
      writer.flush();
    }
    this.table.clear(size);
    this.spills++;
  }

  /** Sums a bucket in `table`. One that does not fit is split, and then the table is yielded once for each part. */
  *fold(file: RecordFile): Generator<AddressTable> {
    if (this.#load(file)) return yield this.table;
    for (const part of splitFile(file, this.table, this.#map.encoder)) {
      yield* this.fold(part);
      removeIfPresent(part.path);
    }
  }

  /** A bucket's finished rows, in address order. */
  *rows(file: RecordFile): Generator<RowBatch> {
    for (const table of this.fold(file)) yield* this.sorter.batches(table);
  }

  #load(file: RecordFile): boolean {
    const { table } = this;
    table.clear(file.bytes / RECORD_BYTES);
    for (const records of readFrames(file)) {
      table.merge(records);
      if (table.size > table.capacity) return false;
    }
    return true;
  }
}

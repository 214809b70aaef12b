import { removeIfPresent } from "../base/files.ts";
import type { Network } from "../bitcoin/networks.ts";
import { BucketMap, type BucketStarts } from "./bucket_map.ts";
import type { Buckets } from "./buckets.ts";
import { GROUP_SIZE, prefetch } from "./prefetch.ts";
import { FrameReader, FrameWriter, type RecordFile, usualRecordBytes } from "./record_file.ts";
import { type Aggregate, RecordLayout } from "./record.ts";
import { RecordSorter, type SortedBatch } from "./sorted_records.ts";
import { splitFile } from "./split.ts";
import { AddressTable, RECORD_START, type RecordObserver } from "./table.ts";

/** This is plain data, so that it can be sent to a thread. */
export interface TallyLayout {
  readonly aggregates: readonly Aggregate[];
  readonly network: Network;
  readonly bucketStarts: BucketStarts;
  readonly tableCapacity: number;
}

/** A group-by over addresses that outgrows memory: sum in `table`, spill to buckets, then fold each bucket. */
export class Tally {
  readonly table: AddressTable;
  readonly buckets: Buckets;
  spills = 0;
  observer: RecordObserver | undefined;
  readonly #map: BucketMap;
  readonly sorter: RecordSorter;
  readonly #writer: FrameWriter;
  readonly #reader: FrameReader;
  readonly #bucketOf: Int32Array;
  readonly #order: Int32Array;

  constructor(buckets: Buckets, { aggregates, network, bucketStarts, tableCapacity }: TallyLayout) {
    this.buckets = buckets;
    this.table = new AddressTable(new RecordLayout(aggregates), tableCapacity);
    this.#writer = new FrameWriter(this.table.layout, (bucket, frame) => buckets.append(bucket, frame));
    this.#reader = new FrameReader(this.table.layout);
    this.#map = new BucketMap(network, bucketStarts);
    this.sorter = new RecordSorter(this.#map.order);
    this.#bucketOf = new Int32Array(this.table.entries.length / this.table.entryWords);
    this.#order = new Int32Array(this.#bucketOf.length);
  }

  /** Empties the table into the buckets. */
  spill(): void {
    const { entries, size, entryWords } = this.table;
    if (size === 0) return;
    // A counting sort groups the entries by bucket.
    const { count } = this.#map;
    const ends = new Int32Array(count + 1);
    const bucketOf = this.#bucketOf;
    const order = this.#order;
    const writer = this.#writer;
    for (let index = 0; index < size; index++) {
      const bucket = this.#map.bucketOf(entries, index * entryWords);
      bucketOf[index] = bucket;
      ends[bucket + 1]!++;
    }
    for (let bucket = 1; bucket < count; bucket++) ends[bucket]! += ends[bucket - 1]!;
    for (let index = 0; index < size; index++) order[ends[bucketOf[index]!]!++] = index;
    for (let bucket = 0, index = 0; bucket < count; bucket++) {
      writer.bucket = bucket;
      for (; index < ends[bucket]!; index++) {
        if (index % GROUP_SIZE === 0) prefetch(entries, entryWords, order, index, size);
        writer.add(entries, order[index]! * entryWords, order[index]! * entryWords + RECORD_START);
      }
      writer.flush();
    }
    this.table.clear(size);
    this.spills++;
  }

  /**
   * Sums a bucket file in `table`, and yields that. A file that does not fit is split, and each part is yielded in
   * turn.
   */
  *fold(file: RecordFile): Generator<AddressTable> {
    if (this.#tryLoad(file)) {
      yield this.table;
      return;
    }
    for (const part of splitFile(file, { table: this.table, order: this.#map.order, reader: this.#reader })) {
      yield* this.fold(part);
      removeIfPresent(part.path);
    }
  }

  /** Yields a bucket's finished records, in address order. */
  *records(file: RecordFile): Generator<SortedBatch> {
    for (const table of this.fold(file)) yield* this.sorter.batches(table);
  }

  #tryLoad(file: RecordFile): boolean {
    const { table, observer } = this;
    table.period = 0;
    table.clear(file.bytes / usualRecordBytes(table.layout));
    observer?.clear();
    for (const records of this.#reader.frames(file)) {
      table.merge(records, observer);
      if (table.size > table.capacity || observer?.full && table.size > 1) return false;
    }
    return true;
  }
}

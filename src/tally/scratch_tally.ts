import { setImmediate } from "node:timers/promises";
import { BitcensusError } from "../base/errors.ts";
import { freeBytes } from "../base/files.ts";
import type { Reporter } from "../base/reporter.ts";
import { gigabytes } from "../base/text.ts";
import type { Network } from "../bitcoin/networks.ts";
import { balancedStarts, bucketCountFor } from "./bucket_map.ts";
import { Buckets } from "./buckets.ts";
import type { RecordLayout } from "./record.ts";
import { usualRecordBytes } from "./record_file.ts";
import { type AddressTable, entriesWithin } from "./table.ts";
import { Tally } from "./tally.ts";

export interface WorkSettings {
  readonly bucketFolder: string;
  readonly memoryBytes: number;
  readonly minFreeBytes: number;
}

/** Sums by address on one thread, with no checkpoints. The disk is used only if the table outgrows memory. */
export class ScratchTally implements Disposable {
  readonly #tally: Tally;
  readonly #settings: WorkSettings;

  constructor(
    { network, record, addressesMax }: { network: Network; record: RecordLayout; addressesMax: number },
    settings: WorkSettings,
  ) {
    const tableCapacity = entriesWithin(settings.memoryBytes, record);
    const layout = {
      aggregates: record.aggregates,
      network,
      tableCapacity,
      bucketStarts: balancedStarts(network, bucketCountFor(addressesMax, { scan: tableCapacity, fold: tableCapacity })),
    };
    this.#settings = settings;
    this.#tally = new Tally(new Buckets(settings.bucketFolder), layout);
    this.#tally.buckets.restore([]);
  }

  get table(): AddressTable {
    return this.#tally.table;
  }

  get sorter(): Tally["sorter"] {
    return this.#tally.sorter;
  }

  get spills(): number {
    return this.#tally.spills;
  }

  readonly spill = (): void => {
    const { bucketFolder, minFreeBytes } = this.#settings;
    const free = freeBytes(bucketFolder);
    if (free - this.table.size * usualRecordBytes(this.table.layout) < minFreeBytes) {
      throw new BitcensusError(
        `${bucketFolder} has ${gigabytes(free)} free, near the ${gigabytes(minFreeBytes)} of --min-free. ` +
          "Make room or name another --work-dir, then run the same command",
      );
    }
    this.#tally.spill();
  };

  /** Yields the finished records as a series of tables, each of which holds the next range of addresses. */
  async *tables({ signal, reporter }: { signal: AbortSignal; reporter?: Reporter }): AsyncGenerator<AddressTable> {
    if (this.spills === 0) {
      yield this.table;
      return;
    }
    this.spill();
    const files = this.#tally.buckets.files();
    for (const [done, file] of files.entries()) {
      reporter?.progress({ phase: "fold", done, total: files.length, unit: "buckets" });
      yield* this.#tally.fold(file);
      // Yields to the event loop, so that Ctrl-C is handled during a long loop.
      await setImmediate();
      signal.throwIfAborted();
    }
  }

  [Symbol.dispose](): void {
    this.#tally.buckets.remove();
  }
}

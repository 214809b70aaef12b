/** A run of consecutive blocks that the follower applies or takes out in one commit. */
import { join } from "node:path";
import { freeBytes } from "../../base/files.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import { type Ranked, RANKS_KEPT, type RankUpdate } from "../../figures/ranks.ts";
import type { Block } from "../../node/block_source.ts";
import type { IndexTip } from "../../store/block_engine.ts";
import type { RowChange, View } from "../../store/view.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { balancedStarts } from "../../tally/bucket_map.ts";
import { Buckets } from "../../tally/buckets.ts";
import { addressAt, type SortedBatch } from "../../tally/sorted_records.ts";
import type { IndexJob } from "../job.ts";
import { RunSums } from "../sums/run_sums.ts";
import { rankAddresses } from "./backfill.ts";
import type { FollowedBlocks } from "./followed_blocks.ts";

/** In SQLite each may change a page of two tables, and the pages wait in the WAL for the commit. */
const DISK_BYTES_PER_RECORD = 8192;
/** These bound a commit's size, and what an interruption loses. */
const RUN_MAX = { records: 1_000_000, scanMs: 30_000 };
/** A run ends between blocks, so its last may pass the limit. A table that fills up costs only time. */
const RECORDS_PER_BLOCK = 30_000;
/** A small bucket is folded within the CPU's caches, and each costs a read of the store. */
const RECORDS_PER_BUCKET = 30_000;
/** SQLite should write a page while it still has it cached from the read. Each request to a server has its own cost. */
const BATCHES_PER_READ = { file: 1, server: 12 };

/** The index as the follower found it. */
export interface Followed {
  readonly job: IndexJob;
  readonly source: FollowedBlocks;
  readonly tip: IndexTip;
}

/** Some of a run's addresses in key order, with what the run alone gives them. */
export interface RunBatch<Stored = AddressRow | undefined> {
  readonly records: SortedBatch;
  readonly addresses: readonly string[];
  /** In the same order. */
  readonly stored: readonly Stored[];
}

interface RunPlan {
  readonly history: boolean;
  /** The most blocks that the run is to have. */
  readonly blockCount: number;
  /** The memory that a record of the tally takes until the commit, if each is of another address. */
  readonly bytesPerRecord: number;
}

async function withStoredRows(view: Pick<View, "select">, batches: readonly SortedBatch[]): Promise<RunBatch[]> {
  const texts = batches.map((records) => Array.from(records.textEnds, (_, row) => addressAt(records, row)));
  const found = await view.select(ADDRESS_STATS, { where: [["address", "in", texts.flat()]], bytewise: true });
  // Both lists are in key order, which spares hashing every address.
  let next = 0;
  const matched = texts.map((addresses, index) => ({
    records: batches[index]!,
    addresses,
    stored: addresses.map((address) => found[next]?.address === address ? found[next++] : undefined),
  }));
  if (next < found.length) throw new Error("The store gave its addresses in another order");
  return matched;
}

export class Run implements Disposable {
  readonly sums: RunSums;
  readonly #job: IndexJob;
  readonly #recordsMax: number;
  readonly #untilMs: number;
  #isEmpty = true;

  constructor({ job, tip }: Followed, { history, blockCount, bytesPerRecord }: RunPlan) {
    const { memoryBytes, store: { localFolder }, state, network, clock } = job;
    this.#job = job;
    this.#untilMs = clock.monotonicMs() + RUN_MAX.scanMs;
    this.#recordsMax = Math.floor(Math.min(
      RUN_MAX.records,
      memoryBytes / bytesPerRecord,
      localFolder === undefined ? Infinity : freeBytes(localFolder) / 2 / DISK_BYTES_PER_RECORD,
    ));
    const buckets = new Buckets(join(state.folder, "follow-buckets"));
    buckets.restore([]);
    const tableCapacity = Math.min(this.#recordsMax + RECORDS_PER_BLOCK, blockCount * RECORDS_PER_BLOCK);
    const bucketStarts = balancedStarts(network, Math.ceil(tableCapacity / RECORDS_PER_BUCKET));
    this.sums = new RunSums(buckets, { format: tip.format, history, network, bucketStarts, tableCapacity });
  }

  /** Any run takes one block. */
  get isFull(): boolean {
    const { spills, table } = this.sums.tally;
    const isSpent = spills > 0 || table.size >= this.#recordsMax || this.#job.clock.monotonicMs() > this.#untilMs;
    return isSpent && !this.#isEmpty;
  }

  add(block: Block, dayOfHeight: Uint16Array | undefined): void {
    this.sums.addBlock(block, dayOfHeight);
    this.#isEmpty = false;
  }

  /** Folds the run, and reads each of its addresses once. A batch is valid until the next is asked for. */
  async *batches(tables: Pick<View, "select">): AsyncGenerator<RunBatch> {
    const { tally } = this.sums;
    const perRead = BATCHES_PER_READ[this.#job.store.localFolder === undefined ? "server" : "file"];
    tally.spill();
    for (const table of tally.buckets.files().values().flatMap((file) => tally.fold(file))) {
      const batches = [...tally.sorter.batches(table)];
      for (let start = 0; start < batches.length; start += perRead) {
        yield* await withStoredRows(tables, batches.slice(start, start + perRead));
      }
    }
  }

  /** The rows as records, back to back. An address with no row gets an empty one. */
  recordsOf(rows: readonly (AddressRow | undefined)[]): Int32Array {
    const { record } = this.sums;
    const { width, empty } = record.layout;
    const words = new Int32Array(rows.length * width);
    rows.forEach((row, place) => row ? record.write(row, words, place * width) : words.set(empty, place * width));
    return words;
  }

  [Symbol.dispose](): void {
    this.sums.tally.buckets.remove();
  }
}

const balanceOf = (row: AddressRow | undefined): number => row ? Number(row.received_sat - row.sent_sat) : 0;

export function rankChanges(update: RankUpdate, changes: readonly RowChange<AddressRow>[]): RankUpdate {
  for (const { before, after } of changes) {
    update.change((after ?? before)!.address, balanceOf(before), balanceOf(after));
  }
  return update;
}

/** Reads `address_stats` through, for enough ranks to outlast a run in which this many balances have `fallen`. */
export async function moreRanks({ job, tip }: Followed, { fallen }: { fallen: number }): Promise<Ranked> {
  const found = await rankAddresses(job, tip, RANKS_KEPT + fallen);
  job.state.forgetPass();
  return found;
}

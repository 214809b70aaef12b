/** A run of consecutive blocks that the follower applies or takes out in one commit. */
import { join } from "node:path";
import { freeBytes } from "../../base/files.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import { type BalanceChange, type Ranked, rankedAfter, RANKS_KEPT } from "../../figures/ranks.ts";
import type { Block } from "../../node/block_source.ts";
import type { IndexView } from "../../queries/index/reader.ts";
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

/** What a record of the tally comes to with its rows and their text for the store, if each is of another address. */
const MEMORY_BYTES_PER_RECORD = 1800;
/** In SQLite each may change a page of two tables, and the pages wait in the WAL for the commit. */
const DISK_BYTES_PER_RECORD = 8192;
/** These bound a commit's size, and what an interruption loses. */
const RUN_MAX = { records: 1_000_000, scanMs: 30_000 };
/** A run ends between blocks, so its last may pass the limit. A table that fills up costs only time. */
const RECORDS_PER_BLOCK = 30_000;
/** A small bucket is folded within the CPU's caches, and each costs a read of the store. */
const RECORDS_PER_BUCKET = 30_000;
const BATCHES_PER_READ = 12;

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

async function withStoredRows(view: View, batches: readonly SortedBatch[]): Promise<RunBatch[]> {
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

  /** It is to have at most `blockCount` blocks. */
  constructor({ job, tip }: Followed, { history, blockCount }: { history: boolean; blockCount: number }) {
    const { memoryBytes, store: { localFolder }, state, network, clock } = job;
    this.#job = job;
    this.#untilMs = clock.monotonicMs() + RUN_MAX.scanMs;
    this.#recordsMax = Math.floor(Math.min(
      RUN_MAX.records,
      memoryBytes / MEMORY_BYTES_PER_RECORD,
      localFolder === undefined ? Infinity : freeBytes(localFolder) / 2 / DISK_BYTES_PER_RECORD,
    ));
    const buckets = new Buckets(join(state.folder, "follow-buckets"));
    buckets.restore([]);
    const tableCapacity = Math.min(this.#recordsMax + RECORDS_PER_BLOCK, blockCount * RECORDS_PER_BLOCK);
    const bucketStarts = balancedStarts(network, Math.ceil(tableCapacity / RECORDS_PER_BUCKET));
    this.sums = new RunSums(buckets, { format: tip.format ?? 1, history, network, bucketStarts, tableCapacity });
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
  async *batches({ tables }: IndexView): AsyncGenerator<RunBatch> {
    const { tally } = this.sums;
    tally.spill();
    for (const table of tally.buckets.files().values().flatMap((file) => tally.fold(file))) {
      const batches = [...tally.sorter.batches(table)];
      for (let start = 0; start < batches.length; start += BATCHES_PER_READ) {
        yield* await withStoredRows(tables, batches.slice(start, start + BATCHES_PER_READ));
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

/** The ranks and bands once `changes` are made. If too few of the known ranks are left, it reads `address_stats` through. */
export async function rankChanges(
  { job, tip }: Followed,
  { ranked, changes }: { ranked: Ranked; changes: readonly RowChange<AddressRow>[] },
): Promise<Ranked> {
  const balances = (): IteratorObject<BalanceChange> =>
    changes.values().map(({ before, after }) => ({
      address: (after ?? before)!.address,
      before: balanceOf(before),
      after: balanceOf(after),
    }));
  const known = rankedAfter(ranked, balances());
  if (known !== undefined) return known;
  const fallen = balances().reduce((count, { before, after }) => count + Number(after < before), 0);
  const found = await rankAddresses(job, tip, RANKS_KEPT + fallen);
  job.state.forgetPass();
  return rankedAfter(found, balances())!;
}

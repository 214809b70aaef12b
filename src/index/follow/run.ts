/** A run of consecutive blocks that the follower applies or takes out in one commit. */
import { join } from "node:path";
import { freeBytes } from "../../base/files.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import type { BlockSummary } from "../../figures/blocks.ts";
import { type RankingResult, RANKS_KEPT, type RankUpdate } from "../../figures/ranks.ts";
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

/** In SQLite each record may change a page of two tables, and the pages wait in the WAL for the commit. */
const DISK_BYTES_PER_RECORD = 8192;
/** These limits bound a commit's size, and what an interruption loses. */
const RUN_MAX = { records: 1_000_000, scanMs: 30_000 };
/** A run ends between blocks, so its last block may pass the limit by about this much. More only costs a spill. */
const RECORDS_PER_BLOCK = 30_000;
/** Smaller buckets fit the CPU's caches better, but each costs a read of the store. */
const RECORDS_PER_BUCKET = 30_000;
/**
 * SQLite reads few rows at a time, so that a page is still cached when it is written. A server reads more, since each
 * request has a cost of its own.
 */
const BATCHES_PER_READ = { file: 1, server: 12 };

/** What a step of the follower works with: its job, its source of blocks, and the tip at which it found the index. */
export interface FollowContext {
  readonly job: IndexJob;
  readonly source: FollowedBlocks;
  readonly tip: IndexTip;
}

/** Some of a run's addresses in key order, with records that cover the run's blocks alone. */
export interface RunBatch<Stored = AddressRow | undefined> {
  readonly records: SortedBatch;
  readonly addresses: readonly string[];
  /** Holds each address's stored row, in the same order. */
  readonly stored: readonly Stored[];
}

interface RunPlan {
  readonly history: boolean;
  /** The run has at most this many blocks. */
  readonly blockCount: number;
  /** Each record takes this much memory until the commit, if no two are for the same address. */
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

  constructor({ job, tip }: FollowContext, { history, blockCount, bytesPerRecord }: RunPlan) {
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

  /** An empty run is never full, so every run takes at least one block. */
  get isFull(): boolean {
    const { spills, table } = this.sums.tally;
    const isAtLimit = spills > 0 || table.size >= this.#recordsMax || this.#job.clock.monotonicMs() > this.#untilMs;
    return isAtLimit && !this.#isEmpty;
  }

  add(block: Block, dayOfHeight: Uint16Array | undefined): BlockSummary {
    this.#isEmpty = false;
    return this.sums.addBlock(block, dayOfHeight).summary;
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

  /** Converts rows to a tally's records, back to back. An address with no row gets an empty record. */
  toRecords(rows: readonly (AddressRow | undefined)[]): Int32Array {
    const { record } = this.sums;
    const { width, empty } = record.layout;
    const words = new Int32Array(rows.length * width);
    rows.forEach((row, index) => row ? record.write(row, words, index * width) : words.set(empty, index * width));
    return words;
  }

  [Symbol.dispose](): void {
    this.sums.tally.buckets.remove();
  }
}

const balanceOf = (row: AddressRow | undefined): number => row ? Number(row.received_sat - row.sent_sat) : 0;

export function addToRankUpdate(update: RankUpdate, changes: readonly RowChange<AddressRow>[]): RankUpdate {
  for (const { before, after } of changes) {
    update.change((after ?? before)!.address, balanceOf(before), balanceOf(after));
  }
  return update;
}

/** Scans all of `address_stats`, for enough ranks to outlast a run in which `fallenCount` balances fell. */
export async function rescanRanks(
  { job, tip }: FollowContext,
  { fallenCount }: { fallenCount: number },
): Promise<RankingResult> {
  const found = await rankAddresses(job, tip, RANKS_KEPT + fallenCount);
  job.state.forgetPass();
  return found;
}

import { systemClock } from "../../base/clock.ts";
import { BitcensusError } from "../../base/errors.ts";
import { release } from "../../base/memory.ts";
import { serveWorker } from "../../base/worker.ts";
import { Ranking, RANKS_KEPT } from "../../figures/ranks.ts";
import { type Block, type SourceName, withBlock } from "../../node/block_source.ts";
import { ChainNode } from "../../node/chain_node.ts";
import type { BlockPlace } from "../../node/files/catalog.ts";
import type { BlockFiles } from "../../node/files/masked_file.ts";
import { BlockFileReader } from "../../node/files/reader.ts";
import type { NodeAddress } from "../../node/config/locate.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { addressAt, type SortedBatch } from "../../tally/sorted_records.ts";
import { Buckets } from "../../tally/buckets.ts";
import type { RecordFile } from "../../tally/record_file.ts";
import { readHeader } from "../../bitcoin/block.ts";
import { checkedBalance } from "../sums/balances.ts";
import type { SavedDaySums } from "../sums/day_sums.ts";
import { type RunLayout, RunSums } from "../sums/run_sums.ts";
import type { FoldedSums } from "./fold_totals.ts";
import { type FoldedRows, foldedRowsOf, type FoldOptions } from "./folded_rows.ts";

export const WORKER_URL: string = import.meta.url;
export const WORKER_NAME = "bitcensus-index";
/** How far a thread folds ahead of the store. */
const REPLY_BYTES = 8e6;

/** The chain changed between two looks at it. */
export class ChainMovedError extends BitcensusError {
  override name = "ChainMovedError";
}

export interface WorkerSetup {
  readonly address: NodeAddress;
  readonly waitMs: number;
  readonly source: SourceName;
  readonly files: BlockFiles | undefined;
  readonly layout: RunLayout;
  readonly folder: string;
  readonly lengths: BigInt64Array;
}

/** Consecutive blocks. */
export interface BlockRun {
  readonly firstHeight: number;
  /** The hash of the block before the first, if it is known. */
  readonly parent: string | undefined;
  readonly hashes: readonly string[];
  /** Where each block is in the block files. One without a place is fetched from the node. */
  readonly places: readonly (BlockPlace | undefined)[];
  /** With history: the day of each height, up to the last of these. */
  readonly days: Uint16Array | undefined;
}

export interface FoldRequest extends FoldOptions {
  /** Undefined for the next rows of the current file. */
  readonly file: RecordFile | undefined;
  /** No smaller balance can rank. */
  readonly lowest: number;
  /** Whether the thread is to hand over its days' sums once this file is done. */
  readonly isLast: boolean;
}

export interface RunTotals {
  /** Of each block. */
  readonly times: number[];
  transactions: number;
  bytes: number;
  blocksFromNode: number;
}

export interface FoldedBatch {
  readonly batches: readonly FoldedRows[];
  /** Set once the file has no more. */
  readonly sums?: FoldedSums;
  readonly transfer: ArrayBuffer[];
}

/** One thread's share of a build: it sums blocks into the buckets, and later folds buckets into rows. */
export class IndexWorker {
  readonly #note: (message: string) => void;
  readonly #stop = new AbortController();
  #blocks!: { node: ChainNode; source: SourceName };
  #reader: BlockFileReader | undefined;
  #fetching: Promise<unknown> = Promise.resolve();
  #sums!: RunSums;
  #ranking!: Ranking;
  #folding: Generator<SortedBatch> | undefined;

  constructor(note: (message: string) => void) {
    this.#note = note;
  }

  setUp({ address, waitMs, source, files, layout, folder, lengths }: WorkerSetup): void {
    const options = { waitMs, clock: systemClock, reporter: { note: this.#note }, signal: this.#stop.signal };
    this.#blocks = { node: new ChainNode(address, options), source };
    this.#reader = files && new BlockFileReader(files);
    this.#sums = new RunSums(new Buckets(folder, lengths), layout);
  }

  async scan({ firstHeight, parent, hashes, places, days }: BlockRun): Promise<RunTotals> {
    const sum: RunTotals = { times: [], transactions: 0, bytes: 0, blocksFromNode: 0 };
    for (const [index, hash] of hashes.entries()) {
      this.#stop.signal.throwIfAborted();
      const add = (block: Block): void => {
        const expected = hashes[index - 1] ?? parent ?? block.parent;
        if (block.parent !== expected) throw new ChainMovedError(`Its parent is ${block.parent}, not ${expected}`);
        sum.times.push(readHeader(block.block).time);
        sum.transactions += this.#sums.addBlock(block, days);
        sum.bytes += block.block.length + block.spent.length;
      };
      const fromFiles = places[index] && this.#reader!.read(places[index]);
      if (fromFiles === undefined) sum.blocksFromNode++;
      const read = (): Promise<void> => withBlock(this.#blocks, { height: firstHeight + index, hash }, add, fromFiles);
      // A block as JSON is so large that a thread fetches one at a time.
      await (fromFiles || this.#blocks.source === "rest" ? read() : this.#fetching = this.#fetching.then(read));
    }
    return sum;
  }

  /** Returns how often this thread has spilled, and the days' sums since the last call. */
  spill(): { spills: number; days: SavedDaySums } {
    const { tally, days } = this.#sums;
    tally.spill();
    return { spills: tally.spills, days: days.take() };
  }

  fold({ file, lowest, isLast, ...options }: FoldRequest): FoldedBatch {
    if (file !== undefined) {
      this.#ranking = new Ranking(RANKS_KEPT, lowest);
      this.#folding = this.#sums.tally.records(file);
    }
    const batches: FoldedRows[] = [], transfer: ArrayBuffer[] = [];
    for (let bytes = 0; bytes < REPLY_BYTES;) {
      const { value: records, done } = this.#folding!.next();
      if (done) {
        return { batches, sums: { ...this.#ranking.result(), days: isLast ? this.#sums.days.take() : [] }, transfer };
      }
      if (!options.sample) this.#rank(records);
      const changes = this.#sums.addAddresses(records, options.days);
      batches.push(
        foldedRowsOf({ table: ADDRESS_STATS, records, offsets: this.#sums.record.offsets }, changes, options),
      );
      for (const array of [records.text, records.words]) release(array);
      for (const table of batches.at(-1)!.tables) {
        transfer.push(table.bytes.buffer as ArrayBuffer);
        bytes += table.bytes.length;
      }
    }
    return { batches, transfer };
  }

  stop(): void {
    this.#stop.abort(new BitcensusError("The scan was stopped"));
    this.#blocks.node[Symbol.dispose]();
    this.#reader?.[Symbol.dispose]();
  }

  #rank(records: SortedBatch): void {
    const ranking = this.#ranking;
    for (let row = 0; row < records.textEnds.length; row++) {
      const balance = checkedBalance(records, row);
      if (ranking.count(balance)) ranking.keep({ address: addressAt(records, row), balance });
    }
  }
}

serveWorker(WORKER_NAME, (note) => new IndexWorker(note));

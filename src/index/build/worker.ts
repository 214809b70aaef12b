import { systemClock } from "../../base/clock.ts";
import { BitcensusError } from "../../base/errors.ts";
import { release } from "../../base/memory.ts";
import { serveWorker } from "../../base/worker.ts";
import type { BlockSummary } from "../../figures/blocks.ts";
import { MonthRanking } from "../../figures/rank_months.ts";
import { Ranking, RANKS_KEPT } from "../../figures/ranks.ts";
import { type Block, type SourceName, withBlock } from "../../node/block_source.ts";
import { ChainNode } from "../../node/chain_node.ts";
import type { BlockLocation } from "../../node/files/catalog.ts";
import type { BlockFiles } from "../../node/files/masked_file.ts";
import { BlockFileReader } from "../../node/files/reader.ts";
import type { NodeAddress } from "../../node/config/locate.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { addressAt, type SortedBatch } from "../../tally/sorted_records.ts";
import { Buckets } from "../../tally/buckets.ts";
import type { RecordFile } from "../../tally/record_file.ts";
import { checkedBalance } from "../sums/balances.ts";
import type { SavedDaySums } from "../sums/day_sums.ts";
import { type RunLayout, RunSums } from "../sums/run_sums.ts";
import type { FoldedSums, RankFloors } from "./fold_totals.ts";
import { type FoldedRows, foldedRowsOf, type FoldOptions } from "./folded_rows.ts";

export const WORKER_URL: string = import.meta.url;
export const WORKER_NAME = "bitcensus-index";
/** A thread replies once it has folded this many bytes of rows, which bounds how far it runs ahead of the store. */
const REPLY_BYTES = 8e6;

/** The node's chain changed while the scan was reading it. */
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

/** Asks a thread to scan some consecutive blocks. */
export interface ScanRequest {
  readonly firstHeight: number;
  /** This is the hash of the block before the first, or undefined if that is not known. */
  readonly parent: string | undefined;
  readonly hashes: readonly string[];
  /** Says where each block is in the block files. A block without a place is fetched from the node. */
  readonly places: readonly (BlockLocation | undefined)[];
  /** With history, this gives the day of each height up to the last of these blocks. */
  readonly days: Uint16Array | undefined;
}

export interface FoldRequest extends FoldOptions {
  /** Starts on this file, or continues with the current one if it is undefined. */
  readonly file: RecordFile | undefined;
  readonly floors: RankFloors;
  /** If this is true, the thread hands over its daily sums and monthly ranks once this file is done. */
  readonly isLast: boolean;
}

export interface ScanReply {
  readonly blocks: BlockSummary[];
  transactions: number;
  bytes: number;
  blocksFromNode: number;
}

export interface FoldReply {
  readonly batches: readonly FoldedRows[];
  /** The sums are set only in the last reply for a file. */
  readonly sums?: FoldedSums;
  readonly transfer: ArrayBuffer[];
}

/** One thread's share of a build: it sums blocks into the buckets, and later folds buckets into rows. */
export class IndexWorker {
  readonly #note: (message: string) => void;
  readonly #stop = new AbortController();
  #blockSource!: { node: ChainNode; source: SourceName };
  #reader: BlockFileReader | undefined;
  #lastFetch: Promise<unknown> = Promise.resolve();
  #sums!: RunSums;
  #ranking!: Ranking;
  #folding: Generator<SortedBatch> | undefined;

  constructor(note: (message: string) => void) {
    this.#note = note;
  }

  setUp({ address, waitMs, source, files, layout, folder, lengths }: WorkerSetup): void {
    const options = { waitMs, clock: systemClock, reporter: { note: this.#note }, signal: this.#stop.signal };
    this.#blockSource = { node: new ChainNode(address, options), source };
    this.#reader = files && new BlockFileReader(files);
    this.#sums = new RunSums(new Buckets(folder, lengths), layout);
  }

  async scan({ firstHeight, parent, hashes, places, days }: ScanRequest): Promise<ScanReply> {
    const reply: ScanReply = { blocks: [], transactions: 0, bytes: 0, blocksFromNode: 0 };
    for (const [index, hash] of hashes.entries()) {
      this.#stop.signal.throwIfAborted();
      const add = (block: Block): void => {
        const expected = hashes[index - 1] ?? parent ?? block.parent;
        if (block.parent !== expected) throw new ChainMovedError(`Its parent is ${block.parent}, not ${expected}`);
        const { summary, transactions } = this.#sums.addBlock(block, days);
        reply.blocks.push(summary);
        reply.transactions += transactions;
        reply.bytes += block.block.length + block.spent.length;
      };
      const fromFiles = places[index] && this.#reader!.read(places[index]);
      if (fromFiles === undefined) reply.blocksFromNode++;
      const read = (): Promise<void> =>
        withBlock(this.#blockSource, { height: firstHeight + index, hash }, add, fromFiles);
      if (fromFiles || this.#blockSource.source === "rest") await read();
      else {
        // A block as JSON is so large that a thread fetches one at a time.
        this.#lastFetch = this.#lastFetch.then(read);
        await this.#lastFetch;
      }
    }
    return reply;
  }

  /** Empties the table into the buckets. Returns this thread's spill count, and its daily sums since the last call. */
  spill(): { spills: number; days: SavedDaySums } {
    const { tally, days } = this.#sums;
    tally.spill();
    return { spills: tally.spills, days: days.take() };
  }

  fold({ file, floors, isLast, ...options }: FoldRequest): FoldReply {
    if (file !== undefined) {
      this.#ranking = new Ranking(RANKS_KEPT, floors.now);
      if (options.days !== undefined) this.#sums.months ??= new MonthRanking();
      this.#sums.months?.raiseMinBalances(floors.months);
      this.#folding = this.#sums.tally.records(file);
    }
    const batches: FoldedRows[] = [];
    const transfer: ArrayBuffer[] = [];
    for (let bytes = 0; bytes < REPLY_BYTES;) {
      const { value: records, done } = this.#folding!.next();
      if (done) {
        const { days, months } = this.#sums;
        const history = isLast ? { days: days.take(), months: months?.take() ?? [] } : { days: [], months: [] };
        return { batches, sums: { ...this.#ranking.result(), ...history }, transfer };
      }
      if (!options.sample) this.#rank(records);
      const changes = this.#sums.addAddresses(records, options.days);
      const totals = { table: ADDRESS_STATS, records, offsets: this.#sums.record.offsets };
      const rows = foldedRowsOf(totals, changes, options);
      batches.push(rows);
      release(records.text);
      release(records.words);
      for (const table of rows.tables) {
        transfer.push(table.bytes.buffer as ArrayBuffer);
        bytes += table.bytes.length;
      }
    }
    return { batches, transfer };
  }

  stop(): void {
    this.#stop.abort(new BitcensusError("The scan was stopped"));
    this.#blockSource.node[Symbol.dispose]();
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

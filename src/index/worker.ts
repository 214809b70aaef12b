import { systemClock } from "../base/clock.ts";
import { BitcensusError } from "../base/errors.ts";
import { serveWorker } from "../base/worker.ts";
import { type Block, type SourceName, withBlock } from "../node/block_source.ts";
import { ChainNode } from "../node/chain_node.ts";
import type { BlockPlace } from "../node/files/catalog.ts";
import type { BlockFiles } from "../node/files/masked_file.ts";
import { BlockFileReader } from "../node/files/reader.ts";
import type { NodeAddress } from "../node/locate.ts";
import { Patience } from "../node/patience.ts";
import type { RowBatch } from "../store/row_batch.ts";
import { BlockSummer } from "../tally/block_summer.ts";
import { Buckets } from "../tally/buckets.ts";
import type { RecordFile } from "../tally/record_file.ts";
import { Tally, type TallyLayout } from "../tally/tally.ts";

export const WORKER_URL: string = import.meta.url;
export const WORKER_NAME = "bitcensus-index";

/** The chain changed between two looks at it. */
export class ChainMovedError extends BitcensusError {
  override name = "ChainMovedError";
}

export interface WorkerSetup {
  readonly address: NodeAddress;
  readonly patienceMs: number;
  readonly source: SourceName;
  readonly files: BlockFiles | undefined;
  readonly layout: TallyLayout;
  readonly folder: string;
  readonly lengths: BigInt64Array;
}

/** Consecutive blocks. */
export interface BlockRun {
  readonly firstHeight: number;
  /** Undefined if it is not known. */
  readonly parent: string | undefined;
  readonly hashes: readonly string[];
  /** A block that has none is asked of the node. */
  readonly places: readonly (BlockPlace | undefined)[];
}

export interface RunTotals {
  transactions: number;
  bytes: number;
  blocksFromNode: number;
}

export interface FoldedBatch {
  readonly batch: RowBatch;
  readonly last: boolean;
  readonly transfer: ArrayBuffer[];
}

/** One thread's share of a build: it sums blocks into the buckets, and later folds buckets into rows. */
export class IndexWorker {
  readonly #note: (message: string) => void;
  readonly #stop = new AbortController();
  #blocks!: { node: ChainNode; source: SourceName };
  #reader: BlockFileReader | undefined;
  #fetching: Promise<unknown> = Promise.resolve();
  #tally!: Tally;
  #summer!: BlockSummer;
  #folding: { batches: Generator<RowBatch>; next: RowBatch } | undefined;

  constructor(note: (message: string) => void) {
    this.#note = note;
  }

  setUp({ address, patienceMs, source, files, layout, folder, lengths }: WorkerSetup): void {
    const patience = new Patience(patienceMs, systemClock, { note: this.#note });
    this.#blocks = { node: new ChainNode(address, patience, this.#stop.signal), source };
    this.#reader = files && new BlockFileReader(files);
    this.#tally = new Tally(new Buckets(folder, lengths), layout);
    this.#summer = new BlockSummer(this.#tally.table, () => this.#tally.spill());
  }

  async scan({ firstHeight, parent, hashes, places }: BlockRun): Promise<RunTotals> {
    const sum = { transactions: 0, bytes: 0, blocksFromNode: 0 };
    for (const [index, hash] of hashes.entries()) {
      this.#stop.signal.throwIfAborted();
      const add = (block: Block): void => {
        const expected = hashes[index - 1] ?? parent ?? block.parent;
        if (block.parent !== expected) throw new ChainMovedError(`Its parent is ${block.parent}, not ${expected}`);
        sum.transactions += this.#summer.add(block, block.height);
        sum.bytes += block.block.length + block.spent.length;
      };
      const atHand = places[index] && this.#reader!.read(places[index]);
      if (atHand === undefined) sum.blocksFromNode++;
      const read = (): Promise<void> => withBlock(this.#blocks, { height: firstHeight + index, hash }, add, atHand);
      // A block of JSON is too large to hold two.
      await (atHand || this.#blocks.source === "rest" ? read() : this.#fetching = this.#fetching.then(read));
    }
    return sum;
  }

  /** Returns how often this thread has spilled. */
  spill(): number {
    this.#tally.spill();
    return this.#tally.spills;
  }

  /** Given a file, begins to fold it. Given none, goes on with the one begun. */
  fold(file: RecordFile | undefined): FoldedBatch {
    if (file !== undefined) {
      const batches = this.#tally.rows(file);
      this.#folding = { batches, next: batches.next().value };
    }
    const { batches, next: batch } = this.#folding!;
    const { value: next, done = false } = batches.next();
    this.#folding = done ? undefined : { batches, next };
    return { batch, last: done, transfer: Object.values(batch).map((array) => array.buffer) };
  }

  stop(): void {
    this.#stop.abort(new BitcensusError("The scan was stopped"));
    this.#blocks.node[Symbol.dispose]();
    this.#reader?.[Symbol.dispose]();
  }
}

serveWorker(WORKER_NAME, (note) => new IndexWorker(note));

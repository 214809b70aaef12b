import { sum } from "../../base/counts.ts";
import { freeBytes } from "../../base/files.ts";
import { grouped } from "../../base/text.ts";
import type { BlockSummary } from "../../figures/blocks.ts";
import { type BlockId, heightsFrom } from "../../node/chain_node.ts";
import { BlockCatalog, type BlockLocation } from "../../node/files/catalog.ts";
import { NodeThrottle } from "../../node/throttle.ts";
import type { BuildSettings, ChainAccess } from "../job.ts";
import type { Calendar } from "../sums/calendar.ts";
import type { SavedDaySums } from "../sums/day_sums.ts";
import type { WorkerPool } from "./pool.ts";
import { lowDiskError } from "./preflight.ts";
import { ChainMovedError, type ScanRequest } from "./worker.ts";

const HASHES_PER_REQUEST = 2000;
const REQUEST_BLOCKS_MAX = 64;
const REQUEST_BYTES = 4e6;
/**
 * Each fetching thread has a connection to the node, as has the main thread. With the other jobs' four connections,
 * that is half of what Core serves.
 */
const FETCHING_THREADS_MAX = 3;
const CHECKPOINT_MS = 120_000;
/** An interrupted scan waits this long for the blocks under way, so that it can checkpoint. */
const GRACE_MS = 5000;

/** Limits the workers if there are no block files to read, since every thread then fetches from the node. */
export function withScanThreads(settings: BuildSettings, { files }: ChainAccess): BuildSettings {
  return files ? settings : { ...settings, workers: Math.min(settings.workers, FETCHING_THREADS_MAX) };
}

export interface ScanRange {
  /** The scan starts after this block, whose hash is undefined if it is not known. */
  readonly after: { readonly height: number; readonly hash: string | undefined; readonly transactions: number };
  readonly targetHeight: number;
  readonly expectedTransactions: number;
  /** With history, the calendar holds the blocks up to `after`, and the scan adds the rest. */
  readonly calendar?: Calendar;
}

/** The blocks and daily sums since the last checkpoint, which the next one saves along with the buckets. */
export interface ScanProgress {
  readonly blocks: readonly BlockSummary[];
  readonly days: SavedDaySums;
}

/** Hands runs of blocks to the workers, and now and then brings them all to one height for a checkpoint. */
export class Scan {
  transactions: number;
  bytes = 0;
  spills = 0;
  blocksFromNode = 0;
  readonly throttle: NodeThrottle;

  readonly #access: ChainAccess;
  readonly #settings: BuildSettings;
  readonly #pool: WorkerPool;
  readonly #range: ScanRange;
  /** This is the last block that was handed to a worker. `#hashes` and `#places` describe the blocks after it. */
  #lastAssigned: ScanRange["after"] | BlockId;
  #hashes: string[] = [];
  #places: (BlockLocation | undefined)[] = [];
  #catalog: BlockCatalog | undefined;
  #fetchingHashes: Promise<void> | undefined;
  #blocksPerRequest = 1;
  readonly #blocks: BlockSummary[] = [];
  #failure: unknown;

  constructor(access: ChainAccess, settings: BuildSettings, pool: WorkerPool, range: ScanRange) {
    this.#access = access;
    this.#settings = settings;
    this.#pool = pool;
    this.#range = range;
    this.#lastAssigned = range.after;
    this.transactions = range.after.transactions;
    this.throttle = new NodeThrottle(() => access.node.height(), access.clock, access.reporter);
  }

  /** `checkpoint` is called when every block up to the one given is in the buckets, and no other. */
  async run(checkpoint: (block: BlockId, scanned: ScanProgress) => Promise<void>): Promise<void> {
    const { signal, files, clock } = this.#access;
    const { checkpointBlocks, bucketFolder, minFreeBytes } = this.#settings;
    const { after, targetHeight } = this.#range;
    const order = { workFolder: this.#pool.folder, newestFirst: after.height > targetHeight / 2 };
    using catalog = files && new BlockCatalog(files, order);
    this.#catalog = catalog;
    await this.#pool.ready;
    const { threads } = this.#pool;
    // Each thread is listed twice, so that it sums one run of blocks while it fetches another.
    const scanners = [...threads.keys(), ...threads.keys()];
    let graceTimer: ReturnType<typeof setTimeout> | undefined;
    const onAbort = (): void => {
      graceTimer = setTimeout(() => this.#pool.stop(), GRACE_MS);
    };
    signal.addEventListener("abort", onAbort);
    try {
      while (this.#lastAssigned.height < targetHeight) {
        const startHeight = this.#lastAssigned.height;
        const untilHeight = Math.min(targetHeight, startHeight + checkpointBlocks);
        const untilMs = clock.monotonicMs() + CHECKPOINT_MS;
        await Promise.all(scanners.map((threadIndex) => this.#scanOn(threadIndex, untilHeight, untilMs)));
        if (this.#failure !== undefined) throw signal.aborted ? signal.reason : this.#failure;
        const spilled = await Promise.all(threads.map((thread) => thread.call("spill")));
        this.spills = sum(spilled.map(({ spills }) => spills));
        const scanned = { blocks: this.#blocks.splice(0), days: spilled.flatMap(({ days }) => days) };
        if (this.#lastAssigned.height > startHeight) await checkpoint(this.#lastAssigned as BlockId, scanned);
        signal.throwIfAborted();
        if (this.#diskIsLow()) throw lowDiskError(bucketFolder, minFreeBytes);
      }
    } finally {
      signal.removeEventListener("abort", onAbort);
      clearTimeout(graceTimer);
    }
  }

  /** Leaves room for the spill that a checkpoint takes: under half of what the tables hold in memory. */
  #diskIsLow(): boolean {
    const { bucketFolder, minFreeBytes, memoryBytes } = this.#settings;
    return freeBytes(bucketFolder) < minFreeBytes + Math.min(memoryBytes / 2, 2 * this.bytes);
  }

  async #scanOn(threadIndex: number, untilHeight: number, untilMs: number): Promise<void> {
    const { signal, clock, reporter } = this.#access;
    try {
      while (this.#failure === undefined && !signal.aborted && clock.monotonicMs() < untilMs && !this.#diskIsLow()) {
        const request = await this.#nextRequest(untilHeight).catch((error) =>
          signal.aborted ? undefined : Promise.reject(error)
        );
        if (request === undefined) return;
        const needsNode = request.places.includes(undefined);
        const thread = this.#pool.threads[needsNode ? threadIndex % FETCHING_THREADS_MAX : threadIndex]!;
        const { blocks, transactions, bytes, blocksFromNode } = await thread.call("scan", request);
        this.#blocks.push(...blocks);
        this.transactions += transactions;
        this.bytes += bytes;
        this.blocksFromNode += blocksFromNode;
        const blocksThatFit = Math.floor(REQUEST_BYTES * request.hashes.length / bytes);
        this.#blocksPerRequest = Math.max(1, Math.min(REQUEST_BLOCKS_MAX, 2 * this.#blocksPerRequest, blocksThatFit));
        reporter.progress({
          phase: "scan",
          done: this.transactions,
          total: Math.max(this.transactions, this.#range.expectedTransactions),
          unit: "transactions",
          detail: `block ${grouped(request.firstHeight)}`,
        });
      }
    } catch (error) {
      this.#failure ??= error;
      await this.#pool.stop();
    }
  }

  async #nextRequest(untilHeight: number): Promise<ScanRequest | undefined> {
    await this.throttle.waitIfSlow(this.#access.signal);
    while (this.#hashes.length === 0 && this.#lastAssigned.height < untilHeight) {
      this.#fetchingHashes ??= this.#fetchHashes().finally(() => {
        this.#fetchingHashes = undefined;
      });
      await this.#fetchingHashes;
    }
    const { height, hash: parent } = this.#lastAssigned;
    const hashes = this.#hashes.splice(0, Math.min(this.#blocksPerRequest, untilHeight - height));
    if (hashes.length === 0) return undefined;
    this.#lastAssigned = { height: height + hashes.length, hash: hashes.at(-1)! };
    return {
      firstHeight: height + 1,
      parent,
      hashes,
      places: this.#places.splice(0, hashes.length),
      days: this.#range.calendar?.days,
    };
  }

  async #fetchHashes(): Promise<void> {
    const first = this.#lastAssigned.height + 1;
    const count = Math.min(HASHES_PER_REQUEST, this.#range.targetHeight - first + 1);
    const hashes = await this.#access.node.hashesAt(heightsFrom(first, first + count - 1));
    if (hashes === undefined) throw new ChainMovedError(`The node's tip fell below ${first + count - 1}`);
    const { calendar } = this.#range;
    if (calendar !== undefined) {
      for (const { time } of await this.#access.node.headers(hashes)) calendar.add(time);
    }
    const places: (BlockLocation | undefined)[] = [];
    for (const hash of hashes) places.push(await this.#catalog?.place(hash, this.#access.signal));
    this.#hashes = hashes;
    this.#places = places;
  }
}

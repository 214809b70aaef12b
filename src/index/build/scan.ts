import { freeBytes } from "../../base/files.ts";
import { grouped } from "../../base/text.ts";
import type { TimedBlock } from "../../figures/blocks.ts";
import type { BlockId } from "../../node/chain_node.ts";
import { BlockCatalog, type BlockPlace } from "../../node/files/catalog.ts";
import { NodeThrottle } from "../../node/throttle.ts";
import type { BuildSettings, ChainAccess } from "../job.ts";
import type { Calendar } from "../sums/calendar.ts";
import type { SavedDaySums } from "../sums/day_sums.ts";
import type { WorkerPool } from "./pool.ts";
import { lowDiskError } from "./preflight.ts";
import { type BlockRun, ChainMovedError } from "./worker.ts";

const HASHES_PER_REQUEST = 2000;
const RUN = { blocksMax: 64, bytes: 4e6 };
/** Each has a connection to the node, as has the main thread. With the other jobs' four, that is half of what Core serves. */
const FETCHING_THREADS_MAX = 3;
const CHECKPOINT_MS = 120_000;
/** How long an interrupted scan waits for the blocks under way, so that it can checkpoint. */
const GRACE_MS = 5000;

/** Without the block files, every thread fetches. */
export function withScanThreads(settings: BuildSettings, { files }: ChainAccess): BuildSettings {
  return files ? settings : { ...settings, workers: Math.min(settings.workers, FETCHING_THREADS_MAX) };
}

export interface ScanRange {
  /** The last block already summed. Its hash is undefined where it is not known. */
  readonly after: { readonly height: number; readonly hash: string | undefined; readonly transactions: number };
  readonly targetHeight: number;
  readonly expectedTransactions: number;
  /** With history: it holds the blocks up to `after`, and the scan adds the rest. */
  readonly calendar?: Calendar;
}

/** What a checkpoint has to keep besides the buckets, of the blocks since the one before. */
export interface Scanned {
  readonly blocks: readonly TimedBlock[];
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
  /** The last block handed out, and the hashes after it. */
  #last: ScanRange["after"] | BlockId;
  #hashes: string[] = [];
  #places: (BlockPlace | undefined)[] = [];
  #catalog: BlockCatalog | undefined;
  #fetchingHashes: Promise<void> | undefined;
  #runBlocks = 1;
  readonly #blocks: TimedBlock[] = [];
  #failure: unknown;

  constructor(access: ChainAccess, settings: BuildSettings, pool: WorkerPool, range: ScanRange) {
    this.#access = access;
    this.#settings = settings;
    this.#pool = pool;
    this.#range = range;
    this.#last = range.after;
    this.transactions = range.after.transactions;
    this.throttle = new NodeThrottle(() => access.node.height(), access.clock, access.reporter);
  }

  /** `checkpoint` is called when every block up to the one given is in the buckets, and no other. */
  async run(checkpoint: (block: BlockId, scanned: Scanned) => Promise<void>): Promise<void> {
    const { signal, files, clock } = this.#access;
    const { checkpointBlocks, bucketFolder, minFreeBytes } = this.#settings;
    const { after, targetHeight } = this.#range;
    const order = { workFolder: this.#pool.folder, newestFirst: after.height > targetHeight / 2 };
    using _catalog = this.#catalog = files && new BlockCatalog(files, order);
    await this.#pool.ready;
    const { threads } = this.#pool;
    // Each thread is listed twice, so that it sums one run of blocks while it fetches another.
    const scanners = [...threads.keys(), ...threads.keys()];
    let grace: ReturnType<typeof setTimeout> | undefined;
    const onAbort = (): void => void (grace = setTimeout(() => this.#pool.stop(), GRACE_MS));
    signal.addEventListener("abort", onAbort);
    try {
      while (this.#last.height < targetHeight) {
        const startHeight = this.#last.height;
        const untilHeight = Math.min(targetHeight, startHeight + checkpointBlocks);
        const untilMs = clock.monotonicMs() + CHECKPOINT_MS;
        await Promise.all(scanners.map((number) => this.#scanOn(number, untilHeight, untilMs)));
        if (this.#failure !== undefined) throw signal.aborted ? signal.reason : this.#failure;
        const spilled = await Promise.all(threads.map((thread) => thread.call("spill")));
        this.spills = spilled.reduce((sum, { spills }) => sum + spills, 0);
        const scanned = { blocks: this.#blocks.splice(0), days: spilled.flatMap(({ days }) => days) };
        if (this.#last.height > startHeight) await checkpoint(this.#last as BlockId, scanned);
        signal.throwIfAborted();
        if (this.#diskIsLow()) throw lowDiskError(bucketFolder, minFreeBytes);
      }
    } finally {
      signal.removeEventListener("abort", onAbort);
      clearTimeout(grace);
    }
  }

  /** Leaves room for the spill that a checkpoint takes: under half of what the tables hold in memory. */
  #diskIsLow(): boolean {
    const { bucketFolder, minFreeBytes, memoryBytes } = this.#settings;
    return freeBytes(bucketFolder) < minFreeBytes + Math.min(memoryBytes / 2, 2 * this.bytes);
  }

  async #scanOn(number: number, untilHeight: number, untilMs: number): Promise<void> {
    const { signal, clock, reporter } = this.#access;
    try {
      while (this.#failure === undefined && !signal.aborted && clock.monotonicMs() < untilMs && !this.#diskIsLow()) {
        const run = await this.#nextRun(untilHeight).catch((error) =>
          signal.aborted ? undefined : Promise.reject(error)
        );
        if (run === undefined) return;
        const thread = this.#pool.threads[run.places.includes(undefined) ? number % FETCHING_THREADS_MAX : number]!;
        const { times, transactions, bytes, blocksFromNode } = await thread.call("scan", run);
        this.#blocks.push(
          ...run.hashes.map((hash, index) => ({ height: run.firstHeight + index, hash, time: times[index]! })),
        );
        this.transactions += transactions;
        this.bytes += bytes;
        this.blocksFromNode += blocksFromNode;
        const fitting = Math.floor(RUN.bytes * run.hashes.length / bytes);
        this.#runBlocks = Math.max(1, Math.min(RUN.blocksMax, 2 * this.#runBlocks, fitting));
        reporter.progress({
          phase: "scan",
          done: this.transactions,
          total: Math.max(this.transactions, this.#range.expectedTransactions),
          unit: "transactions",
          detail: `block ${grouped(run.firstHeight)}`,
        });
      }
    } catch (error) {
      this.#failure ??= error;
      await this.#pool.stop();
    }
  }

  async #nextRun(untilHeight: number): Promise<BlockRun | undefined> {
    await this.throttle.waitIfSlow(this.#access.signal);
    while (this.#hashes.length === 0 && this.#last.height < untilHeight) {
      await (this.#fetchingHashes ??= this.#fetchHashes().finally(() => this.#fetchingHashes = undefined));
    }
    const { height, hash: parent } = this.#last;
    const hashes = this.#hashes.splice(0, Math.min(this.#runBlocks, untilHeight - height));
    if (hashes.length === 0) return undefined;
    this.#last = { height: height + hashes.length, hash: hashes.at(-1)! };
    return {
      firstHeight: height + 1,
      parent,
      hashes,
      places: this.#places.splice(0, hashes.length),
      days: this.#range.calendar?.days,
    };
  }

  async #fetchHashes(): Promise<void> {
    const first = this.#last.height + 1;
    const count = Math.min(HASHES_PER_REQUEST, this.#range.targetHeight - first + 1);
    const hashes = await this.#access.node.hashesAt(Array.from({ length: count }, (_, index) => first + index));
    if (hashes === undefined) throw new ChainMovedError(`The node's tip fell below ${first + count - 1}`);
    const { calendar } = this.#range;
    if (calendar !== undefined) { for (const { time } of await this.#access.node.headers(hashes)) calendar.add(time); }
    const places: (BlockPlace | undefined)[] = [];
    for (const hash of hashes) places.push(await this.#catalog?.place(hash, this.#access.signal));
    [this.#hashes, this.#places] = [hashes, places];
  }
}

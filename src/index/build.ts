import { BitcensusError, messageOf } from "../base/errors.ts";
import { diskOf, freeBytes, removeIfPresent } from "../base/files.ts";
import { grouped, seconds } from "../base/text.ts";
import { Trail } from "../node/trail.ts";
import { type IndexBuild, RECENT_BLOCKS, tipOf } from "../store/index_store.ts";
import { bucketShiftFor } from "../tally/bucket_map.ts";
import { Buckets } from "../tally/buckets.ts";
import { ADDRESSES_PER_TRANSACTION, DISK_BYTES_PER_TRANSACTION } from "./estimate.ts";
import { commitGroups, OrderedFold } from "./fold.ts";
import type { BuildRecord, Checkpoint } from "./index_state.ts";
import { type BuildSettings, type IndexJob, nowText } from "./job.ts";
import { tableCapacityOf, WorkerPool } from "./pool.ts";
import { checkDisk, checkNodeHistory, countTransactions, lowDiskError } from "./preflight.ts";
import { Scan } from "./scan.ts";
import { ChainMovedError } from "./worker.ts";

const REORGS_MAX = 10;
const BEFORE_GENESIS = { height: -1, hash: "0".repeat(64), transactions: 0, lengths: [] };

/** What this run did of the build. */
export interface BuildReport {
  resumed: boolean;
  scanned_height: number | null;
  blocks_scanned: number;
  blocks_from_node: number;
  transactions: number | null;
  /** Null unless this run loaded the last of them. */
  addresses: number | null;
  spills: number;
  pauses: number;
  scan_s: number;
  fold_s: number;
  publish_s: number;
}

export type BuildPart = "all" | "scan" | "fold";

function newBuildId(): string {
  return crypto.getRandomValues(new Uint8Array(8)).toHex();
}

/** The bulk build: scan blocks into buckets, fold them into the store, publish. Each step resumes. */
export class Build implements AsyncDisposable {
  readonly report: BuildReport;
  readonly #job: IndexJob;
  readonly #settings: BuildSettings;
  readonly #buckets: Buckets;
  #pool: WorkerPool | undefined;

  constructor(job: IndexJob, settings: BuildSettings) {
    this.#job = job;
    this.#settings = settings;
    this.#buckets = new Buckets(settings.bucketFolder);
    this.report = {
      ...{ resumed: job.state.build() !== undefined, scanned_height: null, blocks_scanned: 0, blocks_from_node: 0 },
      ...{ transactions: null, addresses: null, spills: 0, pauses: 0, scan_s: 0, fold_s: 0, publish_s: 0 },
    };
  }

  /** The build's record stays in the state: until the caller forgets it, running again only reports it as done. */
  async run(part: BuildPart): Promise<void> {
    const { state, store } = this.#job;
    const saved = state.build();
    if (saved === undefined || (await tipOf(store))?.buildId !== saved.buildId) {
      if (part === "fold" && (saved?.phase ?? "scan") === "scan") {
        throw new BitcensusError("There is no finished scan to fold. Run index --full, with --scan-only if you wish");
      }
      await store.checkCanRebuild();
      try {
        if (part !== "fold") await this.#scanAll();
        if (part === "scan") return;
        if (!await this.#foldAll()) return await this.run(part);
      } catch (cause) {
        if ((cause as Error).name !== "DamagedBucketError") throw cause;
        const remedy = "Check --work-dir; if the file is lost, start over with index --full --restart";
        throw new BitcensusError(`${messageOf(cause)}. ${remedy}`, { cause });
      }
    }
    await this.#closePool();
    this.#buckets.remove();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#closePool();
  }

  async #scanAll(): Promise<void> {
    const { state, node, reporter, clock } = this.#job;
    const startedMs = clock.monotonicMs();
    for (let reorgs = 0;; reorgs++) {
      const saved = state.build();
      // Once bucket files are used up there is no going back: the follower undoes any blocks that have gone stale.
      if (saved?.phase === "fold" && (saved.firstBucketKept > 0 || await node.isActive(state.lastCheckpoint()!))) break;
      try {
        await this.#scanToTarget();
        if (await node.isActive(state.lastCheckpoint()!)) break;
        throw new ChainMovedError("The node keeps changing its chain. Run the same command once it has settled");
      } catch (error) {
        if ((error as Error).name !== "ChainMovedError" || reorgs === REORGS_MAX) throw error;
        await this.#closePool();
      }
      reporter.note("The chain was reorganised under the scan. Going back to a checkpoint that is still on it");
    }
    this.report.scan_s += seconds(clock.monotonicMs() - startedMs);
    this.#reportCheckpoint(state.lastCheckpoint()!);
  }

  async #scanToTarget(): Promise<void> {
    const { state, node } = this.#job;
    await checkNodeHistory(this.#job, (state.lastCheckpoint()?.height ?? -1) + 1);
    const targetHeight = Math.max(0, await node.height() - this.#settings.tipMargin);
    const expectedTransactions = await countTransactions(node, targetHeight);
    const { bucketShift, startedAt } = state.build() ?? {
      bucketShift: bucketShiftFor(expectedTransactions * ADDRESSES_PER_TRANSACTION, tableCapacityOf(this.#settings)),
      startedAt: nowText(this.#job),
    };
    this.#checkDisks(expectedTransactions, state.lastCheckpoint()?.transactions ?? 0);
    const record = state.saveBuild({
      buildId: newBuildId(),
      bucketShift,
      phase: "scan",
      firstBucketKept: 0,
      startedAt,
    });
    const pool = this.#openPool(record);
    const after = await this.#lastActiveCheckpoint();
    this.#buckets.restore(after.lengths);

    const scan = new Scan(this.#job, this.#settings, pool, { after, targetHeight, expectedTransactions });
    await scan.run(async (block) => {
      this.report.blocks_scanned += block.height - (state.lastCheckpoint()?.height ?? -1);
      state.addCheckpoint({ ...block, transactions: scan.transactions, lengths: await this.#buckets.sync() });
    });
    this.report.blocks_from_node += scan.blocksFromNode;
    this.report.spills = scan.spills;
    this.report.pauses += scan.politeness.pauses;
    state.saveBuild({ ...record, phase: "scanned" });
  }

  #checkDisks(expectedTransactions: number, scannedTransactions: number): void {
    const { store, reporter } = this.#job;
    const { bucketFolder, minFreeBytes } = this.#settings;
    const needing = (transactions: number) => ({
      neededBytes: transactions * DISK_BYTES_PER_TRANSACTION,
      minFreeBytes,
    });
    const left = needing(Math.max(0, expectedTransactions - scannedTransactions));
    checkDisk(bucketFolder, left, reporter);
    // On the buckets' disk the table grows as they shrink; on another it needs all of its room.
    if (store.localFolder === undefined || diskOf(store.localFolder) === diskOf(bucketFolder)) return;
    checkDisk(store.localFolder, needing(expectedTransactions), reporter);
  }

  async #lastActiveCheckpoint(): Promise<Checkpoint> {
    const { state, node } = this.#job;
    for (let checkpoint; (checkpoint = state.lastCheckpoint()) !== undefined; state.dropCheckpoint(checkpoint)) {
      if (await node.isActive(checkpoint)) return checkpoint;
    }
    return BEFORE_GENESIS;
  }

  /** False if the store has lost rows whose bucket files are gone, and the build must begin again. */
  async #foldAll(): Promise<boolean> {
    const { state, store, node, reporter, clock, signal } = this.#job;
    const record = state.saveBuild({ ...state.build()!, phase: "fold" });
    const checkpoint = state.lastCheckpoint()!;
    const startedMs = clock.monotonicMs();
    await using build = await store.openBuild(record.buildId);
    if (build.nextBucket < record.firstBucketKept) {
      reporter.note("The store no longer has the rows that this build loaded. Scanning again from the first block");
      state.forgetBuild();
      return false;
    }
    // A crash may have come between the store's commit and its record here.
    state.saveBuild({ ...record, firstBucketKept: build.nextBucket });
    this.#buckets.restore(checkpoint.lengths.filter(([bucket]) => bucket >= build.nextBucket));
    await this.#load(build, record);
    const loadedMs = clock.monotonicMs();
    reporter.note(`Publishing ${grouped(build.rowCount)} addresses as of block ${checkpoint.height}`);
    const position = await new Trail(node, []).positionOf(checkpoint, RECENT_BLOCKS);
    await Promise.all([build.publish(position, nowText(this.#job), signal), this.#closePool()]);
    this.report.addresses = build.rowCount;
    this.report.fold_s = seconds(loadedMs - startedMs);
    this.report.publish_s = seconds(clock.monotonicMs() - loadedMs);
    this.#reportCheckpoint(checkpoint);
    return true;
  }

  async #load(build: IndexBuild, record: BuildRecord): Promise<void> {
    const { state, store, reporter, signal } = this.#job;
    const { foldThreads, minFreeBytes } = this.#settings;
    const files = this.#buckets.files();
    const pool = this.#openPool(record);
    await pool.ready;
    const fold = new OrderedFold(pool.threads.slice(0, foldThreads), files);
    const total = files.reduce((sum, { bytes }) => sum + bytes, 0) / 1e6;
    let done = 0;
    for (const group of commitGroups(files)) {
      if (store.localFolder !== undefined && freeBytes(store.localFolder) < minFreeBytes) {
        throw lowDiskError(store.localFolder, minFreeBytes);
      }
      reporter.progress({ phase: "fold", done, total, unit: "MB", detail: `${grouped(build.rowCount)} addresses` });
      await build.load(fold.take(group.length, signal), group.at(-1)!.bucket + 1, nowText(this.#job));
      state.saveBuild({ ...record, firstBucketKept: build.nextBucket });
      for (const { path, bytes } of group) {
        removeIfPresent(path);
        done += bytes / 1e6;
      }
    }
  }

  #reportCheckpoint({ height, transactions }: Checkpoint): void {
    this.report.scanned_height = height;
    this.report.transactions = transactions;
  }

  #openPool({ bucketShift }: BuildRecord): WorkerPool {
    return this.#pool ??= new WorkerPool(this.#job, this.#settings, { buckets: this.#buckets, bucketShift });
  }

  async #closePool(): Promise<void> {
    const pool = this.#pool;
    this.#pool = undefined;
    await pool?.[Symbol.asyncDispose]();
  }
}

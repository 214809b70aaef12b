import { BitcensusError, messageOf } from "../../base/errors.ts";
import { namesIn, removeLeftover } from "../../base/files.ts";
import { grouped, seconds } from "../../base/text.ts";
import { ADDRESS_CHANGES } from "../../figures/addresses/changes.ts";
import { INDEX_FORMAT } from "../../figures/catalog.ts";
import { BlockAncestry } from "../../node/ancestry.ts";
import { checkedTip } from "../../queries/addresses/totals.ts";
import { historyIn } from "../../queries/index/figures.ts";
import { tipOf } from "../../queries/index/reader.ts";
import type { Table } from "../../store/declaration.ts";
import { waitForStore } from "../../store/outage.ts";
import { TableError } from "../../store/shape.ts";
import { HISTORY_TABLES } from "../../tables/chain_figures.ts";
import { BucketMap } from "../../tally/bucket_map.ts";
import { Buckets } from "../../tally/buckets.ts";
import { DamagedBucketError } from "../../tally/record_file.ts";
import { RECENT_BLOCKS } from "../index_store.ts";
import { ADDRESSES_PER_TRANSACTION } from "./estimate.ts";
import { BUILD_FORMAT, type BuildRecord, type Checkpoint } from "../index_state.ts";
import { type BuildSettings, type IndexJob, nowIso } from "../job.ts";
import { planBuckets, WorkerPool } from "./pool.ts";
import { checkDisk, checkNodeHistory, countTransactions, diskNeeds } from "./preflight.ts";
import { Scan, withScanThreads } from "./scan.ts";
import { ChainMovedError } from "./worker.ts";
import { BuildFigures } from "./build_figures.ts";
import { loadBuckets } from "./load.ts";

const REORGS_MAX = 10;
const START_OVER = "start over with index --full --restart";
const BEFORE_GENESIS = { height: -1, hash: "0".repeat(64), transactions: 0, lengths: [] };

/** Reports the part of the build that this run did. */
export interface BuildReport {
  resumed: boolean;
  scanned_height: number | null;
  blocks_scanned: number;
  blocks_from_node: number;
  transactions: number | null;
  /** The count is null unless this run finished loading the addresses. */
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

/**
 * Builds the whole index: scans blocks into buckets, folds those into the store, and publishes. Each step can resume.
 */
export class Build implements AsyncDisposable {
  readonly report: BuildReport;
  readonly #job: IndexJob;
  #settings: BuildSettings;
  readonly #buckets: Buckets;
  #pool: WorkerPool | undefined;

  constructor(job: IndexJob, settings: BuildSettings) {
    this.#job = job;
    this.#settings = withScanThreads(settings, job);
    this.#buckets = new Buckets(settings.bucketFolder);
    this.report = {
      resumed: job.state.build() !== undefined,
      scanned_height: null,
      blocks_scanned: 0,
      blocks_from_node: 0,
      transactions: null,
      addresses: null,
      spills: 0,
      pauses: 0,
      scan_s: 0,
      fold_s: 0,
      publish_s: 0,
    };
  }

  async run(part: BuildPart): Promise<void> {
    const { state, store, reporter } = this.#job;
    const isPublished = await this.#isPublished();
    if (isPublished && (part === "fold" || await this.#wasStoppedInCatchUp())) return await this.#finish();
    if (isPublished || state.build()?.published) {
      reporter.note("The last build was published. Starting a new one");
      state.forgetBuild();
      this.report.resumed = false;
    }
    await this.#decideHistory();
    this.#checkBucketFolder();
    if (part === "fold" && (state.build()?.phase ?? "scan") === "scan") {
      throw new BitcensusError("There is no finished scan to fold. Run index --full, with --scan-only if you wish");
    }
    await store.checkCanRebuild(this.#optionalTables);
    try {
      if (part !== "fold") await this.#scanAll();
      if (part === "scan") return;
      const publish = async (): Promise<boolean> =>
        await this.#isPublished() || await this.#foldAll().finally(() => this.#closePool());
      const published = await waitForStore(this.#job, this.#settings.storeWaitMs, publish);
      if (!published) return await this.run(part);
    } catch (cause) {
      if (!(cause instanceof DamagedBucketError)) throw cause;
      const remedy = `Check --work-dir; if the file is lost, ${START_OVER}`;
      throw new BitcensusError(`${messageOf(cause)}. ${remedy}`, { cause });
    }
    await this.#finish();
  }

  /** A build has history if that is asked for, if it began with it, or if the index that it replaces has it. */
  async #decideHistory(): Promise<void> {
    const { state, store } = this.#job;
    const unfinished = state.build();
    const asked = this.#settings.history || unfinished?.history;
    const history = asked || await historyIn(store) !== "none";
    this.#settings = { ...this.#settings, history };
    if (history) await store.prepareExtraTables(HISTORY_TABLES);
    if (unfinished === undefined || unfinished.history || !history) return;
    throw new BitcensusError(
      asked
        ? `The unfinished build has no history. Finish it without --history, or ${START_OVER} --history`
        : `The unfinished build has no history, and would replace an index that has. To keep the history, ${START_OVER}`,
    );
  }

  /** The files may have been moved, so another folder is refused only while they are still where they were written. */
  #checkBucketFolder(): void {
    const savedFolder = this.#job.state.build()?.bucketFolder;
    const { bucketFolder } = this.#settings;
    if (savedFolder === undefined || namesIn(savedFolder).length === 0 || namesIn(bucketFolder).length > 0) return;
    throw new BitcensusError(
      `The unfinished build has its files in ${savedFolder}. Give the --work-dir that it began with, or ${START_OVER}`,
    );
  }

  get #optionalTables(): Table[] {
    return this.#settings.history ? [ADDRESS_CHANGES] : [];
  }

  async #isPublished(): Promise<boolean> {
    const saved = this.#job.state.build();
    return saved !== undefined && (await tipOf(this.#job.store))?.buildId === saved.buildId;
  }

  /** Returns true if the published index is just as this build left it. If it is not, the user wants a new build. */
  async #wasStoppedInCatchUp(): Promise<boolean> {
    const { state, store } = this.#job;
    const tip = await checkedTip(store).catch((error) =>
      error instanceof TableError ? undefined : Promise.reject(error)
    );
    if (tip === undefined || tip.audit !== null) return false;
    if (this.#settings.history && !state.build()!.history) return false;
    const movedByUs = state.build()!.published === true && state.parentOf(tip.hash) !== undefined;
    return movedByUs || tip.hash === state.lastCheckpoint()!.hash;
  }

  /** Marks the build as published. Its record stays until the caller has applied the newest blocks. */
  async #finish(): Promise<void> {
    const { state, reporter } = this.#job;
    state.saveBuild({ ...state.build()!, published: true });
    await this.#closePool();
    for (const note of removeLeftover(this.#buckets.folder)) reporter.note(note);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#closePool();
  }

  async #scanAll(): Promise<void> {
    const { state, node, reporter, clock } = this.#job;
    const startedMs = clock.monotonicMs();
    for (let reorgs = 0;; reorgs++) {
      const saved = state.build();
      // The scan cannot be rewound once loaded buckets have been deleted. The follower will undo any stale blocks.
      if (saved?.phase === "fold" && (saved.firstBucketKept > 0 || await node.isActive(state.lastCheckpoint()!))) break;
      try {
        await this.#scanToTarget();
        if (await node.isActive(state.lastCheckpoint()!)) break;
        throw new ChainMovedError("The node keeps changing its chain. Run the same command once it has settled");
      } catch (error) {
        if (!(error instanceof ChainMovedError) || reorgs === REORGS_MAX) throw error;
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
    const plan: Omit<BuildRecord, "buildId" | "phase" | "firstBucketKept" | "bucketFolder"> = state.build() ?? {
      bucketStarts: planBuckets(this.#job, this.#settings, expectedTransactions * ADDRESSES_PER_TRANSACTION),
      history: this.#settings.history ?? false,
      format: BUILD_FORMAT,
      startedAt: nowIso(this.#job),
    };
    const transactions = { expected: expectedTransactions, scanned: state.lastCheckpoint()?.transactions ?? 0 };
    for (const need of diskNeeds(this.#settings, this.#job.store.localFolder, transactions)) {
      checkDisk(need, this.#job.reporter);
    }
    const record = state.saveBuild({
      ...plan,
      buildId: newBuildId(),
      phase: "scan",
      firstBucketKept: 0,
      bucketFolder: this.#buckets.folder,
    });
    const figures = new BuildFigures(state, record);
    const pool = await this.#openPool(record, this.#settings.workers);
    const after = await this.#lastActiveCheckpoint(figures);
    this.#buckets.restore(after.lengths);

    const calendar = figures.calendar(after.height, targetHeight);
    const scan = new Scan(this.#job, this.#settings, pool, { after, targetHeight, expectedTransactions, calendar });
    await scan.run(async (block, scanned) => {
      const since = state.lastCheckpoint()?.height ?? -1;
      this.report.blocks_scanned += block.height - since;
      figures.saveScanned(scanned, { since, height: block.height });
      state.addCheckpoint({ ...block, transactions: scan.transactions, lengths: await this.#buckets.sync() });
    });
    this.report.blocks_from_node += scan.blocksFromNode;
    this.report.spills = scan.spills;
    this.report.pauses += scan.throttle.pauses;
    state.saveBuild({ ...record, phase: "scanned" });
  }

  async #lastActiveCheckpoint(figures: BuildFigures): Promise<Checkpoint> {
    const { state, node } = this.#job;
    while (true) {
      const checkpoint = state.lastCheckpoint();
      if (checkpoint === undefined) return BEFORE_GENESIS;
      if (await node.isActive(checkpoint) && figures.canResumeAt(checkpoint)) return checkpoint;
      state.dropCheckpoint(checkpoint);
    }
  }

  /** Returns false if the store has lost rows whose bucket files are gone, so that the build must begin again. */
  async #foldAll(): Promise<boolean> {
    const { state, store, node, reporter, clock, signal } = this.#job;
    const record = state.saveBuild({ ...state.build()!, phase: "fold" });
    const checkpoint = state.lastCheckpoint()!;
    const startedMs = clock.monotonicMs();
    await using load = await store.openLoad(record.buildId, this.#settings.foldThreads, this.#optionalTables);
    const figures = new BuildFigures(state, record);
    const totals = figures.foldTotals(load.marker.nextBucket);
    if (load.marker.nextBucket < record.firstBucketKept || totals === undefined) {
      if ((record.store ?? store.description) !== store.description) {
        throw new BitcensusError(
          `The unfinished build is partly loaded into ${record.store}. Give that store to finish it, or ${START_OVER}`,
        );
      }
      reporter.note("The store no longer has the rows that this build loaded. Scanning again from the first block");
      state.forgetBuild();
      return false;
    }
    // A crash may have come between the store's commit and its record here.
    state.saveBuild({ ...record, firstBucketKept: load.marker.nextBucket });
    this.#buckets.restore(checkpoint.lengths.filter(([bucket]) => bucket >= load.marker.nextBucket));
    const marker = await loadBuckets(this.#job, this.#settings, {
      load,
      files: this.#buckets.files(),
      pool: await this.#openPool(record, this.#settings.foldThreads),
      map: new BucketMap(this.#job.network, record.bucketStarts),
      days: figures.calendar(checkpoint.height, checkpoint.height)?.days,
      totals,
      onCommit: ({ nextBucket }) =>
        state.saveBuild({ ...record, firstBucketKept: nextBucket, store: store.description }),
    });
    const loadedMs = clock.monotonicMs();
    reporter.note(`Publishing ${grouped(marker.rowCount)} addresses as of block ${checkpoint.height}`);
    const position = await new BlockAncestry(node, []).positionOf(checkpoint, RECENT_BLOCKS);
    const tip = {
      ...position,
      buildId: record.buildId,
      format: INDEX_FORMAT,
      heightsExact: true,
      audit: null,
      sentinel: marker.rowCount === 0 ? null : marker.sentinel,
      updatedAt: nowIso(this.#job),
    };
    const derived = figures.rows(checkpoint.height, totals);
    const [notes] = await Promise.all([load.publish(tip, signal, derived), this.#closePool()]);
    for (const note of [...notes, figures.whyNoAges(checkpoint.height)]) if (note !== undefined) reporter.note(note);
    this.report.addresses = marker.rowCount;
    this.report.fold_s = seconds(loadedMs - startedMs);
    this.report.publish_s = seconds(clock.monotonicMs() - loadedMs);
    this.#reportCheckpoint(checkpoint);
    return true;
  }

  #reportCheckpoint({ height, transactions }: Checkpoint): void {
    this.report.scanned_height = height;
    this.report.transactions = transactions;
  }

  /**
   * The fold reuses the scan's threads, unless it needs another number of them, which divides the memory differently.
   */
  async #openPool(record: BuildRecord, threads: number): Promise<WorkerPool> {
    if (this.#pool?.threads.length !== threads) await this.#closePool();
    this.#pool ??= new WorkerPool(this.#job, this.#settings, {
      threads,
      buckets: this.#buckets,
      bucketStarts: record.bucketStarts,
    });
    return this.#pool;
  }

  async #closePool(): Promise<void> {
    const pool = this.#pool;
    this.#pool = undefined;
    await pool?.[Symbol.asyncDispose]();
  }
}

import { BitcensusError, StoreUnavailableError } from "../../base/errors.ts";
import { repeatUntilStopped } from "../../base/retry.ts";
import { withBlock } from "../../node/block_source.ts";
import type { BlockId } from "../../node/chain_node.ts";
import { NodeUnavailableError } from "../../node/errors.ts";
import { findStale, staleBlocks } from "../../node/fork.ts";
import { BlockAncestry } from "../../node/ancestry.ts";
import { checkedRows, isEmptyWithoutSentinel, rowsLostError } from "../../queries/index/integrity.ts";
import { noIndexError } from "../../queries/index/reader.ts";
import { type BlockCommit, IndexMovedError, type IndexTip, writeKnownChanges } from "../../store/block_engine.ts";
import { HISTORY_TABLES } from "../../tables/chain_figures.ts";
import { lockForStep } from "../audit_lock.ts";
import { readAt } from "../index_store.ts";
import { type IndexJob, nowIso } from "../job.ts";
import { deltasOf } from "../sums/block_deltas.ts";
import { applyRun } from "./apply.ts";
import { backfill } from "./backfill.ts";
import { FollowedBlocks } from "./followed_blocks.ts";
import { migrationChanges, needsMigration } from "./migration.ts";
import type { FollowContext } from "./run.ts";
import { keepsHistory, readState, type StoredFiguresState } from "./stored_figures.ts";
import { subtractionCommit } from "./subtract.ts";
import { readUndo, undoCommit } from "./undo.ts";

const POLL_MS = 250;
const IDLE_HEARTBEAT_MS = 60_000;
/** A follower that is far behind pauses this often, to write its heartbeat. */
const CATCH_UP_MS = 10_000;
const OUTAGE_PAUSE_MS = 2000;
/** The follower gives up after this many steps in a row that leave the tip where it was. */
const STALLED_STEPS_MAX = 100;

/** `node behind` means that the node has yet to reach the indexed block, and `more` that blocks are left to apply. */
export type FollowState = "at tip" | "more" | "node behind" | "held by an audit";

const WAITING_FOR: Partial<Record<FollowState, string>> = {
  "node behind": "; waiting for the node to reach it",
  "held by an audit": "; waiting for an audit to end",
};

/** Keeps a published index on the node's chain, one committed run of blocks at a time. */
export class Follower implements Disposable {
  applied = 0;
  undone = 0;
  syncState: FollowState = "more";
  /** The tip and the node's height are those that the last step saw. */
  tip: IndexTip | undefined;
  nodeHeight: number | undefined;
  readonly #job: IndexJob;
  readonly #source: FollowedBlocks;
  /** After a reorg into the middle of a run, the blocks up to this height are applied again, and do not count. */
  #forkHeight = -1;
  /** Names the build and the block at which the figures were last found to be up to date. */
  #checkedPosition: string | undefined;
  #hasHistoryTables = false;

  constructor(job: IndexJob) {
    this.#job = job;
    this.#source = new FollowedBlocks(job);
  }

  [Symbol.dispose](): void {
    this.#source[Symbol.dispose]();
  }

  /** Applies up to `blocksMax` blocks. No new run of blocks begins after `limitMs`. */
  async catchUp(blocksMax: number, limitMs = Infinity): Promise<void> {
    const { reporter, signal, clock } = this.#job;
    const first = this.applied;
    const untilMs = clock.monotonicMs() + limitMs;
    const blocksLeft = (): number => clock.monotonicMs() < untilMs ? first + blocksMax - this.applied : 0;
    let stalledSteps = 0;
    while (true) {
      signal.throwIfAborted();
      const before = this.tip?.hash;
      try {
        if (await this.#step(blocksLeft())) return;
      } catch (error) {
        if (!(error instanceof IndexMovedError)) throw error;
        if (error.note !== undefined) reporter.note(error.note);
      }
      stalledSteps = this.tip?.hash !== before ? 0 : stalledSteps + 1;
      if (stalledSteps > STALLED_STEPS_MAX) {
        throw new BitcensusError(
          `The node's block ${this.tip!.height + 1} does not follow its block ${this.tip!.height}`,
        );
      }
      const done = this.applied - first;
      const left = Math.min(this.nodeHeight! - (this.tip?.height ?? Infinity), blocksMax - done);
      if (left > 0) reporter.progress({ phase: "follow", done, total: done + left, unit: "blocks" });
    }
  }

  /** A follower that is waiting writes no heartbeat, because the index may be going stale. */
  async writeHeartbeat(): Promise<void> {
    if (this.syncState in WAITING_FOR) return;
    const { store, node } = this.#job;
    await store.recordStale((blocks) => findStale(node, blocks));
    await store.beat(nowIso(this.#job), `height ${this.tip!.height} of ${this.nodeHeight}`);
  }

  /** Runs until the signal aborts, and outlasts outages of the node and the store. */
  async follow(): Promise<void> {
    const { clock, reporter, signal } = this.#job;
    let lastHeartbeatMs = -Infinity;
    let lastNote = "";
    const note = (message: string): void => {
      if (message !== lastNote) reporter.note(message);
      lastNote = message;
    };
    const pauseAfter = async (error: unknown): Promise<number | undefined> => {
      lastHeartbeatMs = -Infinity;
      if (error instanceof StoreUnavailableError) return OUTAGE_PAUSE_MS;
      await this.#recordNodeStatus(null, error instanceof NodeUnavailableError);
      return error instanceof NodeUnavailableError ? OUTAGE_PAUSE_MS : undefined;
    };
    await repeatUntilStopped(async () => {
      const before = this.applied + this.undone;
      await this.catchUp(Infinity, CATCH_UP_MS);
      if (this.applied + this.undone > before || clock.monotonicMs() - lastHeartbeatMs >= IDLE_HEARTBEAT_MS) {
        await this.writeHeartbeat();
        await this.#recordNodeStatus(this.nodeHeight!, true);
        lastHeartbeatMs = clock.monotonicMs();
      }
      if (this.syncState === "more") return 0;
      note(`The index is at block ${this.tip!.height}${WAITING_FOR[this.syncState] ?? ""}`);
      return POLL_MS;
    }, { clock, signal, reporter: { note }, pauseAfter });
    await this.#recordNodeStatus(null, false);
  }

  /** A failure here must not hide the one that is being recorded. An old record expires by itself. */
  async #recordNodeStatus(height: number | null, following: boolean): Promise<void> {
    await this.#job.store.recordNodeStatus({ height, following, at: nowIso(this.#job) }).catch(() => {});
  }

  /** Reads the tip, and throws if the index has lost the rows that belong to it. */
  async #checkedTip(): Promise<IndexTip> {
    const { store, node, network } = this.#job;
    const found = await store.read(async (view) => {
      await checkedRows(store.description, view, []);
      return { tip: view.tip, empty: await isEmptyWithoutSentinel(view) };
    });
    if (found === undefined) throw noIndexError(store.description);
    for (const block of found.empty ? found.tip.recent : []) {
      const paysAddress = await node.isActive(block) &&
        await withBlock(this.#job, block, (bytes) => deltasOf(bytes, network).length > 0);
      if (paysAddress) throw rowsLostError(store.description, found.tip.height);
    }
    return found.tip;
  }

  /** Applies one run of blocks, or undoes one branch. Returns true when there is nothing more to do. */
  async #step(blocksMax: number): Promise<boolean> {
    const { node, state } = this.#job;
    const tip = await this.#checkedTip();
    this.tip = tip;
    this.nodeHeight = await node.height();
    this.#source.nodeHeight = this.nodeHeight;
    using lock = lockForStep(state.folder);
    if (lock === undefined) {
      this.syncState = "held by an audit";
      return true;
    }
    const ancestry = new BlockAncestry(node, tip.recent, (hash) => state.parentOf(hash));
    const stale = await node.isActive(tip) ? [] : await staleBlocks(node, ancestry, tip);
    this.syncState = stale === "behind" ? "node behind" : this.nodeHeight > tip.height ? "more" : "at tip";
    if (stale === "behind") return true;
    if (stale.length > 0) {
      await this.#undo(stale, ancestry);
      return false;
    }
    const lastHeight = Math.min(this.nodeHeight, Math.max(tip.height, this.#forkHeight) + blocksMax);
    const position = `${tip.buildId} ${tip.hash}`;
    if (lastHeight <= tip.height && this.#checkedPosition === position) return true;
    const figures = await this.#readState();
    if (figures?.hash !== tip.hash) {
      await backfill(this.#job, tip, figures?.history ?? "none");
      return false;
    }
    this.#checkedPosition = position;
    if (lastHeight <= tip.height) return true;
    await this.#apply(figures, lastHeight);
    return false;
  }

  get #context(): FollowContext {
    return { job: this.#job, source: this.#source, tip: this.tip! };
  }

  /**
   * Reads the figures' state, after creating any tables that history needs and migrating what an earlier release wrote.
   */
  async #readState(): Promise<StoredFiguresState | undefined> {
    const { job: { store }, tip } = this.#context;
    const state = await readAt(store, tip, readState);
    if (keepsHistory(state) && !this.#hasHistoryTables) {
      await store.prepareExtraTables(HISTORY_TABLES);
      this.#hasHistoryTables = true;
    }
    if (state?.hash !== tip.hash || !needsMigration(state)) return state;
    const changes = await readAt(store, tip, (view) => migrationChanges(view, state));
    const { height, hash, recent, sentinel } = tip;
    const change = writeKnownChanges(changes, { sentinel });
    await this.#commit({ from: tip, to: { height, hash, recent }, time: nowIso(this.#job), change });
    return await readAt(store, this.tip!, readState);
  }

  /** Returns undefined if the figures are not of the indexed block. */
  async #currentState(): Promise<StoredFiguresState | undefined> {
    const state = await this.#readState();
    return state?.hash === this.tip!.hash ? state : undefined;
  }

  async #apply(state: StoredFiguresState, lastHeight: number): Promise<void> {
    const run = await applyRun(this.#context, state, lastHeight);
    if (run === undefined) return;
    this.tip = run.tip;
    this.applied += run.blocks.filter(({ height }) => height > this.#forkHeight).length;
    this.#checkedPosition = `${this.tip!.buildId} ${this.tip!.hash}`;
  }

  async #undo(stale: readonly BlockId[], ancestry: BlockAncestry): Promise<void> {
    const { reporter, signal } = this.#job;
    const forkHeight = stale.at(-1)!.height - 1;
    await this.#checkCanUndo(stale);
    reporter.note(`Reorg: undoing ${stale.length} blocks, back to ${forkHeight}`);
    this.#forkHeight = forkHeight;
    while (this.tip!.height > forkHeight) {
      signal.throwIfAborted();
      const state = await this.#currentState();
      const context = this.#context;
      const { tip } = context;
      const undo = await readUndo(context, state, tip);
      const left = stale.filter(({ height }) => height <= tip.height);
      await this.#commit(
        undo ? undoCommit(context, undo) : await subtractionCommit(context, state, { stale: left, ancestry }),
      );
      this.undone += tip.height - Math.max(forkHeight, this.tip!.height);
    }
    this.#job.state.forgetPass();
  }

  /** Throws unless the node has each stale block that has no undo data, so that a refusal changes nothing. */
  async #checkCanUndo(stale: readonly BlockId[]): Promise<void> {
    const state = await this.#currentState();
    let reached: BlockId = this.tip!;
    while (reached.height >= stale.at(-1)!.height) {
      const undo = await readUndo(this.#context, state, reached);
      if (undo === undefined) break;
      reached = undo.to;
    }
    for (const block of stale.filter(({ height }) => height <= reached.height)) {
      await this.#source.readForReorg(block, undefined, () => {});
    }
  }

  async #commit(commit: BlockCommit): Promise<void> {
    this.tip = await this.#job.store.commit(commit);
  }
}

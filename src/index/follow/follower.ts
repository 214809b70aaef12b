import { BitcensusError, messageOf, StoreUnavailableError } from "../../base/errors.ts";
import { withBlock } from "../../node/block_source.ts";
import type { BlockId } from "../../node/chain_node.ts";
import { NodeUnavailableError } from "../../node/errors.ts";
import { findStale, staleBlocks } from "../../node/fork.ts";
import { BlockAncestry } from "../../node/ancestry.ts";
import { checkedRows, isEmptyWithoutSentinel, rowsLostError } from "../../queries/index/integrity.ts";
import { noIndexError } from "../../queries/index/reader.ts";
import { type BlockCommit, IndexMovedError, type IndexTip, writingAll } from "../../store/block_engine.ts";
import { HISTORY_TABLES } from "../../tables/chain_figures.ts";
import { lockForStep } from "../audit_lock.ts";
import { readAt } from "../index_store.ts";
import { type IndexJob, nowText } from "../job.ts";
import { deltasOf } from "../sums/block_deltas.ts";
import { applyRun } from "./apply.ts";
import { backfill } from "./backfill.ts";
import { FollowedBlocks } from "./followed_blocks.ts";
import { migrationChanges, needsMigration } from "./migration.ts";
import type { Followed } from "./run.ts";
import { keepsHistory, readState, type StoredState } from "./stored_figures.ts";
import { subtracting } from "./subtract.ts";
import { readUndo, restoring } from "./undo.ts";

const POLL_MS = 250;
const IDLE_HEARTBEAT_MS = 60_000;
/** A follower that is far behind pauses this often, to move its heartbeat. */
const CATCH_UP_MS = 10_000;
const OUTAGE_PAUSE_MS = 2000;
/** How many steps in a row may change nothing, because the chain or the index moved during each. */
const FRUITLESS_STEPS_MAX = 100;

/** `node behind`: the node has yet to reach the indexed block. `more`: there are blocks left to apply. */
export type FollowState = "at tip" | "more" | "node behind" | "held by an audit";

const WAITING_FOR: Partial<Record<FollowState, string>> = {
  "node behind": "; waiting for the node to reach it",
  "held by an audit": "; waiting for an audit to end",
};

/** Keeps a published index on the node's chain, one committed run of blocks at a time. */
export class Follower implements Disposable {
  applied = 0;
  undone = 0;
  standing: FollowState = "more";
  /** As last seen. */
  tip: IndexTip | undefined;
  nodeHeight: number | undefined;
  readonly #job: IndexJob;
  readonly #source: FollowedBlocks;
  /** After a reorg into the middle of a run, the blocks up to this height are applied again, and do not count. */
  #forkHeight = -1;
  /** The build and the block for which the figures were last found to be in order. */
  #checked: string | undefined;
  #hasHistoryTables = false;

  constructor(job: IndexJob) {
    this.#job = job;
    this.#source = new FollowedBlocks(job);
  }

  [Symbol.dispose](): void {
    this.#source[Symbol.dispose]();
  }

  /** It begins no run after `limitMs`. */
  async catchUp(blocksMax: number, limitMs = Infinity): Promise<void> {
    const { reporter, signal, clock } = this.#job;
    const first = this.applied;
    const untilMs = clock.monotonicMs() + limitMs;
    const blocksLeft = (): number => clock.monotonicMs() < untilMs ? first + blocksMax - this.applied : 0;
    for (let fruitless = 0;;) {
      signal.throwIfAborted();
      const before = this.tip?.hash;
      try {
        if (await this.#step(blocksLeft())) return;
      } catch (error) {
        if (!(error instanceof IndexMovedError)) throw error;
        if (error.note !== undefined) reporter.note(error.note);
      }
      fruitless = this.tip?.hash !== before ? 0 : fruitless + 1;
      if (fruitless > FRUITLESS_STEPS_MAX) {
        throw new BitcensusError(
          `The node's block ${this.tip!.height + 1} does not follow its block ${this.tip!.height}`,
        );
      }
      const done = this.applied - first;
      const left = Math.min(this.nodeHeight! - (this.tip?.height ?? Infinity), blocksMax - done);
      if (left > 0) reporter.progress({ phase: "follow", done, total: done + left, unit: "blocks" });
    }
  }

  /** A follower that is waiting moves no heartbeat, because the index may be going stale. */
  async beat(): Promise<void> {
    if (this.standing in WAITING_FOR) return;
    const { store, node } = this.#job;
    await store.recordStale((blocks) => findStale(node, blocks));
    await store.beat(nowText(this.#job), `height ${this.tip!.height} of ${this.nodeHeight}`);
  }

  /** Runs until the signal, through outages of the node and the store. */
  async follow(): Promise<void> {
    const { clock, reporter, signal } = this.#job;
    let [beatenAtMs, said] = [-Infinity, ""];
    const say = (message: string): void => void (message !== said && reporter.note(said = message));
    while (!signal.aborted) {
      let pauseMs = POLL_MS;
      try {
        const before = this.applied + this.undone;
        await this.catchUp(Infinity, CATCH_UP_MS);
        if (this.applied + this.undone > before || clock.monotonicMs() - beatenAtMs >= IDLE_HEARTBEAT_MS) {
          await this.beat();
          await this.#recordSighting(this.nodeHeight!, true);
          beatenAtMs = clock.monotonicMs();
        }
        if (this.standing === "more") continue;
        say(`The index is at block ${this.tip!.height}${WAITING_FOR[this.standing] ?? ""}`);
      } catch (error) {
        if (signal.aborted) break;
        beatenAtMs = -Infinity;
        if (!(error instanceof StoreUnavailableError)) {
          await this.#recordSighting(null, error instanceof NodeUnavailableError);
        }
        if (!(error instanceof StoreUnavailableError || error instanceof NodeUnavailableError)) throw error;
        say(`Will try again. ${messageOf(error)}`);
        pauseMs = OUTAGE_PAUSE_MS;
      }
      await clock.sleep(pauseMs, signal).catch(() => {});
    }
    await this.#recordSighting(null, false);
  }

  /** A failure here must not hide the one that is being recorded. An old sighting expires by itself. */
  async #recordSighting(height: number | null, following: boolean): Promise<void> {
    await this.#job.store.recordSighting({ height, following, at: nowText(this.#job) }).catch(() => {});
  }

  /** The tip, once the rows that it stands for are known to be there. */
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

  /** Applies one run of blocks, or undoes one branch. True when there is nothing more to do. */
  async #step(blocksMax: number): Promise<boolean> {
    const { node, state } = this.#job;
    const tip = this.tip = await this.#checkedTip();
    this.nodeHeight = this.#source.nodeHeight = await node.height();
    using turn = lockForStep(state.folder);
    if (turn === undefined) {
      this.standing = "held by an audit";
      return true;
    }
    const ancestry = new BlockAncestry(node, tip.recent, (hash) => state.parentOf(hash));
    const stale = await node.isActive(tip) ? [] : await staleBlocks(node, ancestry, tip);
    this.standing = stale === "behind" ? "node behind" : this.nodeHeight > tip.height ? "more" : "at tip";
    if (stale === "behind") return true;
    if (stale.length > 0) {
      await this.#undo(stale, ancestry);
      return false;
    }
    const lastHeight = Math.min(this.nodeHeight, Math.max(tip.height, this.#forkHeight) + blocksMax);
    const position = `${tip.buildId} ${tip.hash}`;
    if (lastHeight <= tip.height && this.#checked === position) return true;
    const figures = await this.#readState();
    if (figures?.hash !== tip.hash) {
      await backfill(this.#job, tip, figures?.history ?? "none");
      return false;
    }
    this.#checked = position;
    if (lastHeight <= tip.height) return true;
    await this.#apply(figures, lastHeight);
    return false;
  }

  get #followed(): Followed {
    return { job: this.#job, source: this.#source, tip: this.tip! };
  }

  /** It first makes any tables that the index's history needs, and migrates what an earlier release wrote. */
  async #readState(): Promise<StoredState | undefined> {
    const { job: { store }, tip } = this.#followed;
    const state = await readAt(store, tip, readState);
    if (keepsHistory(state) && !this.#hasHistoryTables) {
      await store.prepareMore(HISTORY_TABLES);
      this.#hasHistoryTables = true;
    }
    if (state?.hash !== tip.hash || !needsMigration(state)) return state;
    const changes = await readAt(store, tip, (view) => migrationChanges(view, state));
    const { height, hash, recent, sentinel } = tip;
    const change = writingAll(changes, { sentinel });
    await this.#commit({ from: tip, to: { height, hash, recent }, time: nowText(this.#job), change });
    return await readAt(store, this.tip!, readState);
  }

  /** Undefined if the figures are not of the indexed block. */
  async #currentState(): Promise<StoredState | undefined> {
    const state = await this.#readState();
    return state?.hash === this.tip!.hash ? state : undefined;
  }

  async #apply(state: StoredState, lastHeight: number): Promise<void> {
    const run = await applyRun(this.#followed, state, lastHeight);
    if (run === undefined) return;
    this.tip = run.tip;
    this.applied += run.blocks.filter(({ height }) => height > this.#forkHeight).length;
    this.#checked = `${this.tip!.buildId} ${this.tip!.hash}`;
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
      const followed = this.#followed;
      const { tip } = followed;
      const undo = await readUndo(followed, state, tip);
      const left = stale.filter(({ height }) => height <= tip.height);
      await this.#commit(
        undo ? restoring(followed, undo) : await subtracting(followed, state, { stale: left, ancestry }),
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
      const undo = await readUndo(this.#followed, state, reached);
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

import { BitcensusError, messageOf, StoreUnavailableError } from "../base/errors.ts";
import { withBlock } from "../node/block_source.ts";
import type { BlockId } from "../node/chain_node.ts";
import { NodeUnavailableError } from "../node/errors.ts";
import { staleBlocks } from "../node/fork.ts";
import { Trail } from "../node/trail.ts";
import { IndexMovedError, type IndexTip, noIndexError, RECENT_BLOCKS, tipOf } from "../store/index_store.ts";
import type { AddressRow } from "../store/row_batch.ts";
import { type AddressDelta, deltasOf } from "./deltas.ts";
import { followerTurn } from "./hold.ts";
import { type IndexJob, nowText } from "./job.ts";
import { applying, restoring, subtracting } from "./row_changes.ts";

const POLL_MS = 250;
const IDLE_HEARTBEAT_MS = 60_000;
const OUTAGE_PAUSE_MS = 2000;
/** Looks at the chain in a row that change nothing because it, or the index, moved meanwhile. */
const FRUITLESS_STEPS_MAX = 100;

/** `node behind`: the node has yet to reach the indexed block. `more`: there are blocks left to apply. */
export type Standing = "at tip" | "more" | "node behind" | "held by an audit";

const WAITING_FOR: Partial<Record<Standing, string>> = {
  "node behind": "; waiting for the node to reach it",
  "held by an audit": "; waiting for an audit to end",
};

/** Keeps a published index on the node's chain, one committed block at a time. */
export class Follower {
  applied = 0;
  undone = 0;
  standing: Standing = "more";
  /** As last seen. */
  tip: IndexTip | undefined;
  nodeHeight: number | undefined;
  readonly #job: IndexJob;

  constructor(job: IndexJob) {
    this.#job = job;
  }

  async catchUp(blocksMax: number): Promise<void> {
    const { reporter, signal } = this.#job;
    const [first, limit] = [this.applied, this.applied + blocksMax];
    for (let fruitless = 0;;) {
      signal.throwIfAborted();
      const before = this.applied + this.undone;
      try {
        if (await this.#step(this.applied < limit)) return;
      } catch (error) {
        if (!(error instanceof IndexMovedError)) throw error;
      }
      fruitless = this.applied + this.undone > before ? 0 : fruitless + 1;
      if (fruitless > FRUITLESS_STEPS_MAX) {
        throw new BitcensusError(
          `The node's block ${this.tip!.height + 1} does not follow its block ${this.tip!.height}`,
        );
      }
      const done = this.applied - first;
      const left = Math.min(this.nodeHeight! - this.tip!.height - 1, limit - this.applied);
      if (left > 0) reporter.progress({ phase: "follow", done, total: done + left, unit: "blocks" });
    }
  }

  /** Waiting is no success: the index may be going stale. */
  async beat(): Promise<void> {
    if (this.standing in WAITING_FOR) return;
    await this.#job.store.beat(nowText(this.#job), `height ${this.tip!.height} of ${this.nodeHeight}`);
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
        await this.catchUp(RECENT_BLOCKS);
        if (this.applied + this.undone > before || clock.monotonicMs() - beatenAtMs >= IDLE_HEARTBEAT_MS) {
          await this.beat();
          beatenAtMs = clock.monotonicMs();
        }
        if (this.standing === "more") continue;
        say(`The index is at block ${this.tip!.height}${WAITING_FOR[this.standing] ?? ""}`);
      } catch (error) {
        if (signal.aborted) return;
        if (!(error instanceof StoreUnavailableError || error instanceof NodeUnavailableError)) throw error;
        say(`Will try again. ${messageOf(error)}`);
        pauseMs = OUTAGE_PAUSE_MS;
      }
      await clock.sleep(pauseMs, signal).catch(() => {});
    }
  }

  /** Applies one block or undoes one branch. True when there is nothing more to do. */
  async #step(mayApply: boolean): Promise<boolean> {
    const { node, store, state } = this.#job;
    const tip = this.tip = await tipOf(store);
    if (tip === undefined) throw noIndexError(store.description);
    this.nodeHeight = await node.height();
    using turn = followerTurn(state.folder);
    if (turn === undefined) {
      this.standing = "held by an audit";
      return true;
    }
    const trail = new Trail(node, tip.recent, (hash) => state.parentOf(hash));
    const stale = await node.isActive(tip) ? [] : await staleBlocks(node, trail, tip);
    this.standing = stale === "behind" ? "node behind" : this.nodeHeight > tip.height ? "more" : "at tip";
    if (stale === "behind") return true;
    if (stale.length > 0) await this.#undo(stale, trail);
    else if (this.standing === "at tip" || !mayApply) return true;
    else await this.#applyNext(tip);
    return false;
  }

  async #applyNext(tip: IndexTip): Promise<void> {
    const { node, store, state, network } = this.#job;
    const height = tip.height + 1;
    const hash = await node.hashAt(height);
    if (hash === undefined) return;
    const id = { height, hash };
    const deltas = await withBlock(this.#job, id, (block) => block.parent === tip.hash && deltasOf(block, network));
    if (deltas === false) return;
    const changes = applying(deltas, await this.#rowsAt(tip, deltas), height);
    const recent = [...tip.recent, id].slice(-RECENT_BLOCKS);
    state.addToTrail(id, tip.hash);
    await store.commit({ from: tip.hash, to: { ...id, recent }, ...changes, time: nowText(this.#job) });
    this.applied++;
  }

  async #undo(stale: readonly BlockId[], trail: Trail): Promise<void> {
    const { store, reporter, signal } = this.#job;
    // Learn first whether the whole branch can be undone, so that a refusal changes nothing.
    for (const block of stale) {
      if (await store.journal(block.hash) === undefined) await this.#staleDeltas(block);
    }
    reporter.note(`Reorg: undoing ${stale.length} blocks, back to ${stale.at(-1)!.height - 1}`);
    const fork = await trail.positionOf(await trail.parentOf(stale.at(-1)!), RECENT_BLOCKS);
    const branch = [...fork.recent, ...stale.toReversed()];
    for (const block of stale) {
      signal.throwIfAborted();
      const journal = await store.journal(block.hash);
      const deltas = journal === undefined ? await this.#staleDeltas(block) : [];
      const changes = journal === undefined
        ? subtracting(deltas, await this.#rowsAt(block, deltas), block.height)
        : restoring(journal);
      branch.pop();
      const to = { ...branch.at(-1)!, recent: branch.slice(-RECENT_BLOCKS) };
      await store.commit({ from: block.hash, to, ...changes, time: nowText(this.#job) });
      this.undone++;
    }
  }

  async #staleDeltas(block: BlockId): Promise<AddressDelta[]> {
    try {
      return await withBlock(this.#job, block, (bytes) => deltasOf(bytes, this.#job.network));
    } catch (cause) {
      if (cause instanceof NodeUnavailableError || this.#job.signal.aborted) throw cause;
      throw new BitcensusError(
        `${messageOf(cause)}. A reorg made that block stale, and the index cannot undo it without the node's copy. ` +
          "Use a node that has it, or rebuild with index --full",
        { cause },
      );
    }
  }

  async #rowsAt({ hash }: BlockId, deltas: readonly AddressDelta[]): Promise<Map<string, AddressRow>> {
    const addresses = deltas.map(({ address }) => address);
    const rows = await this.#job.store.read(async (view) =>
      view.tip.hash === hash ? await view.rows(addresses) : undefined
    );
    if (rows === undefined) throw new IndexMovedError();
    return rows;
  }
}

import { BitcensusError, messageOf, StoreUnavailableError } from "../../base/errors.ts";
import { withBlock } from "../../node/block_source.ts";
import type { BlockId } from "../../node/chain_node.ts";
import { NodeUnavailableError } from "../../node/errors.ts";
import { findStale, staleBlocks } from "../../node/fork.ts";
import { BlockAncestry } from "../../node/ancestry.ts";
import { checkedRows, isEmptyWithoutSentinel, rowsLostError, sentinelAfter } from "../../queries/index/integrity.ts";
import { noIndexError } from "../../queries/index/reader.ts";
import { IndexMovedError, type IndexPosition, type IndexTip, tipAfter } from "../../store/block_engine.ts";
import { lockForStep } from "../audit_lock.ts";
import type { BlockCoins } from "../figures/block_coins.ts";
import { FiguresKeeper, type FiguresStep } from "../figures/keeper.ts";
import type { AddressMove } from "../history/followed_changes.ts";
import { RECENT_BLOCKS } from "../index_store.ts";
import { type IndexJob, nowText } from "../job.ts";
import type { Row } from "../../store/declaration.ts";
import type { AddressRow } from "../../tables/address_index.ts";
import { BlockProjector, deltasOf } from "../projections/block_deltas.ts";
import { refuseOverspentRows } from "../projections/overspending.ts";
import { ProjectionSet } from "../projections/projection.ts";
import {
  applyBlock,
  type BlockRows,
  restoreFromJournal,
  type RowChanges,
  subtractBlock,
} from "../projections/row_changes.ts";

/** In a block's undo data, this line comes before what the daily figures need, as JSON. */
const DAY_UNDO_SEPARATOR = "\n@\n";
const POLL_MS = 250;
const IDLE_HEARTBEAT_MS = 60_000;
const OUTAGE_PAUSE_MS = 2000;
/** How many steps in a row may change nothing, because the chain or the index moved during each. */
const FRUITLESS_STEPS_MAX = 100;

/** `node behind`: the node has yet to reach the indexed block. `more`: there are blocks left to apply. */
export type FollowState = "at tip" | "more" | "node behind" | "held by an audit";

const WAITING_FOR: Partial<Record<FollowState, string>> = {
  "node behind": "; waiting for the node to reach it",
  "held by an audit": "; waiting for an audit to end",
};

/** What changes to `address_stats` do to the rows that are stored. */
function movesOf({ changes }: RowChanges, stored: BlockRows["stored"]): AddressMove[] {
  const { rows, removed } = changes[0]!;
  const move = (address: string, after?: AddressRow): AddressMove => ({
    address,
    before: stored.get(address) as AddressRow | undefined,
    after,
  });
  return [
    ...(rows as AddressRow[]).map((row) => move(row.address, row)),
    ...removed.map((address) => move(address as string)),
  ];
}

/** Keeps a published index on the node's chain, one committed block at a time. */
export class Follower implements Disposable {
  applied = 0;
  undone = 0;
  standing: FollowState = "more";
  /** As last seen. */
  tip: IndexTip | undefined;
  nodeHeight: number | undefined;
  readonly #job: IndexJob;
  readonly #keeper: FiguresKeeper;
  /** By store format, since a rebuild may change that while this runs. */
  readonly #projectors = new Map<number, BlockProjector>();

  constructor(job: IndexJob) {
    this.#job = job;
    this.#keeper = new FiguresKeeper(job);
  }

  [Symbol.dispose](): void {
    this.#keeper[Symbol.dispose]();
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
      const left = Math.min(this.nodeHeight! - (this.tip?.height ?? Infinity), limit - this.applied);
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
        await this.catchUp(RECENT_BLOCKS);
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

  /** Applies one block or undoes one branch. True when there is nothing more to do. */
  async #step(mayApply: boolean): Promise<boolean> {
    const { node, state } = this.#job;
    const tip = this.tip = await this.#checkedTip();
    this.nodeHeight = await node.height();
    using turn = lockForStep(state.folder);
    if (turn === undefined) {
      this.standing = "held by an audit";
      return true;
    }
    const ancestry = new BlockAncestry(node, tip.recent, (hash) => state.parentOf(hash));
    const stale = await node.isActive(tip) ? [] : await staleBlocks(node, ancestry, tip);
    this.standing = stale === "behind" ? "node behind" : this.nodeHeight > tip.height ? "more" : "at tip";
    if (stale === "behind") return true;
    await this.#keeper.load(tip, { isActive: stale.length === 0 });
    if (stale.length > 0) await this.#undo(stale, ancestry);
    else if (this.standing === "at tip" || !mayApply) return true;
    else await this.#applyNext(tip);
    return false;
  }

  async #applyNext(tip: IndexTip): Promise<void> {
    const { node, state } = this.#job;
    const height = tip.height + 1;
    const hash = await node.hashAt(height);
    if (hash === undefined) return;
    const id = { height, hash };
    const read = await this.#keeper.withBlock(
      id,
      this.nodeHeight! - height,
      (block) =>
        block.parent === tip.hash &&
        { deltas: this.#projector.rowsOf(block, height), facts: this.#keeper.factsOf(block) },
    );
    if (read === false) return;
    const parts = await this.#withStoredRows(tip, read.deltas), changes = applyBlock(parts);
    const step = this.#keeper.figures && await this.#keeper.apply(id, read.facts, movesOf(changes, parts[0]!.stored));
    const { coins } = read.facts, journal = changes.journal + (coins ? DAY_UNDO_SEPARATOR + JSON.stringify(coins) : "");
    const recent = [...tip.recent, id].slice(-RECENT_BLOCKS);
    state.addToTrail(id, tip.hash);
    await this.#commit(tip, { ...id, recent }, { ...changes, journal }, step);
    this.applied++;
  }

  async #undo(stale: readonly BlockId[], ancestry: BlockAncestry): Promise<void> {
    const { store, reporter, signal } = this.#job;
    // Learn first whether the whole branch can be undone, so that a refusal changes nothing.
    for (const block of stale) {
      if (await store.journal(block.hash) === undefined) await this.#readStale(block);
    }
    reporter.note(`Reorg: undoing ${stale.length} blocks, back to ${stale.at(-1)!.height - 1}`);
    const fork = await ancestry.positionOf(await ancestry.parentOf(stale.at(-1)!), RECENT_BLOCKS);
    const branch = [...fork.recent, ...stale.toReversed()];
    for (const block of stale) {
      signal.throwIfAborted();
      const [changes, step] = await this.#undoing(block);
      branch.pop();
      const to = { ...branch.at(-1)!, recent: branch.slice(-RECENT_BLOCKS) };
      await this.#commit(block, to, changes, step);
      this.undone++;
    }
  }

  async #undoing(block: BlockId): Promise<[RowChanges, FiguresStep | undefined]> {
    const [journal, dayUndo] = (await this.#job.store.journal(block.hash))?.split(DAY_UNDO_SEPARATOR) ?? [];
    const keeper = this.#keeper;
    if (journal === undefined) {
      const { deltas, coins } = await this.#readStale(block), parts = await this.#withStoredRows(block, deltas);
      const { stored } = parts[0]!, undone = await keeper.undoChanges([...stored.values()] as AddressRow[]);
      const changes = subtractBlock(parts, block.height, undone?.earlier);
      return [changes, keeper.figures && await keeper.undo(block, { coins, undone }, movesOf(changes, stored))];
    }
    const changes = restoreFromJournal(this.#projector.projections.tables, journal);
    if (keeper.figures === undefined) return [changes, undefined];
    const { rows, removed } = changes.changes[0]!;
    const addresses = [...rows as Row[], ...removed.map((address) => ({ address }))];
    const { stored } = (await this.#withStoredRows(block, [addresses]))[0]!;
    const undone = await keeper.undoChanges([...stored.values()] as AddressRow[]);
    const coins = dayUndo === undefined ? undefined : JSON.parse(dayUndo);
    return [changes, await keeper.undo(block, { coins, undone }, movesOf(changes, stored))];
  }

  async #readStale(block: BlockId): Promise<{ deltas: Row[][]; coins: BlockCoins | undefined }> {
    try {
      return await this.#keeper.withBlock(
        block,
        0,
        (bytes) => ({ deltas: this.#projector.rowsOf(bytes, block.height), coins: this.#keeper.factsOf(bytes).coins }),
      );
    } catch (cause) {
      if (cause instanceof NodeUnavailableError || this.#job.signal.aborted) throw cause;
      throw new BitcensusError(
        `${messageOf(cause)}. A reorg made that block stale, and the index cannot undo it without the node's copy. ` +
          "Use a node that has it, or rebuild with index --full",
        { cause },
      );
    }
  }

  get #projector(): BlockProjector {
    const { projections, network } = this.#job;
    return this.#projectors.getOrInsertComputed(
      this.tip!.format ?? 1,
      (format) => new BlockProjector(new ProjectionSet(projections, format), network),
    );
  }

  async #withStoredRows({ hash }: BlockId, deltasByTable: readonly Row[][]): Promise<BlockRows[]> {
    const parts = await this.#job.store.read(async ({ tip, tables }) => {
      if (tip.hash !== hash || tip.format !== this.tip!.format) return undefined;
      const found: BlockRows[] = [];
      for (const [index, deltas] of deltasByTable.entries()) {
        const { table, columns } = this.#projector.projections.tables[index]!, key = table.key[0]!;
        const rows = await tables.select(table, {
          where: [[key, "in", deltas.map((delta) => delta[key]!)]],
          unordered: true,
        });
        found.push({ table, columns, deltas, stored: new Map(rows.map((row) => [row[key]!, row])) });
      }
      return found;
    });
    if (parts === undefined) throw new IndexMovedError();
    return parts;
  }

  async #commit(
    from: BlockId,
    to: IndexPosition,
    rowChanges: RowChanges,
    step: FiguresStep | undefined,
  ): Promise<void> {
    const totals = rowChanges.changes[0]!;
    refuseOverspentRows(totals.rows as AddressRow[]);
    const commit = {
      from: from.hash,
      to,
      ...rowChanges,
      changes: [...rowChanges.changes, ...step?.changes ?? []],
      sentinel: sentinelAfter(totals, this.tip!.sentinel),
      time: nowText(this.#job),
    };
    await this.#job.store.commit(commit);
    this.tip = tipAfter(this.tip!, commit);
    this.#keeper.committed(this.tip, step);
  }
}

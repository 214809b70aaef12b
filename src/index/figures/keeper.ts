/** The follower's part that keeps the ranks, bands, blocks and history in step with `address_stats`. */
import { dateOfDay, dayOf } from "../../base/days.ts";
import { readHeader } from "../../bitcoin/block.ts";
import { MEDIAN_BLOCKS, medianTimeOf } from "../../bitcoin/median_time.ts";
import { type Block, withBlock } from "../../node/block_source.ts";
import type { BlockId } from "../../node/chain_node.ts";
import { IndexMovedError, type IndexTip, type TableChanges } from "../../store/block_engine.ts";
import type { RowOf, Table } from "../../store/declaration.ts";
import type { Query } from "../../store/query.ts";
import { TableError } from "../../store/shape.ts";
import { ADDRESS_CHANGES } from "../../tables/address_changes.ts";
import type { AddressRow } from "../../tables/address_index.ts";
import {
  ADDRESS_BANDS,
  ADDRESS_RANKS,
  CHAIN_BLOCKS,
  CHAIN_DAYS,
  FIGURES_STATE,
  TIP_TABLES,
} from "../../tables/chain_figures.ts";
import { addToBands, BAND_FLOORS, bandRows } from "../../tally/balances.ts";
import { type AddressMove, changesApplied, type ChangesUndone, changesUndone } from "../history/followed_changes.ts";
import type { IndexJob } from "../job.ts";
import { BlockCoinCounter, type BlockCoins } from "./block_coins.ts";
import { figureRows } from "./built_figures.ts";
import { balanceOf, dayAt, dayChanges, enterDay, leaveDay, withBlockCounted } from "./history_step.ts";
import { LEADERS_KEPT, leadersAfter, leadersOf } from "./leaders.ts";
import { NewestBlocks } from "./newest_blocks.ts";
import { listBlocks, rankAddresses } from "./passes.ts";
import { blockRow, type Figures, type History, rankRows, stateRows } from "./state.ts";
import { type FigureAccess, openFigureTables } from "./tables.ts";

/** Beyond this many blocks, asking for each whole block in place of its header would stall the follower for too long. */
const BLOCKS_WITHOUT_HEADERS_MAX = 10_000;

/** What the figures need of a block. */
export interface BlockFacts {
  readonly time: number;
  /** Only with history. */
  readonly coins?: BlockCoins;
}

export interface FiguresStep {
  readonly figures: Figures;
  readonly changes: readonly TableChanges[];
}

export class FiguresKeeper implements Disposable {
  /** As of the tip that `load` was given. Undefined if the index goes without. */
  figures: Figures | undefined;
  readonly #job: IndexJob;
  readonly #counter: BlockCoinCounter;
  #tip!: IndexTip;
  #access: FigureAccess | undefined;
  #newest: NewestBlocks | null | undefined;

  constructor(job: IndexJob) {
    this.#job = job;
    this.#counter = new BlockCoinCounter(job.network);
  }

  /** Call it before each step. If the index lacks the figures and its tip is on the node's chain, it works them out. */
  async load(tip: IndexTip, { isActive }: { isActive: boolean }): Promise<void> {
    const sameBuild = this.#tip?.buildId === tip.buildId;
    this.#tip = tip;
    if (sameBuild && this.figures?.hash === tip.hash) return;
    this.figures = undefined;
    // A rebuild may have brought history, or the right to the tables.
    if (!sameBuild || this.#access === undefined) {
      this.#setAccess(await openFigureTables(this.#job, { history: false }));
    }
    if (!this.#access!.allowed) return;
    const stored = await this.#stored();
    if (stored?.hash === tip.hash) this.figures = stored;
    else if (isActive) await this.#workOut(stored?.history && "stopped");
  }

  /** Like `withBlock`, from a source that has all that the figures need. `depth` is the block's below the node's tip. */
  async withBlock<T>(id: BlockId, depth: number, read: (block: Block) => T): Promise<T> {
    if (!this.#history?.hasAges) return await withBlock(this.#job, id, read);
    const { openFiles, state, node, signal } = this.#job;
    if (this.#newest === undefined) {
      const files = openFiles?.();
      this.#newest = files === undefined ? null : new NewestBlocks(files, state.folder);
    }
    return await withBlock({ node, source: "rpc" }, id, read, await this.#newest?.read(id.hash, depth, signal));
  }

  /** For the block after the tip, or one of those up to it. */
  factsOf(block: Block): BlockFacts {
    const [{ time }, history] = [readHeader(block.block), this.#history];
    if (history === undefined) return { time };
    const { days } = block.height > this.#tip.height ? this.#enterDay(history, block.height, time) : history;
    return { time, coins: this.#counter.count(block, (height) => dayAt(days, height)) };
  }

  async apply(block: BlockId, { time, coins }: BlockFacts, moves: readonly AddressMove[]): Promise<FiguresStep> {
    const times = [...this.figures!.times, time].slice(-MEDIAN_BLOCKS);
    const blocks = { table: CHAIN_BLOCKS.name, rows: [blockRow(block, times)], removed: [], before: [] };
    const position = {
      hash: block.hash,
      times,
      timeLead: Math.max(this.figures!.timeLead, time - medianTimeOf(times)),
    };
    if (this.#history === undefined) return await this.#step(position, [blocks], moves);
    const history = withBlockCounted(
      this.#enterDay(this.#history, block.height, time),
      { sign: 1, height: block.height, coins: coins!, moves },
      this.#job.network,
    );
    return await this.#step({ ...position, history }, [blocks, changesApplied(moves, block.height)], moves);
  }

  /** Undefined without history. `touched` are the stored totals of the last block's addresses. */
  async undoChanges(touched: readonly AddressRow[]): Promise<ChangesUndone | undefined> {
    if (this.#history === undefined) return undefined;
    const { height } = this.#tip, addresses = touched.map(({ address }) => address);
    const query = { where: [["address", "in", addresses], ["height", "=", height]], unordered: true } as const;
    return changesUndone(touched, await this.#select(ADDRESS_CHANGES, query), height);
  }

  /** With history, it needs the block's `coins`, and what `undoChanges` gave. */
  async undo(
    { height }: BlockId,
    { coins, undone }: { coins: BlockCoins | undefined; undone: ChangesUndone | undefined },
    moves: readonly AddressMove[],
  ): Promise<FiguresStep> {
    const earlier = await this.#blocksIn(Math.max(0, height - MEDIAN_BLOCKS), height - 1);
    const position = { hash: earlier.at(-1)!.hash, times: earlier.map(({ time }) => Date.parse(time) / 1000) };
    const blocks = { table: CHAIN_BLOCKS.name, rows: [], removed: [height] };
    if (this.#history === undefined) return await this.#step(position, [blocks], moves);
    const today = this.#history.today!;
    let history: History = withBlockCounted(
      { ...this.#history, today },
      { sign: -1, height, coins: coins!, moves },
      this.#job.network,
    );
    if (height === today.firstHeight) {
      const [row] = await this.#select(CHAIN_DAYS, {
        where: [["day", "<", dateOfDay(today.day)]],
        last: true,
        limit: 1,
      });
      if ((row?.last_height ?? 0) !== height - 1) throw this.#rowsLost(CHAIN_DAYS);
      history = leaveDay(history, row);
    }
    return await this.#step({ ...position, history }, [blocks, undone!.changes], moves);
  }

  /** Call it once a step has been committed. */
  committed(tip: IndexTip, step: FiguresStep | undefined): void {
    this.#tip = tip;
    this.figures = step?.figures;
  }

  [Symbol.dispose](): void {
    this.#newest?.[Symbol.dispose]();
  }

  get #history(): History | undefined {
    return typeof this.figures?.history === "object" ? this.figures.history : undefined;
  }

  #enterDay(history: History, height: number, time: number): ReturnType<typeof enterDay> {
    return enterDay(history, dayOf(medianTimeOf([...this.figures!.times, time])), height);
  }

  #setAccess(access: FigureAccess): void {
    this.#access = access;
    if (!access.allowed) {
      this.#job.reporter.note(`Going on without the live ranks, bands and block times. ${access.why}`);
    }
  }

  async #stored(): Promise<Figures | undefined> {
    const [row] = await this.#select(FIGURES_STATE, {});
    return row && JSON.parse(row.state);
  }

  async #workOut(history: Figures["history"]): Promise<void> {
    const [tip, { node, state, store, reporter }] = [this.#tip, this.#job];
    if (tip.height > BLOCKS_WITHOUT_HEADERS_MAX && await node.optional("getblockheader", tip.hash) === undefined) {
      return this.#setAccess({ allowed: false, why: "Allow this RPC user getblockheader" });
    }
    reporter.note("Reading the index once, for its ranks, bands and block times");
    if (history === "stopped") {
      reporter.note(
        "The daily tables and the addresses' changes lack blocks that another program applied. Run index --full",
      );
    }
    if (!await listBlocks(this.#job, tip)) return;
    const ranked = await rankAddresses(this.#job, tip, LEADERS_KEPT);
    const pages = () => figureRows(state.blocks(tip.height), ranked, { history });
    await store.replaceDerived(tip.hash, { tables: [FIGURES_STATE, ...TIP_TABLES], pages });
    state.forgetPass();
    this.figures = await this.#stored();
  }

  async #step(
    moved: Pick<Figures, "hash" | "times"> & { timeLead?: number; history?: History },
    others: readonly TableChanges[],
    moves: readonly AddressMove[],
  ): Promise<FiguresStep> {
    const old = this.figures!, bands = [...old.bands];
    for (const { before, after } of moves) {
      addToBands(bands, balanceOf(before), -1);
      addToBands(bands, balanceOf(after));
    }
    const changed = moves.map(({ address, after }) => ({ address, balance: balanceOf(after) }));
    const size = LEADERS_KEPT + changed.length;
    const leaders = leadersAfter(old.leaders, changed) ??
      leadersAfter(leadersOf((await rankAddresses(this.#job, this.#tip, size)).holders, size), changed)!;
    const figures = { ...old, ...moved, bands, leaders }, [was, is] = [rankRows(old.leaders), rankRows(leaders)];
    const ranks = {
      table: ADDRESS_RANKS.name,
      rows: is.filter((row, index) =>
        row.address !== was[index]?.address || row.balance_sat !== was[index].balance_sat
      ),
      removed: was.slice(is.length).map(({ rank }) => rank),
      before: was,
    };
    const days = moved.history &&
      dayChanges({ history: this.#history!, bands: old.bands }, { history: moved.history, bands });
    return {
      figures,
      changes: [
        ...others,
        ranks,
        {
          table: ADDRESS_BANDS.name,
          rows: bandRows(bands),
          before: bandRows(old.bands),
          removed: [...BAND_FLOORS.keys()].filter((bucket) => bands[2 * bucket] === 0 && old.bands[2 * bucket]! > 0),
        },
        ...days ?? [],
        { table: FIGURES_STATE.name, rows: stateRows(figures)[1], removed: [], before: stateRows(old)[1] },
      ],
    };
  }

  async #blocksIn(first: number, last: number): Promise<RowOf<typeof CHAIN_BLOCKS>[]> {
    const rows = await this.#select(CHAIN_BLOCKS, { where: [["height", ">=", first], ["height", "<=", last]] });
    if (rows.length !== last - first + 1) throw this.#rowsLost(CHAIN_BLOCKS);
    return rows;
  }

  #rowsLost({ name }: Table): TableError {
    return new TableError(this.#job.store.description, `${name} has lost rows. Rebuild with index --full`);
  }

  async #select<Declared extends Table>(table: Declared, query: Query): Promise<RowOf<Declared>[]> {
    const rows = await this.#job.store.read(async (view) =>
      view.tip.hash === this.#tip.hash && await view.tables.select(table, query)
    );
    if (!rows) throw new IndexMovedError();
    return rows;
  }
}

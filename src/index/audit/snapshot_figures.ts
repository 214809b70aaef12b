/** Checks the ranks, bands, script types and ages at the indexed block against a snapshot's coins. */
import { dateOfDay } from "../../base/days.ts";
import { walkCoins } from "../../bitcoin/coin_changes.ts";
import { scriptTypeOf } from "../../bitcoin/script_type.ts";
import type { Block } from "../../node/block_source.ts";
import { type AgeHeights, ageHeightsAt } from "../../node/coin_ages.ts";
import type { Balance } from "../../queries/index/reader.ts";
import type { IndexTip } from "../../store/block_engine.ts";
import type { Table } from "../../store/declaration.ts";
import {
  ADDRESS_BANDS,
  ADDRESS_RANKS,
  AGE_FLOORS,
  CHAIN_DAY_AGES,
  CHAIN_DAY_BANDS,
  CHAIN_DAY_SCRIPTS,
  CHAIN_DAYS,
  RANKS_SHOWN,
} from "../../tables/chain_figures.ts";
import { bandRows, Ranking } from "../../tally/balances.ts";
import { ageRows, CoinCounts, scriptRows } from "../../tally/coin_counts.ts";
import { rankRows } from "../figures/state.ts";
import type { Findings } from "./findings.ts";
import { figuresIfKept, type NodeAuditJob } from "./job.ts";

export class SnapshotFigures {
  /** Whether blocks must come with the heights of the coins that they spend. */
  readonly needsHeights: boolean;
  readonly #job: NodeAuditJob;
  readonly #tip: IndexTip;
  /** Undefined if the index has no history, or its block is stale. */
  readonly #ages: AgeHeights | undefined;
  readonly #counts: CoinCounts;
  readonly #ranking = new Ranking(RANKS_SHOWN);

  private constructor(job: NodeAuditJob, tip: IndexTip, ages: AgeHeights | undefined, needsHeights: boolean) {
    this.#job = job;
    this.#tip = tip;
    this.#ages = ages;
    this.#counts = new CoinCounts(ages?.firstYounger ?? []);
    this.needsHeights = needsHeights;
  }

  static async at(job: NodeAuditJob, tip: IndexTip): Promise<SnapshotFigures> {
    const has = async (table: Table): Promise<boolean> =>
      await figuresIfKept(job, [table], () => Promise.resolve(true)) ?? false;
    const ages = await has(CHAIN_DAYS) ? await ageHeightsAt(job.node, tip, AGE_FLOORS) : undefined;
    return new SnapshotFigures(job, tip, ages, await has(CHAIN_DAY_AGES));
  }

  addCoin(amount: number, height: number, view: DataView, scriptAt: number, scriptLength: number): void {
    this.#counts.add(1, amount, scriptTypeOf(view, scriptAt, scriptLength), height);
  }

  addBlock(block: Block, reversed: boolean): void {
    walkCoins(block, this.#job.network, {
      add: (count, ...coin) => this.#counts.add(reversed ? -count : count, ...coin),
    });
  }

  addBalances(balances: readonly Balance[]): void {
    for (const { address, balance } of balances) {
      if (this.#ranking.count(Number(balance))) this.#ranking.keep({ address, balance: Number(balance) });
    }
  }

  /** A table that the index does not keep, or that has moved on meanwhile, is left out. */
  async compare(findings: Findings): Promise<void> {
    const { holders, bands } = this.#ranking.result(), { types, ages } = this.#counts.sums;
    const check = async (table: Table, expected: readonly object[], day?: string): Promise<void> => {
      const rows = await figuresIfKept(
        this.#job,
        [table],
        async (view, { indexed_hash }) =>
          indexed_hash === this.#tip.hash
            ? await view.select(table, { where: day ? [["day", "=", day]] : [] })
            : undefined,
      );
      if (rows === undefined) return;
      findings.compareRows(table, rows, expected.map((row) => day ? { day, ...row } : row));
      findings.figures.tables.push(table.name);
    };
    await check(ADDRESS_RANKS, rankRows({ holders, last: null }));
    await check(ADDRESS_BANDS, bandRows(bands));
    if (this.#ages === undefined) return;
    const day = dateOfDay(this.#ages.day);
    await check(CHAIN_DAY_BANDS, bandRows(bands), day);
    await check(CHAIN_DAY_SCRIPTS, scriptRows(types), day);
    await check(CHAIN_DAY_AGES, ageRows(ages, AGE_FLOORS), day);
  }
}

/** Checks the ranks, bands, script types and ages at the indexed block against a snapshot's coins. */
import { dateOfDay } from "../../base/days.ts";
import { CoinChanges } from "../../bitcoin/coin_changes.ts";
import { scriptTypeOf } from "../../bitcoin/script_type.ts";
import { CoinCounts } from "../../figures/coin_counts.ts";
import { partRows } from "../../figures/part_values.ts";
import { AGE_FLOORS, AGES, CHAIN_DAY_AGES } from "../../figures/stocks/ages.ts";
import { ADDRESS_BANDS, BANDS, CHAIN_DAY_BANDS } from "../../figures/stocks/bands.ts";
import { CHAIN_DAY_SCRIPTS, SCRIPTS } from "../../figures/stocks/scripts.ts";
import { ADDRESS_RANKS, Ranking, rankRows, RANKS_SHOWN } from "../../figures/ranks.ts";
import type { Block } from "../../node/block_source.ts";
import { type AgeHeights, ageHeightsAt } from "../../node/coin_ages.ts";
import type { Balance } from "../../queries/index/reader.ts";
import type { IndexTip } from "../../store/block_engine.ts";
import type { Table } from "../../store/declaration.ts";
import { CHAIN_DAYS } from "../../tables/chain_figures.ts";
import type { Findings } from "./findings.ts";
import { figuresIfKept, type NodeAuditJob } from "./job.ts";

export class SnapshotFigures {
  /** True if blocks must come with the heights of the coins that they spend. */
  readonly needsHeights: boolean;
  readonly #job: NodeAuditJob;
  readonly #tip: IndexTip;
  /** The ages are undefined if the index has no history, or if its block is stale. */
  readonly #ages: AgeHeights | undefined;
  readonly #counts: CoinCounts;
  readonly #coins: CoinChanges;
  readonly #ranking = new Ranking(RANKS_SHOWN);

  private constructor(job: NodeAuditJob, tip: IndexTip, ages: AgeHeights | undefined, needsHeights: boolean) {
    this.#job = job;
    this.#tip = tip;
    this.#ages = ages;
    this.#counts = new CoinCounts(ages?.firstYounger ?? []);
    this.#coins = new CoinChanges(job.network);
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
    const { count, sign, amount, scriptType, height } = this.#coins.read(block);
    for (let coin = 0; coin < count; coin++) {
      this.#counts.add(reversed ? -sign[coin]! : sign[coin]!, amount[coin]!, scriptType[coin]!, height[coin]!);
    }
  }

  addBalances(balances: readonly Balance[]): void {
    for (const { address, balance } of balances) {
      if (this.#ranking.count(Number(balance))) this.#ranking.keep({ address, balance: Number(balance) });
    }
  }

  /** A table that the index does not keep, or that has moved on meanwhile, is left out. */
  async compare(findings: Findings): Promise<void> {
    const { holders, bands } = this.#ranking.result();
    const { types, ages } = this.#counts.sums;
    const check = async (table: Table, expected: readonly object[], day?: string): Promise<void> => {
      const rows = await figuresIfKept(
        this.#job,
        [table],
        async ({ tip, tables }) =>
          tip.hash === this.#tip.hash
            ? await tables.select(table, { where: day ? [["day", "=", day]] : [] })
            : undefined,
      );
      if (rows === undefined) return;
      findings.compareRows(table, rows, expected.map((row) => day ? { day, ...row } : row));
      findings.figures.tables.push(table.name);
    };
    await check(ADDRESS_RANKS, rankRows(holders));
    await check(ADDRESS_BANDS, partRows(BANDS, bands));
    if (this.#ages === undefined) return;
    const day = dateOfDay(this.#ages.day);
    await check(CHAIN_DAY_BANDS, partRows(BANDS, bands), day);
    await check(CHAIN_DAY_SCRIPTS, partRows(SCRIPTS, types), day);
    await check(CHAIN_DAY_AGES, partRows(AGES, ages), day);
  }
}

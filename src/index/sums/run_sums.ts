/**
 * Sums a run of blocks by address (the scan), and then makes each address's totals (the fold), on one thread. A build's
 * workers and the follower both use it.
 */
import { AddressEncoder } from "../../bitcoin/address_encoder.ts";
import { CoinChanges } from "../../bitcoin/coin_changes.ts";
import { scriptTypeOfKey } from "../../bitcoin/script_type.ts";
import { impliedCountAt } from "../../figures/addresses/changes.ts";
import { type AddressRecord, addressRecordOf, balanceAt, TOTALS_AT } from "../../figures/addresses/record.ts";
import { type BlockSummary, summaryOf } from "../../figures/blocks.ts";
import { dailyFiguresOf } from "../../figures/catalog.ts";
import type { AddressFacts } from "../../figures/daily_figure.ts";
import type { MonthRanking } from "../../figures/rank_months.ts";
import type { Block } from "../../node/block_source.ts";
import type { TableBatch } from "../../store/row_batch.ts";
import { BlockAggregator } from "../../tally/block_aggregator.ts";
import type { Buckets } from "../../tally/buckets.ts";
import { NO_HEIGHT } from "../../tally/record.ts";
import { addressAt, type SortedBatch } from "../../tally/sorted_records.ts";
import { Tally, type TallyLayout } from "../../tally/tally.ts";
import { ChangeLog } from "./change_log.ts";
import { ChangeRows } from "./change_rows.ts";
import { DaySums } from "./day_sums.ts";

/** This is plain data, so that it can be sent to a thread. */
export interface RunLayout extends Omit<TallyLayout, "aggregates"> {
  /** The index's format decides which figures it has. */
  readonly format: number;
  readonly history: boolean;
}

/** Adds two amounts, and throws if precision would be lost. That takes a partial sum of four times the supply. */
function exactSum(left: number, right: number): number {
  if (Math.abs(left + right) <= Number.MAX_SAFE_INTEGER) return left + right;
  throw new RangeError("An address's blocks move too much to be summed exactly");
}

/** With history, each method is given `dayOfHeight`, which must reach the run's last block. */
export class RunSums {
  readonly record: AddressRecord;
  readonly tally: Tally;
  /** The daily sums stay empty without history. */
  readonly days: DaySums;
  /** If a build sets this, each address's balances are ranked at the ends of the months before the last block's. */
  months: MonthRanking | undefined;
  readonly #aggregator: BlockAggregator;
  readonly #encoder: AddressEncoder;
  readonly #history: { readonly coins: CoinChanges; readonly log: ChangeLog; readonly rows: ChangeRows } | undefined;
  /** One object is reused for every address and day, since a build has billions of them. */
  readonly #facts: { -readonly [Name in keyof AddressFacts]: AddressFacts[Name] } = {
    scriptType: 0,
    isNew: false,
    isNewToday: false,
    balanceBefore: NaN,
    balanceAfter: NaN,
    hasSpentBefore: false,
    hasSpentAfter: false,
  };

  constructor(buckets: Buckets, { format, history, ...layout }: RunLayout) {
    this.record = addressRecordOf(format);
    this.tally = new Tally(buckets, { ...layout, aggregates: this.record.layout.aggregates });
    this.days = new DaySums(dailyFiguresOf(format));
    this.#aggregator = new BlockAggregator(this.tally.table, () => this.tally.spill());
    this.#encoder = new AddressEncoder(layout.network);
    if (!history) return;
    const log = new ChangeLog(this.tally.table);
    this.tally.observer = log;
    this.#history = { coins: new CoinChanges(layout.network), log, rows: new ChangeRows(this.record) };
  }

  /** Blocks may come in any order. */
  addBlock(block: Block, dayOfHeight: Uint16Array | undefined): { summary: BlockSummary; transactions: number } {
    const { height } = block;
    if (this.#history !== undefined) this.tally.table.period = height;
    const transactions = this.#aggregator.add(block, height);
    const summary = summaryOf(block, this.#encoder);
    if (this.#history !== undefined && height > 0) {
      this.days.addBlock({
        network: this.#encoder.network,
        height,
        day: dayOfHeight![height]!,
        bits: summary.bits!,
        size: block.block.length,
        coins: this.#history.coins.read(block),
        dayOfHeight: dayOfHeight!,
      });
    }
    return { summary, transactions };
  }

  /**
   * Turns a batch of the tally's records into lifetime totals, by adding the `earlier` record of each address. A build has
   * none. With history, it adds the addresses to the days, and returns their rows of `address_changes`.
   */
  addAddresses(
    records: SortedBatch,
    dayOfHeight: Uint16Array | undefined,
    earlier?: Int32Array,
  ): TableBatch | undefined {
    const { words, width, entryStarts } = records;
    const { layout } = this.record;
    if (earlier !== undefined) {
      for (let at = 0; at < words.length; at += width) {
        layout.merge(words, at, earlier, at);
      }
    }
    if (this.#history === undefined) return undefined;
    const { log, rows } = this.#history;
    const before = earlier ?? layout.empty;
    for (let row = 0; row < entryStarts.length; row++) {
      const from = earlier === undefined ? 0 : row * width;
      const impliedCount = impliedCountAt(this.record, words, row * width);
      const count = impliedCount > 0 && earlier === undefined
        ? log.readImplied(words, row * width, impliedCount)
        : log.read(entryStarts[row]!);
      this.#facts.scriptType = scriptTypeOfKey(this.tally.table.entries, entryStarts[row]!);
      this.#addDays(log.changes, count * width, before, from, dayOfHeight!);
      if (this.months !== undefined) this.#addMonths(log.changes, count * width, records, row, dayOfHeight!);
      if (impliedCount === 0) rows.add(row, log.changes, count, before, from);
    }
    return rows.take(records);
  }

  /**
   * Runs the figures' rules once for each day of one address's changes. `earlier[from]` starts its totals before them.
   */
  #addDays(changes: Int32Array, end: number, earlier: Int32Array, from: number, dayOfHeight: Uint16Array): void {
    const { last_height, last_spend_height } = TOTALS_AT;
    const { width } = this.record.layout;
    const facts = this.#facts;
    const lastHeight = earlier[from + last_height]!;
    let lastDay = lastHeight === NO_HEIGHT ? -1 : dayOfHeight[lastHeight]!;
    let balance = balanceAt(earlier, from);
    let hasSpent = earlier[from + last_spend_height] !== NO_HEIGHT;
    for (let at = 0; at < end;) {
      const day = dayOfHeight[changes[at + last_height]!]!;
      facts.isNew = lastDay < 0;
      facts.isNewToday = lastDay !== day;
      facts.balanceBefore = balance;
      facts.hasSpentBefore = hasSpent;
      for (; at < end && dayOfHeight[changes[at + last_height]!] === day; at += width) {
        balance = exactSum(balance, balanceAt(changes, at));
        hasSpent ||= changes[at + last_spend_height] !== NO_HEIGHT;
      }
      facts.balanceAfter = balance;
      facts.hasSpentAfter = hasSpent;
      this.days.addAddress(day, facts);
      lastDay = day;
    }
  }

  /** Ranks each balance that the address in this row of `records` had at a month's end. `changes` must be all of its own. */
  #addMonths(changes: Int32Array, end: number, records: SortedBatch, row: number, dayOfHeight: Uint16Array): void {
    const { last_height } = TOTALS_AT;
    const { width } = records;
    const months = this.months!;
    const { monthOfDay } = months;
    let balance = 0;
    let from = monthOfDay[dayOfHeight[changes[last_height]!]!]!;
    for (let at = 0; at < end; at += width) {
      const nextHeight = at + width < end ? changes[at + width + last_height]! : dayOfHeight.length - 1;
      const until = monthOfDay[dayOfHeight[nextHeight]!]!;
      balance += balanceAt(changes, at);
      if (balance > 0 && months.mayRank(balance, from, until)) {
        months.keep({ address: addressAt(records, row), balance, from, until });
      }
      from = until;
    }
  }
}

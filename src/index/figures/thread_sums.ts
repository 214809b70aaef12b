/** What one of a build's threads sums for the figures, beside the totals. */
import type { Network } from "../../bitcoin/networks.ts";
import { scriptTypeOfKey } from "../../bitcoin/script_type.ts";
import type { Block } from "../../node/block_source.ts";
import type { TableBatch } from "../../store/row_batch.ts";
import { type Ranked, Ranking } from "../../tally/balances.ts";
import { addressAt, type RecordBatch, type SortedBatch } from "../../tally/sorted_records.ts";
import type { Tally } from "../../tally/tally.ts";
import { ChangeRows } from "../history/built_changes.ts";
import { ChangeLog } from "../history/change_log.ts";
import type { TotalsOffsets } from "../projections/totals.ts";
import { AddressDays, FOLDED_SLOTS } from "./address_days.ts";
import { BlockCoinCounter } from "./block_coins.ts";
import { DaySums, type SavedDaySums } from "./day_sums.ts";
import { LEADERS_KEPT } from "./leaders.ts";
import { addScannedBlock, SCANNED_SLOTS } from "./scanned_days.ts";

/** Of some buckets. */
export interface FoldedSums extends Ranked {
  readonly days: SavedDaySums;
}

/** `days` is the day of each height. It is given only in a build with history. */
export class ThreadSums {
  readonly #tally: Tally;
  readonly #offsets: TotalsOffsets;
  readonly #counter: BlockCoinCounter;
  readonly #scanned = new DaySums(SCANNED_SLOTS);
  #history: { log: ChangeLog; days: AddressDays; rows: ChangeRows } | undefined;
  #ranking!: Ranking;

  constructor(tally: Tally, network: Network, offsets: TotalsOffsets) {
    this.#tally = tally;
    this.#offsets = offsets;
    this.#counter = new BlockCoinCounter(network);
  }

  /** Call it before the block goes into the table. */
  addBlock(block: Block, days: Uint16Array): void {
    const day = days[this.#tally.table.period = block.height]!;
    if (block.height > 0) addScannedBlock(this.#scanned, day, this.#counter.count(block, (height) => days[height]!));
  }

  takeScanned(): SavedDaySums {
    return this.#scanned.take();
  }

  /** No balance below `lowest` can rank. */
  beginBucket(lowest: number, days: Uint16Array | undefined): void {
    this.#ranking = new Ranking(LEADERS_KEPT, lowest);
    if (days === undefined) return;
    this.#history ??= {
      log: new ChangeLog(this.#tally.table, this.#offsets),
      days: new AddressDays(),
      rows: new ChangeRows(),
    };
    this.#tally.observer = this.#history.log;
    this.#history.days.days = days;
  }

  addRecords(records: RecordBatch): void {
    const { words, width, textEnds } = records, { received, sent } = this.#offsets, ranking = this.#ranking;
    for (let row = 0, at = 0; row < textEnds.length; row++, at += width) {
      const low = (words[at + received]! >>> 0) - (words[at + sent]! >>> 0);
      const balance = (words[at + received + 1]! - words[at + sent + 1]!) * 2 ** 32 + low;
      if (ranking.count(balance)) ranking.keep({ address: addressAt(records, row), balance });
    }
  }

  /** With history: adds these addresses to the days, and returns their rows of `address_changes`. */
  addHistories(records: SortedBatch): TableBatch | undefined {
    if (this.#history === undefined) return undefined;
    const { log, days, rows } = this.#history, { words, width, entryStarts } = records, { entries } = this.#tally.table;
    for (let row = 0; row < entryStarts.length; row++) {
      const implied = log.readImplied(words, row * width), count = implied || log.read(entryStarts[row]!);
      days.add(log.changes, count, scriptTypeOfKey(entries, entryStarts[row]!));
      if (implied === 0) rows.add(row, log.changes, count);
    }
    return rows.take(records);
  }

  endBucket(): FoldedSums {
    return { ...this.#ranking.result(), days: this.#history?.days.sums.take() ?? [] };
  }
}

/** Adds up what the threads have folded. */
export class FoldTotals {
  readonly #ranking: Ranking;
  readonly #days = new DaySums(FOLDED_SLOTS);

  /** No balance below `lowest` can rank. */
  constructor(lowest = 1) {
    this.#ranking = new Ranking(LEADERS_KEPT, lowest);
  }

  get lowest(): number {
    return this.#ranking.lowest;
  }

  add(sums: FoldedSums): void {
    this.#ranking.merge(sums);
    this.#days.merge(sums.days);
  }

  result(): FoldedSums {
    return { ...this.#ranking.result(), days: this.#days.save() };
  }
}

/** Turns the sums of a run of blocks into rows of the figure tables. A build is one run that starts at genesis. */
import { monthOfDay } from "../../base/days.ts";
import { blockRow, type BlockSummary, CHAIN_BLOCKS, MedianTimeWindow } from "../../figures/blocks.ts";
import { partRows } from "../../figures/part_values.ts";
import { ADDRESS_RANK_MONTHS, monthRankRows } from "../../figures/rank_months.ts";
import { AGES, countUndatedCoins } from "../../figures/stocks/ages.ts";
import { ADDRESS_BANDS, BANDS } from "../../figures/stocks/bands.ts";
import {
  ADDRESS_RANKS,
  ADDRESS_RANKS_SPARE,
  fundedCount,
  type RankingResult,
  rankRows,
  spareRows,
} from "../../figures/ranks.ts";
import type { Holder } from "../../figures/top_holders.ts";
import type { Row, Table } from "../../store/declaration.ts";
import { TableError } from "../../store/shape.ts";
import type { TableRows } from "../../store/view.ts";
import { FIGURES_STATE, type HistoryStatus } from "../../tables/chain_figures.ts";
import { dayRows, type DaySpan } from "./day_rows.ts";
import type { DaySums } from "./day_sums.ts";

const MONTHS_PER_PAGE = 20;

/** The JSON in `address_index_state`. */
export interface FollowerNotes {
  /** These two counts reveal tables that have lost rows, which the follower must not build on. */
  readonly holders: number;
  readonly funded: number;
  /** If set, every run since this height has left undo data. Any other undo data may not fit the rows. */
  readonly undoSince?: number;
}

/** The state of the figures at the last block before a run. */
export interface FigureStart {
  readonly height: number;
  readonly hash: string;
  /** These are the times of the last blocks up to `height`, oldest first. */
  readonly times: readonly number[];
  readonly timeLead: number;
  readonly history: HistoryStatus;
  /** With history, this is the day of the block at `height`, and that day's heights so far. */
  readonly today?: DaySpan;
  /** Returns the stored rows that the run may change. */
  rowsOf(table: Table): readonly Row[];
}

export interface RunFigures {
  /** Gives the run's blocks in order, a page at a time. */
  readonly blocks: Iterable<readonly BlockSummary[]>;
  /** These are the ranks and bands at the end of the run. */
  readonly ranked: RankingResult;
  /** The daily sums are given only with history. */
  readonly days?: DaySums;
  /** Gives the richest holders at the end of a month that the run completes, if the index keeps those. */
  readonly holdersAt?: (month: number) => readonly Holder[];
  readonly undoSince?: number;
}

export function beforeGenesis(history: HistoryStatus): FigureStart {
  return { height: -1, hash: "", times: [], timeLead: 0, history, rowsOf: () => [] };
}

export function figuresLostError({ name }: Table): TableError {
  return new TableError("the store", `${name} has lost rows. Rebuild with index --full`);
}

function* monthRows(spans: readonly DaySpan[], holdersAt: NonNullable<RunFigures["holdersAt"]>): Generator<TableRows> {
  const ends = spans.map(({ day, last }) => ({ month: monthOfDay(day), height: last.height }))
    .filter(({ month }, index, all) => month < (all[index + 1]?.month ?? month));
  for (let first = 0; first < ends.length; first += MONTHS_PER_PAGE) {
    const page = ends.slice(first, first + MONTHS_PER_PAGE);
    yield [ADDRESS_RANK_MONTHS, page.flatMap((end) => monthRankRows(end, holdersAt(end.month)))];
  }
}

export function* figureRows(start: FigureStart, run: RunFigures): Generator<TableRows> {
  const { blocks, ranked, days, holdersAt, undoSince } = run;
  const recentTimes = new MedianTimeWindow(start.times);
  const spans = start.today === undefined ? [] : [start.today];
  let { height, hash, timeLead, history } = start;
  for (const page of blocks) {
    const rows = page.map((block) => {
      height++;
      if (block.height !== height) throw new Error(`The time of block ${height} was not kept`);
      hash = block.hash;
      const medianTimeBefore = recentTimes.medianTime;
      recentTimes.add(block.time);
      const { day, medianTime } = recentTimes;
      timeLead = Math.max(timeLead, block.time - medianTime);
      const last = { height, medianTime, bits: block.bits ?? null };
      if (spans.at(-1)?.day === day) spans.push({ ...spans.pop()!, last });
      else if (height > 0) spans.push({ day, firstHeight: height, medianTimeBefore, last });
      return blockRow(block, medianTime);
    });
    yield [CHAIN_BLOCKS, rows];
  }
  if (days !== undefined) {
    if (countUndatedCoins(days.of(AGES)) > 0) history = "kept without ages";
    const figures = days.figures.filter(({ needsHeights }) => !needsHeights || history === "kept");
    const finalValues = yield* dayRows(figures, { spans, sums: days, rowsOf: start.rowsOf });
    const bands = finalValues.get(BANDS)!;
    if (BANDS.values.some((name) => String(bands[name]) !== String(ranked.bands[name]))) {
      throw figuresLostError(BANDS.table);
    }
  }
  if (holdersAt !== undefined) yield* monthRows(spans, holdersAt);
  yield [ADDRESS_RANKS, rankRows(ranked.holders)];
  yield [ADDRESS_RANKS_SPARE, spareRows(ranked.holders)];
  yield [ADDRESS_BANDS, partRows(BANDS, ranked.bands)];
  const notes: FollowerNotes = { holders: ranked.holders.length, funded: fundedCount(ranked), undoSince };
  // The state comes last: where tables are not written together, it is what shows that the others are whole.
  yield [FIGURES_STATE, [{ id: 1, block_hash: hash, history, time_lead: timeLead, state: JSON.stringify(notes) }]];
}

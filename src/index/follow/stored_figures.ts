/** Reads the rows that a run of blocks goes on from, and works out how the run changes them. */
import { dateOfDay, dateOfMonth, dayOfDate, monthOfDay } from "../../base/days.ts";
import { sum } from "../../base/counts.ts";
import { MEDIAN_BLOCKS } from "../../bitcoin/median_time.ts";
import { CHAIN_BLOCKS } from "../../figures/blocks.ts";
import { dailyFiguresOf } from "../../figures/catalog.ts";
import { partValues } from "../../figures/part_values.ts";
import { ADDRESS_RANK_MONTHS } from "../../figures/rank_months.ts";
import { CHAIN_DAY_COHORTS } from "../../figures/stocks/ages.ts";
import { ADDRESS_BANDS, BANDS } from "../../figures/stocks/bands.ts";
import { ADDRESS_RANKS, ADDRESS_RANKS_SPARE, fundedCount, type RankingResult } from "../../figures/ranks.ts";
import { byRank } from "../../figures/top_holders.ts";
import type { IndexView } from "../../queries/index/reader.ts";
import { type Row, type Table, typedRows } from "../../store/declaration.ts";
import type { Query } from "../../store/query.ts";
import { changesBetween, type TableChanges, type View } from "../../store/view.ts";
import { CHAIN_DAYS, FIGURES_STATE, type HistoryStatus, TABLES_NEEDING_HEIGHTS } from "../../tables/chain_figures.ts";
import { Calendar } from "../sums/calendar.ts";
import type { DaySpan } from "../sums/day_rows.ts";
import {
  figureRows,
  figuresLostError,
  type FigureStart,
  type FollowerNotes,
  type RunFigures,
} from "../sums/figure_rows.ts";

/** The row of `address_index_state`. */
export interface StoredFiguresState {
  readonly row: Row;
  readonly hash: string;
  readonly history: HistoryStatus;
  readonly notes: FollowerNotes;
}

export async function readState({ tables }: IndexView): Promise<StoredFiguresState | undefined> {
  const [row] = await tables.select(FIGURES_STATE);
  return row && { row, hash: row.block_hash, history: row.history as HistoryStatus, notes: JSON.parse(row.state) };
}

export function keepsHistory(state: StoredFiguresState | undefined): boolean {
  return state?.history === "kept" || state?.history === "kept without ages";
}

/** Reads the eleven blocks that give the median time at `height`, and all later ones. */
async function readBlocks({ tables, tip }: IndexView, height: number): Promise<Row[]> {
  const first = Math.max(0, height - MEDIAN_BLOCKS + 1);
  const blocks = await tables.select(CHAIN_BLOCKS, { where: [["height", ">=", first]] });
  if (blocks.length !== tip.height - first + 1) throw figuresLostError(CHAIN_BLOCKS);
  return blocks;
}

const timeOf = ({ time }: Row): number => Date.parse(time as string) / 1000;
const medianTimeOf = ({ median_time }: Row): number => Date.parse(median_time as string) / 1000;

/** Reads the days of the indexed blocks, and leaves room for those up to `lastHeight`. */
export async function readCalendar(view: IndexView, lastHeight: number): Promise<Calendar> {
  const { height } = view.tip;
  const calendar = new Calendar(lastHeight, { height, times: (await readBlocks(view, height)).map(timeOf) });
  let next = 1;
  for (const row of await view.tables.select(CHAIN_DAYS, { columns: ["day", "first_height", "last_height"] })) {
    if (row.first_height !== next) throw figuresLostError(CHAIN_DAYS);
    next = row.last_height + 1;
    calendar.days.fill(dayOfDate(row.day), row.first_height, next);
  }
  if (next !== height + 1) throw figuresLostError(CHAIN_DAYS);
  return calendar;
}

export interface StoredFigures {
  readonly start: FigureStart;
  /** These are the ranks and bands at the indexed block. */
  readonly ranked: RankingResult;
  /** Holds, for each table, the rows that the run replaces. */
  readonly rows: ReadonlyMap<Table, readonly Row[]>;
}

/** Reads every daily table from `day` on, and checks that each one's parts add up. */
async function readDays(
  view: IndexView,
  { history }: StoredFiguresState,
  day: number,
): Promise<Map<Table, readonly Row[]>> {
  const query: Query = { where: [["day", ">=", dateOfDay(day)]] };
  const days: Row[] = await view.tables.select(CHAIN_DAYS, query);
  const rows = new Map<Table, readonly Row[]>([[CHAIN_DAYS, days]]);
  for (const figure of dailyFiguresOf(view.tip.format)) {
    if (!("table" in figure) || figure.needsHeights && history !== "kept") continue;
    const read = async (table: Table, query: Query, dayTotals: readonly Row[]): Promise<void> => {
      const found: Row[] = await view.tables.select(table, query);
      const total = (summed: readonly Row[], column: string): number => sum(summed.map((row) => Number(row[column])));
      if (total(found, figure.values[0]!) !== total(dayTotals, figure.total)) throw figuresLostError(table);
      rows.set(table, found);
    };
    await read(figure.table, query, days);
    if (figure.ageing !== undefined) await read(figure.ageing.table, { unordered: true }, days.slice(-1));
  }
  if (ADDRESS_RANK_MONTHS.since <= view.tip.format) {
    const where = [["month", ">=", dateOfMonth(monthOfDay(day))]] as const;
    rows.set(ADDRESS_RANK_MONTHS, await view.tables.select(ADDRESS_RANK_MONTHS, { where }));
  }
  return rows;
}

/** Reads how a day began, and takes the block `last` as its end so far. */
async function readDaySpan({ tables }: IndexView, dayRow: Row, last: Row): Promise<DaySpan> {
  const firstHeight = dayRow.first_height as number;
  const [before] = await tables.select(CHAIN_BLOCKS, { where: [["height", "=", firstHeight - 1]] });
  if (before === undefined) throw figuresLostError(CHAIN_BLOCKS);
  return {
    day: dayOfDate(dayRow.day as string),
    firstHeight,
    medianTimeBefore: medianTimeOf(before),
    last: { height: last.height as number, medianTime: medianTimeOf(last), bits: last.bits as number | null },
  };
}

/**
 * Reads the figures for a run that starts after `height`, whether it is to be applied or undone. `dayOfHeight` is given
 * only with history.
 */
export async function readStoredFigures(
  view: IndexView,
  state: StoredFiguresState,
  { height, dayOfHeight }: { height: number; dayOfHeight: Uint16Array | undefined },
): Promise<StoredFigures> {
  const { kept = [], later = [] } = Object.groupBy(
    await readBlocks(view, height),
    (row) => row.height as number > height ? "later" : "kept",
  );
  const rows = dayOfHeight === undefined
    ? new Map<Table, readonly Row[]>()
    : await readDays(view, state, dayOfHeight[height]!);
  rows.set(CHAIN_BLOCKS, later).set(FIGURES_STATE, [state.row]);
  for (const table of [ADDRESS_RANKS, ADDRESS_RANKS_SPARE, ADDRESS_BANDS]) {
    rows.set(table, await view.tables.select(table, { unordered: true }));
  }
  const rowsOf = (table: Table): readonly Row[] => rows.get(table) ?? [];
  const ranked = {
    holders: [...rowsOf(ADDRESS_RANKS), ...rowsOf(ADDRESS_RANKS_SPARE)]
      .map(({ address, balance_sat }) => ({ address: address as string, balance: Number(balance_sat) })).sort(byRank),
    bands: partValues(BANDS, rowsOf(ADDRESS_BANDS), Number),
  };
  if (ranked.holders.length !== state.notes.holders) throw figuresLostError(ADDRESS_RANKS);
  if (fundedCount(ranked) !== state.notes.funded) throw figuresLostError(ADDRESS_BANDS);
  const today = dayOfHeight === undefined || height === 0
    ? undefined
    : await readDaySpan(view, rowsOf(CHAIN_DAYS)[0]!, kept.at(-1)!);
  const start = {
    height,
    hash: kept.at(-1)!.hash as string,
    times: kept.map(timeOf),
    timeLead: state.row.time_lead as number,
    history: state.history,
    today,
    rowsOf,
  };
  return { start, ranked, rows };
}

/** Returns the changes that take the figure tables from their stored rows to those after the run. */
export async function figureChanges(
  view: Pick<View, "select">,
  stored: StoredFigures,
  run: RunFigures,
): Promise<TableChanges[]> {
  const wanted = new Map<Table, Row[]>();
  for (const [table, rows] of figureRows(stored.start, run)) {
    wanted.set(table, [...wanted.get(table) ?? [], ...typedRows(table, rows as Row[])]);
  }
  const before = new Map(stored.rows);
  // Once a block lacks the heights of the coins that it spends, the ages of every day are deleted.
  if (before.has(CHAIN_DAY_COHORTS) && !wanted.has(CHAIN_DAY_COHORTS)) {
    for (const table of TABLES_NEEDING_HEIGHTS) if (before.has(table)) before.set(table, await view.select(table));
  }
  return Array.from(before, ([table, rows]) => changesBetween(table, rows, wanted.get(table) ?? []));
}

/** Turns the sums of some days into the rows of the daily tables, in the same way for every figure. */
import { dateOfDay } from "../../base/days.ts";
import { type DailyFigure, partRows, type PartValues, partValues } from "../../figures/daily_figure.ts";
import type { Row, Table, Value } from "../../store/declaration.ts";
import type { TableRows } from "../../store/view.ts";
import { CHAIN_DAYS } from "../../tables/chain_figures.ts";
import type { DaySums } from "./day_sums.ts";

const DAYS_PER_PAGE = 1000;

export interface DaySpan {
  readonly day: number;
  readonly firstHeight: number;
  lastHeight: number;
}

/** Returns a figure's stored values for `day`, or zeros if `rowsOf` has no rows of that day. */
function startingValues(figure: DailyFigure, day: number, rowsOf: (table: Table) => readonly Row[]): PartValues {
  const date = dateOfDay(day);
  const rows = rowsOf("table" in figure ? figure.table : CHAIN_DAYS).filter((row) => row.day === date);
  if ("table" in figure) return partValues(figure, rows);
  return Object.fromEntries(Object.keys(figure.columns).map((name) => [name, [Number(rows[0]?.[name] ?? 0)]]));
}

/**
 * Yields the rows of each day in `spans`, and those of the ageing tables. The first day continues from the stored rows
 * that `rowsOf` gives. Ageing alters `sums`, so they cannot be used again. Returns each figure's final values.
 */
export function* dayRows(
  figures: readonly DailyFigure[],
  { spans, sums, rowsOf }: { spans: readonly DaySpan[]; sums: DaySums; rowsOf: (table: Table) => readonly Row[] },
): Generator<TableRows, Map<DailyFigure, PartValues>> {
  const days = spans.map(({ day }) => day);
  for (const figure of figures) {
    if (!("table" in figure) || figure.ageing === undefined) continue;
    const { table, advance } = figure.ageing;
    yield [table, advance(rowsOf(table), sums.of(figure), days)];
  }
  const running = new Map(figures.map((figure) => [figure, startingValues(figure, days[0] ?? 0, rowsOf)]));
  let page = new Map<Table, Row[]>();
  for (const [index, { day, firstHeight, lastHeight }] of spans.entries()) {
    const date = dateOfDay(day);
    const isLast = index === spans.length - 1;
    const row: Record<string, Value> = {
      day: date,
      first_height: firstHeight,
      last_height: lastHeight,
      complete: !isLast,
    };
    for (const [figure, values] of running) {
      const startsFromZero = index > 0 && figure.kind !== "stock";
      for (const [name, parts] of Object.entries(values)) {
        const sum = sums.of(figure)[name]!;
        for (const [part, value] of parts.entries()) parts[part] = (startsFromZero ? 0 : value) + sum.on(day, part);
        if (!("table" in figure)) row[name] = parts[0]!;
      }
      if (!("table" in figure)) continue;
      page.getOrInsert(figure.table, []).push(...partRows(figure, values).map((part) => ({ day: date, ...part })));
    }
    page.getOrInsert(CHAIN_DAYS, []).push(row);
    if (!isLast && (index + 1) % DAYS_PER_PAGE !== 0) continue;
    yield* page;
    page = new Map();
  }
  return running;
}

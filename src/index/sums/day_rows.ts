/** Turns the sums of some days into the rows of the daily tables. It knows no figure. */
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

/** What the first of some days already has, by figure. It is all zeros unless `rowsOf` gives rows of that day. */
function startingValues(figure: DailyFigure, day: number, rowsOf: (table: Table) => readonly Row[]): PartValues {
  const date = dateOfDay(day);
  const rows = rowsOf("table" in figure ? figure.table : CHAIN_DAYS).filter((row) => row.day === date);
  if ("table" in figure) return partValues(figure, rows);
  return Object.fromEntries(Object.keys(figure.columns).map((name) => [name, [Number(rows[0]?.[name] ?? 0)]]));
}

/**
 * The rows of each day in `spans`, and those that the figures remember. `rowsOf` gives a table's stored rows, which the
 * first day goes on from. The sums are used up. Returns each figure's values at the end.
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
      const restarts = index > 0 && figure.kind !== "stock";
      for (const [name, parts] of Object.entries(values)) {
        const sum = sums.of(figure)[name]!;
        parts.forEach((value, part) => parts[part] = (restarts ? 0 : value) + sum.on(day, part));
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

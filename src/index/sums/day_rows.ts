/** Turns the sums of some days into the rows of the daily tables, in the same way for every figure. */
import { dateOfDay } from "../../base/days.ts";
import { BitcensusError } from "../../base/errors.ts";
import type { ColumnFigure, DailyFigure, DayFacts } from "../../figures/daily_figure.ts";
import { partRows, type PartValues, partValues } from "../../figures/part_values.ts";
import { fitsInt64, type Row, type Table, type Value } from "../../store/declaration.ts";
import type { TableRows } from "../../store/view.ts";
import { CHAIN_DAYS } from "../../tables/chain_figures.ts";
import type { DaySums } from "./day_sums.ts";

const DAYS_PER_PAGE = 1000;

export interface DaySpan {
  readonly day: number;
  readonly firstHeight: number;
  /** This is the median time of the block before the day's first, in Unix seconds. */
  readonly medianTimeBefore: number;
  readonly last: { readonly height: number; readonly medianTime: number; readonly bits: number | null };
}

type DayValues = PartValues<string, bigint>;

/** Returns a figure's stored sums for `day`, or zeros if `rowsOf` has no rows of that day. */
function startingValues(figure: DailyFigure, day: number, rowsOf: (table: Table) => readonly Row[]): DayValues {
  const date = dateOfDay(day);
  const rows = rowsOf("table" in figure ? figure.table : CHAIN_DAYS).filter((row) => row.day === date);
  if ("table" in figure) return partValues(figure, rows, BigInt);
  const summed = Object.entries(figure.columns).filter(([, { type }]) => type !== "float");
  return Object.fromEntries(summed.map(([name]) => [name, [BigInt(rows[0]?.[name] ?? 0)]]));
}

/** Adds a day's sums to the values of the day before, or for a flow puts them in their place. */
function addDay(
  figure: DailyFigure,
  values: DayValues,
  sums: DaySums,
  { day, isFirst }: { day: number; isFirst: boolean },
): void {
  const startsFromZero = !isFirst && figure.kind !== "stock";
  const { columns } = "table" in figure ? figure.table : figure;
  for (const [name, parts] of Object.entries(values)) {
    const sum = sums.of(figure)[name]!;
    for (let part = 0; part < parts.length; part++) {
      const value = startsFromZero ? sum.on(day, part) : parts[part]! + sum.on(day, part);
      // ClickHouse would wrap such a value around without a word. It takes 92 billion BTC in one day.
      if (columns[name]!.type === "bigint" && !fitsInt64(value)) {
        throw new BitcensusError(`Cannot store the ${name} of ${dateOfDay(day)}: it passes 2^63`);
      }
      parts[part] = value;
    }
  }
}

function setColumns(row: Record<string, Value>, figure: ColumnFigure, values: DayValues, facts: DayFacts): void {
  const ofDay = figure.fromDay?.(facts);
  for (const name in figure.columns) row[name] = ofDay?.[name] ?? values[name]?.[0] ?? null;
  for (const [name, { compute, beside = [] }] of Object.entries(figure.columns)) {
    if (compute !== undefined) row[name] = compute(...beside.map((other) => Number(row[other])));
  }
}

/**
 * Yields the rows of each day in `spans`, and those of the ageing tables. The first day continues from the stored rows
 * that `rowsOf` gives. Ageing alters `sums`, so they cannot be used again. Returns each figure's final values.
 */
export function* dayRows(
  figures: readonly DailyFigure[],
  { spans, sums, rowsOf }: { spans: readonly DaySpan[]; sums: DaySums; rowsOf: (table: Table) => readonly Row[] },
): Generator<TableRows, Map<DailyFigure, DayValues>> {
  const days = spans.map(({ day }) => day);
  for (const figure of figures) {
    if (!("table" in figure) || figure.ageing === undefined) continue;
    const { table, advance } = figure.ageing;
    yield [table, advance(rowsOf(table), sums.of(figure), days)];
  }
  const running = new Map(figures.map((figure) => [figure, startingValues(figure, days[0] ?? 0, rowsOf)]));
  const valuesOf = ((figure: DailyFigure) => running.get(figure)!) as DayFacts["valuesOf"];
  let page = new Map<Table, Row[]>();
  for (const [index, { day, firstHeight, medianTimeBefore, last }] of spans.entries()) {
    const date = dateOfDay(day);
    const isLast = index === spans.length - 1;
    const row: Record<string, Value> = {
      day: date,
      first_height: firstHeight,
      last_height: last.height,
      complete: !isLast,
    };
    const facts = { bits: last.bits, seconds: last.medianTime - medianTimeBefore, valuesOf };
    for (const [figure, values] of running) addDay(figure, values, sums, { day, isFirst: index === 0 });
    for (const [figure, values] of running) {
      if (!("table" in figure)) setColumns(row, figure, values, facts);
      else page.getOrInsert(figure.table, []).push(...partRows(figure, values, { day: date }));
    }
    page.getOrInsert(CHAIN_DAYS, []).push(row);
    if (!isLast && (index + 1) % DAYS_PER_PAGE !== 0) continue;
    yield* page;
    page = new Map();
  }
  return running;
}

/** Converts between the rows of a figure that has parts, and an array for each of its columns. */
import type { Row, Value } from "../store/declaration.ts";
import type { TableFigure } from "./daily_figure.ts";

/** Maps each column's name to its value for each part. */
export type PartValues<Name extends string = string, Amount = number> = Readonly<Record<Name, Amount[]>>;

export function zeroValues<Name extends string>(names: readonly Name[], partCount: number): PartValues<Name> {
  return Object.fromEntries(names.map((name) => [name, new Array(partCount).fill(0)])) as PartValues<Name>;
}

export function addValues(target: PartValues, source: PartValues): void {
  for (const name in source) source[name]!.forEach((value, part) => target[name]![part]! += value);
}

/** Returns a row for each part that is not empty. Each starts with the columns of `first`, such as its day. */
export function partRows(
  { parts, values: [countColumn] }: TableFigure,
  values: PartValues<string, number | bigint>,
  first: Row = {},
): Row[] {
  const rows: Row[] = [];
  for (const [part, labels] of parts.entries()) {
    if (!values[countColumn!]![part]) continue;
    const row: Record<string, Value> = Object.assign({}, first, labels);
    for (const name in values) row[name] = values[name]![part]!;
    rows.push(row);
  }
  return rows;
}

/** Reads the values back from rows that `partRows` made. `convert` is `Number` or `BigInt`. */
export function partValues<Amount>(
  { table, parts, values: names }: TableFigure,
  rows: readonly Row[],
  convert: (value: NonNullable<Value>) => Amount,
): PartValues<string, Amount> {
  const label = table.key.at(-1)!;
  const found = parts.map((part) => rows.find((row) => String(row[label]) === String(part[label])));
  return Object.fromEntries(names.map((name) => [name, found.map((row) => convert(row?.[name] ?? 0))]));
}

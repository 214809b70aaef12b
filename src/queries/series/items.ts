/** Turns a step's rows into the items of a series, as each figure's declaration says. */
import type { TableFigure } from "../../figures/daily_figure.ts";
import { type Row, typedRows, type Value } from "../../store/declaration.ts";
import type { View } from "../../store/view.ts";
import { CHAIN_DAYS } from "../../tables/chain_figures.ts";
import { emptiedTableError } from "../parts.ts";
import type { Step } from "./periods.ts";
import type { SeriesColumn, SeriesSource } from "./list.ts";

/** Holds one step's rows of the totals, and the fields that each of its items starts with. */
export interface StepRows {
  readonly rows: readonly Row[];
  readonly head: Row;
}

/** Returns null if the index was built without the column. */
function sumOf(rows: readonly Row[], column: string): bigint | null {
  if (rows.some((row) => (row[column] ?? null) === null)) return null;
  return rows.reduce((sum, row) => sum + BigInt(row[column]!), 0n);
}

function totalsItem({ rows, head }: StepRows, columns: readonly SeriesColumn[], step: Step): Row {
  const item: Record<string, Value> = Object.assign({}, head);
  for (const { name, kind } of columns) {
    if (kind === "distinct" && step !== "day") {
      const sum = sumOf(rows, name);
      item[name] = null;
      item[`${name}_daily_mean`] = sum === null ? null : Math.round(100 * Number(sum) / rows.length) / 100;
    } else item[name] = kind === "flow" ? sumOf(rows, name) : rows.at(-1)![name] ?? null;
  }
  return item;
}

/** The table omits empty bands. An ordered series lists them all the same, so that each has its "or more" sums. */
function partItems(
  figure: TableFigure,
  labels: readonly Row[],
  { rows, head }: StepRows,
  stored: readonly Row[],
): Row[] {
  const supply = Number(rows.at(-1)!.supply_sat);
  const share = (balance: Value): number | null => supply === 0 ? null : Number(balance) / supply;
  const label = figure.table.key.at(-1)!;
  const itemOf = (part: Row, row: Row | undefined): Record<string, Value> => {
    const item: Record<string, Value> = Object.assign({}, head, part);
    for (const name of figure.values) item[name] = row === undefined ? 0n : row[name]!;
    item.supply_share = share(item.balance_sat!);
    return item;
  };
  if (!figure.ordered) return stored.map((row) => itemOf({ [label]: row[label]! }, row));
  const count = figure.values[0]!;
  let countLeft = sumOf(stored, count)!;
  let balanceLeft = sumOf(stored, "balance_sat")!;
  return labels.map((part) => {
    const item = itemOf(part, stored.find((row) => row[label] === part[label]));
    item[`${count}_or_more`] = countLeft;
    item.balance_or_more_sat = balanceLeft;
    item.supply_share_or_more = share(balanceLeft);
    countLeft -= item[count] as bigint;
    balanceLeft -= item.balance_sat as bigint;
    return item;
  });
}

export async function itemsOf(
  view: View,
  { totals, parts, columns }: SeriesSource,
  groups: readonly StepRows[],
  step: Step,
): Promise<Row[]> {
  if (parts === undefined) return groups.map((group) => totalsItem(group, columns, step));
  const { table, values, total } = parts;
  const key = table.key[0]!;
  const ends = groups.map(({ rows }) => rows.at(-1)!);
  const found = ends.length === 0
    ? []
    : await view.select(table, { where: [[key, "in", ends.map((row) => row[key]!)]] });
  const byEnd = Map.groupBy(found, (row) => row[key]);
  const labels = typedRows(table, parts.parts, Object.keys(parts.parts[0]!));
  return groups.flatMap((group, index) => {
    const own = byEnd.get(ends[index]![key]!) ?? [];
    if (sumOf(own, values[0]!) === ends[index]![total]) return partItems(parts, labels, group, own);
    throw emptiedTableError(table.name, totals === CHAIN_DAYS ? "index --full" : "rich-list");
  });
}

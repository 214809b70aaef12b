/** Reads the parts of a figure, such as its bands, for each step of a series, and turns them into items. */
import type { TableFigure } from "../../figures/daily_figure.ts";
import { type Row, typedRows, type Value } from "../../store/declaration.ts";
import type { View } from "../../store/view.ts";
import { CHAIN_DAYS } from "../../tables/chain_figures.ts";
import { emptiedTableError } from "../parts.ts";
import { readDayLists } from "./day_lists.ts";
import { sumOf } from "./items.ts";
import type { SeriesSource } from "./list.ts";
import type { StepRows } from "./steps.ts";
import { type ItemCondition, meetsCondition } from "./where.ts";

/** Names the key that sums a column over a part and all later ones. */
export const orMoreKey = (column: string): string => column.replace(/(_sat)?$/, "_or_more$1");

/** Returns the labels of the parts that the conditions ask for, or of all parts if they ask for none that exists. */
export function wantedParts({ table, parts }: TableFigure, conditions: readonly ItemCondition[]): Row[] {
  const all = typedRows(table, parts, Object.keys(parts[0]!));
  const onLabels = conditions.filter(([key]) => Object.hasOwn(parts[0]!, key));
  const wanted = all.filter((labels) => onLabels.every((condition) => meetsCondition(labels, condition)));
  return wanted.length > 0 ? wanted : all;
}

/** Reads the rows that each step ends with. */
async function readStocks(view: View, { table }: TableFigure, steps: readonly StepRows[]): Promise<Row[][]> {
  const key = table.key[0]!;
  const ends = steps.map(({ rows }) => rows.at(-1)![key]!);
  const byEnd = Map.groupBy(await view.select(table, { where: [[key, "in", ends]] }), (row) => row[key]);
  return ends.map((end) => byEnd.get(end) ?? []);
}

/**
 * Adds up each part's rows over each step. The databases are not asked to, since a year's sum may pass 2^63, where theirs
 * fail or wrap around.
 */
async function readFlows(view: View, figure: TableFigure, steps: readonly StepRows[]): Promise<Row[][]> {
  const { table, values } = figure;
  const label = table.key.at(-1)!;
  return (await readDayLists(view, table, { steps, listed: [label, ...values] })).map((lists) => {
    const sums = new Map<number, bigint[]>();
    for (const list of lists) {
      for (let at = 0; at < list.length; at += 1 + values.length) {
        const own = sums.get(Number(list[at])) ?? sums.getOrInsert(Number(list[at]), values.map(() => 0n));
        for (let value = 0; value < own.length; value++) own[value]! += BigInt(list[at + 1 + value]!);
      }
    }
    return [...sums].sort((a, b) => a[0] - b[0]).map(([part, own]) => {
      const row: Record<string, Value> = { [label]: part };
      values.forEach((name, value) => row[name] = own[value]!);
      return row;
    });
  });
}

/** The table omits empty bands. An ordered series lists them all the same, so that each has its "or more" sums. */
function partItems(
  figure: TableFigure,
  wanted: readonly Row[],
  { rows, head }: StepRows,
  stored: readonly Row[],
): Row[] {
  const { values, share, ordered } = figure;
  const whole = Number(share.whole === undefined ? sumOf(stored, share.of) : rows.at(-1)![share.whole]);
  const shareOf = (amount: Value): number | null => whole === 0 ? null : Number(amount) / whole;
  const label = figure.table.key.at(-1)!;
  const itemOf = (labels: Row, row: Row | undefined): Record<string, Value> => {
    const item: Record<string, Value> = Object.assign({}, head, labels);
    for (const name of values) item[name] = row === undefined ? 0n : row[name]!;
    item[share.name] = shareOf(item[share.of]!);
    return item;
  };
  if (!ordered) return stored.map((row) => itemOf({ [label]: row[label]! }, row));
  const count = values[0]!;
  const [countKey, amountKey, shareKey] = [count, share.of, share.name].map(orMoreKey) as [string, string, string];
  let countLeft = sumOf(stored, count)!;
  let amountLeft = sumOf(stored, share.of)!;
  let next = 0;
  return wanted.map((labels) => {
    for (; next < stored.length && stored[next]![label]! < labels[label]!; next++) {
      countLeft -= stored[next]![count] as bigint;
      amountLeft -= stored[next]![share.of] as bigint;
    }
    const item = itemOf(labels, stored[next]?.[label] === labels[label] ? stored[next] : undefined);
    item[countKey] = countLeft;
    item[amountKey] = amountLeft;
    item[shareKey] = shareOf(amountLeft);
    return item;
  });
}

/** `wanted` has the labels of the parts to list. There must be at least one step. */
export async function readPartItems(
  view: View,
  { totals, parts }: SeriesSource,
  { steps, wanted }: { steps: readonly StepRows[]; wanted: readonly Row[] },
): Promise<Row[]> {
  const figure = parts!;
  const { kind, table, total, values: [count] } = figure;
  const stored = await (kind === "flow" ? readFlows : readStocks)(view, figure, steps);
  return steps.flatMap((step, index): Row[] => {
    const own = stored[index]!;
    if (sumOf(own, count!) !== sumOf(kind === "flow" ? step.rows : step.rows.slice(-1), total)) {
      throw emptiedTableError(table.name, totals === CHAIN_DAYS ? "index --full" : "rich-list");
    }
    return partItems(figure, wanted, step, own);
  });
}

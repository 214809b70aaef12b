/** Turns a step's rows of the totals into an item of a series, as each figure's declaration says. */
import type { Row, Value } from "../../store/declaration.ts";
import type { SeriesColumn } from "./list.ts";
import type { Step } from "./periods.ts";
import type { StepRows } from "./steps.ts";

/** Returns null if the index was built without the column. */
export function sumOf(rows: readonly Row[], column: string): bigint | null {
  let sum = 0n;
  for (const row of rows) {
    const value = row[column] ?? null;
    if (value === null) return null;
    sum += BigInt(value);
  }
  return sum;
}

export function totalsItem({ rows, head }: StepRows, columns: readonly SeriesColumn[], step: Step): Row {
  const item: Record<string, Value> = Object.assign({}, head);
  for (const { name, kind, compute, beside } of columns) {
    if (compute !== undefined) {
      const sums = beside!.map((other) => sumOf(rows, other));
      item[name] = sums.includes(null) ? null : compute(...sums.map(Number));
    } else if (kind === "distinct" && step !== "day") {
      const sum = sumOf(rows, name);
      item[name] = null;
      item[`${name}_daily_mean`] = sum === null ? null : Math.round(100 * Number(sum) / rows.length) / 100;
    } else item[name] = kind === "flow" ? sumOf(rows, name) : rows.at(-1)![name] ?? null;
  }
  return item;
}

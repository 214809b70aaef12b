/** Reads, for each step of a series, the bands in which a figure's percentiles lie. */
import type { TableFigure } from "../../figures/daily_figure.ts";
import type { Row, Value } from "../../store/declaration.ts";
import type { View } from "../../store/view.ts";
import { emptiedTableError } from "../parts.ts";
import { readDayLists } from "./day_lists.ts";
import { sumOf } from "./items.ts";
import type { StepRows } from "./steps.ts";

/** As in Core's `getblockstats`, a percentile lies in the first band at which the running sum reaches it. */
function bandOfPercentile(amounts: Float64Array, wanted: number): number {
  let band = 0;
  for (let reached = amounts[0]!; reached < wanted; reached += amounts[band]!) band++;
  return band;
}

/** A step with nothing in any band has null for each percentile. There must be at least one step. */
export async function readPercentileItems(view: View, figure: TableFigure, steps: readonly StepRows[]): Promise<Row[]> {
  const { table, parts, share, total, percentiles, values: [count] } = figure;
  const label = table.key.at(-1)!;
  const bands = new Map(parts.map((labels, band) => [labels[label], band]));
  const keys = Object.entries(percentiles!.keys);
  const lists = await readDayLists(view, table, { steps, listed: [label, count!, share.of] });
  const amounts = new Float64Array(parts.length);
  return steps.map(({ rows, head }, index) => {
    let counted = 0;
    let whole = 0;
    amounts.fill(0);
    for (const list of lists[index]!) {
      for (let at = 0; at < list.length; at += 3) {
        counted += Number(list[at + 1]);
        whole += Number(list[at + 2]);
        amounts[bands.get(Number(list[at]))!]! += Number(list[at + 2]);
      }
    }
    if (BigInt(counted) !== sumOf(rows, total)) throw emptiedTableError(table.name, "index --full");
    const item: Record<string, Value> = Object.assign({}, head, { [count!]: BigInt(counted) });
    for (const [key, percent] of keys) {
      item[key] = whole === 0 ? null : parts[bandOfPercentile(amounts, whole * percent / 100)]![label]!;
    }
    return item;
  });
}

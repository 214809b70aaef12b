/** Prints a list of rows as a table or as CSV. */
import { aligned } from "../base/text.ts";
import { csvLine } from "../queries/export/formats.ts";
import type { Value } from "../store/declaration.ts";

export type OutputFormat = "table" | "csv" | "json";

export function defaultFormat(): OutputFormat {
  return Deno.stdout.isTerminal() ? "table" : "json";
}

function tableCell([name, value]: [string, Value]): string {
  if (value === null) return "-";
  if (/^(supply_)?share/.test(name)) return `${(100 * Number(value)).toFixed(2)}%`;
  return typeof value === "bigint" ? value.toLocaleString("en") : String(value);
}

/** There is at least one item. */
export function rowsText(items: readonly object[], format: "table" | "csv"): string {
  const names = Object.keys(items[0]!);
  if (format === "csv") {
    return [names, ...items.map(Object.values)].map(csvLine).join("\n");
  }
  return aligned([names, ...items.map((item) => Object.entries(item).map(tableCell))]);
}

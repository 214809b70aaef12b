/** Shows an answer's rows and figures to a person. */
import { aligned, percentText, withMetricPrefix } from "../base/text.ts";
import { bitcoins } from "../bitcoin/amounts.ts";
import type { Value } from "../store/declaration.ts";

const TWO_DECIMALS = { minimumFractionDigits: 2, maximumFractionDigits: 2 };

const isAmount = (key: string): boolean => key.endsWith("_sat");

function cellOf(key: string, value: Value): string {
  if (value === null) return "-";
  if (isAmount(key)) return bitcoins(value as bigint);
  if (/(^|_)share(_|$)/.test(key)) return percentText(100 * Number(value), 2);
  if (key === "hash_rate") return withMetricPrefix(value as number, "H/s");
  if (key === "difficulty") return withMetricPrefix(value as number);
  if (key === "coin_days_destroyed") return (value as number).toLocaleString("en", TWO_DECIMALS);
  return typeof value === "bigint" ? value.toLocaleString("en") : String(value);
}

/** Amounts are in BTC, and numbers line up on the right. There must be at least one row, and a key that it lacks is left out. */
export function tableText(rows: readonly object[], keys: readonly string[] = Object.keys(rows[0]!)): string {
  const columns = keys.filter((key) => key in rows[0]!).map((key) => {
    const values = rows.map((row) => row[key as keyof object] as Value);
    const cells = [key.replace(/_sat$/, "_btc"), ...values.map((value) => cellOf(key, value))];
    if (!values.some((value) => typeof value === "number" || typeof value === "bigint")) return cells;
    const width = cells.reduce((widest, { length }) => Math.max(widest, length), 0);
    return cells.map((cell) => cell.padStart(width));
  });
  return aligned(columns[0]!.map((_, line) => columns.map((cells) => cells[line]!)));
}

/** Gives each figure a line, with its name. */
export function figuresText(figures: object, keys: readonly string[] = Object.keys(figures)): string {
  return aligned(keys.map((key) => {
    const value = figures[key as keyof object] as Value;
    const unit = isAmount(key) && value !== null ? " BTC" : "";
    return [key.replace(/_sat$/, "").replaceAll("_", " "), cellOf(key, value) + unit];
  }));
}

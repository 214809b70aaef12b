import type { Row, Table } from "../../store/declaration.ts";
import type { View } from "../../store/view.ts";
import type { StepRows } from "./steps.ts";

/** Holds some columns of all of a day's rows, one row after another. Digits that a double might round stay text. */
export type DayList = readonly (number | string)[];

/** Reads the `listed` columns of a daily table, and returns each step's days. There must be at least one step. */
export async function readDayLists(
  view: View,
  table: Table,
  { steps, listed }: { steps: readonly StepRows[]; listed: readonly string[] },
): Promise<DayList[][]> {
  const where = [["day", ">=", steps[0]!.rows[0]!.day!], ["day", "<=", steps.at(-1)!.rows.at(-1)!.day!]] as const;
  const found: Row[] = await view.select(table, { columns: ["day"], listed, where, unordered: true });
  const texts = new Map(found.map(({ day, list }) => [day, list as string]));
  const parse = (text = ""): DayList => /\d{16}/.test(text) ? text.split(",") : JSON.parse(`[${text}]`);
  return steps.map(({ rows }) => rows.map(({ day }) => parse(texts.get(day))));
}

// @ts-types="@types/papaparse"
import Papa from "papaparse";
import type { Value } from "../../store/declaration.ts";

/** A spreadsheet runs text as a formula even in quotes, or after a semicolon that it splits the cell at. */
const FORMULA_START = /(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;

/** Each row ends with a newline. Null is an empty cell, and empty text is `""`. */
export function csvText(rows: readonly (readonly Value[])[]): string {
  const escaped = rows.map((row) =>
    row.map((cell) => typeof cell === "string" ? cell.replace(FORMULA_START, "$1'") : cell)
  );
  const needsQuotes = (cell: Value): boolean => typeof cell === "string" && /^$|[;\t]/.test(cell);
  return rows.length === 0 ? "" : `${Papa.unparse(escaped, { newline: "\n", quotes: needsQuotes })}\n`;
}

/** The first line has the keys, which every record must share. */
export function csvOfRecords(records: readonly object[]): string {
  return records.length === 0 ? "" : csvText([Object.keys(records[0]!), ...records.map(Object.values)]);
}

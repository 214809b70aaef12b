/**
 * Rows of any tables as they were, or are to be, in a form that is plain JSON. Undo data is the images from before a commit.
 */
import { jsonValueOf, type Row, type Table, typedRows, type Value, visibleColumns } from "./declaration.ts";
import { tableNamed } from "./block_engine.ts";
import type { Condition } from "./query.ts";
import { keyTextOf, type RowChange, type TableChanges, type View } from "./view.ts";

const KEYS_PER_READ = 50_000;

export interface TableImage {
  readonly table: string;
  readonly columns: readonly string[];
  /** The rows' values, back to back. */
  readonly rows: readonly Value[];
  /** The same for the keys that have no row. */
  readonly absent: readonly Value[];
}

export function imagesOf(changes: readonly TableChanges[], side: keyof RowChange): TableImage[] {
  return changes.filter(([, changed]) => changed.length > 0).map(([table, changed]) => {
    const columns = visibleColumns(table).filter(([, { writeTime }]) => !writeTime).map(([name]) => name);
    const rows: Value[] = [];
    const absent: Value[] = [];
    for (const change of changed as readonly RowChange<Row>[]) {
      const row = change[side];
      if (row !== undefined) { for (const name of columns) rows.push(jsonValueOf(row[name])); }
      else for (const name of table.key) absent.push((change.before ?? change.after)![name]!);
    }
    return { table: table.name, columns, rows, absent };
  });
}

/** At least the stored rows that have these keys, by `keyTextOf`. It is fastest if they come in key order. */
async function rowsWithKeys(view: View, table: Table, keys: readonly Row[]): Promise<Map<Value, Row>> {
  const [first, second] = table.key as [string, string?];
  const found = new Map<Value, Row>();
  for (let start = 0; start < keys.length; start += KEYS_PER_READ) {
    const some = keys.slice(start, start + KEYS_PER_READ);
    const where: Condition[] = [[first, "in", some.map((key) => key[first]!)]];
    if (second !== undefined) {
      // With a second list, the engine would look for every pair.
      const lowest = some.map((key) => key[second]!).reduce((least, value) => value < least ? value : least);
      where.push([second, ">=", lowest]);
    }
    for (const row of await view.select(table, { where, unordered: true })) found.set(keyTextOf(table, row), row);
  }
  return found;
}

/** The changes that give the stored tables these rows. `time` goes in any `writeTime` column. */
export async function changesToImages(
  view: View,
  images: readonly TableImage[],
  { tables, time }: { tables: readonly Table[]; time: string },
): Promise<TableChanges[]> {
  const changes: TableChanges[] = [];
  for (const image of images) {
    const table = tableNamed(tables, image.table);
    const stamped = visibleColumns(table).filter(([, { writeTime }]) => writeTime).map(([name]) => name);
    const rowsOf = (names: readonly string[], values: readonly Value[]): Row[] =>
      Array.from({ length: values.length / names.length }, (_, place) => {
        const row: Record<string, Value> = {};
        names.forEach((name, column) => row[name] = values[place * names.length + column]!);
        for (const name of stamped) row[name] = time;
        return row;
      });
    const wanted = typedRows(table, rowsOf(image.columns, image.rows));
    const unwanted = rowsOf(table.key, image.absent);
    const stored = await rowsWithKeys(view, table, [...wanted, ...unwanted]);
    const beforeOf = (row: Row): Row | undefined => stored.get(keyTextOf(table, row));
    changes.push([table, [
      ...wanted.map((after) => ({ before: beforeOf(after), after })),
      ...unwanted.map((key) => ({ before: beforeOf(key) })).filter(({ before }) => before !== undefined),
    ]]);
  }
  return changes;
}

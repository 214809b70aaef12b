/**
 * Rows of any tables as they were, or are to be, in a form that is plain JSON. Undo data is the images from before a commit.
 */
import { jsonValueOf, type Row, type Table, typedRows, type Value, visibleColumns } from "./declaration.ts";
import { type CommitWriter, tableNamed } from "./block_engine.ts";
import type { Condition } from "./query.ts";
import { keyTextOf, type RowChange, type TableChanges } from "./view.ts";

const KEYS_PER_READ = 50_000;

export interface TableImage {
  readonly table: string;
  readonly columns: readonly string[];
  /** The rows' values, back to back. */
  readonly rows: readonly Value[];
  /** The same for the keys that have no row. */
  readonly absent: readonly Value[];
}

/** Keeps the rows from one side of many changes as JSON, which takes a fraction of the memory that rows do. */
export class ImageLog {
  readonly #side: keyof RowChange;
  readonly #texts: string[] = [];

  constructor(side: keyof RowChange) {
    this.#side = side;
  }

  add([table, changes]: TableChanges): void {
    if (changes.length === 0) return;
    const columns = visibleColumns(table).filter(([, { writeTime }]) => !writeTime).map(([name]) => name);
    const rows: Value[] = [];
    const absent: Value[] = [];
    for (const change of changes as readonly RowChange<Row>[]) {
      const row = change[this.#side];
      if (row !== undefined) { for (const name of columns) rows.push(jsonValueOf(row[name])); }
      else for (const name of table.key) absent.push((change.before ?? change.after)![name]!);
    }
    this.#texts.push(JSON.stringify({ table: table.name, columns, rows, absent } satisfies TableImage));
  }

  /** The JSON of an object that has these fields, and the list of `images`. */
  jsonWith(fields: object): string {
    return `${JSON.stringify(fields).slice(0, -1)},"images":[${this.#texts.join(",")}]}`;
  }
}

/** At least the stored rows that have these keys, by `keyTextOf`. It is fastest if they come in key order. */
async function rowsWithKeys(view: CommitWriter["view"], table: Table, keys: readonly Row[]): Promise<Map<Value, Row>> {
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

/** Gives the stored tables the images' rows. `time` goes in any `writeTime` column. */
export async function writeImages(
  { view, write }: CommitWriter,
  images: readonly TableImage[],
  { tables, time }: { tables: readonly Table[]; time: string },
): Promise<void> {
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
    write([table, [
      ...wanted.map((after) => ({ before: beforeOf(after), after })),
      ...unwanted.map((key) => ({ before: beforeOf(key) })).filter(({ before }) => before !== undefined),
    ]]);
  }
}

/**
 * Saves rows as plain JSON, and writes them back. An image is a copy of rows from before or after a commit. Undo data
 * consists of the images from before it.
 */
import { type Row, type Table, toJsonValue, typedRows, type Value, visibleColumns } from "./declaration.ts";
import { type CommitWriter, tableNamed } from "./block_engine.ts";
import type { Condition } from "./query.ts";
import { mapKeyOf, type RowChange, type TableChanges } from "./view.ts";

const KEYS_PER_READ = 50_000;

export interface TableImage {
  readonly table: string;
  readonly columns: readonly string[];
  /** Holds the rows' values back to back, in the order of `columns`. */
  readonly rows: readonly Value[];
  /** Holds the keys that have no row, also back to back. */
  readonly absent: readonly Value[];
}

/** Collects the before or the after rows of many changes as JSON text, which takes far less memory than row objects. */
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
      if (row === undefined) {
        for (const name of table.key) absent.push((change.before ?? change.after)![name]!);
      } else {
        for (const name of columns) rows.push(toJsonValue(row[name]));
      }
    }
    this.#texts.push(JSON.stringify({ table: table.name, columns, rows, absent } satisfies TableImage));
  }

  /** Returns the JSON of an object that has these fields and the collected `images`. */
  jsonWith(fields: object): string {
    return `${JSON.stringify(fields).slice(0, -1)},"images":[${this.#texts.join(",")}]}`;
  }
}

/** Reads the stored rows with these keys, and possibly others, mapped by `mapKeyOf`. Sorted keys are read fastest. */
async function readRowsByKey(view: CommitWriter["view"], table: Table, keys: readonly Row[]): Promise<Map<Value, Row>> {
  const [firstColumn, secondColumn] = table.key as [string, string?];
  const found = new Map<Value, Row>();
  for (let start = 0; start < keys.length; start += KEYS_PER_READ) {
    const batch = keys.slice(start, start + KEYS_PER_READ);
    const where: Condition[] = [[firstColumn, "in", batch.map((key) => key[firstColumn]!)]];
    if (secondColumn !== undefined) {
      // A second list would make the engine look for every pair of values, so this column gets only a lower bound.
      const lowest = batch.map((key) => key[secondColumn]!).reduce((least, value) => value < least ? value : least);
      where.push([secondColumn, ">=", lowest]);
    }
    for (const row of await view.select(table, { where, unordered: true })) found.set(mapKeyOf(table, row), row);
  }
  return found;
}

/** Makes the stored tables match the images. Any `writeTime` column is set to `time`. */
export async function writeImages(
  { view, write }: CommitWriter,
  images: readonly TableImage[],
  { tables, time }: { tables: readonly Table[]; time: string },
): Promise<void> {
  for (const image of images) {
    const table = tableNamed(tables, image.table);
    const timeColumns = visibleColumns(table).filter(([, { writeTime }]) => writeTime).map(([name]) => name);
    const rowsOf = (names: readonly string[], values: readonly Value[]): Row[] =>
      Array.from({ length: values.length / names.length }, (_, rowIndex) => {
        const row: Record<string, Value> = {};
        let at = rowIndex * names.length;
        for (const name of names) row[name] = values[at++]!;
        for (const name of timeColumns) row[name] = time;
        return row;
      });
    const wanted = typedRows(table, rowsOf(image.columns, image.rows));
    const unwanted = rowsOf(table.key, image.absent);
    const stored = await readRowsByKey(view, table, [...wanted, ...unwanted]);
    const storedRowOf = (row: Row): Row | undefined => stored.get(mapKeyOf(table, row));
    write([table, [
      ...wanted.map((after) => ({ before: storedRowOf(after), after })),
      ...unwanted.map((key) => ({ before: storedRowOf(key) })).filter(({ before }) => before !== undefined),
    ]]);
  }
}

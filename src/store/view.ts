/** What can be read from and written to declared tables, within an engine's `read` or `write`. */
import type { Row, RowOf, Table, Value } from "./declaration.ts";
import type { Condition, Query } from "./query.ts";

/** Values have the same types from every engine. A table that is absent has no rows. */
export interface View {
  select<Declared extends Table>(table: Declared, query?: Query): Promise<RowOf<Declared>[]>;
  /** A result of any size, some thousand rows at a time. */
  pages<Declared extends Table>(table: Declared, query?: Query): AsyncIterable<RowOf<Declared>[]>;
  /** Throws if the table is there, and this user may not read it or it has another shape. */
  exists(table: Table): Promise<boolean>;
  /** The hidden columns of a `replaced` table's one row. Only ClickHouse keeps any. */
  hiddenColumns(table: Table): Promise<Row | undefined>;
}

export type TableRows = readonly [table: Table, rows: readonly object[]];

/** A row that is added, replaced or removed. `before` is the row as it is stored. */
export interface RowChange<Changed = object> {
  readonly before?: Changed;
  readonly after?: Changed;
}

export type TableChanges = readonly [table: Table, changes: readonly RowChange[]];

/** A row's key as one value, for use in a map. */
export function keyTextOf({ key }: Table, row: Row): Value {
  return key.length === 1 ? row[key[0]!]! : key.map((name) => row[name]).join("\n");
}

/** The changes that turn the `stored` rows into the `wanted` ones. */
export function changesBetween(table: Table, stored: readonly Row[], wanted: readonly Row[]): TableChanges {
  const columns = Object.keys(table.columns);
  const keyOf = (row: Row): Value => keyTextOf(table, row);
  const unwanted = new Map(stored.map((row) => [keyOf(row), row]));
  const changes: RowChange[] = [];
  for (const after of wanted) {
    const before = unwanted.get(keyOf(after));
    unwanted.delete(keyOf(after));
    if (columns.some((name) => before?.[name] !== after[name])) changes.push({ before, after });
  }
  return [table, [...changes, ...unwanted.values().map((before) => ({ before }))]];
}

/** One transaction in the SQL engines. In ClickHouse each call commits alone, so their order matters. */
export interface Writer extends View {
  insert(table: Table, rows: readonly object[]): Promise<void>;
  /** For a `by key` table. */
  upsert(table: Table, rows: readonly object[]): Promise<void>;
  /** The changes show at once. In ClickHouse it is for a `by key` table that has `committedBy`. */
  change(changes: TableChanges): Promise<void>;
  /** Where there are no transactions, undoes in such a table the changes of runs that are not committed. */
  undoUncommitted(table: Table): Promise<void>;
  delete(table: Table, where: readonly Condition[]): Promise<void>;
  /**
   * Replaces or appends to each table, as it is declared, and makes the `changes`. Readers see all of that or none. The
   * table that commits the others comes last. Keys sort in the order of the runs; without one, runs are counted. It is
   * safe to repeat. `changes` names every `by key` table that the runs commit, even one with no change.
   */
  publishRun(key: string | undefined, tables: readonly TableRows[], changes?: readonly TableChanges[]): Promise<void>;
  /** Replaces some rows of runs that are published. `keyOf` gives the key of a row's run. */
  amendRuns<Amended extends object>(
    table: Table,
    rows: readonly Amended[],
    keyOf: (row: Amended) => string,
  ): Promise<void>;
}

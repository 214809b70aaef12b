/** Declares how tables are read and written within an engine's `read` or `write`. */
import type { Row, RowOf, Table, Value } from "./declaration.ts";
import type { Condition, Query } from "./query.ts";

/** Reads tables. Every engine returns values of the same types, and an absent table has no rows. */
export interface View {
  select<Declared extends Table>(table: Declared, query?: Query): Promise<RowOf<Declared>[]>;
  /** Yields a result of any size, a few thousand rows at a time. */
  pages<Declared extends Table>(table: Declared, query?: Query): AsyncIterable<RowOf<Declared>[]>;
  /** Throws if the table exists but this user may not read it, or its columns differ from the declaration. */
  exists(table: Table): Promise<boolean>;
  /** Reads the hidden columns of a `replaced` table's one row. Only ClickHouse stores any. */
  hiddenColumns(table: Table): Promise<Row | undefined>;
}

export type TableRows = readonly [table: Table, rows: readonly object[]];

/** Adds, replaces or removes one row. `before` is the row as it is stored, and `after` is the row as it should be. */
export interface RowChange<Changed = object> {
  readonly before?: Changed;
  readonly after?: Changed;
}

export type TableChanges = readonly [table: Table, changes: readonly RowChange[]];

/** Returns a row's key as a single value, for use as a Map key. */
export function mapKeyOf({ key }: Table, row: Row): Value {
  return key.length === 1 ? row[key[0]!]! : key.map((name) => row[name]).join("\n");
}

/** Returns the changes that turn the `stored` rows into the `wanted` ones. */
export function changesBetween(table: Table, stored: readonly Row[], wanted: readonly Row[]): TableChanges {
  const columns = Object.keys(table.columns);
  const keyOf = (row: Row): Value => mapKeyOf(table, row);
  const unwanted = new Map(stored.map((row) => [keyOf(row), row]));
  const changes: RowChange[] = [];
  for (const after of wanted) {
    const before = unwanted.get(keyOf(after));
    unwanted.delete(keyOf(after));
    if (columns.some((name) => before?.[name] !== after[name])) changes.push({ before, after });
  }
  return [table, [...changes, ...unwanted.values().map((before) => ({ before }))]];
}

/**
 * In the SQL engines all calls share one transaction. In ClickHouse each call commits alone, so their order matters.
 */
export interface Writer extends View {
  insert(table: Table, rows: readonly object[]): Promise<void>;
  /** Adds or replaces rows of a `by key` table. */
  upsert(table: Table, rows: readonly object[]): Promise<void>;
  /** Makes changes that wait for no run to commit. In ClickHouse the table must be `by key` and have `committedBy`. */
  change(changes: TableChanges): Promise<void>;
  /** Undoes what uncommitted runs changed in a `by key` table. Engines with transactions have nothing to undo. */
  undoUncommitted(table: Table): Promise<void>;
  delete(table: Table, where: readonly Condition[]): Promise<void>;
  /**
   * Publishes one run of a job: replaces or appends to each table, as it is declared, and makes the `changes`. Readers
   * see all of that or none, and the call is safe to repeat. The table that commits the others must come last. Keys
   * must sort in the order of the runs; without a `key`, the runs are numbered. `changes` must name every `by key`
   * table that the runs commit, even one with no change.
   */
  publishRun(key: string | undefined, tables: readonly TableRows[], changes?: readonly TableChanges[]): Promise<void>;
  /** Replaces some rows of runs that are already published. `keyOf` returns the key of a row's run. */
  amendRuns<Amended extends object>(
    table: Table,
    rows: readonly Amended[],
    keyOf: (row: Amended) => string,
  ): Promise<void>;
}

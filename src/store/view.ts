/** What can be read from and written to declared tables, within an engine's `read` or `write`. */
import type { Row, RowOf, Table } from "./declaration.ts";
import type { Condition, Query } from "./query.ts";

/** Values have the same types from every engine. A table that is absent has no rows. */
export interface View {
  select<Declared extends Table>(table: Declared, query?: Query): Promise<RowOf<Declared>[]>;
  /** A result of any size, some thousand rows at a time. */
  pages<Declared extends Table>(table: Declared, query?: Query): AsyncIterable<RowOf<Declared>[]>;
  /** False if the table is absent, or this user may not read it. */
  canRead(table: Table): Promise<boolean>;
  /** The hidden columns of a `replaced` table's one row. Only ClickHouse keeps any. */
  hiddenColumns(table: Table): Promise<Row | undefined>;
}

export type TableRows = readonly [table: Table, rows: readonly object[]];

/** One transaction in the SQL engines. In ClickHouse each call commits alone, so their order matters. */
export interface Writer extends View {
  insert(table: Table, rows: readonly object[]): Promise<void>;
  /** For a `by key` table. */
  upsert(table: Table, rows: readonly object[]): Promise<void>;
  delete(table: Table, where: readonly Condition[]): Promise<void>;
  /**
   * Replaces or appends to each table, as it is declared, and readers see all of that or none. The table that commits
   * the others comes last. Keys sort in the order of the runs; without one, runs are counted. It is safe to repeat.
   */
  publishRun(key: string | undefined, tables: readonly TableRows[]): Promise<void>;
  /** Replaces some rows of the run that has this key. */
  amendRun(key: string, tables: readonly TableRows[]): Promise<void>;
}

/** Declares a connection to SQLite or PostgreSQL. It takes SQL that both understand, with parameters written `$1`. */
import type { Row, Value } from "../declaration.ts";
import type { FoundColumn } from "../shape.ts";

export type SqlEngineName = "sqlite" | "postgres";

export const PAGE_ROWS = 10_000;

/** Says what an insert does with a row whose key already exists. */
export interface Conflict {
  readonly key: readonly string[];
  readonly action: "replace" | "skip";
}

export interface SqlSession {
  readonly engine: SqlEngineName;
  readonly description: string;
  /** Returns a table's name for use in SQL, with its schema if the store has one. */
  table(name: string): string;
  /** An integer may come back as a number or a bigint, and a boolean as an integer: convert what you read. */
  query<Result = Row>(sql: string, parameters?: readonly Value[]): Promise<Result[]>;
  /** Returns an empty list if there is no such table. */
  columns(table: string): Promise<FoundColumn[]>;
  hasIndex(name: string): Promise<boolean>;
  /** Returns false if the table is absent, or this user may not select from it. */
  canRead(table: string): Promise<boolean>;
  /** Every row must have the same properties. */
  insert(table: string, rows: readonly object[], conflict: Conflict): Promise<void>;
  /** Inserts rows whose keys are known to be new, which is faster than `insert`. The table must have no JSON column. */
  append(table: string, rows: readonly object[]): Promise<void>;
  /** Yields a result of any size, a few thousand rows at a time. Call it only within a transaction or snapshot. */
  pages<Result = Row>(sql: string, parameters?: readonly Value[]): AsyncIterable<Result[]>;
}

export interface SqlDatabase extends SqlSession, AsyncDisposable {
  transaction<T>(work: (session: SqlSession) => Promise<T>): Promise<T>;
  /** Every query of `work` sees the database as of one moment. */
  snapshot<T>(work: (session: SqlSession) => Promise<T>): Promise<T>;
  /** Runs an operator-supplied query on a separate connection, on which the database refuses every write. */
  readOnlyPages<Result>(sql: string, signal: AbortSignal): AsyncIterable<Result[]>;
  /** Runs statements that create or alter tables, one process at a time. */
  define(statements: readonly string[]): Promise<void>;
  /** Registers `prepare` to run again whenever the database's file is replaced. Only SQLite has such a file. */
  afterReopening?(prepare: () => Promise<void>): void;
  /** Throws unless this user may read and change the tables' rows. */
  checkWritable(tables: readonly string[]): Promise<void>;
}

/** Returns the ON CONFLICT clause that ends an INSERT. */
export function conflictClause(columns: readonly string[], { key, action }: Conflict): string {
  if (action === "skip") return " ON CONFLICT DO NOTHING";
  const updates = columns.filter((column) => !key.includes(column)).map((column) => `${column} = excluded.${column}`);
  return ` ON CONFLICT (${key.join(", ")}) DO UPDATE SET ${updates.join(", ")}`;
}

/** A connection to SQLite or PostgreSQL. It takes SQL that both understand, with parameters written `$1`. */
import type { Row, Value } from "../declaration.ts";
import type { FoundColumn } from "../shape.ts";

export type SqlEngineName = "sqlite" | "postgres";

export const PAGE_ROWS = 10_000;

/** What an insert does with a row whose key is taken. */
export interface Conflict {
  readonly key: readonly string[];
  readonly action: "replace" | "skip";
}

export interface SqlSession {
  readonly engine: SqlEngineName;
  readonly description: string;
  /** A table's name for use in SQL, with its schema if the store has one. */
  table(name: string): string;
  /** An integer may come back as a number or a bigint, and a boolean as an integer: convert what you read. */
  query<Result = Row>(sql: string, parameters?: readonly Value[]): Promise<Result[]>;
  /** Empty if there is no such table. */
  columns(table: string): Promise<FoundColumn[]>;
  hasIndex(name: string): Promise<boolean>;
  /** False if the table is absent, or this user may not select from it. */
  canRead(table: string): Promise<boolean>;
  /** Every row has the same keys. */
  insert(table: string, rows: readonly object[], conflict: Conflict): Promise<void>;
  /** The same for rows whose keys are known to be free, which is faster. No column may be of JSON. */
  append(table: string, rows: readonly object[]): Promise<void>;
  /** A result of any size, some thousand rows at a time. Only within a transaction or snapshot. */
  pages<Result = Row>(sql: string, parameters?: readonly Value[]): AsyncIterable<Result[]>;
}

export interface SqlDatabase extends SqlSession, AsyncDisposable {
  transaction<T>(work: (session: SqlSession) => Promise<T>): Promise<T>;
  /** All that `work` reads is as of one moment. */
  snapshot<T>(work: (session: SqlSession) => Promise<T>): Promise<T>;
  /** Runs someone else's query on a connection of its own, where the engine refuses every write. */
  readOnlyPages<Result>(sql: string, signal: AbortSignal): AsyncIterable<Result[]>;
  /** Runs statements that create or alter tables, one process at a time. */
  define(statements: readonly string[]): Promise<void>;
  /** Has `prepare` run again if the database's file is replaced. A server has no such file. */
  afterReopening?(prepare: () => Promise<void>): void;
  /** Throws unless this user may read and change the tables' rows. */
  checkWritable(tables: readonly string[]): Promise<void>;
}

/** The end of an INSERT. */
export function conflictClause(columns: readonly string[], { key, action }: Conflict): string {
  if (action === "skip") return " ON CONFLICT DO NOTHING";
  const updates = columns.filter((column) => !key.includes(column)).map((column) => `${column} = excluded.${column}`);
  return ` ON CONFLICT (${key.join(", ")}) DO UPDATE SET ${updates.join(", ")}`;
}

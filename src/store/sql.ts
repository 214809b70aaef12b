/** Times are ISO text in UTC and JSON is text, going in and coming out, whatever the engine stores. */
export type SqlValue = string | number | bigint | boolean | null;
export type SqlRow = Readonly<Record<string, SqlValue>>;

/** SQL that SQLite and PostgreSQL both understand, with parameters written `$1`. */
export interface SqlSession {
  /** An integer may come back as a number or a bigint, and a boolean as an integer: convert what you read. */
  query<Row = SqlRow>(sql: string, parameters?: readonly SqlValue[]): Promise<Row[]>;
  /** Every row has the same keys. With `key`, a row replaces the one that has the same value there. */
  insert(table: string, rows: readonly object[], key?: string): Promise<void>;
  /** A result of any size, some thousand rows at a time. Only within a transaction or snapshot. */
  pages<Row = SqlRow>(sql: string): AsyncIterable<Row[]>;
}

export const PAGE_ROWS = 10_000;
/** How long someone else's query may run on a server. */
export const SOURCE_SECONDS_MAX = 600;

export interface Column {
  readonly name: string;
  readonly type: string;
  /** An insert that leaves it out would fail. */
  readonly required: boolean;
}

export interface SqlDatabase extends SqlSession, AsyncDisposable {
  readonly engine: "sqlite" | "postgres";
  readonly description: string;
  transaction<T>(work: (session: SqlSession) => Promise<T>): Promise<T>;
  /** All that `work` reads is as of one moment. */
  snapshot<T>(work: (session: SqlSession) => Promise<T>): Promise<T>;
  /** Runs someone else's query on a connection of its own, where the engine refuses every write. */
  readOnlyPages<Row>(sql: string, signal: AbortSignal): AsyncIterable<Row[]>;
  /** Empty if there is no such table. */
  columns(table: string): Promise<Column[]>;
  /** Runs statements that create or alter tables, one process at a time. */
  define(statements: readonly string[]): Promise<void>;
  /** Throws unless this user may read and change the table's rows. */
  checkWritable(table: string): Promise<void>;
}

/** The end of an INSERT that replaces the row with the same key. */
export function upsertClause(columns: readonly string[], key: string | undefined): string {
  if (key === undefined) return "";
  const updates = columns.filter((column) => column !== key).map((column) => `${column} = excluded.${column}`);
  return ` ON CONFLICT (${key}) DO UPDATE SET ${updates.join(", ")}`;
}

/** A test that a column is among the strings of the JSON array in `$1`. */
export function inJsonList(engine: SqlDatabase["engine"], column: string): string {
  return engine === "sqlite"
    ? `${column} IN (SELECT value FROM json_each($1))`
    : `${column} = ANY (ARRAY(SELECT json_array_elements_text($1::json)))`;
}

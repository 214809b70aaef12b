import { dirname } from "node:path";
import type { SQLInputValue } from "node:sqlite";
import { setImmediate } from "node:timers/promises";
import { StoreUnavailableError } from "../../base/errors.ts";
import { statIfVisible } from "../../base/files.ts";
import { SqliteFile } from "../../state/sqlite_file.ts";
import { fitsInt64, type Row, type Value } from "../declaration.ts";
import type { FoundColumn } from "../shape.ts";
import { type Conflict, conflictClause, PAGE_ROWS, type SqlDatabase, type SqlSession } from "../sql/database.ts";

/** A call into SQLite costs as much as writing a row, so each INSERT carries this many rows. */
const ROWS_PER_INSERT = 50;

function bindable(value: Value): SQLInputValue {
  if (typeof value === "bigint" && !fitsInt64(value)) return String(value);
  return typeof value === "boolean" ? Number(value) : value;
}

/** SQLite treats `$1` as a named parameter, so the values are bound by name. */
function namedParameters(parameters: readonly Value[]): Record<string, SQLInputValue>[] {
  return parameters.length === 0
    ? []
    : [Object.fromEntries(parameters.map((value, index) => [`$${index + 1}`, bindable(value)]))];
}

export interface SqliteDatabaseOptions {
  readonly readOnly?: boolean;
  /** Reopens the file if it is replaced, as by restoring a backup. A long-lived connection needs this. */
  readonly reopens?: boolean;
  /** Limits SQLite's page cache. The default is 2 MB. */
  readonly cacheBytes?: number;
}

export class SqliteDatabase implements SqlDatabase {
  readonly engine = "sqlite";
  readonly description: string;
  file: SqliteFile;
  readonly #options: SqliteDatabaseOptions;
  readonly #reopenCallbacks: (() => Promise<void>)[] = [];
  /** Describes the file as this connection last left it. */
  #lastFileInfo: Deno.FileInfo | undefined;
  #lastTransaction: Promise<unknown> = Promise.resolve();

  constructor(path: string, options: SqliteDatabaseOptions = {}) {
    this.description = `sqlite:${path}`;
    this.#options = options;
    this.file = this.#open(path);
  }

  table(name: string): string {
    return name;
  }

  afterReopening(prepare: () => Promise<void>): void {
    this.#reopenCallbacks.push(prepare);
  }

  async query<Result>(sql: string, parameters: readonly Value[] = []): Promise<Result[]> {
    await this.#reopenIfChanged();
    return this.file.all<Result>(sql, ...namedParameters(parameters));
  }

  insert(table: string, rows: readonly object[], conflict?: Conflict): Promise<void> {
    return Promise.try(() => {
      if (rows.length === 0) return;
      const columns = Object.keys(rows[0]!);
      const placeholders = `(${columns.map(() => "?").join(", ")})`;
      const sqlFor = (count: number): string =>
        `INSERT INTO ${table} (${columns.join(", ")}) VALUES ${new Array(count).fill(placeholders).join(", ")}` +
        (conflict === undefined ? "" : conflictClause(columns, conflict));
      const manyRowsSql = sqlFor(ROWS_PER_INSERT);
      const oneRowSql = sqlFor(1);
      for (let next = 0; next < rows.length;) {
        const count = rows.length - next < ROWS_PER_INSERT ? 1 : ROWS_PER_INSERT;
        const values: SQLInputValue[] = [];
        for (const end = next + count; next < end; next++) {
          for (const name of columns) values.push(bindable((rows[next] as Row)[name]!));
        }
        this.file.run(count === 1 ? oneRowSql : manyRowsSql, ...values);
      }
    });
  }

  append(table: string, rows: readonly object[]): Promise<void> {
    return this.insert(table, rows);
  }

  async *pages<Result>(sql: string, parameters: readonly Value[] = []): AsyncIterable<Result[]> {
    let page: Result[] = [];
    for (const row of this.file.iterate<Result>(sql, ...namedParameters(parameters))) {
      page.push(row);
      if (page.length < PAGE_ROWS) continue;
      yield page;
      page = [];
      // Yields to the event loop, so that Ctrl-C is handled during a long loop.
      await setImmediate();
    }
    yield page;
  }

  async transaction<T>(work: (session: SqlSession) => Promise<T>): Promise<T> {
    await this.#reopenIfChanged();
    return await this.#queueTransaction("BEGIN IMMEDIATE", work, () => this.#afterCommit());
  }

  /** Holds the write lock while `work` runs, and writes nothing. */
  whileLocked<T>(work: () => Promise<T>): Promise<T> {
    return this.#queueTransaction("BEGIN IMMEDIATE", work);
  }

  async snapshot<T>(work: (session: SqlSession) => Promise<T>): Promise<T> {
    await this.#reopenIfChanged();
    return await this.#queueTransaction("BEGIN", work);
  }

  async *readOnlyPages<Result>(sql: string, signal: AbortSignal): AsyncIterable<Result[]> {
    await using reader = new SqliteDatabase(this.file.path, { readOnly: true });
    for await (const page of reader.pages<Result>(sql)) {
      signal.throwIfAborted();
      yield page;
    }
  }

  async columns(table: string): Promise<FoundColumn[]> {
    const rows = await this.query<{ name: string; type: string; required: bigint }>(
      `SELECT name, lower(type) AS type, "notnull" AND dflt_value IS NULL AS required FROM pragma_table_info($1)`,
      [table],
    );
    return rows.map((row) => ({ ...row, required: Boolean(row.required) }));
  }

  async hasIndex(name: string): Promise<boolean> {
    return (await this.query("SELECT 1 FROM sqlite_schema WHERE name = $1", [name])).length > 0;
  }

  async canRead(table: string): Promise<boolean> {
    return (await this.columns(table)).length > 0;
  }

  define(statements: readonly string[]): Promise<void> {
    return this.transaction(() => Promise.try(() => this.file.exec(statements.join(";\n"))));
  }

  async checkWritable([table]: readonly string[]): Promise<void> {
    // SQLite has no rights per table, so one table tests the whole file.
    if (table !== undefined) await this.transaction((session) => session.query(`DELETE FROM ${table} WHERE 0`));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#lastTransaction.then(() => this.file[Symbol.dispose]());
  }

  #open(path: string): SqliteFile {
    const { readOnly = false, cacheBytes } = this.#options;
    if (!readOnly) Deno.mkdirSync(dirname(path), { recursive: true });
    const file = new SqliteFile(path, { readOnly, bigInts: true });
    if (cacheBytes !== undefined) file.exec(`PRAGMA cache_size = ${-Math.round(cacheBytes / 1024)}`);
    this.#lastFileInfo = statIfVisible(path);
    return file;
  }

  /**
   * Copying over a file keeps its inode, so a new size or time also counts as a change. A needless reopen is harmless.
   */
  async #reopenIfChanged(): Promise<void> {
    if (!this.#options.reopens || this.file.inTransaction) return;
    const fileInfo = statIfVisible(this.file.path);
    const fingerprint = (info: Deno.FileInfo | undefined): string =>
      `${info?.ino} ${info?.size} ${info?.mtime?.getTime()}`;
    if (this.#lastFileInfo !== undefined && fingerprint(fileInfo) === fingerprint(this.#lastFileInfo)) return;
    try {
      this.file[Symbol.dispose]();
      this.file = this.#open(this.file.path);
      for (const prepare of this.#reopenCallbacks) await prepare();
    } catch (error) {
      this.#lastFileInfo = undefined;
      throw error;
    }
  }

  #afterCommit(): void {
    if (!this.#options.reopens) return;
    // SQLite finds a WAL by its name, and would replay this one into whichever file takes our file's place.
    this.file.checkpoint();
    const fileInfo = statIfVisible(this.file.path);
    if (fileInfo?.ino !== this.#lastFileInfo?.ino) {
      throw new StoreUnavailableError(`${this.description} was replaced while it was being written`);
    }
    this.#lastFileInfo = fileInfo;
  }

  /** Queues a transaction, because the one connection can hold only one at a time. */
  #queueTransaction<T>(begin: string, work: (session: SqlSession) => Promise<T>, afterCommit?: () => void): Promise<T> {
    const result = this.#lastTransaction.then(async () => {
      this.file.exec(begin);
      try {
        const value = await work(this);
        this.file.exec("COMMIT");
        afterCommit?.();
        return value;
      } finally {
        this.file.rollBack();
      }
    });
    this.#lastTransaction = result.catch(() => {});
    return result;
  }
}

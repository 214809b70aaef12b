import { dirname } from "node:path";
import type { SQLInputValue } from "node:sqlite";
import { setImmediate } from "node:timers/promises";
import { SqliteFile } from "../state/sqlite_file.ts";
import {
  type Column,
  PAGE_ROWS,
  type SqlDatabase,
  type SqlRow,
  type SqlSession,
  type SqlValue,
  upsertClause,
} from "./sql.ts";

function bindable(value: SqlValue): SQLInputValue {
  return typeof value === "boolean" ? Number(value) : value;
}

export class SqliteDatabase implements SqlDatabase {
  readonly engine = "sqlite";
  readonly description: string;
  readonly file: SqliteFile;
  #lastTransaction: Promise<unknown> = Promise.resolve();

  constructor(path: string, { readOnly = false } = {}) {
    this.description = `sqlite:${path}`;
    if (!readOnly) Deno.mkdirSync(dirname(path), { recursive: true });
    this.file = new SqliteFile(path, { readOnly, bigInts: true });
  }

  query<Row>(sql: string, parameters: readonly SqlValue[] = []): Promise<Row[]> {
    return Promise.try(() => this.file.all<Row>(sql.replace(/\$(\d+)/g, "?$1"), ...parameters.map(bindable)));
  }

  insert(table: string, rows: readonly object[], key?: string): Promise<void> {
    return Promise.try(() => {
      const columns = Object.keys(rows[0] ?? {});
      const sql = `INSERT INTO ${table} (${columns.join(", ")}) VALUES (${columns.map(() => "?").join(", ")})` +
        upsertClause(columns, key);
      for (const row of rows as readonly SqlRow[]) this.file.run(sql, ...columns.map((name) => bindable(row[name]!)));
    });
  }

  async *pages<Row>(sql: string): AsyncIterable<Row[]> {
    let page: Row[] = [];
    for (const row of this.file.iterate<Row>(sql)) {
      if (page.push(row) < PAGE_ROWS) continue;
      yield page;
      page = [];
      // Lets a signal through.
      await setImmediate();
    }
    yield page;
  }

  transaction<T>(work: (session: SqlSession) => Promise<T>): Promise<T> {
    return this.#inTurn("BEGIN IMMEDIATE", work);
  }

  snapshot<T>(work: (session: SqlSession) => Promise<T>): Promise<T> {
    return this.#inTurn("BEGIN", work);
  }

  async *readOnlyPages<Row>(sql: string, signal: AbortSignal): AsyncIterable<Row[]> {
    await using reader = new SqliteDatabase(this.file.path, { readOnly: true });
    for await (const page of reader.pages<Row>(sql)) {
      signal.throwIfAborted();
      yield page;
    }
  }

  async columns(table: string): Promise<Column[]> {
    const rows = await this.query<{ name: string; type: string; required: bigint }>(
      `SELECT name, lower(type) AS type, "notnull" AND dflt_value IS NULL AS required FROM pragma_table_info($1)`,
      [table],
    );
    return rows.map((row) => ({ ...row, required: Boolean(row.required) }));
  }

  define(statements: readonly string[]): Promise<void> {
    return this.transaction(() => Promise.try(() => this.file.exec(statements.join(";\n"))));
  }

  async checkWritable(table: string): Promise<void> {
    await this.transaction((session) => session.query(`DELETE FROM ${table} WHERE 0`));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#lastTransaction.then(() => this.file[Symbol.dispose]());
  }

  /** The one connection holds one transaction at a time. */
  #inTurn<T>(begin: string, work: (session: SqlSession) => Promise<T>): Promise<T> {
    const result = this.#lastTransaction.then(async () => {
      this.file.exec(begin);
      try {
        const value = await work(this);
        this.file.exec("COMMIT");
        return value;
      } finally {
        this.file.rollBack();
      }
    });
    this.#lastTransaction = result.catch(() => {});
    return result;
  }
}

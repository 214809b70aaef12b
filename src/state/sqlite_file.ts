import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { BitcensusError, messageOf } from "../base/errors.ts";

const BUSY_TIMEOUT_MS = 30_000;

export interface SqliteOptions {
  readonly readOnly?: boolean;
  /** Integers come back as `bigint`, exact past 2^53. */
  readonly bigInts?: boolean;
}

/** One SQLite file in WAL mode whose commits survive a power cut. Its errors name the file. */
export class SqliteFile implements Disposable {
  readonly path: string;
  readonly #db: DatabaseSync;
  readonly #bigInts: boolean;
  readonly #statements = new Map<string, StatementSync>();

  constructor(path: string, { readOnly = false, bigInts = false }: SqliteOptions = {}) {
    this.path = path;
    this.#bigInts = bigInts;
    this.#db = this.#explained(() => new DatabaseSync(path, { readOnly }));
    try {
      this.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
      if (!readOnly) this.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
    } catch (error) {
      this.#db.close();
      throw error;
    }
  }

  exec(sql: string): void {
    this.#explained(() => this.#db.exec(sql));
  }

  run(sql: string, ...parameters: SQLInputValue[]): void {
    this.#explained(() => this.#prepared(sql).run(...parameters));
  }

  all<Row>(sql: string, ...parameters: SQLInputValue[]): Row[] {
    return this.#explained(() => this.#prepared(sql).all(...parameters)) as Row[];
  }

  get<Row>(sql: string, ...parameters: SQLInputValue[]): Row | undefined {
    return this.#explained(() => this.#prepared(sql).get(...parameters)) as Row | undefined;
  }

  iterate<Row>(sql: string, ...parameters: SQLInputValue[]): Iterable<Row> {
    return this.#explained(() => this.#prepared(sql).iterate(...parameters)) as Iterable<Row>;
  }

  transaction<T>(work: () => T): T {
    this.exec("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.exec("COMMIT");
      return result;
    } finally {
      this.rollBack();
    }
  }

  /** Ends any open transaction. After a full disk SQLite has already done so. */
  rollBack(): void {
    if (this.#db.isTransaction) this.exec("ROLLBACK");
  }

  [Symbol.dispose](): void {
    if (this.#db.isOpen) this.#db.close();
  }

  #prepared(sql: string): StatementSync {
    let statement = this.#statements.get(sql);
    if (statement === undefined) {
      statement = this.#db.prepare(sql);
      statement.setReadBigInts(this.#bigInts);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  #explained<T>(call: () => T): T {
    try {
      return call();
    } catch (cause) {
      throw new BitcensusError(`Cannot use the SQLite file ${this.path}: ${messageOf(cause)}`, { cause });
    }
  }
}

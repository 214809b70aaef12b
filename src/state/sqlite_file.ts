import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { BitcensusError, messageOf, StoreUnavailableError } from "../base/errors.ts";
import { reasonAndRemedy } from "../base/system_errors.ts";

const BUSY_TIMEOUT_MS = 30_000;
/** Matches SQLite's "locked" errors by text, because the runtime gives some of them no code. */
const LOCKED_MESSAGE = /^(database (table )?is locked|locking protocol)/;

/** A parameter is one positional value, or an object with all of a statement's named values. */
type Parameter = SQLInputValue | Record<string, SQLInputValue>;

export interface SqliteOptions {
  readonly readOnly?: boolean;
  /** Integers come back as `bigint`, exact past 2^53. */
  readonly bigInts?: boolean;
}

/** Opens one SQLite file in WAL mode, so that commits survive a power cut. Its errors name the file. */
export class SqliteFile implements Disposable {
  readonly path: string;
  readonly #db: DatabaseSync;
  readonly #bigInts: boolean;
  readonly #statements = new Map<string, StatementSync>();

  constructor(path: string, { readOnly = false, bigInts = false }: SqliteOptions = {}) {
    this.path = path;
    this.#bigInts = bigInts;
    this.#db = this.#withFileErrors(() => new DatabaseSync(path, { readOnly }));
    try {
      this.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
      if (!readOnly) this.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
    } catch (error) {
      this.#db.close();
      throw error;
    }
  }

  exec(sql: string): void {
    this.#withFileErrors(() => this.#db.exec(sql));
  }

  run(sql: string, ...parameters: SQLInputValue[]): void {
    this.#withFileErrors(() => this.#prepared(sql).run(...parameters));
  }

  all<Row>(sql: string, ...parameters: Parameter[]): Row[] {
    return this.#withFileErrors(() => this.#prepared(sql).all(...parameters as SQLInputValue[])) as Row[];
  }

  get<Row>(sql: string, ...parameters: SQLInputValue[]): Row | undefined {
    return this.#withFileErrors(() => this.#prepared(sql).get(...parameters)) as Row | undefined;
  }

  iterate<Row>(sql: string, ...parameters: Parameter[]): Iterable<Row> {
    return this.#withFileErrors(() => this.#prepared(sql).iterate(...parameters as SQLInputValue[])) as Iterable<Row>;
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

  get inTransaction(): boolean {
    return this.#db.isOpen && this.#db.isTransaction;
  }

  /** Moves the WAL's contents into the file, unless a reader prevents that. */
  checkpoint(): void {
    this.exec("PRAGMA busy_timeout = 0");
    try {
      this.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    } finally {
      this.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
    }
  }

  /** Ends any open transaction. After a full disk SQLite has already done so. */
  rollBack(): void {
    if (this.inTransaction) this.exec("ROLLBACK");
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

  #withFileErrors<T>(call: () => T): T {
    try {
      return call();
    } catch (cause) {
      const ErrorClass = LOCKED_MESSAGE.test(messageOf(cause)) ? StoreUnavailableError : BitcensusError;
      throw new ErrorClass(`Cannot use the SQLite file ${this.path}: ${reasonAndRemedy(cause)}`, { cause });
    }
  }
}

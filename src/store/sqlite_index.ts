import { basename, dirname, join } from "node:path";
import type { SQLInputValue } from "node:sqlite";
import { removeIfPresent, statIfPresent, statIfVisible, syncPath } from "../base/files.ts";
import { checkReadable, claimNetwork, prepareTables } from "./common_tables.ts";
import {
  BuildReplacedError,
  type IndexBuild,
  IndexMovedError,
  type IndexPosition,
  type IndexTip,
} from "./index_store.ts";
import { type RowBatch, rowsOf } from "./row_batch.ts";
import { INDEX_SCHEMA } from "./schemas.ts";
import type { SqlSession } from "./sql.ts";
import type { IndexEngine } from "./sql_index.ts";
import { freshTip, type LoadMarker, readLoadMarker, readTip, writeLoadMarker, writeTip } from "./sql_index_meta.ts";
import { SqliteDatabase } from "./sqlite.ts";

const ROWS_PER_INSERT = 64;
const COLUMN_COUNT = 8;

function insertSql(rows: number): string {
  return `INSERT INTO address_stats VALUES ${new Array(rows).fill("(?, ?, ?, ?, ?, ?, ?, ?)").join(", ")}`;
}

const INSERT_MANY = insertSql(ROWS_PER_INSERT);

class SqliteBuild implements IndexBuild {
  readonly #database: SqliteDatabase;
  readonly #putInPlace: () => Promise<void>;
  #marker: LoadMarker;

  constructor(database: SqliteDatabase, marker: LoadMarker, putInPlace: () => Promise<void>) {
    this.#database = database;
    this.#marker = marker;
    this.#putInPlace = putInPlace;
    // Appending under a rollback journal writes each page once, where WAL would write it twice.
    database.file.exec("PRAGMA journal_mode = TRUNCATE");
  }

  get nextBucket(): number {
    return this.#marker.nextBucket;
  }

  get rowCount(): number {
    return this.#marker.rowCount;
  }

  async load(batches: AsyncIterable<RowBatch>, nextBucket: number, time: string): Promise<void> {
    this.#checkNotReplaced();
    const marker = { ...this.#marker, nextBucket };
    await this.#database.transaction(async (session) => {
      for await (const batch of batches) {
        this.#insert(batch, time);
        marker.rowCount += batch.textEnds.length;
      }
      await writeLoadMarker(session, marker);
    });
    this.#marker = marker;
  }

  async publish(position: IndexPosition, time: string): Promise<void> {
    this.#checkNotReplaced();
    await this.#database.transaction((session) => writeTip(session, freshTip(position, this.#marker.buildId, time)));
    this.#database.file.exec("PRAGMA journal_mode = WAL");
    await this.#database[Symbol.asyncDispose]();
    await this.#putInPlace();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#database[Symbol.asyncDispose]();
  }

  #checkNotReplaced(): void {
    if (statIfVisible(this.#database.file.path) === undefined) throw new BuildReplacedError();
  }

  #insert(batch: RowBatch, time: string): void {
    const values: SQLInputValue[] = [];
    for (const row of rowsOf(batch)) {
      values.push(row.address, row.received_sat, row.sent_sat, row.tx_count);
      values.push(row.first_height, row.last_height, row.last_spend_height, time);
      if (values.length === ROWS_PER_INSERT * COLUMN_COUNT) this.#database.file.run(INSERT_MANY, ...values.splice(0));
    }
    if (values.length > 0) this.#database.file.run(insertSql(values.length / COLUMN_COUNT), ...values);
  }
}

/**
 * The index's own file. `path` is a symbolic link to the current build's file, and a rebuild is published by replacing
 * the link. SQLite names a WAL after the real file, so a reader that still has the old one open keeps its own WAL too.
 */
export class SqliteIndexEngine implements IndexEngine, AsyncDisposable {
  readonly description: string;
  readonly localFolder: string;
  readonly #path: string;
  readonly #networkId: string;
  readonly #readOnly: boolean;
  #open: { readonly realPath: string; readonly database: Promise<SqliteDatabase> } | undefined;

  constructor(path: string, networkId: string, { readOnly }: { readOnly: boolean }) {
    this.description = `sqlite:${path}`;
    this.localFolder = dirname(path);
    this.#path = path;
    this.#networkId = networkId;
    this.#readOnly = readOnly;
  }

  async read<T>(work: (session: SqlSession, tip: IndexTip) => Promise<T>): Promise<T | undefined> {
    return await (await this.current())?.snapshot(async (session) => {
      const tip = await readTip(session);
      return tip && await work(session, tip);
    });
  }

  async write<T>(work: (session: SqlSession) => Promise<T>): Promise<T> {
    const database = await this.current();
    if (database === undefined) throw new IndexMovedError();
    return await database.transaction((session) => {
      if (this.#realPath() !== database.file.path) throw new IndexMovedError();
      return work(session);
    });
  }

  async checkCanRebuild(): Promise<void> {
    await this.current();
  }

  async openBuild(buildId: string): Promise<IndexBuild> {
    const path = `${this.#path}.${buildId}`;
    this.#removeOtherBuilds(path);
    const database = new SqliteDatabase(path);
    await prepareTables(database, INDEX_SCHEMA, this.#networkId);
    await claimNetwork(database, this.description, this.#networkId);
    const marker = await readLoadMarker(database) ?? { buildId, nextBucket: 0, rowCount: 0 };
    return new SqliteBuild(database, marker, async () => {
      const link = `${path}-link`;
      removeIfPresent(link);
      Deno.symlinkSync(basename(path), link);
      const rename = (): Promise<void> => Deno.rename(link, this.#path);
      // Under the old file's write lock, so that no follower commits to it afterwards.
      await (this.#realPath() === undefined ? rename() : this.write(rename));
      await syncPath(this.localFolder);
      await this.#close();
      this.#removeOtherBuilds(path);
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#close();
  }

  #realPath(): string | undefined {
    return statIfPresent(this.#path) && Deno.realPathSync(this.#path);
  }

  /** The published build, if there is one. */
  current(): Promise<SqliteDatabase> | undefined {
    const realPath = this.#realPath();
    if (realPath !== this.#open?.realPath) {
      const closed = this.#close();
      if (realPath !== undefined) this.#open = { realPath, database: closed.then(() => this.#openChecked(realPath)) };
    }
    return this.#open?.database;
  }

  async #openChecked(realPath: string): Promise<SqliteDatabase> {
    await using resources = new AsyncDisposableStack();
    // A failure must not be remembered: a server that runs for months tries again.
    resources.defer(() => this.#open = undefined);
    const database = resources.use(new SqliteDatabase(realPath, { readOnly: this.#readOnly }));
    await (this.#readOnly ? checkReadable : prepareTables)(database, INDEX_SCHEMA, this.#networkId);
    resources.move();
    return database;
  }

  async #close(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    await open?.database.then((database) => database[Symbol.asyncDispose](), () => {});
  }

  /** Removes the files of every build but this one and the published one. */
  #removeOtherBuilds(kept: string): void {
    const prefix = basename(this.#path);
    const keptNames = [kept, this.#realPath() ?? kept].map((path) => basename(path));
    for (const { name } of Deno.readDirSync(this.localFolder)) {
      const suffix = name.startsWith(prefix) &&
        /^(\.[\da-f]{16})(-wal|-shm|-journal|-link)?$/.exec(name.slice(prefix.length));
      if (suffix && !keptNames.includes(prefix + suffix[1])) removeIfPresent(join(this.localFolder, name));
    }
  }
}

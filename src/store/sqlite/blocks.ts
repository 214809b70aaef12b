import { basename, dirname, join } from "node:path";
import { namesIn, removeIfPresent, removeLeftover, statIfPresent, statIfVisible, syncPath } from "../../base/files.ts";
import { checkLinksWork } from "../../state/disk_probe.ts";
import { type AddressTableLoad, IndexMovedError, type IndexTip } from "../block_engine.ts";
import type { Table } from "../declaration.ts";
import { alwaysLoadedTables, BLOCK_UNDO, claimNetwork, INDEX_TIP, META } from "../own_tables.ts";
import { readTip } from "../sql/block_head.ts";
import type { BlockDatabase } from "../sql/blocks.ts";
import type { SqlSession } from "../sql/database.ts";
import { checkReadable, prepareTables } from "../sql/prepare.ts";
import { SqlWriter } from "../sql/writer.ts";
import { SqliteDatabase } from "./database.ts";
import { openFileLoad, PROGRESS_SUFFIX } from "./load.ts";
import { checkReplaceable, copyAdditions } from "./swap.ts";

/** The cache holds all the pages that a full block changes, so that each is read once and written once. */
const WRITER_CACHE_BYTES = 80e6;
const REPLACEMENT_CHECK_MS = 2000;
/** Matches the end of a build's file name, and captures the build id with its dot. */
const BUILD_FILE_SUFFIX = /^(\.[\da-f]{16})(-wal|-shm|-journal|-link|-load|-load-next)?$/;

/**
 * Manages the SQLite file of the `by block` tables. `path` is a symbolic link to the current build's file, and a
 * rebuild is published by replacing the link. SQLite names a WAL after the real file, so a reader that still has the
 * old file open keeps its own WAL too.
 */
export class SqliteBlockFile implements BlockDatabase, AsyncDisposable {
  readonly description: string;
  readonly localFolder: string;
  readonly #path: string;
  readonly #tables: readonly Table[];
  readonly #networkId: string | undefined;
  readonly #readOnly: boolean;
  #replacementTimer: number | undefined;
  #open: { readonly realPath: string; readonly database: Promise<SqliteDatabase> } | undefined;

  constructor(
    path: string,
    tables: readonly Table[],
    { networkId, readOnly }: { networkId: string | undefined; readOnly: boolean },
  ) {
    this.#tables = [...tables, INDEX_TIP, BLOCK_UNDO];
    this.description = `sqlite:${path}`;
    this.localFolder = dirname(path);
    this.#path = path;
    this.#networkId = networkId;
    this.#readOnly = readOnly;
  }

  async read<T>(work: (session: SqlSession, tip: IndexTip) => Promise<T>): Promise<T | undefined> {
    const database = await this.current();
    return await database?.snapshot(async (session) => {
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

  /** Does nothing, because opening the file for writing creates every table. */
  async prepareExtraTables(): Promise<void> {}

  async checkCanRebuild(): Promise<void> {
    checkLinksWork(this.localFolder);
    const live = await this.current();
    if (live !== undefined) await checkReplaceable(live, [META, ...this.#tables]);
  }

  async openLoad(buildId: string, _threads: number, optional: readonly Table[] = []): Promise<AddressTableLoad> {
    const path = `${this.#path}.${buildId}`;
    this.#otherBuildFiles(path).forEach(removeLeftover);
    return await openFileLoad({
      path,
      tables: [
        ...alwaysLoadedTables(this.#tables).filter(({ publication }) => publication === "by block"),
        ...optional,
      ],
      open: () => this.#openNew(path),
      putInPlace: (database) => this.#putInPlace(database),
    }, buildId);
  }

  async #openNew(path: string): Promise<SqliteDatabase> {
    await using resources = new AsyncDisposableStack();
    const database = resources.use(new SqliteDatabase(path));
    await prepareTables(database, this.#tables, this.#networkId);
    await claimNetwork(new SqlWriter(database), this.description, this.#networkId);
    resources.move();
    return database;
  }

  async #putInPlace(database: SqliteDatabase): Promise<string[]> {
    const { path } = database.file;
    await this.checkCanRebuild();
    const live = await this.current();
    if (live !== undefined) await copyAdditions(live, database);
    database.file.exec("PRAGMA journal_mode = WAL");
    await database[Symbol.asyncDispose]();
    const link = `${path}-link`;
    removeIfPresent(link);
    Deno.symlinkSync(basename(path), link);
    const rename = (): Promise<void> => Deno.rename(link, this.#path);
    // The old file's write lock is held during the rename, so that no follower commits to that file afterwards.
    await (live?.whileLocked(rename) ?? rename());
    await syncPath(this.localFolder);
    await this.#close();
    // These journals are left behind if the link has replaced a plain file, such as a restored backup.
    const journals = [`${this.#path}-wal`, `${this.#path}-shm`];
    return [...journals, path + PROGRESS_SUFFIX, ...this.#otherBuildFiles(path)].flatMap(removeLeftover);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#close();
  }

  #realPath(): string | undefined {
    return statIfPresent(this.#path) && Deno.realPathSync(this.#path);
  }

  /** Returns the published build's database, and reopens it after a rebuild. Returns undefined if none is published. */
  current(): Promise<SqliteDatabase> | undefined {
    const realPath = this.#realPath();
    if (realPath !== this.#open?.realPath) {
      const closed = this.#close();
      if (realPath !== undefined) {
        this.#open = { realPath, database: closed.then(() => this.#openChecked(realPath)) };
        this.#replacementTimer = Number(setInterval(() => this.#closeIfReplaced(), REPLACEMENT_CHECK_MS));
        Deno.unrefTimer(this.#replacementTimer);
      }
    }
    return this.#open?.database;
  }

  /** A deleted file takes up disk space for as long as it is open, and an idle reader may not read again for days. */
  #closeIfReplaced(): void {
    if (this.#open !== undefined && statIfVisible(this.#open.realPath) === undefined) this.#close().catch(() => {});
  }

  async #openChecked(realPath: string): Promise<SqliteDatabase> {
    await using resources = new AsyncDisposableStack();
    // If opening fails, the cached promise is dropped, so that the next request tries again.
    resources.defer(() => {
      this.#open = undefined;
    });
    const database = resources.use(
      new SqliteDatabase(realPath, {
        readOnly: this.#readOnly,
        reopens: true,
        cacheBytes: this.#readOnly ? undefined : WRITER_CACHE_BYTES,
      }),
    );
    if (this.#readOnly) {
      const check = async (): Promise<void> => {
        await checkReadable(database, this.#tables, this.#networkId);
      };
      await check();
      database.afterReopening(check);
    } else {
      await prepareTables(database, this.#tables, this.#networkId);
    }
    resources.move();
    return database;
  }

  async #close(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    clearInterval(this.#replacementTimer);
    await open?.database.then((database) => database[Symbol.asyncDispose](), () => {});
  }

  /** Lists the files of every build except `kept` and the published one. */
  #otherBuildFiles(kept: string): string[] {
    const prefix = basename(this.#path);
    const keptNames = [kept, this.#realPath() ?? kept].map((path) => basename(path));
    return namesIn(this.localFolder).filter((name) => {
      if (!name.startsWith(prefix)) return false;
      const buildSuffix = BUILD_FILE_SUFFIX.exec(name.slice(prefix.length))?.[1];
      return buildSuffix !== undefined && !keptNames.includes(prefix + buildSuffix);
    }).map((name) => join(this.localFolder, name));
  }
}

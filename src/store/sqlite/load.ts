/** Fills a new SQLite file with a build's rows: by writing its pages where the tables allow that, and else by INSERT. */
import { dirname } from "node:path";
import { removeIfPresent, statIfPresent, syncPath } from "../../base/files.ts";
import { release } from "../../base/memory.ts";
import { type BlockLoad, BuildReplacedError, type LoadMarker, tableNamed } from "../block_engine.ts";
import { type Table, visibleColumns } from "../declaration.ts";
import { readLoadMarker, writeLoadMarker } from "../own_tables.ts";
import { writeDerived, writeTip } from "../sql/block_head.ts";
import { SqlWriter } from "../sql/writer.ts";
import { BTreeBuilder, PAGE_BYTES } from "./btree.ts";
import { CELL_COLUMNS_MAX } from "./cells.ts";
import type { SqliteDatabase } from "./database.ts";
import { PageFile } from "./page_file.ts";

export const PROGRESS_SUFFIX = "-load";

/** The file that a build is filling. */
export interface NewFile {
  readonly path: string;
  readonly tables: readonly Table[];
  /** Creates the file and its tables if they are absent. */
  open(): Promise<SqliteDatabase>;
  /** Closes the database, and makes it the live one. Resolves to anything that the operator should be told. */
  putInPlace(database: SqliteDatabase): Promise<string[]>;
}

/** Kept in a file of its own, because SQLite must not write to the new file while pages are being appended. */
interface PageProgress {
  readonly marker: LoadMarker;
  readonly pageCount: number;
  readonly trees: Readonly<Record<string, { readonly rootPage: number; readonly openCells: readonly string[] }>>;
  /** The trees are complete, and the file is SQLite's again. */
  readonly finished?: true;
}

function checkNotReplaced({ path }: NewFile): void {
  if (statIfPresent(path) === undefined) throw new BuildReplacedError();
}

function insertLoad(file: NewFile, database: SqliteDatabase, marker: LoadMarker): BlockLoad {
  // Appending under a rollback journal writes each page once, where WAL would write it twice.
  database.file.exec("PRAGMA journal_mode = TRUNCATE");
  return {
    marker,
    format: "json",
    concurrency: 1,
    async loadRange(_range, rows) {
      checkNotReplaced(file);
      for await (const { table, bytes } of rows) {
        const values = visibleColumns(tableNamed(file.tables, table)).map((_, index) => `value ->> ${index}`);
        // Rows that were loaded just before an interruption are sent again.
        const sql = `INSERT OR REPLACE INTO ${table} SELECT ${values.join(", ")} FROM json_each($1)`;
        await database.transaction((session) => session.query(sql, [new TextDecoder().decode(bytes)]));
      }
      return (marker) => database.transaction((session) => writeLoadMarker(new SqlWriter(session), marker));
    },
    async publish(tip, _signal, derived) {
      checkNotReplaced(file);
      await database.transaction(async (session) => {
        await writeDerived(session, derived);
        await writeTip(session, tip);
      });
      return await file.putInPlace(database);
    },
    [Symbol.asyncDispose]: () => database[Symbol.asyncDispose](),
  };
}

/** Makes the file's pages durable, and then the progress that counts them. */
async function saveProgress(file: NewFile, progress: PageProgress): Promise<void> {
  const path = file.path + PROGRESS_SUFFIX;
  checkNotReplaced(file);
  await Deno.writeTextFile(`${path}-next`, JSON.stringify(progress));
  await Promise.all([file.path, `${path}-next`].map(syncPath));
  await Deno.rename(`${path}-next`, path);
  await syncPath(dirname(path));
}

function pageLoad(file: NewFile, saved: PageProgress): BlockLoad {
  const pages = new PageFile(file.path, saved.pageCount);
  const trees = Object.entries(saved.trees).map(([table, { rootPage, openCells }]) => ({
    table,
    rootPage,
    builder: new BTreeBuilder(pages, openCells),
  }));
  let committed = saved;
  return {
    marker: saved.marker,
    format: "sqlite cells",
    concurrency: 1,
    async loadRange(_range, rows) {
      checkNotReplaced(file);
      for await (const { table, bytes } of rows) {
        trees.find((tree) => tree.table === table)!.builder.add(bytes);
        release(bytes);
        await pages.catchUp();
      }
      await pages.flush();
      const reached = {
        pageCount: pages.pageCount,
        trees: Object.fromEntries(
          trees.map(({ table, rootPage, builder }) => [table, { rootPage, openCells: builder.save() }]),
        ),
      };
      return (marker) => saveProgress(file, committed = { ...reached, marker });
    },
    async publish(tip, signal, derived) {
      // If this is interrupted, it writes the same bytes the next time.
      for (const { rootPage, builder } of trees) await pages.replacePage(rootPage, builder.finish());
      await pages.writePageCount();
      await saveProgress(file, { ...committed, pageCount: pages.pageCount, finished: true });
      await using finished = insertLoad(file, await file.open(), committed.marker);
      return await finished.publish(tip, signal, derived);
    },
    [Symbol.asyncDispose]: () => pages[Symbol.asyncDispose](),
  };
}

/** Undefined if there is none. A file that has lost pages which its progress counts is removed, to be filled again. */
function readProgress({ path }: NewFile): PageProgress | undefined {
  if (statIfPresent(path + PROGRESS_SUFFIX) === undefined) return undefined;
  const progress: PageProgress = JSON.parse(Deno.readTextFileSync(path + PROGRESS_SUFFIX));
  if ((statIfPresent(path)?.size ?? 0) >= progress.pageCount * PAGE_BYTES) return progress;
  removeIfPresent(path);
  removeIfPresent(path + PROGRESS_SUFFIX);
}

/** Undefined unless each table is a single empty b-tree of the kind that `BTreeBuilder` writes. */
function emptyTrees({ file }: SqliteDatabase, tables: readonly Table[]): PageProgress["trees"] | undefined {
  const trees = tables.flatMap((table) => {
    const found = file.get<{ rootpage: bigint }>(
      `SELECT rootpage FROM sqlite_schema JOIN pragma_table_list USING (name), pragma_page_size, pragma_auto_vacuum
       WHERE name = ? AND wr AND ncol <= ${CELL_COLUMNS_MAX} AND page_size = ${PAGE_BYTES} AND NOT auto_vacuum
       AND NOT EXISTS (SELECT 1 FROM ${table.name})`,
      table.name,
    );
    return found === undefined ? [] : [[table.name, { rootPage: Number(found.rootpage), openCells: [] }] as const];
  });
  return trees.length === tables.length ? Object.fromEntries(trees) : undefined;
}

/** Resumes the file's load, or begins it. One that format 1 began by INSERT goes on that way. */
export async function openFileLoad(file: NewFile, buildId: string): Promise<BlockLoad> {
  const saved = readProgress(file);
  if (saved !== undefined && !saved.finished) return pageLoad(file, saved);
  await using resources = new AsyncDisposableStack();
  const database = resources.use(await file.open());
  const inserted = saved?.marker ?? await readLoadMarker(new SqlWriter(database));
  const marker = inserted ?? { buildId, nextBucket: 0, rowCount: 0 };
  const trees = inserted === undefined ? emptyTrees(database, file.tables) : undefined;
  if (trees === undefined) {
    const load = insertLoad(file, database, marker);
    resources.move();
    return load;
  }
  // Moves everything from the WAL into the file.
  database.file.exec("PRAGMA journal_mode = DELETE");
  const pageCount = Number(database.file.get<{ page_count: bigint }>("PRAGMA page_count")!.page_count);
  await resources.disposeAsync();
  const progress = { marker, pageCount, trees };
  await saveProgress(file, progress);
  return pageLoad(file, progress);
}

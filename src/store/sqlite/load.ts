/** Fills a new SQLite file with a build's rows, by writing its pages. */
import { dirname } from "node:path";
import { removeIfPresent, statIfPresent, syncPath } from "../../base/files.ts";
import { release } from "../../base/memory.ts";
import {
  type AddressTableLoad,
  BuildReplacedError,
  type DerivedRows,
  type IndexTip,
  type LoadMarker,
} from "../block_engine.ts";
import type { Table } from "../declaration.ts";
import { writeDerived, writeTip } from "../sql/block_head.ts";
import { BTreeBuilder, PAGE_BYTES } from "./btree.ts";
import { CELL_COLUMNS_MAX } from "./cells.ts";
import type { SqliteDatabase } from "./database.ts";
import { PageFile } from "./page_file.ts";

export const PROGRESS_SUFFIX = "-load";

/** Describes the new file that a build is filling. */
interface BuildFile {
  readonly path: string;
  readonly tables: readonly Table[];
  /** Creates the file and its tables if they are absent. */
  open(): Promise<SqliteDatabase>;
  /** Closes the database and makes it the live one. Returns any notes for the operator. */
  putInPlace(database: SqliteDatabase): Promise<string[]>;
}

/** The progress is saved in a separate file, because SQLite must not write to the new file while pages are appended. */
interface PageProgress {
  readonly marker: LoadMarker;
  readonly pageCount: number;
  readonly trees: Readonly<Record<string, { readonly rootPage: number; readonly openCells: readonly string[] }>>;
  /** The trees are complete, so SQLite may open the file again. */
  readonly finished?: true;
}

function checkNotReplaced({ path }: BuildFile): void {
  if (statIfPresent(path) === undefined) throw new BuildReplacedError();
}

/** Adds the small tables and the tip to a file whose trees are complete, and makes it the live one. */
async function publishFile(file: BuildFile, tip: IndexTip, derived: DerivedRows): Promise<string[]> {
  checkNotReplaced(file);
  await using database = await file.open();
  // Appending under a rollback journal writes each page once, where WAL would write it twice.
  database.file.exec("PRAGMA journal_mode = TRUNCATE");
  await database.transaction(async (session) => {
    await writeDerived(session, derived);
    await writeTip(session, tip);
  });
  return await file.putInPlace(database);
}

/** Resumes a load that had all its rows, and was interrupted while it was being published. */
function finishedLoad(file: BuildFile, marker: LoadMarker): AddressTableLoad {
  return {
    marker,
    format: "sqlite cells",
    concurrency: 1,
    loadRange: () => Promise.reject(new Error("Every range has been loaded")),
    publish: (tip, _signal, derived) => publishFile(file, tip, derived),
    async [Symbol.asyncDispose](): Promise<void> {},
  };
}

/** Syncs the new file's pages to disk, and then saves the progress that counts them. */
async function saveProgress(file: BuildFile, progress: PageProgress): Promise<void> {
  const path = file.path + PROGRESS_SUFFIX;
  checkNotReplaced(file);
  await Deno.writeTextFile(`${path}-next`, JSON.stringify(progress));
  await Promise.all([file.path, `${path}-next`].map(syncPath));
  await Deno.rename(`${path}-next`, path);
  await syncPath(dirname(path));
}

function pageLoad(file: BuildFile, saved: PageProgress): AddressTableLoad {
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
        await pages.waitForWrites();
      }
      await pages.flush();
      const reached = {
        pageCount: pages.pageCount,
        trees: Object.fromEntries(
          trees.map(({ table, rootPage, builder }) => [table, { rootPage, openCells: builder.save() }]),
        ),
      };
      return (marker) => {
        committed = { ...reached, marker };
        return saveProgress(file, committed);
      };
    },
    async publish(tip, _signal, derived) {
      // If this is interrupted, the next attempt writes the same bytes.
      for (const { rootPage, builder } of trees) await pages.replacePage(rootPage, builder.finish());
      await pages.writePageCount();
      await saveProgress(file, { ...committed, pageCount: pages.pageCount, finished: true });
      return await publishFile(file, tip, derived);
    },
    [Symbol.asyncDispose]: () => pages[Symbol.asyncDispose](),
  };
}

/** Returns undefined if no progress was saved, or the file has fewer pages than the progress counts. */
function readProgress({ path }: BuildFile): PageProgress | undefined {
  if (statIfPresent(path + PROGRESS_SUFFIX) === undefined) return undefined;
  const progress: PageProgress = JSON.parse(Deno.readTextFileSync(path + PROGRESS_SUFFIX));
  if ((statIfPresent(path)?.size ?? 0) >= progress.pageCount * PAGE_BYTES) return progress;
  removeIfPresent(path + PROGRESS_SUFFIX);
}

/** Throws unless the table is a single empty b-tree of the kind that `BTreeBuilder` writes. */
function rootPageOf({ file }: SqliteDatabase, { name }: Table): number {
  const found = file.get<{ rootpage: bigint }>(
    `SELECT rootpage FROM sqlite_schema JOIN pragma_table_list USING (name), pragma_page_size, pragma_auto_vacuum
     WHERE name = ? AND wr AND ncol <= ${CELL_COLUMNS_MAX} AND page_size = ${PAGE_BYTES} AND NOT auto_vacuum
     AND NOT EXISTS (SELECT 1 FROM ${name})`,
    name,
  );
  if (found === undefined) throw new Error(`Cannot write the pages of ${name} in ${file.path}`);
  return Number(found.rootpage);
}

/** Creates the file with empty tables, and returns its initial progress. */
async function createBuildFile(file: BuildFile, buildId: string): Promise<PageProgress> {
  // Without saved progress, the contents of an existing file are unknown, so it is removed.
  if (statIfPresent(file.path)) {
    for (const suffix of ["-wal", "-journal", ""]) removeIfPresent(file.path + suffix);
  }
  await using database = await file.open();
  const trees = file.tables.map((table) => [table.name, { rootPage: rootPageOf(database, table), openCells: [] }]);
  // Leaving WAL mode moves everything from the WAL into the file.
  database.file.exec("PRAGMA journal_mode = DELETE");
  const pageCount = Number(database.file.get<{ page_count: bigint }>("PRAGMA page_count")!.page_count);
  return { marker: { buildId, nextBucket: 0, rowCount: 0 }, pageCount, trees: Object.fromEntries(trees) };
}

/** Resumes the file's load, or begins it. */
export async function openFileLoad(file: BuildFile, buildId: string): Promise<AddressTableLoad> {
  const saved = readProgress(file);
  if (saved !== undefined) return saved.finished ? finishedLoad(file, saved.marker) : pageLoad(file, saved);
  const progress = await createBuildFile(file, buildId);
  await saveProgress(file, progress);
  return pageLoad(file, progress);
}

import { dirname } from "node:path";
import { checkMayWrite, statIfPresent } from "../../base/files.ts";
import { checkLinksWork } from "../../state/disk_probe.ts";
import type { BlockEngine, BlockReader, BlockTables } from "../block_engine.ts";
import type { Table } from "../declaration.ts";
import { BLOCK_UNDO, INDEX_TIP, isBlockTable, META } from "../own_tables.ts";
import { sqlBlockEngine, sqlBlockReader } from "../sql/blocks.ts";
import type { SqlDatabase } from "../sql/database.ts";
import { SqlEngine } from "../sql/engine.ts";
import { findTables } from "../sql/find_tables.ts";
import { describeTarget, siblingPath, type SqliteTarget } from "../target.ts";
import { SqliteBlockFile } from "./blocks.ts";
import { SqliteDatabase } from "./database.ts";

/** The `by block` tables are in a file of their own, so that a rebuild can replace it whole. */
export class SqliteEngine extends SqlEngine {
  readonly name = "sqlite";
  readonly description: string;
  readonly #path: string;
  readonly #readOnly: boolean;
  #database: SqliteDatabase | undefined;
  #blocksToRead: SqliteBlockFile | undefined;

  constructor(target: SqliteTarget, networkId: string | undefined, { readOnly }: { readOnly: boolean }) {
    super(networkId);
    this.description = describeTarget(target);
    this.#path = target.path;
    this.#readOnly = readOnly;
  }

  protected get database(): SqlDatabase {
    this.#database ??= this.resources.use(new SqliteDatabase(this.#path, { readOnly: this.#readOnly, reopens: true }));
    return this.#database;
  }

  protected async databaseOf(table?: Table): Promise<SqlDatabase | undefined> {
    if (table === undefined || !isBlockTable(table)) return statIfPresent(this.#path) && this.database;
    this.#blocksToRead ??= this.#blockFile([], true);
    return await this.#blocksToRead.current();
  }

  async inspect(tables: readonly Table[]): Promise<boolean> {
    const blocks = tables.filter(isBlockTable);
    const path = blocks.length === 0 ? this.#path : this.#blockPath;
    const wanted = blocks.length === 0 ? tables : [...blocks, INDEX_TIP, BLOCK_UNDO];
    checkMayWrite(dirname(path));
    checkMayWrite(path);
    if (blocks.length > 0) checkLinksWork(dirname(path));
    if (statIfPresent(path) === undefined) return false;
    await using database = new SqliteDatabase(path, { readOnly: true });
    return (await findTables(database, [META, ...wanted])).absent.length === 0;
  }

  openBlocks({ always, more }: BlockTables): Promise<BlockEngine> {
    return Promise.resolve(sqlBlockEngine(this.#blockFile([...always, ...more], false), this.networkId));
  }

  readBlocks(tables: readonly Table[]): BlockReader {
    return sqlBlockReader(this.#blockFile(tables, true));
  }

  get #blockPath(): string {
    return siblingPath(this.#path, "index");
  }

  #blockFile(tables: readonly Table[], readOnly: boolean): SqliteBlockFile {
    return this.resources.use(new SqliteBlockFile(this.#blockPath, tables, { networkId: this.networkId, readOnly }));
  }
}

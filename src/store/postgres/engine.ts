import type { BlockEngine, BlockReader, BlockTables } from "../block_engine.ts";
import type { Table } from "../declaration.ts";
import { alwaysLoadedTables, BLOCK_UNDO, INDEX_TIP, isBlockTable, META } from "../own_tables.ts";
import type { MetaAccess } from "../sql/block_head.ts";
import { type BlockDatabase, sqlBlockEngine, sqlBlockReader } from "../sql/blocks.ts";
import type { SqlDatabase } from "../sql/database.ts";
import { SqlEngine } from "../sql/engine.ts";
import { checkReadable, findWritableTables } from "../sql/prepare.ts";
import type { PostgresTarget } from "../target.ts";
import { postgresBlocks } from "./blocks.ts";
import { PostgresDatabase } from "./database.ts";
import { lookUp } from "./lookup.ts";
import { restrictPartitions } from "./partitions.ts";
import { BRIEF_LOCK_WAIT, isLockConflict } from "./replacement.ts";

export class PostgresEngine extends SqlEngine {
  readonly name = "postgres";
  readonly description: string;
  protected readonly database: PostgresDatabase;

  constructor(target: PostgresTarget, networkId: string | undefined) {
    super(networkId);
    this.database = this.resources.use(new PostgresDatabase(target));
    this.description = this.database.description;
  }

  protected databaseOf(): Promise<SqlDatabase> {
    return Promise.resolve(this.database);
  }

  async inspect(tables: readonly Table[]): Promise<boolean> {
    const blocks = tables.filter(isBlockTable);
    const ownTables = blocks.length === 0 ? [META] : [META, INDEX_TIP, BLOCK_UNDO];
    const { absent } = await findWritableTables(this.database, [...tables, ...ownTables]);
    if (absent.length > 0) await this.database.checkMayCreate();
    await this.#blocks(blocks.filter((table) => !table.derived && !absent.includes(table))).checkCanRebuild();
    return absent.length === 0;
  }

  async openBlocks({ always, more }: BlockTables): Promise<BlockEngine> {
    await this.prepare([...always, INDEX_TIP, BLOCK_UNDO]);
    await this.#restrictOldPartitions([...always, ...more]);
    return sqlBlockEngine(this.#blocks(alwaysLoadedTables(always)), this.networkId);
  }

  readBlocks(tables: readonly Table[]): BlockReader {
    let checkedBlocks: BlockDatabase | undefined;
    const checkBlocks = async (): Promise<BlockDatabase | undefined> => {
      const { absent } = await checkReadable(this.database, [...tables, INDEX_TIP], this.networkId);
      if (absent.includes(tables[0]!) || absent.includes(INDEX_TIP)) return undefined;
      const present = tables.filter((table) => !absent.includes(table));
      if (await this.database.canRead(META.name)) {
        checkedBlocks = this.#blocks(present);
        return checkedBlocks;
      }
      // This result is not cached, since the meta table, or the right to read it, may appear at any time.
      return this.#blocks(present, (await this.database.columns(META.name)).length === 0 ? "absent" : "forbidden");
    };
    return {
      ...sqlBlockReader({
        description: this.description,
        read: async (work) => (checkedBlocks ?? await checkBlocks())?.read(work),
      }),
      lookUp: async (lookup) => checkedBlocks && await lookUp(this.database, lookup),
    };
  }

  /**
   * Builds of store format 2 granted the table's readers access to its partitions. If a long query blocks the repair,
   * the next job tries again.
   */
  async #restrictOldPartitions(tables: readonly Table[]): Promise<void> {
    for (const { name } of tables.filter(({ derived }) => !derived)) {
      if (!await this.database.canRead(name)) continue;
      await this.database.transaction(async (session) => {
        await session.query(BRIEF_LOCK_WAIT);
        await restrictPartitions(session, name);
      }).catch((error) => isLockConflict(error) ? undefined : Promise.reject(error));
    }
  }

  #blocks(tables: readonly Table[], meta: MetaAccess = "readable"): BlockDatabase {
    return postgresBlocks(this.database, tables, { networkId: this.networkId, meta });
  }
}

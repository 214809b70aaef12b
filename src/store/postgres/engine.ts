import type { BlockEngine, BlockReader, BlockTables } from "../block_engine.ts";
import type { Table } from "../declaration.ts";
import { BLOCK_HEAD, BLOCK_UNDO, isBlockTable, META, requiredTables } from "../own_tables.ts";
import type { MetaAccess } from "../sql/block_head.ts";
import { type BlockDatabase, sqlBlockEngine, sqlBlockReader } from "../sql/blocks.ts";
import type { SqlDatabase } from "../sql/database.ts";
import { SqlEngine } from "../sql/engine.ts";
import { checkReadable, findWritableTables } from "../sql/prepare.ts";
import type { PostgresTarget } from "../target.ts";
import { postgresBlocks } from "./blocks.ts";
import { PostgresDatabase } from "./database.ts";
import { lookUp } from "./lookup.ts";
import { closePartitions } from "./partitions.ts";
import { BRIEF_LOCK_WAIT, isLocked } from "./replacement.ts";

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
    const own = blocks.length === 0 ? [META] : [META, BLOCK_HEAD, BLOCK_UNDO];
    const { absent } = await findWritableTables(this.database, [...tables, ...own]);
    if (absent.length > 0) await this.database.checkMayCreate();
    await this.#blocks(blocks.filter((table) => !table.derived && !absent.includes(table))).checkCanRebuild();
    return absent.length === 0;
  }

  async openBlocks({ always, more }: BlockTables): Promise<BlockEngine> {
    await this.prepare([...always, BLOCK_HEAD, BLOCK_UNDO]);
    await this.#closeOldPartitions([...always, ...more]);
    return sqlBlockEngine(this.#blocks(requiredTables(always)), this.networkId);
  }

  readBlocks(tables: readonly Table[]): BlockReader {
    let checked: BlockDatabase | undefined;
    const find = async (): Promise<BlockDatabase | undefined> => {
      const { absent } = await checkReadable(this.database, [...tables, BLOCK_HEAD], this.networkId);
      if (absent.includes(tables[0]!) || absent.includes(BLOCK_HEAD)) return undefined;
      const present = tables.filter((table) => !absent.includes(table));
      if (await this.database.canRead(META.name)) return checked = this.#blocks(present);
      // This is not kept, since the table or the right to read it may come at any time.
      return this.#blocks(present, (await this.database.columns(META.name)).length === 0 ? "absent" : "forbidden");
    };
    return {
      ...sqlBlockReader({
        description: this.description,
        read: async (work) => (checked ?? await find())?.read(work),
      }),
      lookUp: async (lookup) => checked && await lookUp(this.database, lookup),
    };
  }

  /** Builds of format 2 gave their partitions the table's readers. If a long query is in the way, the next job tries again. */
  async #closeOldPartitions(tables: readonly Table[]): Promise<void> {
    for (const { name } of tables.filter(({ derived }) => !derived)) {
      if (!await this.database.canRead(name)) continue;
      await this.database.transaction(async (session) => {
        await session.query(BRIEF_LOCK_WAIT);
        await closePartitions(session, name);
      }).catch((error) => isLocked(error) ? undefined : Promise.reject(error));
    }
  }

  #blocks(tables: readonly Table[], meta: MetaAccess = "readable"): BlockDatabase {
    return postgresBlocks(this.database, tables, { networkId: this.networkId, meta });
  }
}

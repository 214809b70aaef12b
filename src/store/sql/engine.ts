import type { BlockEngine, BlockReader, BlockTables } from "../block_engine.ts";
import type { Table } from "../declaration.ts";
import { distinctValuesSql, type Engine, nonEmptyValues } from "../engine.ts";
import type { View, Writer } from "../view.ts";
import { claimNetwork, writeMeta } from "../own_tables.ts";
import type { SqlDatabase, SqlEngineName } from "./database.ts";
import { checkReadable, prepareTables, readMetaIfAllowed } from "./prepare.ts";
import { SqlWriter } from "./writer.ts";

const EMPTY_VIEW: View = {
  select: () => Promise.resolve([]),
  async *pages(): AsyncIterable<never> {},
  exists: () => Promise.resolve(false),
  hiddenColumns: () => Promise.resolve(undefined),
};

/** Implements the operations that SQLite and PostgreSQL share. */
export abstract class SqlEngine implements Engine {
  abstract readonly name: SqlEngineName;
  abstract readonly description: string;
  protected readonly networkId: string | undefined;
  protected readonly resources: AsyncDisposableStack = new AsyncDisposableStack();

  constructor(networkId: string | undefined) {
    this.networkId = networkId;
  }

  protected abstract get database(): SqlDatabase;
  /**
   * Returns the database that holds the table, or else the main one. Returns undefined if SQLite's file does not exist.
   */
  protected abstract databaseOf(table?: Table): Promise<SqlDatabase | undefined>;
  abstract inspect(tables: readonly Table[]): Promise<boolean>;
  abstract openBlocks(tables: BlockTables): Promise<BlockEngine>;
  abstract readBlocks(tables: readonly Table[]): BlockReader;

  get latest(): View {
    return new SqlWriter(this.database);
  }

  prepare(tables: readonly Table[]): Promise<void> {
    return prepareTables(this.database, tables, this.networkId);
  }

  async read<T>(tables: readonly Table[], work: (view: View) => Promise<T>): Promise<T> {
    const database = await this.databaseOf(tables[0]);
    if (database === undefined) return await work(EMPTY_VIEW);
    const missing = await checkReadable(database, tables, this.networkId);
    return await database.snapshot((session) => work(new SqlWriter(session, missing)));
  }

  write<T>(lock: string | undefined, work: (writer: Writer) => Promise<T>): Promise<T> {
    return this.database.transaction(async (session) => {
      const writer = new SqlWriter(session);
      // Writing a row locks it until the transaction ends.
      if (lock !== undefined) await writeMeta(writer, `${lock}.lock`, "");
      await claimNetwork(writer, this.description, this.networkId);
      return await work(writer);
    });
  }

  async meta(name: string): Promise<string | undefined> {
    const database = await this.databaseOf();
    return database && await readMetaIfAllowed(database, name);
  }

  async *distinctValues(sql: string, column: string, signal: AbortSignal): AsyncIterable<string[]> {
    // In PostgreSQL an inet that is cast to text would gain a /32.
    const asText = this.name === "postgres" ? `format('%s', ${column})` : `CAST(${column} AS text)`;
    const query = distinctValuesSql(sql, asText);
    for await (const page of this.database.readOnlyPages<{ found: string | null }>(query, signal)) {
      yield nonEmptyValues(page);
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.resources.disposeAsync();
  }
}

import { statIfPresent } from "../base/files.ts";
import type { CensusStore } from "./census_store.ts";
import { ClickHouse } from "./clickhouse.ts";
import { openClickHouseIndex } from "./clickhouse_index.ts";
import { openClickHouseIpinfo } from "./clickhouse_ipinfo.ts";
import { clickHouseIndexReader, clickHouseTableReader } from "./clickhouse_reader.ts";
import { openClickHouseCensus, openClickHouseRich } from "./clickhouse_results.ts";
import { storedNetwork as clickHouseNetwork } from "./clickhouse_tables.ts";
import { checkReadable, prepareTables, storedNetwork } from "./common_tables.ts";
import type { IndexReader, IndexStore, IndexWriter } from "./index_store.ts";
import type { IpStore } from "./ipinfo_store.ts";
import { PostgresDatabase } from "./postgres.ts";
import { postgresIndexEngine } from "./postgres_index.ts";
import type { RichStore } from "./rich_store.ts";
import { INDEX_SCHEMA } from "./schemas.ts";
import type { SqlDatabase } from "./sql.ts";
import { openSqlCensus } from "./sql_census.ts";
import { type IndexEngine, sqlIndexStore, sqlIndexView } from "./sql_index.ts";
import { openSqlIpinfo } from "./sql_ipinfo.ts";
import { openSqlRich } from "./sql_rich.ts";
import { sqlTableReader } from "./sql_tables.ts";
import { SqliteDatabase } from "./sqlite.ts";
import { SqliteIndexEngine } from "./sqlite_index.ts";
import type { TableReader } from "./table_reader.ts";
import { type ClickHouseTarget, describeTarget, siblingPath, type SqliteTarget, type StoreTarget } from "./target.ts";

const NO_TABLES = { sqlite: "", postgres: "" };

/** One network's published tables. Opening a job's port checks that job's tables and creates the absent ones. */
export interface Store extends AsyncDisposable {
  census(): Promise<CensusStore>;
  /** With no `writer`, it is opened only to audit. */
  index(writer?: IndexWriter): Promise<IndexStore>;
  rich(): Promise<RichStore>;
  ipinfo(table: string): Promise<IpStore>;
}

/** The same tables for a user who may only read. It creates nothing. */
export interface StoreReader extends AsyncDisposable {
  readonly index: IndexReader;
  readonly tables: TableReader;
}

function sqliteIndex({ path }: SqliteTarget, networkId: string, readOnly: boolean): SqliteIndexEngine {
  return new SqliteIndexEngine(siblingPath(path, "index"), networkId, { readOnly });
}

function openClickHouseStore(target: ClickHouseTarget, networkId: string): Store {
  const database = new ClickHouse(target);
  return {
    census: () => openClickHouseCensus(database, networkId),
    index: (writer) => openClickHouseIndex(database, networkId, writer),
    rich: () => openClickHouseRich(database, networkId),
    ipinfo: (table) => openClickHouseIpinfo(database, table),
    [Symbol.asyncDispose]: () => database[Symbol.asyncDispose](),
  };
}

export function openStore(target: StoreTarget, networkId: string): Store {
  if (target.engine === "clickhouse") return openClickHouseStore(target, networkId);
  const resources = new AsyncDisposableStack();
  const database = resources.use(
    target.engine === "sqlite" ? new SqliteDatabase(target.path) : new PostgresDatabase(target),
  );
  return {
    census: () => openSqlCensus(database, networkId),
    rich: () => openSqlRich(database, networkId),
    ipinfo: (table) => openSqlIpinfo(database, table),
    async index() {
      await prepareTables(database, target.engine === "sqlite" ? NO_TABLES : INDEX_SCHEMA, networkId);
      const engine = target.engine === "sqlite"
        ? resources.use(sqliteIndex(target, networkId, false))
        : postgresIndexEngine(database as PostgresDatabase, networkId);
      return sqlIndexStore(database, engine, networkId);
    },
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}

export function openStoreReader(target: StoreTarget, networkId: string): StoreReader {
  const resources = new AsyncDisposableStack();
  if (target.engine === "clickhouse") {
    const database = resources.use(new ClickHouse(target));
    return {
      tables: clickHouseTableReader(database, networkId),
      index: clickHouseIndexReader(database, networkId),
      [Symbol.asyncDispose]: () => resources.disposeAsync(),
    };
  }
  let description = describeTarget(target);
  let findDatabase: (table: string) => Promise<SqlDatabase | undefined>;
  let findEngine: () => Promise<IndexEngine | undefined>;
  if (target.engine === "sqlite") {
    const engine = resources.use(sqliteIndex(target, networkId, true));
    description = engine.description;
    findEngine = () => Promise.resolve(engine);
    let open: { readonly inode: number | null; readonly database: SqlDatabase } | undefined;
    findDatabase = async (table) => {
      if (table.startsWith("address_")) return await engine.current();
      // The file may have been restored from a backup since it was opened.
      const inode = statIfPresent(target.path)?.ino;
      if (inode === undefined) return undefined;
      if (inode !== open?.inode) {
        open = { inode, database: resources.use(new SqliteDatabase(target.path, { readOnly: true })) };
      }
      return open.database;
    };
  } else {
    const database = resources.use(new PostgresDatabase(target));
    findDatabase = () => Promise.resolve(database);
    let engine: IndexEngine | undefined;
    findEngine = async () => {
      if (engine !== undefined) return engine;
      const present = await checkReadable(database, INDEX_SCHEMA, networkId);
      if (!present.has("address_stats") || !present.has("address_index_meta")) return undefined;
      return engine = postgresIndexEngine(database, networkId, present.has("bitcensus_meta"));
    };
  }
  return {
    tables: sqlTableReader(findDatabase, networkId),
    index: {
      description,
      read: async (work) =>
        (await findEngine())?.read((session, tip) => work(sqlIndexView(session, tip, target.engine))),
    },
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}

/** The id of the network whose results a store holds, if it says. */
export async function networkOfStore(target: StoreTarget): Promise<string | undefined> {
  if (target.engine === "clickhouse") {
    await using database = new ClickHouse(target);
    return await clickHouseNetwork(database);
  }
  if (target.engine === "sqlite" && statIfPresent(target.path) === undefined) return undefined;
  await using database = target.engine === "sqlite"
    ? new SqliteDatabase(target.path, { readOnly: true })
    : new PostgresDatabase(target);
  return await storedNetwork(database);
}

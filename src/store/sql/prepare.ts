/** Checks, creates and migrates the tables of one SQL database. */
import type { Table } from "../declaration.ts";
import { META, readMeta, refuseOtherNetwork } from "../own_tables.ts";
import type { MissingSchema } from "../shape.ts";
import type { SqlDatabase } from "./database.ts";
import { findReadableTables, findTables, type TablesFound } from "./find_tables.ts";
import { SqlWriter } from "./writer.ts";

export async function findWritableTables(database: SqlDatabase, tables: readonly Table[]): Promise<TablesFound> {
  const found = await findTables(database, tables);
  await database.checkWritable(tables.filter((table) => !found.absent.includes(table)).map(({ name }) => name));
  return found;
}

export async function readMetaIfAllowed(database: SqlDatabase, name: string): Promise<string | undefined> {
  return await database.canRead(META.name) ? await readMeta(new SqlWriter(database), name) : undefined;
}

async function checkNetwork(database: SqlDatabase, networkId: string | undefined): Promise<void> {
  if (networkId !== undefined) {
    refuseOtherNetwork(database.description, await readMetaIfAllowed(database, "network"), networkId);
  }
}

/** Throws unless the store belongs to this network, and this user can read the tables as they are declared. */
export async function checkReadable(
  database: SqlDatabase,
  tables: readonly Table[],
  networkId: string | undefined,
): Promise<MissingSchema> {
  await checkNetwork(database, networkId);
  return await findReadableTables(database, tables);
}

export async function prepareTables(
  database: SqlDatabase,
  tables: readonly Table[],
  networkId: string | undefined,
): Promise<void> {
  const prepare = async (): Promise<void> => {
    await checkNetwork(database, networkId);
    const { statements } = await findWritableTables(database, [META, ...tables]);
    if (statements.length > 0) await database.define(statements);
  };
  await prepare();
  database.afterReopening?.(prepare);
}

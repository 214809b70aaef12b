/** Checks, creates and migrates the tables of one SQL database. */
import type { Table } from "../declaration.ts";
import { META, readMeta, refuseOtherNetwork } from "../own_tables.ts";
import { checkShape, type Lacking, TableError } from "../shape.ts";
import type { SqlDatabase } from "./database.ts";
import { addColumnSql, createIndexesSql, createTableSql, expectedColumns } from "./ddl.ts";
import { SqlWriter } from "./writer.ts";

export interface TablesFound extends Lacking {
  /** What would create the absent tables and migrate the others. */
  readonly statements: readonly string[];
}

/** Throws if one has another shape. */
export async function findTables(database: SqlDatabase, tables: readonly Table[]): Promise<TablesFound> {
  const { engine, description } = database;
  const [absent, statements]: [Table[], string[]] = [[], []];
  const pendingColumns = new Map<Table, string[]>();
  for (const table of tables) {
    const [found, name] = [await database.columns(table.name), database.table(table.name)];
    if (found.length === 0) {
      absent.push(table);
      statements.push(createTableSql(engine, table, name), ...createIndexesSql(table, name).values());
      continue;
    }
    const pending = checkShape(description, { table: table.name, expected: expectedColumns(engine, table), found });
    pendingColumns.set(table, pending);
    statements.push(...pending.map((column) => addColumnSql(engine, table, name, column)));
    for (const [index, sql] of createIndexesSql(table, name)) if (!await database.hasIndex(index)) statements.push(sql);
  }
  return { absent, pending: pendingColumns, statements };
}

export async function findWritableTables(database: SqlDatabase, tables: readonly Table[]): Promise<TablesFound> {
  const found = await findTables(database, tables);
  await database.checkWritable(tables.filter((table) => !found.absent.includes(table)).map(({ name }) => name));
  return found;
}

export async function metaIfReadable(database: SqlDatabase, name: string): Promise<string | undefined> {
  return await database.canRead(META.name) ? await readMeta(new SqlWriter(database), name) : undefined;
}

async function checkNetwork(database: SqlDatabase, networkId: string | undefined): Promise<void> {
  if (networkId !== undefined) {
    refuseOtherNetwork(database.description, await metaIfReadable(database, "network"), networkId);
  }
}

/** For a reader: checks the network, the shapes and the right to select. */
export async function checkReadable(
  database: SqlDatabase,
  tables: readonly Table[],
  networkId: string | undefined,
): Promise<Lacking> {
  await checkNetwork(database, networkId);
  const { absent, pending } = await findTables(database, tables);
  for (const table of tables) {
    if (absent.includes(table) || await database.canRead(table.name)) continue;
    throw new TableError(
      database.description,
      `this user may not read ${table.name}. As its owner, run: GRANT SELECT ON ${table.name} TO the user`,
    );
  }
  return { absent, pending };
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

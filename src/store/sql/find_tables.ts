/** Compares a SQL database's tables with their declarations. */
import type { Table } from "../declaration.ts";
import { checkShape, type MissingSchema, TableError } from "../shape.ts";
import type { SqlSession } from "./database.ts";
import { addColumnSql, createIndexesSql, createTableSql, expectedColumns } from "./ddl.ts";

export interface TablesFound extends MissingSchema {
  /** These statements would create the absent tables and migrate the others. */
  readonly statements: readonly string[];
}

/** Throws if a table's columns differ from its declaration. */
export async function findTables(session: SqlSession, tables: readonly Table[]): Promise<TablesFound> {
  const { engine, description } = session;
  const absent: Table[] = [];
  const statements: string[] = [];
  const pendingColumns = new Map<Table, string[]>();
  for (const table of tables) {
    const found = await session.columns(table.name);
    const name = session.table(table.name);
    if (found.length === 0) {
      absent.push(table);
      statements.push(createTableSql(engine, table, name), ...createIndexesSql(table, name).values());
      continue;
    }
    const pending = checkShape(description, { table: table.name, expected: expectedColumns(engine, table), found });
    pendingColumns.set(table, pending);
    statements.push(...pending.map((column) => addColumnSql(engine, table, name, column)));
    for (const [index, sql] of createIndexesSql(table, name)) if (!await session.hasIndex(index)) statements.push(sql);
  }
  return { absent, pending: pendingColumns, statements };
}

/** Like `findTables`, but also throws if this user may not select from a table that exists. */
export async function findReadableTables(session: SqlSession, tables: readonly Table[]): Promise<MissingSchema> {
  const { absent, pending } = await findTables(session, tables);
  for (const table of tables) {
    if (absent.includes(table) || await session.canRead(table.name)) continue;
    throw new TableError(
      session.description,
      `this user may not read ${table.name}. As its owner, run: GRANT SELECT ON ${table.name} TO the user`,
    );
  }
  return { absent, pending };
}

import { BitcensusError } from "../base/errors.ts";
import type { SqlDatabase } from "./sql.ts";

/** A file of `schema/`, in each engine's words. */
export type Schema = Readonly<Record<SqlDatabase["engine"], string>>;

export interface TableDefinition {
  readonly name: string;
  readonly statement: string;
  readonly types: ReadonlyMap<string, string>;
}

/** The schema files are the one description of each table. They keep to a column a line, so that this can read them. */
export function tablesIn(sql: string): TableDefinition[] {
  const statements = sql.replace(/ *--.*/g, "").matchAll(/CREATE TABLE IF NOT EXISTS (\w+) \(([^;]+)/g);
  return Array.from(statements, ([statement, name, body]) => ({
    name: name!,
    statement,
    types: new Map(Array.from(body!.matchAll(/^ {2}([a-z]\w*) (\w+)/gm), ([, column, type]) => [column!, type!])),
  }));
}

/** True if the table is there, false if it is absent. One of another shape is refused. */
export async function checkShape(database: SqlDatabase, table: TableDefinition): Promise<boolean> {
  const columns = await database.columns(table.name);
  if (columns.length === 0) return false;
  const problems = columns.filter(({ name, required }) => required && !table.types.has(name))
    .map(({ name }) => `${name} is unknown and needs a value`);
  for (const [name, type] of table.types) {
    const found = columns.find((column) => column.name === name);
    if (found === undefined) problems.push(`${name} is missing`);
    else if (found.type !== type) problems.push(`${name} is ${found.type}, not ${type}`);
  }
  if (problems.length === 0) return true;
  throw new BitcensusError(
    `Cannot use ${database.description}: its table ${table.name} has another shape (${problems.join("; ")}). ` +
      "It is untouched. Rename it, or run beside it with --db-schema",
  );
}

/** Those of `tables` that do not exist yet, once the rest are known to have the right shape. */
export async function absentTables(
  database: SqlDatabase,
  tables: readonly TableDefinition[],
): Promise<TableDefinition[]> {
  const absent: TableDefinition[] = [];
  for (const table of tables) if (!await checkShape(database, table)) absent.push(table);
  return absent;
}

import { BitcensusError } from "../base/errors.ts";
import type { SqlDatabase } from "./sql.ts";

/** A file of `schema/`, in each engine's words. */
export type Schema = Readonly<Record<SqlDatabase["engine"], string>>;

export interface TableDefinition {
  readonly name: string;
  readonly statement: string;
  readonly types: ReadonlyMap<string, string>;
  /** The statement that adds each column which an older table lacks. `types` has these too. */
  readonly additions: ReadonlyMap<string, string>;
}

/** The schema files are the one description of each table. They keep to a column a line, so that this can read them. */
export function tablesIn(sql: string): TableDefinition[] {
  const statements = sql.replace(/ *--.*/g, "").matchAll(/CREATE TABLE IF NOT EXISTS (\w+) \(([^;]+)/g);
  return Array.from(statements, ([statement, name, body]) => {
    const added = [
      ...sql.matchAll(new RegExp(`ALTER TABLE ${name} ADD COLUMN (?:IF NOT EXISTS )?(\\w+) (\\w+)[^;]*`, "g")),
    ];
    const columns = [...body!.matchAll(/^ {2}([a-z]\w*) (\w+)/gm), ...added];
    return {
      name: name!,
      statement,
      types: new Map(columns.map(([, column, type]) => [column!, type!])),
      additions: new Map(added.map(([addition, column]) => [column!, addition])),
    };
  });
}

export function viewsIn(sql: string): Pick<TableDefinition, "name" | "statement">[] {
  const statements = sql.matchAll(/CREATE (?:VIEW IF NOT EXISTS|OR REPLACE VIEW) (\w+) [^;]+/g);
  return Array.from(statements, ([statement, name]) => ({ name: name!, statement }));
}

export function otherShapeError(description: string, table: string, problems: readonly string[]): BitcensusError {
  return new BitcensusError(
    `Cannot use ${description}: its table ${table} has another shape (${problems.join("; ")}). ` +
      "It is untouched. Rename it, or run beside it with --db-schema",
  );
}

/** True if the table is there, false if it is absent. One of another shape is refused. */
export async function checkShape(
  database: Pick<SqlDatabase, "columns" | "description">,
  table: TableDefinition,
): Promise<boolean> {
  const columns = await database.columns(table.name);
  if (columns.length === 0) return false;
  const problems = columns.filter(({ name, required }) => required && !table.types.has(name))
    .map(({ name }) => `${name} is unknown and needs a value`);
  for (const [name, type] of table.types) {
    const found = columns.find((column) => column.name === name);
    if (found === undefined && !table.additions.has(name)) problems.push(`${name} is missing`);
    else if (found !== undefined && found.type !== type) problems.push(`${name} is ${found.type}, not ${type}`);
  }
  if (problems.length === 0) return true;
  throw otherShapeError(database.description, table.name, problems);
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

/** The statements that add the columns which the table or view `name` lacks. */
export async function pendingAdditions(
  database: Pick<SqlDatabase, "columns">,
  { name, additions }: Pick<TableDefinition, "name" | "additions">,
): Promise<string[]> {
  const present = additions.size === 0 ? [] : (await database.columns(name)).map((column) => column.name);
  return [...additions].filter(([column]) => !present.includes(column)).map(([, statement]) => statement);
}

/** Checks shapes and rights, and creates what is absent. A store that it refuses is left as it was. */
export async function defineTables(database: SqlDatabase, tables: readonly TableDefinition[]): Promise<void> {
  const absent = await absentTables(database, tables);
  for (const table of tables) if (!absent.includes(table)) await database.checkWritable(table.name);
  const statements = absent.map(({ statement }) => statement);
  for (const table of tables) statements.push(...await pendingAdditions(database, table));
  if (statements.length > 0) await database.define(statements);
}

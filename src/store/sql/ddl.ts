/** Generates a declared table's DDL for SQLite and PostgreSQL. */
import { type Column, type ColumnType, type Table, visibleColumns } from "../declaration.ts";
import type { ExpectedColumn } from "../shape.ts";
import type { SqlEngineName } from "./database.ts";

export const SQL_TYPES: Readonly<Record<ColumnType, Readonly<Record<SqlEngineName, string>>>> = {
  text: { sqlite: "text", postgres: "text" },
  int: { sqlite: "integer", postgres: "integer" },
  uint32: { sqlite: "integer", postgres: "bigint" },
  bigint: { sqlite: "integer", postgres: "bigint" },
  int128: { sqlite: "text", postgres: "numeric" },
  float: { sqlite: "real", postgres: "double precision" },
  boolean: { sqlite: "integer", postgres: "boolean" },
  time: { sqlite: "text", postgres: "timestamptz" },
  date: { sqlite: "text", postgres: "date" },
  json: { sqlite: "text", postgres: "jsonb" },
};

const NOW = { sqlite: "(strftime('%Y-%m-%dT%H:%M:%fZ'))", postgres: "now()" };

function columnSql(engine: SqlEngineName, name: string, column: Column): string {
  return [
    name,
    SQL_TYPES[column.type][engine],
    column.bytewise && engine === "postgres" && 'COLLATE "C"',
    !column.nullable && "NOT NULL",
    column.default !== undefined && `DEFAULT ${column.default === "now" ? NOW[engine] : column.default}`,
  ].filter(Boolean).join(" ");
}

/** `name` may include a schema. A bulk load passes `withKey: false`, and adds the key afterwards. */
export function createTableSql(engine: SqlEngineName, table: Table, name: string, { withKey = true } = {}): string {
  const lines = [
    ...visibleColumns(table).map(([columnName, column]) => columnSql(engine, columnName, column)),
    withKey && `PRIMARY KEY (${table.key.join(", ")})`,
    table.check !== undefined && `CHECK (${table.check})`,
  ].filter(Boolean);
  const options = engine === "sqlite" && table.sqliteOptions !== undefined ? ` ${table.sqliteOptions}` : "";
  return `CREATE TABLE IF NOT EXISTS ${name} (\n  ${lines.join(",\n  ")}\n)${options}`;
}

/** Returns each CREATE INDEX statement by its index's name. `name` is the table's name, and may include a schema. */
export function createIndexesSql(table: Table, name: string): Map<string, string> {
  return new Map(
    Object.entries(table.indexes ?? {}).map(([suffix, columns]) => {
      const index = `${table.name}_${suffix}`;
      return [index, `CREATE INDEX IF NOT EXISTS ${index} ON ${name} (${columns.join(", ")})`];
    }),
  );
}

export function addColumnSql(engine: SqlEngineName, table: Table, name: string, column: string): string {
  const ifAbsent = engine === "postgres" ? " IF NOT EXISTS" : "";
  return `ALTER TABLE ${name} ADD COLUMN${ifAbsent} ${columnSql(engine, column, table.columns[column]!)}`;
}

export function expectedColumns(engine: SqlEngineName, table: Table): ExpectedColumn[] {
  return visibleColumns(table).map(([name, { type, since }]) => ({
    name,
    type: SQL_TYPES[type][engine],
    added: Boolean(since),
  }));
}

/** Carries what the operator has added to a SQLite file over to the file that replaces it. */
import { setMode } from "../../base/files.ts";
import { RebuildRefusedError } from "../block_engine.ts";
import { printable } from "../../base/text.ts";
import type { Table } from "../declaration.ts";
import type { SqliteDatabase } from "./database.ts";

/** Throws if the live file holds data that its replacement, which has only `tables`, would lack. */
export async function checkReplaceable(live: SqliteDatabase, tables: readonly Table[]): Promise<void> {
  const columns = await live.query<{ table_name: string; name: string }>(
    `SELECT tables.name AS table_name, columns.name FROM sqlite_schema AS tables, pragma_table_xinfo(tables.name) AS columns
     WHERE tables.type = 'table' AND tables.name NOT LIKE 'sqlite!_%' ESCAPE '!'`,
  );
  // Store format 1 also created an empty job_heartbeats table in this file.
  const lost = new Set(
    columns.filter(({ table_name }) => table_name !== "job_heartbeats").flatMap(({ table_name, name }) => {
      const table = tables.find((each) => each.name === table_name);
      if (table === undefined) return `table ${table_name}`;
      return name in table.columns ? [] : `column ${name}`;
    }),
  );
  if (lost.size === 0) return;
  throw new RebuildRefusedError(
    `A full build could not replace ${live.description}: its added ${printable([...lost].join(", "))} would be lost. ` +
      "Move that to another file, or build beside it with --db-schema",
  );
}

/** Copies the added indexes, views and triggers, and the file's permissions. */
export async function copyAdditions(live: SqliteDatabase, replacement: SqliteDatabase): Promise<void> {
  const listing = "SELECT name, sql FROM sqlite_schema WHERE type <> 'table' AND sql IS NOT NULL ORDER BY rowid";
  const copied = new Set((await replacement.query<{ name: string }>(listing)).map(({ name }) => name));
  const additions = await live.query<{ name: string; sql: string }>(listing);
  await replacement.define(additions.filter(({ name }) => !copied.has(name)).map(({ sql }) => sql));
  setMode(replacement.file.path, Deno.statSync(live.file.path).mode!);
}

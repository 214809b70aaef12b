import { PUBLISHED_TABLES, selectAll, typedRow } from "./catalog.ts";
import { refuseOtherNetwork, storedNetwork } from "./common_tables.ts";
import type { SqlDatabase, SqlSession } from "./sql.ts";
import type { TableReader, TableView } from "./table_reader.ts";
import { checkShape, tablesIn } from "./tables.ts";

export function sqlTableView(session: SqlSession | undefined, present: ReadonlySet<string>): TableView {
  return {
    async *pages(name) {
      if (!present.has(name)) return;
      const table = PUBLISHED_TABLES.get(name)!;
      for await (const page of session!.pages(selectAll(table))) yield page.map((row) => typedRow(table, row));
    },
    async rows<Row>(name: string, options = {}) {
      const table = PUBLISHED_TABLES.get(name)!;
      const rows = present.has(name) ? await session!.query(selectAll(table, options)) : [];
      return rows.map((row) => typedRow(table, row) as Row);
    },
  };
}

/** `find` gives the database that holds a table, or undefined for a SQLite file that is not there yet. */
export function sqlTableReader(
  find: (table: string) => Promise<SqlDatabase | undefined>,
  networkId: string,
): TableReader {
  return {
    async read(tables, work) {
      const database = await find(tables[0]!);
      const present = new Set<string>();
      if (database === undefined) return await work(sqlTableView(undefined, present));
      refuseOtherNetwork(database.description, await storedNetwork(database), networkId);
      for (const name of tables) {
        const definition = tablesIn(PUBLISHED_TABLES.get(name)!.schema[database.engine]).find((table) =>
          table.name === name
        )!;
        if (await checkShape(database, definition)) present.add(name);
      }
      return await database.snapshot(async (session) => {
        // Before the snapshot is taken, or a rebuild's swap could leave it an empty table.
        if (database.engine === "postgres" && present.has("address_stats")) {
          await session.query("LOCK TABLE address_stats IN ACCESS SHARE MODE");
        }
        return await work(sqlTableView(session, present));
      });
    },
  };
}

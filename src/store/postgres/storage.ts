/** Creates a build's tables and keys with the tablespaces and settings of the live ones. */
import type { Table } from "../declaration.ts";
import type { SqlSession } from "../sql/database.ts";
import { createTableSql } from "../sql/ddl.ts";
import { queryCatalog, TABLE_AND_PARTITION_IDS, WITH_LIVE_TABLE } from "./live_table.ts";
import { KEY_COLLATIONS_USED_BY_VIEWS } from "./obstacles.ts";

/** Sets the tablespace for whatever the transaction creates next. An `oid` of 0 means the default tablespace. */
export async function useTablespace(session: SqlSession, oid: number): Promise<void> {
  await session.query("SET LOCAL default_tablespace TO DEFAULT");
  await session.query("SELECT set_config('default_tablespace', spcname, true) FROM pg_tablespace WHERE oid = $1", [
    oid,
  ]);
}

/** Returns the tablespaces that hold the live table's rows and its primary key, partitions included. */
async function tablespacesOf(session: SqlSession, { name }: Table): Promise<{ rows: number; key: number }> {
  const [found] = await session.query<{ rows: number; key: number | null }>(
    `${WITH_LIVE_TABLE} SELECT (SELECT max(reltablespace) FROM pg_class WHERE oid IN (${TABLE_AND_PARTITION_IDS})) AS rows,
       (SELECT max(reltablespace) FROM pg_class JOIN pg_index ON oid = indexrelid
        WHERE indisprimary AND indrelid IN (${TABLE_AND_PARTITION_IDS})) AS key`,
    [session.table(name)],
  );
  return { rows: found!.rows, key: found!.key ?? 0 };
}

/** Creates an empty table with no key, in the live table's tablespace. `layout` is appended to the CREATE TABLE. */
export async function createEmptyTable(session: SqlSession, table: Table, name: string, layout = ""): Promise<void> {
  await useTablespace(session, (await tablespacesOf(session, table)).rows);
  await session.query(`${createTableSql("postgres", table, session.table(name), { withKey: false })} ${layout}`);
}

export async function addPrimaryKey(session: SqlSession, table: Table, name: string): Promise<void> {
  const collations =
    `SELECT format('ALTER %I TYPE text COLLATE %s', attname, attcollation::regcollation) FROM ${KEY_COLLATIONS_USED_BY_VIEWS}`;
  for (const change of await queryCatalog(session, table.name, [collations])) {
    await session.query(`ALTER TABLE ${session.table(name)} ${change}`);
  }
  await useTablespace(session, (await tablespacesOf(session, table)).key);
  await session.query(
    `ALTER TABLE ${session.table(name)} ADD CONSTRAINT ${name}_pkey PRIMARY KEY (${table.key.join(", ")})`,
  );
}

/** Copies storage parameters, such as those for autovacuum. A partitioned table has them on its partitions. */
export async function copyStorageParameters(session: SqlSession, table: Table, name: string): Promise<void> {
  const parameters = `SELECT array_to_string(reloptions, ', ') FROM pg_class
    WHERE oid IN (${TABLE_AND_PARTITION_IDS}) AND reloptions IS NOT NULL ORDER BY oid LIMIT 1`;
  for (const list of await queryCatalog(session, table.name, [parameters])) {
    await session.query(`ALTER TABLE ${session.table(name)} SET (${list})`);
  }
}

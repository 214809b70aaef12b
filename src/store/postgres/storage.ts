/** Makes a build's tables and keys where the live ones are, and as they are. */
import type { Table } from "../declaration.ts";
import type { SqlSession } from "../sql/database.ts";
import { createTableSql } from "../sql/ddl.ts";
import { ALL_IDS, LIVE, texts } from "./live_table.ts";
import { COLLATIONS_THAT_VIEWS_HOLD } from "./obstacles.ts";

/** For what the transaction creates next. 0 is the default one. */
export async function useTablespace(session: SqlSession, oid: number): Promise<void> {
  await session.query("SET LOCAL default_tablespace TO DEFAULT");
  await session.query("SELECT set_config('default_tablespace', spcname, true) FROM pg_tablespace WHERE oid = $1", [
    oid,
  ]);
}

/** Of the live table or its partitions, and of their keys. */
async function tablespacesOf(session: SqlSession, { name }: Table): Promise<{ rows: number; key: number }> {
  const [found] = await session.query<{ rows: number; key: number | null }>(
    `${LIVE} SELECT (SELECT max(reltablespace) FROM pg_class WHERE oid IN (${ALL_IDS})) AS rows,
       (SELECT max(reltablespace) FROM pg_class JOIN pg_index ON oid = indexrelid
        WHERE indisprimary AND indrelid IN (${ALL_IDS})) AS key`,
    [session.table(name)],
  );
  return { rows: found!.rows, key: found!.key ?? 0 };
}

/** An empty table with no key. `layout` ends the statement. */
export async function createLike(session: SqlSession, table: Table, name: string, layout = ""): Promise<void> {
  await useTablespace(session, (await tablespacesOf(session, table)).rows);
  await session.query(`${createTableSql("postgres", table, session.table(name), { withKey: false })} ${layout}`);
}

export async function addKey(session: SqlSession, table: Table, name: string): Promise<void> {
  const collations =
    `SELECT format('ALTER %I TYPE text COLLATE %s', attname, attcollation::regcollation) FROM ${COLLATIONS_THAT_VIEWS_HOLD}`;
  for (const change of await texts(session, table.name, [collations])) {
    await session.query(`ALTER TABLE ${session.table(name)} ${change}`);
  }
  await useTablespace(session, (await tablespacesOf(session, table)).key);
  await session.query(
    `ALTER TABLE ${session.table(name)} ADD CONSTRAINT ${name}_pkey PRIMARY KEY (${table.key.join(", ")})`,
  );
}

/** Such as settings for autovacuum, which a partitioned table has on its partitions. */
export async function copyParameters(session: SqlSession, table: Table, name: string): Promise<void> {
  const parameters = `SELECT array_to_string(reloptions, ', ') FROM pg_class
    WHERE oid IN (${ALL_IDS}) AND reloptions IS NOT NULL ORDER BY oid LIMIT 1`;
  for (const list of await texts(session, table.name, [parameters])) {
    await session.query(`ALTER TABLE ${session.table(name)} SET (${list})`);
  }
}

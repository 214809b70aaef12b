/** Replaces a live table with a newly loaded one, and carries over what the operator has attached to it. */
import type { Table } from "../declaration.ts";
import type { SqlSession } from "../sql/database.ts";
import {
  ADDED_INDEXES,
  DEPENDENT_RELATIONS,
  LIVE_COLUMNS,
  PUBLICATIONS,
  queryCatalog,
  roleNameSql,
  WITH_LIVE_TABLE,
} from "./live_table.ts";
import { checkSwappable } from "./obstacles.ts";
import { restrictPartitions } from "./partitions.ts";
import { useTablespace } from "./storage.ts";

/** Each query generates statements that run, in this order, once the replacement has the live table's name. */
const RESTORE_BEFORE_DROP: readonly string[] = [
  "SELECT format('ALTER TABLE %s OWNER TO %s', id, relowner::regrole) FROM live",
  `SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, columns, id, ${roleNameSql("grantee")},
                 CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
   FROM (SELECT id, '' AS columns, relacl AS acl FROM live
         UNION ALL SELECT id, format('(%I)', attname), attacl FROM ${LIVE_COLUMNS}) AS granted, aclexplode(acl)`,
  // A view follows a renamed table, so each view is redefined once the name refers to the new table.
  `SELECT format('CREATE OR REPLACE VIEW %s %s AS %s', oid::regclass,
                 'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(oid))
   FROM (${DEPENDENT_RELATIONS}) AS views`,
];

/** These statements reuse names that the old table holds, so they run after it is dropped. */
const RESTORE_AFTER_DROP: readonly string[] = [
  `SELECT format('ALTER INDEX %s.%I RENAME TO %I', relnamespace::regnamespace, temporary_name, index_name)
   FROM live, (${ADDED_INDEXES}) AS indexes`,
  `SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', id, conname, pg_get_constraintdef(pg_constraint.oid))
   FROM pg_constraint JOIN live ON conrelid = id WHERE contype IN ('c', 'u', 'x', 'f')`,
  `SELECT format('ALTER TABLE %s ALTER %I SET DEFAULT %s', id, attname, pg_get_expr(adbin, id))
   FROM ${LIVE_COLUMNS} JOIN pg_attrdef ON adrelid = id AND adnum = attnum`,
  `SELECT format('CREATE POLICY %I ON %s AS %s FOR %s TO %s %s %s', policyname, id, permissive, cmd,
                 (SELECT string_agg(quote_ident(role), ', ') FROM unnest(roles) AS role),
                 'USING (' || qual || ')', 'WITH CHECK (' || with_check || ')')
   FROM pg_policies JOIN live ON format('%I.%I', schemaname, tablename) = format('%s.%I', relnamespace::regnamespace, relname)`,
  "SELECT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', id) FROM live WHERE relrowsecurity",
  "SELECT format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', id) FROM live WHERE relforcerowsecurity",
  "SELECT pg_get_triggerdef(pg_trigger.oid) FROM pg_trigger JOIN live ON tgrelid = id WHERE NOT tgisinternal",
  `SELECT format('ALTER TABLE %s %s TRIGGER %I', id,
                 CASE tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA' END, tgname)
   FROM pg_trigger JOIN live ON tgrelid = id WHERE NOT tgisinternal AND tgenabled <> 'O'`,
  "SELECT pg_get_ruledef(pg_rewrite.oid) FROM pg_rewrite JOIN live ON ev_class = id",
  "SELECT pg_get_statisticsobjdef(pg_statistic_ext.oid) FROM pg_statistic_ext JOIN live ON stxrelid = id",
  `SELECT format('ALTER TABLE %s REPLICA IDENTITY %s', id, CASE relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING'
     ELSE (SELECT format('USING INDEX %I', relname) FROM pg_class WHERE oid IN (
       SELECT indexrelid FROM pg_index WHERE indrelid = id AND indisreplident)) END) FROM live WHERE relreplident <> 'd'`,
  // Column lists and row filters came with PostgreSQL 15, so they are read by way of JSON, where older servers lack
  // them.
  `SELECT format('ALTER PUBLICATION %I ADD TABLE %s %s %s', pubname, id,
     (SELECT '(' || string_agg(quote_ident(name), ', ') || ')' FROM jsonb_array_elements_text(published -> 'attnames') AS name
      WHERE to_jsonb(pg_publication_rel) ->> 'prattrs' IS NOT NULL),
     'WHERE (' || (published ->> 'rowfilter') || ')')
   FROM ${PUBLICATIONS} LEFT JOIN LATERAL (
     SELECT to_jsonb(listed) AS published FROM pg_publication_tables AS listed
     WHERE listed.pubname = pg_publication.pubname AND tablename = relname AND quote_ident(schemaname) = relnamespace::regnamespace::text
   ) AS details ON true`,
  `SELECT format('COMMENT ON %s %s%s IS %L', CASE objsubid WHEN 0 THEN 'TABLE' ELSE 'COLUMN' END, id,
                 (SELECT format('.%I', attname) FROM pg_attribute WHERE attrelid = id AND attnum = objsubid), description)
   FROM pg_description JOIN live ON objoid = id AND classoid = 'pg_class'::regclass`,
];

/**
 * Builds the live table's added indexes on its replacement. This is slow, so call it before `swapIn` locks readers out.
 */
export async function copyIndexes(session: SqlSession, table: string, replacement: string): Promise<void> {
  const indexes = await session.query<
    { temporary_name: string; indisunique: boolean; definition: string; tablespace: number }
  >(
    `${WITH_LIVE_TABLE} ${ADDED_INDEXES}`,
    [session.table(table)],
  );
  for (const { temporary_name, indisunique, definition, tablespace } of indexes) {
    await useTablespace(session, tablespace);
    const kind = indisunique ? "UNIQUE INDEX" : "INDEX";
    await session.query(`CREATE ${kind} IF NOT EXISTS ${temporary_name} ON ${session.table(replacement)}${definition}`);
  }
}

/** Puts `replacement` in the place of the declared table. The caller must be in a transaction. */
export async function swapIn(
  session: SqlSession,
  declared: Table,
  replacement: string,
): Promise<void> {
  const table = declared.name;
  await session.query(`LOCK TABLE ${session.table(table)} IN ACCESS EXCLUSIVE MODE`);
  await checkSwappable(session, declared);
  await copyIndexes(session, table, replacement);
  const statements = [
    // ALTER DEFAULT PRIVILEGES may have opened the new table to roles that the live one is closed to.
    ...await queryCatalog(session, replacement, [
      `SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', id, ${roleNameSql("grantee")}) FROM live, aclexplode(relacl)
       WHERE grantee <> relowner`,
    ]),
    `ALTER TABLE ${session.table(table)} RENAME TO ${table}_replaced`,
    `ALTER TABLE ${session.table(replacement)} RENAME TO ${table}`,
    ...await queryCatalog(session, table, RESTORE_BEFORE_DROP),
    `DROP TABLE ${session.table(`${table}_replaced`)}`,
    `ALTER INDEX ${session.table(`${replacement}_pkey`)} RENAME TO ${table}_pkey`,
    ...await queryCatalog(session, table, RESTORE_AFTER_DROP),
  ];
  for (const statement of statements) await session.query(statement);
  await restrictPartitions(session, table);
}

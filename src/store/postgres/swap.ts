/** Replaces a live table with a newly loaded one, and carries over what the operator has attached to it. */
import { RebuildRefusedError } from "../block_engine.ts";
import type { SqlSession } from "../sql/database.ts";
import { RANGE_CHECK } from "./partitions.ts";

// In each query `live` is the table's row of pg_class. Statements name it as the replacement will be named.
const LIVE = "WITH live AS (SELECT oid::regclass AS id, * FROM pg_class WHERE oid = $1::regclass)";
const ROLE = (oid: string): string => `CASE ${oid} WHEN 0 THEN 'PUBLIC' ELSE ${oid}::regrole::text END`;
const COLUMNS = "pg_attribute JOIN live ON attrelid = live.id AND attnum > 0 AND NOT attisdropped";

const DEPENDENT_RELATIONS = `
  SELECT * FROM pg_class WHERE oid IN (
    SELECT ev_class FROM live, pg_rewrite JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
    WHERE refobjid = live.id AND ev_class <> refobjid)`;

const PUBLICATIONS = "pg_publication_rel JOIN pg_publication ON prpubid = pg_publication.oid JOIN live ON prrelid = id";

/** Indexes that back no constraint. Each is built on the replacement under a temporary name. */
const ADDED_INDEXES = `
  SELECT pg_index.*, added.relname AS index_name, 'bitcensus_next_' || indexrelid AS temporary_name
  FROM live, pg_index JOIN pg_class AS added ON added.oid = indexrelid
  WHERE indrelid = live.id AND indisvalid AND indexrelid NOT IN (SELECT conindid FROM pg_constraint WHERE conrelid = live.id)`;

/** Each gives statements to run, in this order, once the replacement has the live table's name. */
const CARRIED: readonly string[] = [
  "SELECT format('ALTER TABLE %s OWNER TO %s', id, relowner::regrole) FROM live",
  `SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, columns, id, ${ROLE("grantee")},
                 CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
   FROM (SELECT id, '' AS columns, relacl AS acl FROM live
         UNION ALL SELECT id, format('(%I)', attname), attacl FROM ${COLUMNS}) AS granted, aclexplode(acl)`,
  // A view follows a renamed table, so each is defined again once the name means the new one.
  `SELECT format('CREATE OR REPLACE VIEW %s %s AS %s', oid::regclass,
                 'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(oid))
   FROM (${DEPENDENT_RELATIONS}) AS views`,
];

/** These reuse names that the old table holds, so they run once it is dropped. */
const CARRIED_AFTER_DROP: readonly string[] = [
  `SELECT format('ALTER INDEX %s.%I RENAME TO %I', relnamespace::regnamespace, temporary_name, index_name)
   FROM live, (${ADDED_INDEXES}) AS indexes`,
  `SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', id, conname, pg_get_constraintdef(pg_constraint.oid))
   FROM pg_constraint JOIN live ON conrelid = id WHERE contype IN ('c', 'u', 'x', 'f')`,
  `SELECT format('ALTER TABLE %s ALTER %I SET DEFAULT %s', id, attname, pg_get_expr(adbin, id))
   FROM ${COLUMNS} JOIN pg_attrdef ON adrelid = id AND adnum = attnum`,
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
  // Column lists and row filters came with PostgreSQL 15, so they are read by way of JSON, where older servers lack them.
  `SELECT format('ALTER PUBLICATION %I ADD TABLE %s %s %s', pubname, id,
     (SELECT '(' || string_agg(quote_ident(name), ', ') || ')' FROM jsonb_array_elements_text(published -> 'attnames') AS name
      WHERE to_jsonb(pg_publication_rel) ->> 'prattrs' IS NOT NULL),
     'WHERE (' || (published ->> 'rowfilter') || ')')
   FROM ${PUBLICATIONS} LEFT JOIN LATERAL (
     SELECT to_jsonb(listed) AS published FROM pg_publication_tables AS listed
     WHERE listed.pubname = pg_publication.pubname AND tablename = relname AND quote_ident(schemaname) = relnamespace::regnamespace::text
   ) AS details ON true`,
  "SELECT format('ALTER TABLE %s SET (%s)', id, array_to_string(reloptions, ', ')) FROM live WHERE reloptions IS NOT NULL",
  `SELECT format('COMMENT ON %s %s%s IS %L', CASE objsubid WHEN 0 THEN 'TABLE' ELSE 'COLUMN' END, id,
                 (SELECT format('.%I', attname) FROM pg_attribute WHERE attrelid = id AND attnum = objsubid), description)
   FROM pg_description JOIN live ON objoid = id AND classoid = 'pg_class'::regclass`,
];

const OBSTACLES: readonly string[] = [
  `SELECT format('this user does not own %s', oid::regclass) FROM (
     SELECT oid, relowner FROM live UNION ALL SELECT oid, relowner FROM (${DEPENDENT_RELATIONS}) AS views) AS owned
   WHERE NOT pg_has_role(relowner, 'USAGE')`,
  `SELECT format('this user does not own the publication %I, which lists it', pubname) FROM ${PUBLICATIONS}
   WHERE NOT pg_has_role(pubowner, 'USAGE')`,
  `SELECT format('this user may not create tables in the schema %s', relnamespace::regnamespace) FROM live
   WHERE NOT has_schema_privilege(relnamespace, 'CREATE')`,
  `SELECT format('%s %s depends on it', CASE relkind WHEN 'm' THEN 'the materialized view' ELSE 'a rule of' END, oid::regclass)
   FROM (${DEPENDENT_RELATIONS}) AS views WHERE relkind <> 'v'`,
  "SELECT format('a foreign key of %s points to it', conrelid::regclass) FROM pg_constraint JOIN live ON confrelid = id",
  `SELECT DISTINCT format('%s depends on it', pg_describe_object(classid, objid, objsubid)) FROM pg_depend, live
   WHERE deptype = 'n' AND (refobjid = reltype AND refclassid = 'pg_type'::regclass OR refobjid = id AND (
     classid = 'pg_proc'::regclass OR classid = 'pg_policy'::regclass AND objid IN (SELECT oid FROM pg_policy WHERE polrelid <> id)))`,
  `SELECT DISTINCT 'it is partitioned, or inherits or is inherited' FROM pg_inherits, live WHERE id = inhrelid
   OR id = inhparent AND inhrelid NOT IN (SELECT conrelid FROM pg_constraint WHERE conname = '${RANGE_CHECK}')`,
];

/** What a partitioned table cannot have, or would treat differently. A table that has any is rebuilt as a single one. */
const PARTITION_OBSTACLES: readonly string[] = [
  `SELECT DISTINCT 'a publication' FROM live, pg_publication_tables
   WHERE (SELECT pg_class.oid FROM pg_class JOIN pg_namespace ON relnamespace = pg_namespace.oid
          WHERE nspname = schemaname AND relname = tablename) IN (SELECT id UNION SELECT relid FROM pg_partition_tree(id))`,
  `SELECT DISTINCT 'a unique index' FROM (${ADDED_INDEXES}) AS indexes WHERE indisunique`,
  `SELECT DISTINCT 'a constraint' FROM pg_constraint JOIN live ON conrelid = id
   WHERE contype IN ('u', 'x', 'f') OR contype = 'c' AND connoinherit`,
  "SELECT DISTINCT 'a trigger' FROM pg_trigger JOIN live ON tgrelid = id WHERE NOT tgisinternal",
  "SELECT 'a replica identity' FROM live WHERE relreplident <> 'd'",
  "SELECT 'a storage parameter' FROM live WHERE reloptions IS NOT NULL",
  "SELECT 'row security' FROM live WHERE relrowsecurity",
];

const PARTITIONS = "live, (SELECT inhrelid::regclass AS part FROM pg_inherits JOIN live ON inhparent = id) AS parts";

/** Partitions get their parent's owner, and its readers: pg_dump reads each one by name. */
const PASSED_TO_PARTITIONS: readonly string[] = [
  `SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', part, ${ROLE("grantee")})
   FROM ${PARTITIONS} JOIN pg_class AS own ON own.oid = part, aclexplode(own.relacl) WHERE grantee <> own.relowner`,
  `SELECT format('ALTER TABLE %s OWNER TO %s', part, relowner::regrole) FROM ${PARTITIONS}`,
  `SELECT format('GRANT SELECT ON %s TO %s', part, ${ROLE("grantee")}) FROM ${PARTITIONS}, aclexplode(relacl)
   WHERE privilege_type = 'SELECT'`,
];

async function texts(session: SqlSession, table: string, queries: readonly string[]): Promise<string[]> {
  const found: string[] = [];
  for (const query of queries) {
    const rows = await session.query(`${LIVE} ${query}`, [session.table(table)]);
    found.push(...rows.map((row) => Object.values(row)[0] as string));
  }
  return found;
}

/** Throws if replacing the table would fail, or lose something. `columns` are those that the replacement has. */
export async function checkSwappable(session: SqlSession, table: string, columns: readonly string[]): Promise<void> {
  const present = await texts(session, table, [`SELECT attname::text FROM ${COLUMNS}`]);
  const obstacles = [
    ...await texts(session, table, OBSTACLES),
    ...present.filter((name) => !columns.includes(name)).map((name) => `its added column ${name} would be lost`),
  ];
  if (obstacles.length === 0) return;
  throw new RebuildRefusedError(
    `A full build could not replace ${table}: ${
      obstacles.join("; ")
    }. Change that, or build beside it with --db-schema`,
  );
}

export function partitionObstacles(session: SqlSession, table: string): Promise<string[]> {
  return texts(session, table, PARTITION_OBSTACLES);
}

/** Builds the live table's added indexes on its replacement. This is slow, so call it before `swapIn` locks readers out. */
export async function copyIndexes(session: SqlSession, table: string, replacement: string): Promise<void> {
  const indexes = await session.query<{ temporary_name: string; indisunique: boolean; definition: string }>(
    `${LIVE} SELECT temporary_name, indisunique, substr(whole, strpos(whole, ' USING ')) AS definition
     FROM (${ADDED_INDEXES}) AS indexes, pg_get_indexdef(indexrelid) AS whole`,
    [session.table(table)],
  );
  for (const { temporary_name, indisunique, definition } of indexes) {
    const kind = indisunique ? "UNIQUE INDEX" : "INDEX";
    await session.query(`CREATE ${kind} IF NOT EXISTS ${temporary_name} ON ${session.table(replacement)}${definition}`);
  }
}

/**
 * Puts `replacement` in the place of `table`. Call it in a transaction. Returns the publications that list the table:
 * their subscribers are not sent the new rows.
 */
export async function swapIn(
  session: SqlSession,
  { table, replacement, columns }: { table: string; replacement: string; columns: readonly string[] },
): Promise<string[]> {
  await session.query(`LOCK TABLE ${session.table(table)} IN ACCESS EXCLUSIVE MODE`);
  await checkSwappable(session, table, columns);
  await copyIndexes(session, table, replacement);
  const publications = await texts(session, table, [`SELECT pubname::text FROM ${PUBLICATIONS}`]);
  const statements = [
    // ALTER DEFAULT PRIVILEGES may have opened the new table to roles that the live one is closed to.
    ...await texts(session, replacement, [
      `SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', id, ${ROLE("grantee")}) FROM live, aclexplode(relacl)
       WHERE grantee <> relowner`,
    ]),
    `ALTER TABLE ${session.table(table)} RENAME TO ${table}_replaced`,
    `ALTER TABLE ${session.table(replacement)} RENAME TO ${table}`,
    ...await texts(session, table, CARRIED),
    `DROP TABLE ${session.table(`${table}_replaced`)}`,
    `ALTER INDEX ${session.table(`${replacement}_pkey`)} RENAME TO ${table}_pkey`,
    ...await texts(session, table, CARRIED_AFTER_DROP),
  ];
  for (const statement of statements) await session.query(statement);
  for (const statement of await texts(session, table, PASSED_TO_PARTITIONS)) await session.query(statement);
  return publications;
}

/** Finds what would keep a rebuild from replacing a table, or from partitioning it. */
import { RebuildRefusedError } from "../block_engine.ts";
import { type Table, visibleColumns } from "../declaration.ts";
import type { SqlSession } from "../sql/database.ts";
import {
  ADDED_INDEXES,
  DEPENDENT_RELATIONS,
  LIVE_COLUMNS,
  PARTITION_IDS,
  PUBLICATIONS,
  queryCatalog,
  TABLE_AND_PARTITION_IDS,
} from "./live_table.ts";
import { RANGE_CHECK } from "./partitions.ts";

const PUBLISHED_TABLES = `pg_publication_tables WHERE format('%I.%I', schemaname, tablename) IN (
  SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class WHERE oid IN (${TABLE_AND_PARTITION_IDS}))`;
/** A view cannot change a column's collation, so the replacement must keep these. The predecessor's table has one. */
export const KEY_COLLATIONS_USED_BY_VIEWS = `${LIVE_COLUMNS} AND attcollation NOT IN (0, '"C"'::regcollation)
  WHERE EXISTS (${DEPENDENT_RELATIONS})
    AND attnum IN (SELECT unnest(indkey) FROM pg_index WHERE indrelid = live.id AND indisprimary)`;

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
  // Subscribers are not sent the loaded rows, so they would apply later blocks to old rows. A slot shows that one
  // exists.
  `SELECT DISTINCT format('the publication %I would leave its subscribers with the old rows (drop the subscriptions, and make them again after the build)', pubname)
   FROM ${PUBLISHED_TABLES} AND EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database())`,
  `SELECT DISTINCT 'a partition has a trigger or a constraint of its own' FROM (
     SELECT tgrelid AS id FROM pg_trigger WHERE NOT tgisinternal AND tgparentid = 0 UNION
     SELECT conrelid FROM pg_constraint WHERE conislocal AND contype IN ('c', 'u', 'x', 'f') AND conname <> '${RANGE_CHECK}'
   ) AS attached WHERE id IN (${PARTITION_IDS})`,
  `SELECT 'its partitions are in several tablespaces' FROM pg_class WHERE oid IN (${PARTITION_IDS})
   HAVING count(DISTINCT reltablespace) > 1`,
];

/**
 * A partitioned table cannot have these, or would treat them differently. A table with any is rebuilt unpartitioned.
 */
const PARTITION_OBSTACLES: readonly string[] = [
  `SELECT DISTINCT 'a publication' FROM ${PUBLISHED_TABLES}`,
  `SELECT DISTINCT 'a unique index' FROM (${ADDED_INDEXES}) AS indexes WHERE indisunique`,
  `SELECT DISTINCT 'a constraint' FROM pg_constraint JOIN live ON conrelid = id
   WHERE contype IN ('u', 'x', 'f') OR contype = 'c' AND connoinherit`,
  "SELECT DISTINCT 'a trigger' FROM pg_trigger JOIN live ON tgrelid = id WHERE NOT tgisinternal",
  "SELECT 'a replica identity' FROM live WHERE relreplident <> 'd'",
  "SELECT 'a storage parameter' FROM live WHERE reloptions IS NOT NULL",
  "SELECT 'row security' FROM live WHERE relrowsecurity",
  `SELECT 'a view' FROM ${KEY_COLLATIONS_USED_BY_VIEWS}`,
];

/** Throws if replacing the table would fail, or lose something. */
export async function checkSwappable(session: SqlSession, declared: Table): Promise<void> {
  const table = declared.name;
  const columns = visibleColumns(declared).map(([name]) => name);
  const present = await queryCatalog(session, table, [`SELECT attname::text FROM ${LIVE_COLUMNS}`]);
  const obstacles = [
    ...await queryCatalog(session, table, OBSTACLES),
    ...present.filter((name) => !columns.includes(name)).map((name) => `its added column ${name} would be lost`),
  ];
  if (obstacles.length > 0) throw rebuildRefusedError(table, obstacles.join("; "));
}

export function rebuildRefusedError(table: string, why: string): RebuildRefusedError {
  return new RebuildRefusedError(
    `A full build could not replace ${table}: ${why}. Change that, or build beside it with --db-schema`,
  );
}

export function partitionObstacles(session: SqlSession, table: string): Promise<string[]> {
  return queryCatalog(session, table, PARTITION_OBSTACLES);
}

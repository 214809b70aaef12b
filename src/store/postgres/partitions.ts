/** A build loads each key range as a partition of its own, so that several connections can load and index at once. */
import type { KeyRange } from "../block_engine.ts";
import type { Table } from "../declaration.ts";
import type { SqlSession } from "../sql/database.ts";
import { quoteLiteral } from "./client.ts";
import { PARTITION_IDS, queryCatalog, roleNameSql } from "./live_table.ts";

/** A statement on the whole table locks each partition and its key, and the server has room for only so many locks. */
export const PARTITIONS_MAX = 64;
/** This constraint states a partition's bounds. It also tells a build's partitions from an operator's own. */
export const RANGE_CHECK = "bitcensus_range";

/** Adds a CHECK on the range, so that the server need not scan the partition when it is attached. */
export async function addRangeCheck(
  session: SqlSession,
  table: Table,
  name: string,
  { from, to }: KeyRange,
): Promise<void> {
  const key = table.key[0]!;
  const bounds = [`${key} >= ${quoteLiteral(from ?? "")}`];
  if (to !== undefined) bounds.push(`${key} < ${quoteLiteral(to)}`);
  await session.query(
    `ALTER TABLE ${session.table(name)} ADD CONSTRAINT ${RANGE_CHECK} CHECK (${bounds.join(" AND ")})`,
  );
}

export async function attachPartition(
  session: SqlSession,
  parent: string,
  name: string,
  { from, to }: KeyRange,
): Promise<void> {
  const bounds = `FROM (${from === undefined ? "MINVALUE" : quoteLiteral(from)}) ` +
    `TO (${to === undefined ? "MAXVALUE" : quoteLiteral(to)})`;
  await session.query(
    `ALTER TABLE ${session.table(parent)} ATTACH PARTITION ${session.table(name)} FOR VALUES ${bounds}`,
  );
}

/** Returns the names of the table's partitions, or undefined if there is no such table. */
export async function partitionsOf(session: SqlSession, table: string): Promise<string[] | undefined> {
  const rows = await session.query<{ name: string | null }>(
    `SELECT child.relname::text AS name FROM pg_class AS parent
     LEFT JOIN pg_inherits ON inhparent = parent.oid LEFT JOIN pg_class AS child ON child.oid = inhrelid
     WHERE parent.oid = to_regclass($1)`,
    [session.table(table)],
  );
  return rows.length === 0 ? undefined : rows.flatMap(({ name }) => name ?? []);
}

const UNRESTRICTED_PARTITIONS =
  `live, (SELECT oid::regclass AS part, relacl AS own_acl, relowner AS own_owner FROM pg_class
  WHERE oid IN (${PARTITION_IDS}) AND NOT relrowsecurity AND pg_has_role(relowner, 'USAGE')
    AND oid IN (SELECT conrelid FROM pg_constraint WHERE conname = '${RANGE_CHECK}')) AS parts`;
/**
 * A partition has its own privileges, which a REVOKE on its table does not remove. So the generated statements revoke
 * them all, and add a policy that keeps a later grant, such as one on all tables, from showing more than the table
 * does. Neither affects a query of the table.
 */
const RESTRICT_PARTITIONS: readonly string[] = [
  `SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', part, ${roleNameSql("grantee")})
   FROM ${UNRESTRICTED_PARTITIONS}, aclexplode(own_acl) WHERE grantee <> own_owner`,
  `SELECT format('DROP POLICY IF EXISTS bitcensus_as_table ON %s', part) FROM ${UNRESTRICTED_PARTITIONS}`,
  `SELECT format('CREATE POLICY bitcensus_as_table ON %s FOR SELECT USING ((SELECT has_table_privilege(%L::text, %L)))',
     part, format('%s.%I', relnamespace::regnamespace, relname), 'SELECT') FROM ${UNRESTRICTED_PARTITIONS}`,
  `SELECT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY, OWNER TO %s', part, relowner::regrole) FROM ${UNRESTRICTED_PARTITIONS}`,
];

/**
 * Makes the table's own privileges the only way to reach its rows. Partitions that this user does not own are skipped.
 */
export async function restrictPartitions(session: SqlSession, table: string): Promise<void> {
  for (const statement of await queryCatalog(session, table, RESTRICT_PARTITIONS)) await session.query(statement);
}

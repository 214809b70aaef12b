/** A build loads each key range as a partition of its own, so that several connections can load and index at once. */
import type { KeyRange } from "../block_engine.ts";
import type { Table } from "../declaration.ts";
import type { SqlSession } from "../sql/database.ts";
import { quoteLiteral } from "./client.ts";
import { PARTITION_IDS, ROLE, texts } from "./live_table.ts";

/** A statement on the whole table locks each partition and its key, and the server has room for only so many locks. */
export const PARTITIONS_MAX = 64;
/** The constraint that states a partition's bounds. It also tells a build's partitions from an operator's own. */
export const RANGE_CHECK = "bitcensus_range";

/** With this, attaching the partition need not scan it. */
export async function addRangeCheck(
  session: SqlSession,
  table: Table,
  name: string,
  { from, to }: KeyRange,
): Promise<void> {
  const key = table.key[0]!;
  const bounds = [`${key} >= ${quoteLiteral(from ?? "")}`, ...to === undefined ? [] : [`${key} < ${quoteLiteral(to)}`]];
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

/** Their names. Undefined if there is no such table. */
export async function partitionsOf(session: SqlSession, table: string): Promise<string[] | undefined> {
  const rows = await session.query<{ name: string | null }>(
    `SELECT child.relname::text AS name FROM pg_class AS parent
     LEFT JOIN pg_inherits ON inhparent = parent.oid LEFT JOIN pg_class AS child ON child.oid = inhrelid
     WHERE parent.oid = to_regclass($1)`,
    [session.table(table)],
  );
  return rows.length === 0 ? undefined : rows.flatMap(({ name }) => name ?? []);
}

const OPEN_PARTITIONS = `live, (SELECT oid::regclass AS part, relacl AS own_acl, relowner AS own_owner FROM pg_class
  WHERE oid IN (${PARTITION_IDS}) AND NOT relrowsecurity AND pg_has_role(relowner, 'USAGE')
    AND oid IN (SELECT conrelid FROM pg_constraint WHERE conname = '${RANGE_CHECK}')) AS parts`;
/**
 * A partition has rights of its own, which a REVOKE on its table leaves. So it gets none, and a policy keeps a later grant,
 * such as one on all tables, from showing more than the table does. Neither affects a query of the table.
 */
const CLOSING: readonly string[] = [
  `SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', part, ${ROLE("grantee")})
   FROM ${OPEN_PARTITIONS}, aclexplode(own_acl) WHERE grantee <> own_owner`,
  `SELECT format('DROP POLICY IF EXISTS bitcensus_as_table ON %s', part) FROM ${OPEN_PARTITIONS}`,
  `SELECT format('CREATE POLICY bitcensus_as_table ON %s FOR SELECT USING ((SELECT has_table_privilege(%L::text, %L)))',
     part, format('%s.%I', relnamespace::regnamespace, relname), 'SELECT') FROM ${OPEN_PARTITIONS}`,
  `SELECT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY, OWNER TO %s', part, relowner::regrole) FROM ${OPEN_PARTITIONS}`,
];

/** Makes the table's own rights the only way to its rows. It leaves partitions that this user does not own. */
export async function closePartitions(session: SqlSession, table: string): Promise<void> {
  for (const statement of await texts(session, table, CLOSING)) await session.query(statement);
}

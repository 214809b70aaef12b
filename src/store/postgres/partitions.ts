/** A build loads each key range as a partition of its own, so that several connections can load and index at once. */
import type { KeyRange } from "../block_engine.ts";
import type { Table } from "../declaration.ts";
import type { SqlSession } from "../sql/database.ts";
import { createTableSql } from "../sql/ddl.ts";

/** A statement on the whole table locks each partition and its key, and the server has room for only so many locks. */
export const PARTITIONS_MAX = 64;
/** The constraint that states a partition's bounds. It also tells a build's partitions from an operator's own. */
export const RANGE_CHECK = "bitcensus_range";

const literal = (key: string): string => `'${key.replaceAll("'", "''")}'`;

export async function createPartition(
  session: SqlSession,
  table: Table,
  name: string,
  { from, to }: KeyRange,
): Promise<void> {
  const key = table.key[0]!;
  const bounds = [`${key} >= ${literal(from ?? "")}`, ...to === undefined ? [] : [`${key} < ${literal(to)}`]];
  await session.query(createTableSql("postgres", table, session.table(name), { withKey: false }));
  // With this, attaching the partition need not scan it.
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
  const bounds = `FROM (${from === undefined ? "MINVALUE" : literal(from)}) ` +
    `TO (${to === undefined ? "MAXVALUE" : literal(to)})`;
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

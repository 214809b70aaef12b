/**
 * Provides SQL fragments that ask the catalog about a published table. In each, `live` is that table's pg_class row.
 */
import type { SqlSession } from "../sql/database.ts";

export const WITH_LIVE_TABLE = "WITH live AS (SELECT oid::regclass AS id, * FROM pg_class WHERE oid = $1::regclass)";
export const roleNameSql = (oid: string): string => `CASE ${oid} WHEN 0 THEN 'PUBLIC' ELSE ${oid}::regrole::text END`;
export const LIVE_COLUMNS = "pg_attribute JOIN live ON attrelid = live.id AND attnum > 0 AND NOT attisdropped";
export const PARTITION_IDS = "SELECT inhrelid FROM pg_inherits JOIN live ON inhparent = live.id";
export const TABLE_AND_PARTITION_IDS = `SELECT id::oid FROM live UNION ${PARTITION_IDS}`;

export const DEPENDENT_RELATIONS = `
  SELECT * FROM pg_class WHERE oid IN (
    SELECT ev_class FROM live, pg_rewrite JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
    WHERE refobjid = live.id AND ev_class <> refobjid)`;

export const PUBLICATIONS =
  "pg_publication_rel JOIN pg_publication ON prpubid = pg_publication.oid JOIN live ON prrelid = id";

/**
 * Selects the indexes that back no constraint. A partitioned table cannot be indexed concurrently, so operators index
 * its partitions. Each distinct definition on the partitions therefore counts as one index of the table.
 */
export const ADDED_INDEXES = `
  SELECT DISTINCT ON (same) indisunique, definition, added.relname AS index_name, added.reltablespace AS tablespace,
    'bitcensus_next_' || indexrelid AS temporary_name
  FROM live, pg_index AS own JOIN pg_class AS added ON added.oid = indexrelid, pg_get_indexdef(indexrelid) AS whole,
    substr(whole, strpos(whole, ' USING ')) AS definition,
    concat(CASE WHEN indrelid = live.id THEN indexrelid END, indisunique, definition) AS same
  WHERE indrelid IN (${TABLE_AND_PARTITION_IDS}) AND indisvalid
    AND indexrelid NOT IN (SELECT conindid FROM pg_constraint WHERE conrelid = own.indrelid)
    AND indexrelid NOT IN (SELECT inhrelid FROM pg_inherits JOIN pg_index ON indexrelid = inhparent WHERE indisvalid)
  ORDER BY same, indexrelid`;

/** Runs each query with `live` bound to the table, and returns the first column of all their rows. */
export async function queryCatalog(session: SqlSession, table: string, queries: readonly string[]): Promise<string[]> {
  const found: string[] = [];
  for (const query of queries) {
    const rows = await session.query(`${WITH_LIVE_TABLE} ${query}`, [session.table(table)]);
    found.push(...rows.map((row) => Object.values(row)[0] as string));
  }
  return found;
}

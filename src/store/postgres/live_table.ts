/** Pieces of the queries that ask the catalog about a published table. In each, `live` is its row of pg_class. */
import type { SqlSession } from "../sql/database.ts";

export const LIVE = "WITH live AS (SELECT oid::regclass AS id, * FROM pg_class WHERE oid = $1::regclass)";
export const ROLE = (oid: string): string => `CASE ${oid} WHEN 0 THEN 'PUBLIC' ELSE ${oid}::regrole::text END`;
export const COLUMNS = "pg_attribute JOIN live ON attrelid = live.id AND attnum > 0 AND NOT attisdropped";
export const PARTITION_IDS = "SELECT inhrelid FROM pg_inherits JOIN live ON inhparent = live.id";
/** The table and its partitions. */
export const ALL_IDS = `SELECT id::oid FROM live UNION ${PARTITION_IDS}`;

export const DEPENDENT_RELATIONS = `
  SELECT * FROM pg_class WHERE oid IN (
    SELECT ev_class FROM live, pg_rewrite JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
    WHERE refobjid = live.id AND ev_class <> refobjid)`;

export const PUBLICATIONS =
  "pg_publication_rel JOIN pg_publication ON prpubid = pg_publication.oid JOIN live ON prrelid = id";

/**
 * Indexes that back no constraint. A partitioned table cannot be indexed concurrently, so operators index its partitions:
 * each definition that they have counts as one index of the table.
 */
export const ADDED_INDEXES = `
  SELECT DISTINCT ON (same) indisunique, definition, added.relname AS index_name, added.reltablespace AS tablespace,
    'bitcensus_next_' || indexrelid AS temporary_name
  FROM live, pg_index AS own JOIN pg_class AS added ON added.oid = indexrelid, pg_get_indexdef(indexrelid) AS whole,
    substr(whole, strpos(whole, ' USING ')) AS definition,
    concat(CASE WHEN indrelid = live.id THEN indexrelid END, indisunique, definition) AS same
  WHERE indrelid IN (${ALL_IDS}) AND indisvalid
    AND indexrelid NOT IN (SELECT conindid FROM pg_constraint WHERE conrelid = own.indrelid)
    AND indexrelid NOT IN (SELECT inhrelid FROM pg_inherits JOIN pg_index ON indexrelid = inhparent WHERE indisvalid)
  ORDER BY same, indexrelid`;

/** The first column of each query's rows. */
export async function texts(session: SqlSession, table: string, queries: readonly string[]): Promise<string[]> {
  const found: string[] = [];
  for (const query of queries) {
    const rows = await session.query(`${LIVE} ${query}`, [session.table(table)]);
    found.push(...rows.map((row) => Object.values(row)[0] as string));
  }
  return found;
}

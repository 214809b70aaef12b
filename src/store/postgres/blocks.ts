import type { Table } from "../declaration.ts";
import { type MetaAccess, readTip } from "../sql/block_head.ts";
import type { BlockDatabase } from "../sql/blocks.ts";
import type { SqlSession } from "../sql/database.ts";
import { prepareTables } from "../sql/prepare.ts";
import type { PostgresDatabase } from "./database.ts";
import { openLoad } from "./load.ts";
import { rehearseReplacement } from "./replacement.ts";

/**
 * The planner assumes that every list has 100 values, each sought in every partition. Without these settings it would
 * scan all of a medium-sized table, and JIT-compile each lookup in a large one.
 */
const FORCE_INDEX_SCANS =
  `SELECT set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
  set_config('jit', 'off', true)`;

/** Compressing undo data by the default method takes longer than writing the blocks' rows. Not every server has LZ4. */
const USE_LZ4_COMPRESSION = `SELECT set_config(name, 'lz4', true) FROM pg_settings
  WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)`;

/**
 * Call this before a snapshot's first read. Otherwise a rebuild's swap could leave the snapshot with an empty table.
 */
async function lockAgainstSwap(session: SqlSession, tables: readonly Table[]): Promise<void> {
  const names = tables.map(({ name }) => session.table(name));
  if (names.length > 0) await session.query(`LOCK TABLE ${names.join(", ")} IN ACCESS SHARE MODE`);
}

export function postgresBlocks(
  database: PostgresDatabase,
  tables: readonly Table[],
  { networkId, meta }: { networkId: string | undefined; meta: MetaAccess },
): BlockDatabase {
  return {
    description: database.description,
    localFolder: undefined,
    read: (work) =>
      database.snapshot(async (session) => {
        // Sent together, the three statements take one round trip, and still run in this order.
        const [, , tip] = await Promise.all([
          lockAgainstSwap(session, tables),
          session.query(FORCE_INDEX_SCANS),
          readTip(session, meta),
        ]);
        return tip && await work(session, tip);
      }),
    write: (work) =>
      database.transaction(async (session) => {
        await Promise.all([session.query(FORCE_INDEX_SCANS), session.query(USE_LZ4_COMPRESSION)]);
        return await work(session);
      }),
    prepareExtraTables: (more) => prepareTables(database, more, networkId),
    checkCanRebuild: (optional = []) => rehearseReplacement(database, [...tables, ...optional]),
    openLoad: (buildId, threads, optional = []) =>
      openLoad({ database, tables: [...tables, ...optional], networkId }, buildId, threads),
  };
}

import type { Table } from "../declaration.ts";
import { type MetaAccess, readTip } from "../sql/block_head.ts";
import type { BlockDatabase } from "../sql/blocks.ts";
import type { SqlSession } from "../sql/database.ts";
import { prepareTables } from "../sql/prepare.ts";
import type { PostgresDatabase } from "./database.ts";
import { openLoad } from "./load.ts";
import { rehearseReplacing } from "./replacement.ts";

/**
 * The planner takes every list for 100 values, each sought in every partition. So it would scan a middling table whole, and
 * compile each lookup in a large one.
 */
const BY_INDEX = `SELECT set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
  set_config('jit', 'off', true)`;

/** The default method takes longer over a run's undo data than writing the run's rows does. Not every server has this one. */
const FAST_COMPRESSION = `SELECT set_config(name, 'lz4', true) FROM pg_settings
  WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)`;

/** Call it before a snapshot's first read. Otherwise a swap could leave the snapshot with a table that looks empty. */
async function holdOffSwap(session: SqlSession, tables: readonly Table[]): Promise<void> {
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
        // Sent together, they take one round trip, and still run in this order.
        const [, , tip] = await Promise.all([
          holdOffSwap(session, tables),
          session.query(BY_INDEX),
          readTip(session, meta),
        ]);
        return tip && await work(session, tip);
      }),
    write: (work) =>
      database.transaction(async (session) => {
        await Promise.all([session.query(BY_INDEX), session.query(FAST_COMPRESSION)]);
        return await work(session);
      }),
    prepareMore: (more) => prepareTables(database, more, networkId),
    checkCanRebuild: (optional = []) => rehearseReplacing(database, [...tables, ...optional]),
    openLoad: (buildId, threads, optional = []) =>
      openLoad({ database, tables: [...tables, ...optional], networkId }, buildId, threads),
  };
}

/** Creates a table's replacement before its load, and completes it afterwards. A rehearsal tries both with no rows. */
import { BitcensusError, codeOf, messageOf, StoreUnavailableError } from "../../base/errors.ts";
import type { Table } from "../declaration.ts";
import type { SqlSession } from "../sql/database.ts";
import type { PostgresDatabase } from "./database.ts";
import { checkSwappable, partitionObstacles, rebuildRefusedError } from "./obstacles.ts";
import { addPrimaryKey, copyStorageParameters, createEmptyTable } from "./storage.ts";
import { copyIndexes, swapIn } from "./swap.ts";

/** While a statement waits for a long reader's lock, every later reader waits behind it. So the wait is kept short. */
export const BRIEF_LOCK_WAIT = "SET LOCAL lock_timeout = '1s'";

/** Recognises a lock timeout or a deadlock. */
export const isLockConflict = (error: unknown): boolean =>
  ["55P03", "40P01"].includes(codeOf((error as Error).cause) ?? "");

export async function canPartition(session: SqlSession, tables: readonly Table[]): Promise<boolean> {
  for (const { name } of tables) if ((await partitionObstacles(session, name)).length > 0) return false;
  return true;
}

export async function refusePartitionObstacles(session: SqlSession, { name }: Table): Promise<void> {
  const obstacles = await partitionObstacles(session, name);
  if (obstacles.length === 0) return;
  throw new BitcensusError(
    `${name} gained ${obstacles.join(" and ")} during this build, which has loaded a partitioned table. ` +
      "Remove that and run the same command, or start over with index --full --restart",
  );
}

export async function createReplacement(
  session: SqlSession,
  table: Table,
  name: string,
  partitioned: boolean,
): Promise<void> {
  await createEmptyTable(
    session,
    table,
    name,
    partitioned ? `PARTITION BY RANGE (${table.key[0]})` : "WITH (autovacuum_enabled = false)",
  );
  if (partitioned) await addPrimaryKey(session, table, name);
}

/** Gives a loaded replacement its key, and the live table's storage parameters and indexes. */
export async function completeReplacement(
  session: SqlSession,
  table: Table,
  name: string,
  partitioned: boolean,
): Promise<void> {
  const indexes = await session.query("SELECT 1 FROM pg_index WHERE indrelid = $1::regclass", [session.table(name)]);
  if (indexes.length === 0) {
    // Building the key once, from sorted rows, is much faster than maintaining it during the load.
    await addPrimaryKey(session, table, name);
  }
  if (partitioned) await refusePartitionObstacles(session, table);
  else {
    await session.query(`ALTER TABLE ${session.table(name)} RESET (autovacuum_enabled)`);
    await copyStorageParameters(session, table, name);
  }
  await copyIndexes(session, table.name, name);
}

/**
 * Replaces each table with an empty one and rolls back, so that what would stop a build at its last step throws early.
 */
export async function rehearseReplacement(database: PostgresDatabase, tables: readonly Table[]): Promise<void> {
  for (const table of tables) await checkSwappable(database, table);
  const partitioned = await canPartition(database, tables);
  for (const table of tables) {
    await database.transaction(async (session) => {
      const name = `${table.name}_rehearsal`;
      await session.query(BRIEF_LOCK_WAIT);
      await session.query("SAVEPOINT rehearsal");
      await createReplacement(session, table, name, partitioned);
      await completeReplacement(session, table, name, partitioned);
      await swapIn(session, table, name);
      await session.query("ROLLBACK TO rehearsal");
    }).catch((error) => {
      // A long reader is no obstacle, since the real swap waits for it.
      if (isLockConflict(error)) return;
      throw error instanceof StoreUnavailableError
        ? error
        : rebuildRefusedError(table.name, messageOf(error.cause ?? error));
    });
  }
}

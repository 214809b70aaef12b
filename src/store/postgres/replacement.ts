/** The steps that make a table's replacement, around its load. A rehearsal runs them on no rows, and undoes them. */
import { BitcensusError, codeOf, messageOf, StoreUnavailableError } from "../../base/errors.ts";
import type { Table } from "../declaration.ts";
import type { SqlSession } from "../sql/database.ts";
import type { PostgresDatabase } from "./database.ts";
import { checkSwappable, partitionObstacles, refusalToReplace } from "./obstacles.ts";
import { addKey, copyParameters, createLike } from "./storage.ts";
import { copyIndexes, swapIn } from "./swap.ts";

/** While a statement waits for a long reader's lock, every later reader waits behind it. So it waits briefly. */
export const BRIEF_LOCK_WAIT = "SET LOCAL lock_timeout = '1s'";

/** A lock timeout, or a deadlock. */
export const isLocked = (error: unknown): boolean => ["55P03", "40P01"].includes(codeOf((error as Error).cause) ?? "");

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
  await createLike(
    session,
    table,
    name,
    partitioned ? `PARTITION BY RANGE (${table.key[0]})` : "WITH (autovacuum_enabled = false)",
  );
  if (partitioned) await addKey(session, table, name);
}

/** Once it has its rows. */
export async function completeReplacement(
  session: SqlSession,
  table: Table,
  name: string,
  partitioned: boolean,
): Promise<void> {
  if (
    (await session.query("SELECT 1 FROM pg_index WHERE indrelid = $1::regclass", [session.table(name)])).length === 0
  ) {
    // A key is much faster to make once, from rows that are already in order, than to keep up during the load.
    await addKey(session, table, name);
  }
  if (partitioned) await refusePartitionObstacles(session, table);
  else {
    await session.query(`ALTER TABLE ${session.table(name)} RESET (autovacuum_enabled)`);
    await copyParameters(session, table, name);
  }
  await copyIndexes(session, table.name, name);
}

/** Throws now what would stop a build at its last step. It changes nothing. */
export async function rehearseReplacing(database: PostgresDatabase, tables: readonly Table[]): Promise<void> {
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
      if (isLocked(error)) return;
      throw error instanceof StoreUnavailableError
        ? error
        : refusalToReplace(table.name, messageOf(error.cause ?? error));
    });
  }
}

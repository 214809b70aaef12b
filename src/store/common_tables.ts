import { BitcensusError } from "../base/errors.ts";
import { printable } from "../base/text.ts";
import { COMMON_SCHEMA } from "./schemas.ts";
import type { SqlDatabase, SqlSession } from "./sql.ts";
import { absentTables, defineTables, type Schema, tablesIn } from "./tables.ts";

export async function readMeta(session: SqlSession, name: string): Promise<string | undefined> {
  return (await session.query<{ value: string }>("SELECT value FROM bitcensus_meta WHERE name = $1", [name]))[0]?.value;
}

export function writeMeta(session: SqlSession, name: string, value: string): Promise<void> {
  return session.insert("bitcensus_meta", [{ name, value }], "name");
}

export function refuseOtherNetwork(description: string, found: string | undefined, networkId: string): void {
  if (found === undefined || found === networkId) return;
  throw new BitcensusError(
    `Cannot use ${description} for ${networkId}: it holds the results of ${printable(found)}. ` +
      "Name another --db or --db-schema",
  );
}

/** Marks the store as this network's, in the transaction that publishes to it. */
export async function claimNetwork(session: SqlSession, description: string, networkId: string): Promise<void> {
  await session.query("INSERT INTO bitcensus_meta (name, value) VALUES ('network', $1) ON CONFLICT DO NOTHING", [
    networkId,
  ]);
  refuseOtherNetwork(description, await readMeta(session, "network"), networkId);
}

/** Makes publishers of one job take turns, from whichever box they run. */
export function lockJob(session: SqlSession, job: string): Promise<void> {
  return writeMeta(session, `${job}.lock`, "");
}

export interface Heartbeat {
  readonly job: string;
  readonly last_success: string;
  readonly detail: string;
}

export function beat(session: SqlSession, heartbeat: Heartbeat): Promise<void> {
  return session.insert("job_heartbeats", [heartbeat], "job");
}

export async function storedNetwork(database: SqlDatabase): Promise<string | undefined> {
  return (await database.columns("bitcensus_meta")).length === 0 ? undefined : await readMeta(database, "network");
}

/** For a reader: checks shapes and network, and names the tables that are there. */
export async function checkReadable(database: SqlDatabase, schema: Schema, networkId: string): Promise<Set<string>> {
  const tables = tablesIn(COMMON_SCHEMA[database.engine] + schema[database.engine]);
  const absent = await absentTables(database, tables);
  refuseOtherNetwork(database.description, await storedNetwork(database), networkId);
  return new Set(tables.filter((table) => !absent.includes(table)).map(({ name }) => name));
}

/** Readies a job's tables, unless the store holds another network's results. */
export async function prepareTables(database: SqlDatabase, schema: Schema, networkId: string): Promise<void> {
  if ((await database.columns("bitcensus_meta")).length > 0) await database.checkWritable("bitcensus_meta");
  refuseOtherNetwork(database.description, await storedNetwork(database), networkId);
  await defineTables(database, tablesIn(COMMON_SCHEMA[database.engine] + schema[database.engine]));
}

import commonSql from "../../schema/clickhouse/common.sql" with { type: "text" };
import { type ClickHouse, literal } from "./clickhouse.ts";
import { type Heartbeat, refuseOtherNetwork } from "./common_tables.ts";
import { checkShape, otherShapeError, pendingAdditions, tablesIn, viewsIn } from "./tables.ts";

export const COMMON_SQL: string = commonSql;

export async function readMeta(database: ClickHouse, name: string): Promise<string | undefined> {
  const [row] = await database.query<{ value: string }>(
    `SELECT value FROM bitcensus_meta WHERE name = ${literal(name)}`,
  );
  return row?.value;
}

/** The sequence is counted, not timed: the writers' clocks may differ. */
export async function writeMeta(database: ClickHouse, name: string, value: string): Promise<void> {
  const [last] = await database.query(
    `SELECT max(sequence) AS sequence FROM bitcensus_meta_log WHERE name = ${literal(name)}`,
  );
  await database.insert("bitcensus_meta_log", [{ name, value, sequence: Number(last!.sequence) + 1 }]);
}

export async function storedNetwork(database: ClickHouse): Promise<string | undefined> {
  return (await database.engines())?.has("bitcensus_meta") ? await readMeta(database, "network") : undefined;
}

export async function claimNetwork(database: ClickHouse, networkId: string): Promise<void> {
  const found = await readMeta(database, "network");
  refuseOtherNetwork(database.description, found, networkId);
  if (found === undefined) await writeMeta(database, "network", networkId);
}

export function beat(database: ClickHouse, heartbeat: Heartbeat): Promise<void> {
  return database.insert("job_heartbeats_log", [heartbeat]);
}

/** Checks the shapes and rights of the tables that are there. Returns what `engines` does. */
export async function checkPresentTables(database: ClickHouse, sql: string): Promise<Map<string, string> | undefined> {
  const engines = await database.engines();
  const [tables, views] = [tablesIn(sql), viewsIn(sql)];
  const inTheWay = views.find(({ name }) => (engines?.get(name) ?? "View") !== "View");
  if (inTheWay !== undefined) throw otherShapeError(database.description, inTheWay.name, ["it is not a view"]);
  for (const table of tables.filter(({ name }) => engines?.has(name))) {
    await checkShape(database, table);
    // Statements that change nothing, and fail without the right.
    await database.command(`INSERT INTO ${table.name} SELECT * FROM ${table.name} LIMIT 0`);
    if (table.statement.includes("PARTITION BY")) {
      await database.command(`ALTER TABLE ${table.name} DROP PARTITION ID '${idOfNothing(table.statement)}'`);
    }
  }
  return engines;
}

/** Creates what is absent. A store that it refuses is left as it was. */
export async function defineTables(database: ClickHouse, sql: string): Promise<void> {
  const engines = await checkPresentTables(database, sql);
  const [tables, views] = [tablesIn(sql), viewsIn(sql)];
  if (engines === undefined) await database.createDatabase();
  for (const table of tables) {
    if (!engines?.has(table.name)) await database.command(table.statement);
    for (const addition of await pendingAdditions(database, table)) await database.command(addition);
  }
  for (const { name, statement } of views) {
    // A view keeps the columns that its table had when it was made.
    const { additions = new Map() } = tables.find((table) => table.name === `${name}_runs`) ?? {};
    const outdated = (await pendingAdditions(database, { name, additions })).length > 0;
    if (!engines?.has(name) || outdated) await database.command(statement);
  }
}

/** A partition's id is its number, or a hash of its text. */
function idOfNothing(statement: string): string {
  return statement.includes("PARTITION BY intDiv") ? "0" : "0".repeat(32);
}

export async function prepareTables(database: ClickHouse, sql: string, networkId: string): Promise<void> {
  refuseOtherNetwork(database.description, await storedNetwork(database), networkId);
  await defineTables(database, COMMON_SQL + sql);
}

/**
 * Publishes a result that spans tables. Views show the greatest `run` in the last table given, so its one row commits
 * them all. Writing the same run again adds nothing.
 */
export async function publishRun(
  database: ClickHouse,
  run: string,
  tables: readonly (readonly [string, readonly object[]])[],
): Promise<void> {
  for (const [name, rows] of tables) await database.insert(`${name}_runs`, rows.map((row) => ({ run, ...row })));
}

/** Keeps the run before the shown one too: a query that began before the commit may be about to read it. */
export async function dropSuperseded(database: ClickHouse, commits: string, tables: readonly string[]): Promise<void> {
  const [, previous] = await database.query<{ run: string }>(
    `SELECT DISTINCT run FROM ${commits}_runs ORDER BY run DESC LIMIT 2`,
  );
  if (previous === undefined) return;
  for (const name of tables) await database.dropPartitions(`${name}_runs`, `max(run) < ${literal(previous.run)}`);
}

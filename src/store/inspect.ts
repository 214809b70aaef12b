/** The checks that a job makes of its tables, without creating any. */
import { dirname } from "node:path";
import clickhouseCensus from "../../schema/clickhouse/census.sql" with { type: "text" };
import clickhouseIndex from "../../schema/clickhouse/index.sql" with { type: "text" };
import clickhouseRich from "../../schema/clickhouse/rich.sql" with { type: "text" };
import { BitcensusError } from "../base/errors.ts";
import { checkMayWrite, statIfPresent } from "../base/files.ts";
import { ClickHouse } from "./clickhouse.ts";
import { checkPresentTables, COMMON_SQL } from "./clickhouse_tables.ts";
import { ipinfoSchema } from "./ipinfo_store.ts";
import { PostgresDatabase } from "./postgres.ts";
import { quoteIdentifier } from "./postgres_client.ts";
import { checkRebuildable } from "./postgres_index.ts";
import { CENSUS_SCHEMA, COMMON_SCHEMA, INDEX_SCHEMA, RICH_SCHEMA } from "./schemas.ts";
import { SqliteDatabase } from "./sqlite.ts";
import { absentTables, tablesIn } from "./tables.ts";
import { type ClickHouseTarget, type PostgresTarget, siblingPath, type StoreTarget } from "./target.ts";

export const JOB_SCHEMAS = {
  crawl: { ...CENSUS_SCHEMA, clickhouse: clickhouseCensus },
  index: { ...INDEX_SCHEMA, clickhouse: clickhouseIndex },
  "rich-list": { ...RICH_SCHEMA, clickhouse: clickhouseRich },
  enrich: ipinfoSchema("ipinfo"),
};
export type JobName = keyof typeof JOB_SCHEMAS;

async function inspectSqlite(path: string, sql: string): Promise<boolean> {
  [dirname(path), path].forEach(checkMayWrite);
  if (statIfPresent(path) === undefined) return false;
  await using database = new SqliteDatabase(path, { readOnly: true });
  return (await absentTables(database, tablesIn(sql))).length === 0;
}

async function inspectPostgres(target: PostgresTarget, job: JobName): Promise<boolean> {
  await using database = new PostgresDatabase(target);
  const tables = tablesIn(COMMON_SCHEMA.postgres + JOB_SCHEMAS[job].postgres);
  const absent = await absentTables(database, tables);
  for (const table of tables) if (!absent.includes(table)) await database.checkWritable(table.name);
  if (absent.length === 0) {
    if (job === "index") await checkRebuildable(database);
    return true;
  }
  const [right] = await database.query<{ allowed: boolean; place: string }>(
    `SELECT coalesce(has_schema_privilege(current_schema(), 'CREATE'), has_database_privilege(current_database(), 'CREATE')) AS allowed,
            coalesce('SCHEMA ' || quote_ident(current_schema()), 'DATABASE ' || quote_ident(current_database())) AS place`,
  );
  if (right!.allowed) return false;
  throw new BitcensusError(
    `This user may not create ${absent.map(({ name }) => name).join(", ")}. Have the owner apply the files in ` +
      `schema/postgres, or run: GRANT CREATE ON ${right!.place} TO ${quoteIdentifier(target.user)}`,
  );
}

async function inspectClickHouse(target: ClickHouseTarget, job: JobName): Promise<boolean> {
  await using database = new ClickHouse(target);
  const sql = COMMON_SQL + JOB_SCHEMAS[job].clickhouse;
  const engines = await checkPresentTables(database, sql);
  return tablesIn(sql).every(({ name }) => engines?.has(name));
}

/** Throws what would stop the job. False if some of its tables have yet to be created. */
export function inspectTables(target: StoreTarget, job: JobName): Promise<boolean> {
  if (target.engine === "postgres") return inspectPostgres(target, job);
  if (target.engine === "clickhouse") return inspectClickHouse(target, job);
  const path = job === "index" ? siblingPath(target.path, "index") : target.path;
  return inspectSqlite(path, COMMON_SCHEMA.sqlite + JOB_SCHEMAS[job].sqlite);
}

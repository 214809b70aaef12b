/** One throwaway store of each kind, for the index benchmarks. */
import { join } from "node:path";
import { ClickHouse } from "../../src/store/clickhouse/client.ts";
import { PostgresDatabase } from "../../src/store/postgres/database.ts";
import { ClickHouseServer } from "../support/clickhouse_server.ts";
import { PostgresServer, postgresUrl } from "../support/postgres_server.ts";
import { targetOf } from "../support/store_target.ts";

export const STORE_NAMES = ["SQLite", "PostgreSQL", "ClickHouse"] as const;
export type StoreName = typeof STORE_NAMES[number];

export interface BenchStore extends AsyncDisposable {
  readonly db: string;
}

/** SQLite's files go in `dataDir`. */
export async function startStore(name: StoreName, dataDir: string): Promise<BenchStore> {
  if (name === "SQLite") return { db: `sqlite:${join(dataDir, "results.sqlite")}`, async [Symbol.asyncDispose]() {} };
  const server = name === "PostgreSQL" ? await PostgresServer.create() : await ClickHouseServer.create();
  return {
    db: server instanceof PostgresServer ? postgresUrl(server.address) : server.url.replace("http", "clickhouse"),
    [Symbol.asyncDispose]: () => server[Symbol.asyncDispose](),
  };
}

export async function indexBytes({ db }: BenchStore): Promise<number> {
  const target = targetOf(db);
  if (target.engine === "sqlite") return Deno.statSync(target.path.replace(/sqlite$/, "index.sqlite")).size;
  await using database = target.engine === "postgres" ? new PostgresDatabase(target) : new ClickHouse(target);
  const [row] = await database.query<{ bytes: unknown }>(
    target.engine === "postgres"
      ? `SELECT sum(pg_total_relation_size(relid)) AS bytes FROM pg_class, pg_partition_tree(oid)
         WHERE relname IN ('address_stats', 'address_changes')`
      : "SELECT sum(bytes_on_disk) AS bytes FROM system.parts WHERE active AND table IN ('address_stats_rows', 'address_changes_rows')",
  );
  return Number(row!.bytes);
}

export async function censusBytes({ db }: BenchStore): Promise<number> {
  const target = targetOf(db);
  if (target.engine === "sqlite") return Deno.statSync(target.path).size;
  await using database = target.engine === "postgres" ? new PostgresDatabase(target) : new ClickHouse(target);
  const [row] = await database.query<{ bytes: unknown }>(
    target.engine === "postgres"
      ? "SELECT sum(pg_total_relation_size(oid)) AS bytes FROM pg_class WHERE relkind = 'r' AND relname LIKE 'nodes%'"
      : "SELECT sum(bytes_on_disk) AS bytes FROM system.parts WHERE active AND table LIKE 'nodes%'",
  );
  return Number(row!.bytes);
}

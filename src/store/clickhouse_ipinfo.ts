import { ACCESS_DENIED, type ClickHouse, literal, serverCodeOf } from "./clickhouse.ts";
import { beat, COMMON_SQL, defineTables } from "./clickhouse_tables.ts";
import { distinctIps, ipinfoSchema, type IpStore, RefusedQueryError, textsIn } from "./ipinfo_store.ts";
import { SOURCE_SECONDS_MAX } from "./sql.ts";

/** Level 2 would still allow `url()`, `file()` and `remote()`. */
const SOURCE_SETTINGS = {
  max_threads: 2,
  max_execution_time: SOURCE_SECONDS_MAX,
  max_memory_usage: 2 ** 30,
  log_comment: "ip_crawler worklist",
  readonly: 1,
};

/** A subquery's own `SETTINGS readonly = 0` is obeyed, so the server's parser is first asked whether there is one. */
async function refuseSettings(database: ClickHouse, query: string, signal: AbortSignal): Promise<void> {
  for await (const nodes of database.pages<{ explain: string }>(`EXPLAIN AST ${query}`, { readonly: 1 }, signal)) {
    if (nodes.some(({ explain }) => /^ *Set\b/.test(explain))) throw new RefusedQueryError("It has a SETTINGS clause");
  }
}

export async function openClickHouseIpinfo(database: ClickHouse, table: string): Promise<IpStore> {
  await defineTables(database, ipinfoSchema(table).clickhouse);
  const known = async (ips: readonly string[]): Promise<Set<string>> => {
    const rows = await database.query<{ ip: string }>(
      `SELECT DISTINCT ip FROM ${table} WHERE ip IN [${ips.map(literal).join(",")}]`,
    );
    return new Set(rows.map(({ ip }) => ip));
  };
  return {
    engine: "clickhouse",
    description: `${database.description}, table ${table}`,
    known,
    async save(rows) {
      const present = await known(rows.map(({ ip }) => ip));
      await database.insert(table, rows.filter(({ ip }) => !present.has(ip)));
    },
    async *source(sql, signal) {
      const query = distinctIps(sql, "toString(ip)");
      await refuseSettings(database, query, signal);
      const pages = database.pages<{ found: string | null }>(query, SOURCE_SETTINGS, signal);
      for await (const page of pages) yield textsIn(page);
    },
    async beat(time, detail) {
      try {
        await defineTables(database, COMMON_SQL);
        await beat(database, { job: "enrich", last_success: time, detail });
      } catch (error) {
        if (serverCodeOf(error) !== ACCESS_DENIED) throw error;
      }
    },
  };
}

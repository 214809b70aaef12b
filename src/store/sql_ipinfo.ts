import { beat } from "./common_tables.ts";
import { distinctIps, ipinfoSchema, type IpStore, textsIn } from "./ipinfo_store.ts";
import { COMMON_SCHEMA } from "./schemas.ts";
import { inJsonList, type SqlDatabase, type SqlSession } from "./sql.ts";
import { defineTables, tablesIn } from "./tables.ts";

export async function openSqlIpinfo(database: SqlDatabase, table: string): Promise<IpStore> {
  const { engine } = database;
  await defineTables(database, tablesIn(COMMON_SCHEMA[engine] + ipinfoSchema(table)[engine]));
  const known = async (session: SqlSession, ips: readonly string[]): Promise<Set<string>> => {
    const rows = await session.query<{ ip: string }>(`SELECT ip FROM ${table} WHERE ${inJsonList(engine, "ip")}`, [
      JSON.stringify(ips),
    ]);
    return new Set(rows.map(({ ip }) => ip));
  };
  return {
    engine,
    description: `${database.description}, table ${table}`,
    known: (ips) => known(database, ips),
    save: (rows) =>
      database.transaction(async (session) => {
        const present = await known(session, rows.map(({ ip }) => ip));
        await session.insert(table, rows.filter(({ ip }) => !present.has(ip)));
      }),
    async *source(sql, signal) {
      // An inet cast to text would gain a /32.
      const asText = engine === "postgres" ? "format('%s', ip)" : "CAST(ip AS text)";
      for await (const page of database.readOnlyPages<{ found: string | null }>(distinctIps(sql, asText), signal)) {
        yield textsIn(page);
      }
    },
    beat: (time, detail) => beat(database, { job: "enrich", last_success: time, detail }),
  };
}

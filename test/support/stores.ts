import { openStore } from "../../src/app/stores.ts";
import { sentinelAfter } from "../../src/queries/index/integrity.ts";
import { tipOf } from "../../src/queries/index/reader.ts";
import { PostgresDatabase } from "../../src/store/postgres/database.ts";
import { writeImages } from "../../src/store/row_images.ts";
import { SqliteDatabase } from "../../src/store/sqlite/database.ts";
import { ClickHouse } from "../../src/store/clickhouse/client.ts";
import type { PostgresTarget } from "../../src/store/target.ts";
import { INDEX_TABLES } from "../../src/tables/chain_figures.ts";
import { type PostgresAddress, postgresUrl } from "../../tasks/support/postgres_server.ts";
import { targetOf } from "../../tasks/support/store_target.ts";
import { scratch } from "./fixtures.ts";
import { tcpRelay } from "./relay.ts";
import { fullTest, QUICK, startServer } from "./suite.ts";

export type Engine = "sqlite" | "postgres" | "clickhouse";
export const SQL_ENGINES: Engine[] = QUICK ? ["sqlite"] : ["sqlite", "postgres"];
export const ENGINES: Engine[] = QUICK ? SQL_ENGINES : [...SQL_ENGINES, "clickhouse"];

export function clickHouseUrl(database: string, url = Deno.env.get("CLICKHOUSE_TEST_URL")) {
  if (!url) throw new Error("There is no test ClickHouse. Run the tests with: deno task test");
  return Object.assign(new URL(url.replace(/^http/, "clickhouse")), { pathname: `/${database}` }).href;
}

async function askClickHouse(db: string, sql: string) {
  await using database = new ClickHouse(targetOf(db));
  if (!/^\s*SELECT/.test(sql)) return await database.command(sql).then(() => []);
  const types = new Map((await database.query(`DESCRIBE (${sql})`)).map(({ name, type }) => [name, type]));
  const typed = ([key, value]) => [key, value !== null && /Int64/.test(types.get(key)) ? BigInt(value) : value];
  return (await database.query(sql)).map((row) => Object.fromEntries(Object.entries(row).map(typed)));
}

export function postgresAddress(): PostgresAddress {
  const address = Deno.env.get("BITCENSUS_TEST_POSTGRES");
  if (address === undefined) throw new Error("There is no test PostgreSQL. Run the tests with: deno task test");
  return JSON.parse(address);
}

export { targetOf };
export const connect = (db: string) => new PostgresDatabase(targetOf(db) as PostgresTarget);
export const uniqueName = () => `t${crypto.randomUUID().replaceAll("-", "")}`;

/** An empty store, a data folder, and a way to read the tables as any other program would. */
export async function emptyStore(engine: Engine, { postgres = undefined, clickhouse = undefined } = {}) {
  if (engine !== "sqlite" && { postgres, clickhouse }[engine] === undefined) await startServer(engine);
  if (engine === "postgres") postgres ??= postgresAddress();
  const folder = scratch();
  const name = uniqueName();
  const urls = {
    sqlite: () => `sqlite:${folder.at("results.sqlite")}`,
    postgres: () => postgresUrl(postgres, name),
  };
  const db = engine === "clickhouse" ? clickHouseUrl(name, clickhouse) : urls[engine]();
  const administer = async (sql: string) => {
    if (engine === "sqlite") return;
    if (engine === "clickhouse") {
      return await askClickHouse(clickHouseUrl("system", clickhouse), sql.replace("WITH (FORCE)", "SYNC"));
    }
    await using admin = connect(postgresUrl(postgres));
    await admin.query(sql);
  };
  await administer(`CREATE DATABASE ${name}`);
  return {
    engine,
    db,
    name,
    folder,
    dataDir: folder.at("data"),
    flags: ["--db", db, "--data-dir", folder.at("data")],
    /** Integers come back as numbers where that is exact. */
    async sql(sql: string, parameters: (string | number)[] = []) {
      const file =
        /\b(address_(stats|index_meta|index_state|undo|ranks|rank_months|bands|changes)|chain_(blocks|days|day_\w+))\b/
            .test(sql)
          ? "results.index.sqlite"
          : "results.sqlite";
      await using database = engine === "sqlite"
        ? new SqliteDatabase(folder.at(file))
        : engine === "postgres"
        ? connect(db)
        : undefined;
      // A script of several statements needs the simple protocol, which the product never uses.
      if (engine === "postgres" && sql.includes(";")) return await database.client.unsafe(sql);
      const rows = await (database?.query(sql, parameters) ?? askClickHouse(db, sql));
      const plain = (value: unknown) =>
        typeof value === "boolean" || (typeof value === "bigint" && Number.isSafeInteger(Number(value)))
          ? Number(value)
          : value;
      return rows.map((row) => Object.fromEntries(Object.entries(row).map(([key, value]) => [key, plain(value)])));
    },
    /** Changes rows of the index where it stands, as a fault would. */
    async tamper({ rows = [], removed = [] }) {
      await using store = openStore(targetOf(db), "regtest");
      const index = await store.index();
      const tip = await tipOf(index);
      const columns = Object.keys(rows[0] ?? {});
      const image = {
        table: "address_stats",
        columns,
        rows: rows.flatMap(Object.values),
        absent: removed,
      };
      const change = async ({ view, write }) => {
        let { sentinel } = tip;
        const noting = (changes) => {
          sentinel = sentinelAfter(changes[1], sentinel);
          write(changes);
        };
        await writeImages({ view, write: noting }, [image], { tables: INDEX_TABLES, time: tip.updatedAt });
        return { sentinel };
      };
      await index.commit({ from: tip, to: tip, time: tip.updatedAt, change });
    },
    async [Symbol.asyncDispose]() {
      await administer(`DROP DATABASE ${name} WITH (FORCE)`);
      folder[Symbol.dispose]();
    },
  };
}

export type TestStore = Awaited<ReturnType<typeof emptyStore>>;

const onEachStore = (test) => (name: string, fn: (store: TestStore) => Promise<void>) => {
  for (const engine of ENGINES) {
    test(`${name} (${engine})`, async () => {
      await using store = await emptyStore(engine);
      await fn(store);
    });
  }
};
export const testEachStore = onEachStore(Deno.test);
export const fullTestEachStore = onEachStore(fullTest);

/** Error 57P03. A bare close would have the driver try again for as long as it may. */
async function sayShuttingDown(client: Deno.Conn) {
  const fields = new TextEncoder().encode("SFATAL\0C57P03\0Mthe database system is shutting down\0\0");
  await client.read(new Uint8Array(1000));
  await client.write(Uint8Array.of(0x45, 0, 0, 0, 4 + fields.length, ...fields));
}

export function postgresRelay(db: string) {
  const relay = tcpRelay(() => Number(new URL(db).port), sayShuttingDown);
  return Object.assign(relay, { db: relay.through(db) });
}

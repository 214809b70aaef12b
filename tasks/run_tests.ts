/** Runs the tests beside throwaway database servers. Arguments go to `deno test`. */
import { ClickHouseServer } from "./support/clickhouse_server.ts";
import { PostgresServer, socketPath } from "./support/postgres_server.ts";
import { CHECKOUT, confined } from "./support/process.ts";

async function test(): Promise<number> {
  // Ctrl-C reaches the tests too; this process stays to stop the servers.
  Deno.addSignalListener("SIGINT", () => {});
  await using postgres = await PostgresServer.create(["fsync=off"]);
  await using clickhouse = Deno.env.get("CLICKHOUSE_TEST_URL")
    ? undefined
    : await ClickHouseServer.create({ fsync: false });
  const { code } = await new Deno.Command(Deno.execPath(), {
    args: ["test", "--no-check", "--parallel", ...confined(socketPath(postgres.address)), ...Deno.args],
    cwd: CHECKOUT,
    env: {
      BITCENSUS_TEST_POSTGRES: JSON.stringify(postgres.address),
      ...clickhouse && { CLICKHOUSE_TEST_URL: clickhouse.url },
    },
  }).spawn().status;
  return code;
}

Deno.exit(await test());

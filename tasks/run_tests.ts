/**
 * Runs the tests, and starts a throwaway database server when the first test asks for it. With `--quick` it runs those
 * that need only SQLite. Other arguments go to `deno test`.
 */
import { ClickHouseServer } from "./support/clickhouse_server.ts";
import { PostgresServer, socketPath } from "./support/postgres_server.ts";
import { CHECKOUT, confined } from "./support/process.ts";

/** Many tests spend their time waiting for a timer or a child, so more files run at once than there are cores. */
const FILES_AT_ONCE = 2 * navigator.hardwareConcurrency;

async function test(): Promise<number> {
  // Ctrl-C reaches the tests too; this process stays to stop the servers.
  Deno.addSignalListener("SIGINT", () => {});
  const quick = Deno.args[0] === "--quick";
  await using postgres = new PostgresServer(["fsync=off"]);
  await using clickhouse = Deno.env.get("CLICKHOUSE_TEST_URL") ? undefined : new ClickHouseServer({ fsync: false });
  const started: Record<string, Promise<void> | undefined> = {};
  await using starter = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const engine = await request.text();
    await (started[engine] ??= { postgres, clickhouse }[engine]?.start());
    return new Response();
  });
  const { code } = await new Deno.Command(Deno.execPath(), {
    args: ["test", "--no-check", "--parallel", ...confined(socketPath(postgres.address)), ...Deno.args.slice(+quick)],
    cwd: CHECKOUT,
    env: {
      DENO_JOBS: Deno.env.get("DENO_JOBS") ?? String(FILES_AT_ONCE),
      BITCENSUS_TEST_SUITE: quick ? "quick" : "full",
      BITCENSUS_TEST_STARTER: `http://127.0.0.1:${starter.addr.port}/`,
      BITCENSUS_TEST_POSTGRES: JSON.stringify(postgres.address),
      ...clickhouse && { CLICKHOUSE_TEST_URL: clickhouse.url },
    },
  }).spawn().status;
  return code;
}

Deno.exit(await test());

/** Runs the tests beside throwaway database servers. Arguments go to `deno test`. */
import { PostgresServer, socketPath } from "./support/postgres_server.ts";
import { CHECKOUT, confined } from "./support/process.ts";

async function test(): Promise<number> {
  // Ctrl-C reaches the tests too; this process stays to stop the servers.
  Deno.addSignalListener("SIGINT", () => {});
  await using postgres = await PostgresServer.create(["fsync=off"]);
  const { code } = await new Deno.Command(Deno.execPath(), {
    args: ["test", "--no-check", "--parallel", ...confined(socketPath(postgres.address)), ...Deno.args],
    cwd: CHECKOUT,
    env: { BITCENSUS_TEST_POSTGRES: JSON.stringify(postgres.address) },
  }).spawn().status;
  return code;
}

Deno.exit(await test());

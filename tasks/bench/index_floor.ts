/** The minimum cost of any indexer: fetching the blocks, then loading and indexing the finished rows. */
import { join } from "node:path";
import { NodeHttp } from "../../src/node/rpc/http.ts";
import type { Bitcoind } from "../support/bitcoind.ts";
import { postgresPrograms } from "../support/postgres_server.ts";
import { run } from "../support/process.ts";
import { timed } from "./measure.ts";

export interface Floor {
  readonly fetchSeconds: number;
  readonly copySeconds: number;
  readonly keySeconds: number;
}

export async function timeFetch(node: Bitcoind, height: number): Promise<number> {
  const hashes: string[] = [];
  for (let at = 0; at <= height; at++) hashes.push(await node.call("getblockhash", at));
  using http = new NodeHttp(node.url);
  const request = { timeoutMs: 60_000, signal: new AbortController().signal };
  return await timed(async () => {
    for (const hash of hashes) {
      for (const route of ["block", "spenttxouts"]) {
        await http.request({ ...request, path: `rest/${route}/${hash}.bin` });
      }
    }
  });
}

/** Loads the published rows again with `psql`, from a file that is already in order. */
export async function timeLoad(
  db: string,
  folder: string,
  format: "text" | "binary",
): Promise<Omit<Floor, "fetchSeconds">> {
  const program = join(await postgresPrograms(), "psql");
  const psql = (command: string): Promise<string> => run(program, ["-X", "-v", "ON_ERROR_STOP=1", "-c", command, db]);
  const file = `'${join(folder, "rows")}' (FORMAT ${format})`;
  await psql(`\\copy (SELECT * FROM address_stats ORDER BY address) TO ${file}`);
  await psql("CREATE TABLE floor (LIKE address_stats)");
  await psql("CHECKPOINT");
  const copySeconds = await timed(() => psql(`\\copy floor FROM ${file}`));
  const keySeconds = await timed(() => psql("ALTER TABLE floor ADD PRIMARY KEY (address)"));
  await psql("DROP TABLE floor");
  return { copySeconds, keySeconds };
}

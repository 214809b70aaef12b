import { SqliteDatabase } from "../../src/store/sqlite/database.ts";
import { cli } from "../support/cli.ts";
import { scratch } from "../support/fixtures.ts";
import { LOCAL_FLAGS } from "../support/peers.ts";
import type { Namespace } from "./namespace.ts";

export async function probeInside({ under }: Namespace, address: string, flags: string[]) {
  using folder = scratch();
  const local = ["--network", "regtest", "--only", "127.0.0.0/8", "--data-dir", folder.path];
  return (await cli(["probe", address, ...local, ...flags], { under })).json;
}

/** A first census from these seeds: its exit code, its summary and the nodes it published. */
export async function crawlInside({ under }: Namespace, seeds: string[], flags: string[]) {
  using folder = scratch();
  const places = ["--data-dir", folder.path, "--db", `sqlite:${folder.at("results.sqlite")}`];
  // The node knows no addresses, so it never answers a request for them.
  const brief = ["--no-node", "--getaddr-timeout-ms", "1000", "--retry-delay-ms", "500"];
  const words = ["crawl", ...LOCAL_FLAGS, ...places, ...brief, "--seed", seeds.join(","), ...flags];
  const { code, json: summary } = await cli(words, { under });
  await using database = new SqliteDatabase(folder.at("results.sqlite"));
  const rows = await database.query("SELECT host, network, user_agent, transport FROM nodes_seen");
  return { code, summary, nodes: rows.map((row) => ({ ...row })) };
}

/** The index at ten times the size, and on addresses that are spread badly. */
import { Command } from "commander";
import { join } from "node:path";
import { grouped } from "../../src/base/text.ts";
import { randomScript, SimulatedChain, SUBSIDY } from "../../src/sim/chain.ts";
import { SimulatedNode } from "../../src/sim/node.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { ClickHouse } from "../../src/store/clickhouse.ts";
import { PostgresDatabase } from "../../src/store/postgres.ts";
import type { ClickHouseTarget, PostgresTarget } from "../../src/store/target.ts";
import { Bitcoind } from "../support/bitcoind.ts";
import { ClickHouseServer } from "../support/clickhouse_server.ts";
import { PostgresServer, postgresUrl } from "../support/postgres_server.ts";
import { targetOf } from "../support/store_target.ts";
import { Builds, type TimedBuild } from "./builds.ts";
import { growthTarget, memoryTarget, reportTargets, type Target, Workbench } from "./measure.ts";

const MEMORY_MB = { small: 32, large: 256 };
const SKEWED = { blocks: 200, payments: 2500 };

const costOf = ({ seconds, summary }: TimedBuild): number => seconds / summary.build!.transactions!;

async function indexBytes(db: string): Promise<number> {
  const target = targetOf(db);
  if (target.engine === "sqlite") return Deno.statSync(target.path.replace(/sqlite$/, "index.sqlite")).size;
  const inPostgres = target.engine === "postgres";
  await using database = inPostgres
    ? new PostgresDatabase(target as PostgresTarget)
    : new ClickHouse(target as ClickHouseTarget);
  const [row] = await database.query<{ bytes: unknown }>(
    inPostgres
      ? "SELECT pg_total_relation_size('address_stats') AS bytes"
      : "SELECT sum(bytes_on_disk) AS bytes FROM system.parts WHERE active AND table = 'address_stats_rows'",
  );
  return Number(row!.bytes);
}

export async function benchScale(args: string[]): Promise<boolean> {
  const { small, large, only } = new Command("deno task bench scale")
    .requiredOption("--small <path>", "the data folder of a regtest chain, for the node that BITCOIND names")
    .requiredOption("--large <path>", "that of one ten times as long")
    .option("--only <store>", "SQLite, PostgreSQL or ClickHouse")
    .parse(args, { from: "user" }).opts<{ small: string; large: string; only?: string }>();
  using bench = await Workbench.create();
  await using smallNode = await Bitcoind.start(small);
  await using largeNode = await Bitcoind.start(large);
  await using postgres = await PostgresServer.create();
  await using clickhouse = await ClickHouseServer.create();
  const builds = new Builds(bench, ["--source", "files"]);
  const stores = {
    SQLite: `sqlite:${join(builds.dataDir, "results.sqlite")}`,
    PostgreSQL: postgresUrl(postgres.address),
    ClickHouse: clickhouse.url.replace("http", "clickhouse"),
  };
  const targets: Target[] = [];
  for (const [name, db] of Object.entries(stores).filter(([name]) => name === (only ?? name))) {
    const few = await builds.full(`${name}, small`, 3, ...smallNode.flags, "--db", db, `--memory=${MEMORY_MB.small}`);
    const many = await builds.full(`${name}, large`, 1, ...largeNode.flags, "--db", db, `--memory=${MEMORY_MB.large}`);
    console.log(`${grouped(await indexBytes(db) / many.summary.build!.addresses!)} bytes for an address`);
    targets.push(growthTarget(`${name}: time for a transaction`, costOf(few), costOf(many)));
    targets.push(memoryTarget(many, MEMORY_MB.large));
  }
  return reportTargets(targets);
}

/** Each payment spends one coin and makes two. */
function chainPaying(payee: (output: number) => Uint8Array): SimulatedChain {
  const chain = new SimulatedChain();
  chain.add([{
    inputs: [],
    outputs: Array.from({ length: SKEWED.payments }, () => ({ value: SUBSIDY / 1e4, script: payee(0) })),
  }]);
  while (chain.blocks.length <= SKEWED.blocks + 1) {
    const payments = chain.coins.splice(0).slice(-SKEWED.payments).map((coin) => ({
      inputs: [coin],
      outputs: [0, 1].map((output) => ({ value: coin.value, script: payee(output) })),
    }));
    chain.add([{ inputs: [], outputs: [] }, ...payments]);
  }
  return chain;
}

export async function benchSkew(): Promise<boolean> {
  using bench = await Workbench.create();
  const random = new SeededRandom(1);
  const [busy, prefix] = [randomScript(random, "p2wpkh"), random.bytes(12)];
  const build = async (name: string, payee: (output: number) => Uint8Array): Promise<TimedBuild> => {
    const { blocks, hashes } = chainPaying(payee);
    await using node = new SimulatedNode(blocks, hashes);
    return await new Builds(bench, ["--rpc-url", node.url, "--source", "rest", `--memory=${MEMORY_MB.small}`]).full(
      name,
      3,
    );
  };
  const spread = await build("Spread evenly", () => randomScript(random, "p2wpkh"));
  const skews: Record<string, (output: number) => Uint8Array> = {
    "One in every payment": (output) => output === 0 ? busy : randomScript(random, "p2wpkh"),
    "One prefix": () => Uint8Array.of(0, 20, ...prefix, ...random.bytes(8)),
  };
  const targets: Target[] = [];
  for (const [name, payee] of Object.entries(skews)) {
    const skewed = await build(name, payee);
    targets.push(growthTarget(`${name}: time`, costOf(spread), costOf(skewed)), memoryTarget(skewed, MEMORY_MB.small));
  }
  return reportTargets(targets);
}

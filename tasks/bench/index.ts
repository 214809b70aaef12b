import { Command } from "commander";
import { join } from "node:path";
import { Bitcoind } from "../support/bitcoind.ts";
import { ClickHouseServer } from "../support/clickhouse_server.ts";
import { PostgresServer, postgresUrl } from "../support/postgres_server.ts";
import { Builds, type TimedBuild } from "./builds.ts";
import { timeFetch, timeLoad } from "./index_floor.ts";
import { type Measured, medianRun, memoryTarget, reportTargets, type Target, Workbench } from "./measure.ts";

const MEMORY_MB = { usual: 1024, spilling: 32 };
const FOLLOWED_BLOCKS = 5;

/** The scan alone, and the CPU time that it costs the node. */
async function timeScan(node: Bitcoind, builds: Builds, source: string, runs: number): Promise<[number, number]> {
  const before = await node.cpuSeconds();
  const { summary } = await builds.full(`Scan of ${source}`, runs, "--scan-only", "--source", source);
  return [summary.build!.scan_s, (await node.cpuSeconds() - before) / runs];
}

/** Takes the newest blocks off the node, and times a process that applies each as it is put back. */
async function timeFollow(node: Bitcoind, builds: Builds): Promise<TimedBuild> {
  const first = await node.call("getblockhash", await node.call<number>("getblockcount") - FOLLOWED_BLOCKS + 1);
  await node.call("invalidateblock", first);
  await builds.index("--full", "--tip-margin", "0").finally(() => node.call("reconsiderblock", first));
  return await medianRun(FOLLOWED_BLOCKS, () => builds.index("--incremental", "--max-blocks", "1"));
}

export async function benchIndex(args: string[]): Promise<boolean> {
  const { chain, runs, quick } = new Command("deno task bench index")
    .requiredOption("--chain <path>", "the data folder of a regtest chain, for the node that BITCOIND names")
    .option("--runs <n>", "runs of each build; the median is reported", Number, 3)
    .option("--quick", "leave out the slow rows: --source rpc and the other stores")
    .parse(args, { from: "user" }).opts<{ chain: string; runs: number; quick?: true }>();
  using bench = await Workbench.create();
  await using node = await Bitcoind.start(chain, ["-rest"]);
  await using postgres = await PostgresServer.create();
  const db = postgresUrl(postgres.address);
  const builds = new Builds(bench, [...node.flags, "--db", db, "--source", "rest"]);

  const height = await node.call<number>("getblockcount");
  // The first pass only warms the page cache.
  await timeFetch(node, height);
  const fetchSeconds = await timeFetch(node, height);
  const usual = await builds.full("PostgreSQL", runs);
  const spilling = await builds.full("PostgreSQL, spilling", runs, "--memory", `${MEMORY_MB.spilling}`);
  await builds.full("PostgreSQL, from files", runs, "--source", "files");
  const [restScan, restCost] = await timeScan(node, builds, "rest", runs);
  const [filesScan, filesCost] = await timeScan(node, builds, "files", runs);
  const floors: number[] = [];
  for (const format of ["text", "binary"] as const) {
    const { copySeconds, keySeconds } = await timeLoad(db, bench.folder, format);
    floors.push(fetchSeconds + copySeconds + keySeconds);
    console.log(
      `Floor, ${format} COPY`.padEnd(23) +
        `${floors.at(-1)!.toFixed(2)} s (fetch ${fetchSeconds}, COPY ${copySeconds}, key ${keySeconds})`,
    );
  }
  if (!quick) {
    await builds.full("PostgreSQL, over RPC", 1, "--source", "rpc");
    await builds.full("SQLite", 1, "--db", `sqlite:${join(builds.dataDir, "results.sqlite")}`);
    await using clickhouse = await ClickHouseServer.create();
    await builds.full("ClickHouse", 1, "--db", clickhouse.url.replace("http", "clickhouse"));
  }
  const followed = await timeFollow(node, builds);
  const within = (what: string, { seconds }: Measured<unknown>, times: number): Target => [
    `${what} within ${times} x the floor`,
    `${(seconds / floors[0]!).toFixed(2)} x (${(seconds / floors[1]!).toFixed(2)} x with binary COPY)`,
    seconds <= times * floors[0]!,
  ];
  return reportTargets([
    within("build", usual, 1.25),
    within("spilling build", spilling, 2),
    [
      "one full block followed in under 0.5 s",
      `${followed.seconds} s as a whole process, ${followed.summary.duration_s} s of it applying`,
      followed.seconds < 0.5,
    ],
    [
      "a scan of the files 1.5 x as fast as one of REST",
      `${(restScan / filesScan).toFixed(2)} x; the node used ${filesCost.toFixed(2)} s of CPU, not ${
        restCost.toFixed(2)
      } s`,
      restScan >= 1.5 * filesScan,
    ],
    memoryTarget(usual, MEMORY_MB.usual),
    memoryTarget(spilling, MEMORY_MB.spilling),
  ]);
}

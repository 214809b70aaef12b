import { Command } from "commander";
import { join } from "node:path";
import { removeIfPresent } from "../../src/base/files.ts";
import { grouped } from "../../src/base/text.ts";
import type { IndexSummary } from "../../src/index/runs.ts";
import { Bitcoind } from "../support/bitcoind.ts";
import { ClickHouseServer } from "../support/clickhouse_server.ts";
import { PostgresServer, postgresUrl } from "../support/postgres_server.ts";
import { timeFetch, timeLoad } from "./index_floor.ts";
import { type Measured, medianRun, memoryTarget, reportTargets, type Target, Workbench } from "./measure.ts";

const MEMORY_MB = { usual: 1024, spilling: 32 };
const FOLLOWED_BLOCKS = 5;

function describe(name: string, { summary, seconds, cpuSeconds, peakMb }: Measured<IndexSummary>): void {
  const { scan_s, fold_s, publish_s, spills, addresses } = summary.build!;
  console.log(
    `${name.padEnd(22)} ${seconds} s (scan ${scan_s}, fold ${fold_s}, publish ${publish_s}), ` +
      `${cpuSeconds.toFixed(1)} s of CPU, ${peakMb} MB, ${spills} spills, ${grouped(addresses!)} addresses`,
  );
}

/** Takes the newest blocks off the node, and times a process that applies each as it is put back. */
async function timeFollow(
  node: Bitcoind,
  index: (...flags: string[]) => Promise<Measured<IndexSummary>>,
): Promise<Measured<IndexSummary>> {
  const first = await node.call("getblockhash", await node.call<number>("getblockcount") - FOLLOWED_BLOCKS + 1);
  await node.call("invalidateblock", first);
  await index("--full", "--tip-margin", "0").finally(() => node.call("reconsiderblock", first));
  return await medianRun(FOLLOWED_BLOCKS, () => index("--incremental", "--max-blocks", "1"));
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
  const dataDir = join(bench.folder, "data");
  const index = (...flags: string[]): Promise<Measured<IndexSummary>> =>
    bench.measure(["index", ...node.flags, "--data-dir", dataDir, "--db", db, "--source", "rest", ...flags]);
  const build = async (name: string, count: number, ...flags: string[]): Promise<Measured<IndexSummary>> => {
    const measured = await medianRun(count, () => {
      removeIfPresent(dataDir);
      return index("--full", "--tip-margin", "0", ...flags);
    });
    describe(name, measured);
    return measured;
  };

  const height = await node.call<number>("getblockcount");
  // The first pass only warms the page cache.
  await timeFetch(node, height);
  const fetchSeconds = await timeFetch(node, height);
  const usual = await build("PostgreSQL", runs);
  const spilling = await build("PostgreSQL, spilling", runs, "--memory", `${MEMORY_MB.spilling}`);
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
    await build("PostgreSQL, over RPC", 1, "--source", "rpc");
    await build("SQLite", 1, "--db", `sqlite:${join(dataDir, "results.sqlite")}`);
    await using clickhouse = await ClickHouseServer.create();
    await build("ClickHouse", 1, "--db", clickhouse.url.replace("http", "clickhouse"));
  }
  const followed = await timeFollow(node, index);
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
    memoryTarget(usual, MEMORY_MB.usual),
    memoryTarget(spilling, MEMORY_MB.spilling),
  ]);
}

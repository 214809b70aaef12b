/** Builds a generated chain that is shaped like mainnet, and projects mainnet from the CPU and disk that it took. */
import { Command, Option } from "commander";
import { join } from "node:path";
import { statIfVisible } from "../../src/base/files.ts";
import { grouped } from "../../src/base/text.ts";
import { SimulatedNode } from "../../src/sim/node.ts";
import { run } from "../support/process.ts";
import { listHeaders } from "./block_file_writer.ts";
import { Builds, type TimedBuild } from "./builds.ts";
import { generateChain, MAINNET } from "./mainnet_chain.ts";
import { memoryTarget, ratioTarget, reportTargets, type Target, Workbench } from "./measure.ts";
import { indexBytes, startStore, STORE_NAMES } from "./stores.ts";

const BOX = { cores: 6, diskBytesPerSecond: 1e9 };
const MEMORY_MB = { usual: 1024, least: 32 };

const filesIn = (folder: string): string[] => Array.from(Deno.readDirSync(folder), ({ name }) => join(folder, name));
const bytesIn = (folder: string): number => filesIn(folder).reduce((sum, path) => sum + Deno.statSync(path).size, 0);

async function dropFromPageCache(folder: string): Promise<void> {
  await run("sync", []);
  for (const path of filesIn(folder)) await run("dd", [`if=${path}`, "iflag=nocache", "count=0"]);
}

/** Publishing counts as one thread's work. */
const serialSeconds = ({ mainThreadSeconds, summary }: TimedBuild): number =>
  mainThreadSeconds + summary.build!.publish_s;

/** The CPU and the disk are taken never to work at the same time. */
function projectedMinutes(build: TimedBuild, diskBytes: number): number {
  const serial = serialSeconds(build);
  const seconds = serial + (build.machineSeconds - serial) / BOX.cores + diskBytes / BOX.diskBytesPerSecond;
  return Math.round(seconds * MAINNET.transactions / build.summary.build!.transactions! / 60);
}

const blocksFolderOf = (chain: string): string => join(chain, "regtest", "blocks");

/** Serves the headers of the chain in this folder, which it first generates if it is not there. */
export function startGeneratedNode(chain: string, millions: number): SimulatedNode & { flags: string[] } {
  const folder = blocksFolderOf(chain);
  if (statIfVisible(folder) === undefined) generateChain(folder, 1e6 * millions / MAINNET.addresses);
  const blocks = listHeaders(folder);
  const node = new SimulatedNode(blocks, blocks.map(({ hash }) => hash));
  return Object.assign(node, { flags: ["--rpc-url", node.url, "--bitcoin-dir", chain] });
}

export async function benchMainnet(args: string[]): Promise<boolean> {
  const { chain, millions, only } = new Command("deno task bench mainnet")
    .requiredOption("--chain <path>", "where the generated chain is kept; it is made if it is not there")
    .option("--millions <n>", "its addresses, in millions; each million takes 0.6 GB", Number, 20)
    .addOption(new Option("--only <store>", "the store to measure").choices(STORE_NAMES))
    .parse(args, { from: "user" }).opts<{ chain: string; millions: number; only?: string }>();
  await using node = startGeneratedNode(chain, millions);
  using bench = await Workbench.create();
  const folder = blocksFolderOf(chain), blocks = node.chain;
  const builds = new Builds(bench, [...node.flags, "--source", "files"]);
  console.log(`${grouped(blocks.length)} blocks, ${grouped(bytesIn(folder) / 1e6)} MB with undo data`);

  await dropFromPageCache(folder);
  const cold = await builds.full("Scan, cold files", 1, "--scan-only");
  // Mainnet is far longer than a table can hold. Small tables do the same for this chain.
  const scanSpilling = async (name: string, ...flags: string[]): Promise<[TimedBuild, number]> => {
    const scan = await builds.full(name, 1, "--scan-only", `--memory=${MEMORY_MB.least}`, ...flags);
    const bytes = bytesIn(join(builds.dataDir, "regtest", "index-buckets"));
    console.log(`${grouped(bytes / cold.summary.build!.transactions!)} bytes of buckets for a transaction`);
    return [scan, bytes];
  };
  const [spilling, bucketBytes] = await scanSpilling("Scan, small tables");
  const [, historyBucketBytes] = await scanSpilling("and with history", "--history");

  const targets: Target[] = [memoryTarget(spilling, MEMORY_MB.least)];
  for (const name of STORE_NAMES.filter((name) => name === (only ?? name))) {
    const project = async (label: string, buckets: number, ...flags: string[]): Promise<[TimedBuild, number]> => {
      await using store = await startStore(name, builds.dataDir);
      const build = await builds.full(label, 1, "--db", store.db, "--workers=2", ...flags);
      const stored = await indexBytes(store);
      console.log(`${grouped(stored / build.summary.build!.addresses!)} bytes for an address`);
      // Buckets are written and read. A server writes its rows twice: to its log, or again as it merges them.
      return [build, projectedMinutes(build, bytesIn(folder) + 2 * buckets + (name === "SQLite" ? 1 : 2) * stored)];
    };
    const [build, minutes] = await project(name, bucketBytes), serial = serialSeconds(build) / build.machineSeconds;
    const [dated, datedMinutes] = await project(`${name}, with history`, historyBucketBytes, "--history");
    targets.push(
      [`${name}: under 5% of the CPU on one thread`, `${(100 * serial).toFixed(1)}%`, serial < 0.05],
      [`${name}: mainnet on ${BOX.cores} cores in under an hour`, `${minutes} minutes`, minutes < 60],
      [`${name}: and with history in 75 minutes`, `${datedMinutes} minutes`, datedMinutes <= 75],
      ratioTarget(`${name}: with history`, dated.seconds / build.seconds, 1.6),
      memoryTarget(build, MEMORY_MB.usual),
      memoryTarget(dated, MEMORY_MB.usual),
    );
    if (name !== "SQLite") continue;
    for (const workers of [8, 16]) {
      const many = await builds.full(`${name}, ${workers} workers`, 1, `--workers=${workers}`);
      const ratio = many.cpuSeconds / build.cpuSeconds;
      targets.push(
        [`CPU with ${workers} workers within 1.15 x that with 2`, `${ratio.toFixed(2)} x`, ratio <= 1.15],
        memoryTarget(many, MEMORY_MB.usual),
      );
    }
  }
  return reportTargets(targets);
}

/** This checkout's build beside another's, taking turns on the same chain and the same kinds of store. */
import { Command, Option } from "commander";
import { join } from "node:path";
import { median } from "../../src/base/counts.ts";
import { Bitcoind } from "../support/bitcoind.ts";
import { Builds } from "./builds.ts";
import { startGeneratedNode } from "./mainnet.ts";
import { ratioTarget, reportTargets, type Target, Workbench } from "./measure.ts";
import { indexBytes, startStore, STORE_NAMES, type StoreName } from "./stores.ts";

type Cost = Record<"time" | "size" | "memory", number>;

interface Flags {
  chain: string;
  checkout: string;
  runs: number;
  millions?: number;
  slower: number;
  larger: number;
  only?: string;
  history?: true;
}

/** The peak of memory differs by about this much between two runs of one program. */
const MEMORY_NOISE = 1.05;

async function measureBuild(bench: Workbench, name: StoreName, flags: readonly string[]): Promise<Cost> {
  await using store = await startStore(name, join(bench.folder, "data"));
  const builds = new Builds(bench, ["--source", "files", "--db", store.db]);
  const { seconds, peakMb } = await builds.full(`${name}, ${bench.name}`, 1, ...flags);
  return { time: seconds, size: await indexBytes(store), memory: peakMb };
}

export async function benchCompare(args: string[]): Promise<boolean> {
  const { chain, checkout, runs, millions, slower, larger, only, history } = new Command("deno task bench compare")
    .requiredOption("--chain <path>", "the data folder of a regtest chain, for the node that BITCOIND names")
    .requiredOption("--checkout <path>", "the other checkout")
    .option("--millions <n>", "take the chain for one that bench mainnet generates, with this many addresses", Number)
    .option("--runs <n>", "runs of each build; the median is reported", Number, 3)
    .option("--history", "build with history")
    .option("--slower <ratio>", "the target for the time", Number, 1)
    .option("--larger <ratio>", "the target for the index's size", Number, 1)
    .addOption(new Option("--only <store>", "the store to measure").choices(STORE_NAMES))
    .parse(args, { from: "user" }).opts<Flags>();
  using theirs = await Workbench.create(checkout);
  using ours = await Workbench.create();
  await using node = millions ? startGeneratedNode(chain, millions) : await Bitcoind.start(chain, ["-rest"]);
  const flags = [...node.flags, ...history ? ["--history"] : []];
  const limits: Cost = { time: slower, size: larger, memory: MEMORY_NOISE };
  const targets: Target[] = [];
  for (const name of STORE_NAMES.filter((name) => name === (only ?? name))) {
    const rounds: Cost[][] = [];
    while (rounds.length < runs) {
      rounds.push(await Array.fromAsync([theirs, ours], (bench) => measureBuild(bench, name, flags)));
    }
    for (const [what, limit] of Object.entries(limits)) {
      const medianOf = (side: number): number => median(rounds.map((round) => round[side]![what as keyof Cost]))!;
      targets.push(ratioTarget(`${name}: a build's ${what}`, medianOf(1) / medianOf(0), limit));
    }
  }
  return reportTargets(targets);
}

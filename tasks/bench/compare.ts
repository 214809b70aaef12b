/** This checkout's build beside another's, taking turns on the same chain and the same kinds of store. */
import { Command, Option } from "commander";
import { join } from "node:path";
import { median } from "../../src/base/counts.ts";
import { Bitcoind } from "../support/bitcoind.ts";
import { Builds } from "./builds.ts";
import { ratioTarget, reportTargets, type Target, Workbench } from "./measure.ts";
import { startStore, STORE_NAMES, type StoreName } from "./stores.ts";

async function timeBuild(bench: Workbench, node: Bitcoind, name: StoreName, flags: readonly string[]): Promise<number> {
  await using store = await startStore(name, join(bench.folder, "data"));
  const builds = new Builds(bench, [...node.flags, "--source", "files", "--db", store.db]);
  return (await builds.full(`${name}, ${bench.name}`, 1, ...flags)).seconds;
}

export async function benchCompare(args: string[]): Promise<boolean> {
  const { chain, checkout, runs, only, history } = new Command("deno task bench compare")
    .requiredOption("--chain <path>", "the data folder of a regtest chain, for the node that BITCOIND names")
    .requiredOption("--checkout <path>", "the other checkout")
    .option("--runs <n>", "runs of each build; the median is reported", Number, 3)
    .option("--history", "build with history")
    .addOption(new Option("--only <store>", "the store to measure").choices(STORE_NAMES))
    .parse(args, { from: "user" }).opts<
    { chain: string; checkout: string; runs: number; only?: string; history?: true }
  >();
  using theirs = await Workbench.create(checkout);
  using ours = await Workbench.create();
  await using node = await Bitcoind.start(chain, ["-rest"]);
  const flags = history ? ["--history"] : [];
  const targets: Target[] = [];
  for (const name of STORE_NAMES.filter((name) => name === (only ?? name))) {
    const rounds: number[][] = [];
    while (rounds.length < runs) {
      rounds.push(await Array.fromAsync([theirs, ours], (bench) => timeBuild(bench, node, name, flags)));
    }
    const secondsOf = (side: number): number => median(rounds.map((round) => round[side]!))!;
    targets.push(ratioTarget(`${name}: a build's time`, secondsOf(1) / secondsOf(0), 1));
  }
  return reportTargets(targets);
}

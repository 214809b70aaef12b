/** This checkout's index beside another's, taking turns on the same chain and the same kinds of store. */
import { Command } from "commander";
import { join } from "node:path";
import { median } from "../../src/base/counts.ts";
import { Bitcoind } from "../support/bitcoind.ts";
import { Builds, FOLLOWED_BLOCKS, secondsPerFollowedBlock } from "./builds.ts";
import { reportTargets, type Target, Workbench } from "./measure.ts";
import { startStore, STORE_NAMES, type StoreName } from "./stores.ts";

const LOAD_RATIOS: Readonly<Record<StoreName, number>> = { SQLite: 3, PostgreSQL: 1.8, ClickHouse: 4 };
const FOLLOW = { seconds: 0.25, ratio: 3 };

interface Timing {
  readonly load: number;
  readonly block: number;
}

async function timeBuild(bench: Workbench, node: Bitcoind, name: StoreName): Promise<Timing> {
  await using store = await startStore(name, join(bench.folder, "data"));
  const builds = new Builds(bench, [...node.flags, "--source", "files", "--db", store.db]);
  const timed = await builds.full(`${name}, ${bench.name}`, 1, `--tip-margin=${FOLLOWED_BLOCKS}`);
  const { fold_s, publish_s } = timed.summary.build!;
  return { load: fold_s + publish_s, block: secondsPerFollowedBlock(timed) };
}

export async function benchCompare(args: string[]): Promise<boolean> {
  const { chain, checkout, runs, only } = new Command("deno task bench compare")
    .requiredOption("--chain <path>", "the data folder of a regtest chain, for the node that BITCOIND names")
    .requiredOption("--checkout <path>", "the other checkout")
    .option("--runs <n>", "runs of each build; the median is reported", Number, 3)
    .option("--only <store>", STORE_NAMES.join(", "))
    .parse(args, { from: "user" }).opts<{ chain: string; checkout: string; runs: number; only?: string }>();
  using theirs = await Workbench.create(checkout);
  using ours = await Workbench.create();
  await using node = await Bitcoind.start(chain, ["-rest"]);
  const targets: Target[] = [];
  for (const name of STORE_NAMES.filter((name) => name === (only ?? name))) {
    const rounds: Timing[][] = [];
    while (rounds.length < runs) rounds.push([await timeBuild(theirs, node, name), await timeBuild(ours, node, name)]);
    const compared = (key: keyof Timing): { seconds: number; ratio: number; text: string } => {
      const [before, seconds] = [0, 1].map((side) => median(rounds.map((round) => round[side]![key]))) as [
        number,
        number,
      ];
      return {
        seconds,
        ratio: before / seconds,
        text: `${seconds.toFixed(2)} s against ${before.toFixed(2)} s, ${(before / seconds).toFixed(2)} x`,
      };
    };
    const [load, block] = [compared("load"), compared("block")];
    targets.push([
      `${name}: fold and publish ${LOAD_RATIOS[name]} x as fast`,
      load.text,
      load.ratio >= LOAD_RATIOS[name],
    ], [
      `${name}: a block followed in ${FOLLOW.seconds} s, or ${FOLLOW.ratio} x as fast`,
      block.text,
      block.seconds <= FOLLOW.seconds || block.ratio >= FOLLOW.ratio,
    ]);
  }
  return reportTargets(targets);
}

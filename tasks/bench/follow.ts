/** This checkout's follower beside another's, each on an index with history that it has just built from the same chain. */
import { Command, Option } from "commander";
import { Bitcoind } from "../support/bitcoind.ts";
import { Builds, ONE_AT_A_TIME, type TimedBuild } from "./builds.ts";
import { memoryTarget, reportTargets, type Target, Workbench } from "./measure.ts";
import { startStore, STORE_NAMES, type StoreName } from "./stores.ts";

const BLOCKS = { together: 60, singly: 12 };
const CATCH_UP_RATIOS: Readonly<Record<StoreName, number>> = { SQLite: 8, PostgreSQL: 5, ClickHouse: 5 };
const BLOCK_RATIO = 3;
const DEFAULT_MEMORY_MB = 1024;

function ratioOf(what: string, [before, now]: readonly number[], wanted: number): Target {
  const text = `${now!.toFixed(2)} s against ${before!.toFixed(2)} s, ${(before! / now!).toFixed(2)} x`;
  return [`${what} ${wanted} x as fast`, text, before! / now! >= wanted];
}

async function timeStore(name: StoreName, node: Bitcoind, benches: readonly Workbench[]): Promise<Target[]> {
  await using stores = new AsyncDisposableStack();
  const height = await node.call<number>("getblockcount");
  const first = await node.call("getblockhash", height - BLOCKS.together - BLOCKS.singly + 1);
  await node.call("invalidateblock", first);
  const sides: Builds[] = [];
  try {
    for (const bench of benches) {
      const { db } = stores.use(await startStore(name, `${bench.folder}/data`));
      sides.push(new Builds(bench, [...node.flags, "--db", db]));
      await sides.at(-1)!.full(`${name}, ${bench.name}`, 1, "--history");
    }
  } finally {
    await node.call("reconsiderblock", first);
  }
  const step = (builds: Builds, blocks: number, ...flags: string[]): Promise<TimedBuild> =>
    builds.index("--incremental", "--max-blocks", `${blocks}`, ...flags);
  const together = await Array.fromAsync(sides, (builds) => step(builds, BLOCKS.together));
  const singly = await Array.fromAsync(sides, (builds) => step(builds, BLOCKS.singly, ...ONE_AT_A_TIME));
  return [
    ratioOf(`${name}: ${BLOCKS.together} blocks`, together.map(({ seconds }) => seconds), CATCH_UP_RATIOS[name]),
    ratioOf(`${name}: one block`, singly.map(({ summary }) => summary.duration_s / BLOCKS.singly), BLOCK_RATIO),
    memoryTarget(together.at(-1)!, DEFAULT_MEMORY_MB),
  ];
}

export async function benchFollow(args: string[]): Promise<boolean> {
  const { chain, checkout, only } = new Command("deno task bench follow")
    .requiredOption("--chain <path>", "the data folder of a regtest chain, for the node that BITCOIND names")
    .requiredOption("--checkout <path>", "the other checkout")
    .addOption(new Option("--only <store>", "the store to measure").choices(STORE_NAMES))
    .parse(args, { from: "user" }).opts<{ chain: string; checkout: string; only?: string }>();
  using theirs = await Workbench.create(checkout);
  using ours = await Workbench.create();
  await using node = await Bitcoind.start(chain, ["-rest"]);
  const names = STORE_NAMES.filter((name) => name === (only ?? name));
  return reportTargets((await Array.fromAsync(names, (name) => timeStore(name, node, [theirs, ours]))).flat());
}

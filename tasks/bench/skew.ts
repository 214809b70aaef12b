/** The index on addresses that are spread badly. */
import { randomScript, SimulatedChain, SUBSIDY } from "../../src/sim/chain.ts";
import { SimulatedNode } from "../../src/sim/node.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { Builds, type TimedBuild } from "./builds.ts";
import { growthTarget, memoryTarget, reportTargets, type Target, Workbench } from "./measure.ts";

const MEMORY_MB = 32;
const SKEWED = { blocks: 200, payments: 2500 };

const costOf = ({ seconds, summary }: TimedBuild): number => seconds / summary.build!.transactions!;

/** Each payment spends one coin and makes two. */
export function chainPaying(payee: (output: number) => Uint8Array): SimulatedChain {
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
    return await new Builds(bench, ["--rpc-url", node.url, "--source", "rest", `--memory=${MEMORY_MB}`]).full(
      name,
      3,
    );
  };
  const spread = await build("Spread evenly", () => randomScript(random, "p2wpkh"));
  const skews: Record<string, (output: number) => Uint8Array> = {
    "One in every payment": (output) => output === 0 ? busy : randomScript(random, "p2wpkh"),
    "One prefix": () => Uint8Array.of(0, 20, ...prefix, ...random.bytes(8)),
  };
  const targets: Target[] = [memoryTarget(spread, MEMORY_MB)];
  for (const [name, payee] of Object.entries(skews)) {
    const skewed = await build(name, payee);
    targets.push(growthTarget(`${name}: time`, costOf(spread), costOf(skewed)), memoryTarget(skewed, MEMORY_MB));
  }
  return reportTargets(targets);
}

import { Command } from "commander";
import { ECDH } from "node:crypto";
import { join } from "node:path";
import { grouped } from "../../src/base/text.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import type { RichSummary } from "../../src/rich/rich_list.ts";
import { type Coin, randomScript, type ScriptKind, SimulatedChain } from "../../src/sim/chain.ts";
import { SimulatedNode } from "../../src/sim/node.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { writeSnapshot } from "../../src/sim/snapshot_writer.ts";
import { growthTarget, medianRun, memoryTarget, reportTargets, type Target, Workbench } from "./measure.ts";

const BLOCKS = 2000;
/** About mainnet's shares of coins, in hundredths, and its three coins for each address. */
const MIX = Object.entries({ p2tr: 34, p2pkh: 29, p2wpkh: 28, p2sh: 7, p2wsh: 2 })
  .flatMap(([kind, share]) => new Array<ScriptKind>(share).fill(kind as ScriptKind));
const ADDRESSES_PER_COIN = 0.33;
const PREDECESSOR_COINS_PER_SECOND = 160_000;

function* generateCoins(count: number): Generator<Coin[]> {
  const random = new SeededRandom(1);
  const generator = "0279be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798";
  const bareKey = Uint8Array.of(65, ...ECDH.convertKey(Uint8Array.fromHex(generator), "secp256k1") as Uint8Array, 0xac);
  let addresses = 0;
  const script = (): Uint8Array => {
    const roll = random.fraction();
    if (roll < 0.0003) return bareKey;
    if (roll < 0.015) return Uint8Array.of(0x51, ...random.bytes(102), 0x53, 0xae);
    // Reuse leans towards a few busy addresses.
    const id = roll < 0.015 + ADDRESSES_PER_COIN ? addresses++ : Math.floor(addresses * random.fraction() ** 4);
    return randomScript(new SeededRandom(Math.imul(id, 0x2545f491)), MIX[id % MIX.length]);
  };
  for (let made = 0; made < count;) {
    const txid = random.bytes(32);
    new DataView(txid.buffer).setUint32(0, made / count * 2 ** 32);
    const [height, length] = [1 + random.below(BLOCKS), Math.min(count - made, random.pick([1, 1, 1, 1, 1, 2, 2, 3]))];
    const value = (): number => random.below(3) === 0 ? 546 : Math.ceil(10 ** (2 + 6.5 * random.fraction() ** 2));
    yield Array.from(
      { length },
      (_, index) => ({ txid, index, height, coinbase: false, value: value(), script: script() }),
    );
    made += length;
  }
}

export async function benchRichList(args: string[]): Promise<boolean> {
  const { millions, memory, runs, keep } = new Command("deno task bench rich-list")
    .option("--millions <list>", "the snapshots' sizes, in millions of coins", "2,20")
    .option("--memory <MB>", "passed to rich-list", Number, 1024)
    .option("--runs <n>", "runs of each; the median is reported", Number, 3)
    .option("--keep <folder>", "write the snapshots there, and leave them")
    .parse(args, { from: "user" }).opts<{ millions: string; memory: number; runs: number; keep?: string }>();
  using bench = await Workbench.create();
  const chain = new SimulatedChain().grow(BLOCKS, 0, new SeededRandom(1));
  await using node = new SimulatedNode(chain.blocks, chain.hashes);
  const targets: Target[] = [];
  const costs: number[] = [];
  for (const coinCount of millions.split(",").map((size) => 1e6 * Number(size))) {
    const path = join(keep ?? bench.folder, `utxo-${coinCount}.dat`);
    const header = { magic: NETWORKS.regtest.magic, baseHash: node.chain.at(-1)!, coinCount };
    const hash = writeSnapshot(path, header, generateCoins(coinCount));
    const flags = ["--snapshot", path, "--txoutset-hash", hash, "--rpc-url", node.url, "--memory", `${memory}`];
    const measured = await medianRun(
      runs,
      () => bench.measure<RichSummary>(["rich-list", "--data-dir", bench.folder, ...flags]),
    );
    const { summary: { sum_s, spills, funded_addresses, gates }, seconds, cpuSeconds } = measured;
    console.log(
      `${grouped(coinCount)} coins: ${seconds} s in all, ${cpuSeconds.toFixed(1)} s of CPU, ` +
        `${sum_s} s to parse, hash and sum; ` +
        `${grouped(funded_addresses)} addresses, ${spills} spills, gates: ${gates}; hash ${hash}`,
    );
    const [rate, wanted] = [coinCount / sum_s, 10 * PREDECESSOR_COINS_PER_SECOND];
    targets.push([`${grouped(wanted)} coins a second`, grouped(rate), rate >= wanted], memoryTarget(measured, memory));
    costs.push(seconds / coinCount);
  }
  return reportTargets([...targets, growthTarget("time for a coin", costs[0]!, costs.at(-1)!)]);
}

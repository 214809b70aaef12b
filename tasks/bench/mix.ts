/** How the benchmark chain's blocks compare with mainnet's, which is what a projection rests on. */
import { Command } from "commander";
import { join } from "node:path";
import { NEVER } from "../../src/base/abort.ts";
import { type BlockBytes, walkBlock } from "../../src/bitcoin/block.ts";
import { NodeHttp } from "../../src/node/http.ts";
import { BlockSummer } from "../../src/tally/block_summer.ts";
import { AddressTable } from "../../src/tally/table.ts";
import { Bitcoind } from "../support/bitcoind.ts";

const PASSES = 201;
/** About as many bytes as the real blocks have, so that both sets fit the same caches. */
const CHAIN_BLOCKS = 3;

function realBlocks(folder: string): BlockBytes[] {
  const read = (name: string): Uint8Array => Deno.readFileSync(join(folder, name));
  return [...Deno.readDirSync(folder)].filter(({ name }) => /^main-\d+\.block\.bin$/.test(name))
    .map(({ name }) => ({ block: read(name), spent: read(name.replace("block", "spent")) }));
}

async function newestBlocks(chain: string): Promise<BlockBytes[]> {
  await using node = await Bitcoind.start(chain, ["-rest"]);
  using http = new NodeHttp(node.url);
  const tip = await node.call<number>("getblockcount");
  return await Array.fromAsync({ length: CHAIN_BLOCKS }, async (_, depth) => {
    const hash = await node.call<string>("getblockhash", tip - depth);
    const read = async (route: string): Promise<Uint8Array> =>
      (await http.request({ path: `rest/${route}/${hash}.bin`, timeoutMs: 60_000, signal: NEVER })).body;
    return { block: await read("block"), spent: await read("spenttxouts") };
  });
}

function describe(blocks: readonly BlockBytes[]): string {
  let [bytes, transactions, touches] = [0, 0, 0];
  for (const block of blocks) {
    bytes += block.block.length + block.spent.length;
    transactions += walkBlock(block, { beginTransaction() {}, output: () => void touches++ });
  }
  const table = new AddressTable(touches);
  const summer = new BlockSummer(table, () => {});
  const passMs = Float64Array.from({ length: PASSES }, () => {
    table.clear(touches);
    const startedMs = performance.now();
    blocks.forEach((block, height) => summer.add(block, height));
    return performance.now() - startedMs;
  }).sort()[PASSES >> 1]!;
  return `${blocks.length} blocks, ${(bytes / 1e6).toFixed(1)} MB; a transaction has ` +
    `${Math.round(bytes / transactions)} bytes and ${
      (touches / transactions).toFixed(1)
    } inputs and outputs; summed at ` +
    `${Math.round(bytes / 1e3 / passMs)} MB/s, ${Math.round(passMs * 1e6 / touches)} ns for an input or output`;
}

export async function benchMix(args: string[]): Promise<boolean> {
  const { chain, blocks } = new Command("deno task bench mix")
    .requiredOption("--chain <path>", "the data folder of a regtest chain, for the node that BITCOIND names")
    .requiredOption("--blocks <path>", "a folder of main-HEIGHT.block.bin and main-HEIGHT.spent.bin, from REST")
    .parse(args, { from: "user" }).opts<{ chain: string; blocks: string }>();
  console.log(`Benchmark chain: ${describe(await newestBlocks(chain))}`);
  console.log(`Mainnet: ${describe(realBlocks(blocks))}`);
  return true;
}

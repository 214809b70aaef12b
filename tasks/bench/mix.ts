/** Compares the benchmark chain's blocks with mainnet's, to justify extrapolating from one to the other. */
import { Command } from "commander";
import { join } from "node:path";
import { NEVER } from "../../src/base/abort.ts";
import { type BlockBytes, walkBlock } from "../../src/bitcoin/block.ts";
import { checkMerkleRoot } from "../../src/bitcoin/merkle.ts";
import { addressRecordOf } from "../../src/figures/addresses/record.ts";
import { INDEX_FORMAT } from "../../src/figures/catalog.ts";
import { NodeHttp } from "../../src/node/rpc/http.ts";
import { BlockAggregator } from "../../src/tally/block_aggregator.ts";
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

function medianMs(pass: () => void, prepare?: () => void): number {
  return Float64Array.from({ length: PASSES }, () => {
    prepare?.();
    const startedMs = performance.now();
    pass();
    return performance.now() - startedMs;
  }).sort()[PASSES >> 1]!;
}

function describe(blocks: readonly BlockBytes[]): string {
  let [bytes, transactions, touches] = [0, 0, 0];
  for (const block of blocks) {
    bytes += block.block.length + block.spent.length;
    transactions += walkBlock(block, { beginTransaction() {}, output: () => void touches++ });
  }
  const table = new AddressTable(addressRecordOf(INDEX_FORMAT).layout, touches);
  const aggregator = new BlockAggregator(table, () => {});
  const passMs = medianMs(
    () => blocks.forEach((block, height) => aggregator.add(block, height)),
    () => table.clear(touches),
  );
  const checkMs = medianMs(() => blocks.forEach(({ block }) => checkMerkleRoot(block)));
  return `${blocks.length} blocks, ${(bytes / 1e6).toFixed(1)} MB; a transaction has ` +
    `${Math.round(bytes / transactions)} bytes and ${
      (touches / transactions).toFixed(1)
    } inputs and outputs; summed at ` +
    `${Math.round(bytes / 1e3 / passMs)} MB/s, ${Math.round(passMs * 1e6 / touches)} ns for an input or output; ` +
    `merkle roots checked at ${Math.round(bytes / 1e3 / checkMs)} MB/s, ` +
    `${Math.round(checkMs * 1e6 / transactions)} ns for a transaction`;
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

/** What a question about the past costs beside a plain lookup, also for an address with a million changes. */
import { Command, Option } from "commander";
import { join } from "node:path";
import { Address, OutScript } from "@scure/btc-signer";
import { median } from "../../src/base/counts.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { randomScript, SimulatedChain } from "../../src/sim/chain.ts";
import { SimulatedNode } from "../../src/sim/node.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { accountKey } from "../support/account_key.ts";
import { firstLine } from "../support/process.ts";
import { BlockFileWriter } from "./block_file_writer.ts";
import { Builds } from "./builds.ts";
import { ratioTarget, reportTargets, type Target, Workbench } from "./measure.ts";
import { startStore, STORE_NAMES } from "./stores.ts";

const [FIRST_TIME, BLOCK_SECONDS] = [1.3e9, 600];
const [ORDINARY, CHANGES_EACH] = [1000, 10];
const FOLLOWED = 30;
const ROUNDS = { SQLite: 1000, PostgreSQL: 500, ClickHouse: 40 };

const random = new SeededRandom(1);
const [BUSY, ...OTHERS] = Array.from({ length: 1 + ORDINARY }, () => randomScript(random, "p2wpkh")) as [
  Uint8Array,
  ...Uint8Array[],
];
const codec = Address({ bech32: NETWORKS.regtest.bech32Prefix, pubKeyHash: 0, scriptHash: 0, wif: 0 });
const textOf = (script: Uint8Array): string => codec.encode(OutScript.decode(script));

/** Each of `length` blocks pays the busy address. Then come some that pay only it, and some that pay only one other. */
function writeChain(folder: string, length: number): SimulatedChain {
  const chain = new SimulatedChain(), every = Math.floor(length / ORDINARY / CHANGES_EACH);
  using files = new BlockFileWriter(folder);
  files.add(chain.blocks[0]!.block, undefined);
  for (let height = 1; height <= length + 2 * FOLLOWED; height++) {
    const other = height <= length && height % every === 0 ? [OTHERS[height / every % ORDINARY]!] : [];
    const scripts = [height > length + FOLLOWED ? OTHERS[0]! : BUSY, ...other];
    const outputs = scripts.map((script) => ({ script, value: random.below(1e9) }));
    files.add(chain.add([{ inputs: [], outputs }], FIRST_TIME + BLOCK_SECONDS * height).block, Uint8Array.of(0));
    chain.coins.length = 0;
  }
  return chain;
}

async function requestMs(url: string, path: string, body?: object): Promise<number> {
  const request = body && { method: "POST", body: JSON.stringify(body) };
  const startedMs = performance.now(), response = await fetch(url + path, request), text = await response.text();
  if (!response.ok) throw new Error(`${path} gave ${response.status}: ${text}`);
  return performance.now() - startedMs;
}

/** One request at a time, with the kinds in turn and a random moment for each. */
async function requestTargets(url: string, length: number, rounds: number): Promise<Target[]> {
  const [busy, addresses] = [`v1/address/${textOf(BUSY)}`, OTHERS.map(textOf)];
  const ordinary = (): string => `v1/address/${random.pick(addresses)}`, height = (): number => random.below(length);
  const date = (): string =>
    new Date(1000 * (FIRST_TIME + BLOCK_SECONDS * random.below(length - 200))).toISOString().slice(0, 10);
  const plain = (): Promise<number> => requestMs(url, ordinary());
  const kinds: [name: string, limit: number, ask: () => Promise<number>][] = [
    ["a plain lookup", 1, plain],
    ["at a height", 3, () => requestMs(url, `${ordinary()}?at=${height()}`)],
    ["at a height, busy", 3, () => requestMs(url, `${busy}?at=${height()}`)],
    ["at a date, busy", 3, () => requestMs(url, `${busy}?at=${date()}`)],
    ["a history of ten", 3, () => requestMs(url, `${ordinary()}/history`)],
    ["the newest 100 changes, busy", 3, () => requestMs(url, `${busy}/history`)],
    ["any 100 changes, busy", 3, () => requestMs(url, `${busy}/history?height=${height()}`)],
    ["1,000 addresses", 100, () => requestMs(url, "v1/addresses", { addresses })],
    ["1,000 addresses at a height", 100, () => requestMs(url, "v1/addresses", { addresses, at: height() })],
  ];
  const times = kinds.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, [, limit, ask]] of kinds.entries()) {
      if (limit < 100 || round % 10 === 0) times[index]!.push(await ask());
    }
  }
  const medians = times.map((each) => median(each)!);
  console.log(kinds.map(([name], index) => `${name}: ${medians[index]!.toFixed(2)} ms`).join("\n"));

  const descriptor = accountKey(1), beside: number[] = [];
  let walletMs: number | undefined;
  const wallet = requestMs(url, "v1/addresses", { descriptor, gapLimit: 250 }).then((ms) => walletMs = ms);
  while (walletMs === undefined) beside.push(await Promise.race([plain(), wallet.then(() => NaN)]));
  const waits = beside.filter(Number.isFinite);
  console.log(
    `2,000 derivations: ${Math.round(walletMs)} ms. A lookup meanwhile: ${median(waits)!.toFixed(2)} ms, ` +
      `at most ${Math.max(...waits).toFixed(1)} ms`,
  );
  return kinds.map(([name, limit], index) => ratioTarget(name, medians[index]! / medians[0]!, limit)).slice(1);
}

export async function benchAddress(args: string[]): Promise<boolean> {
  const { blocks: length, only } = new Command("deno task bench address")
    .option("--blocks <n>", "how many changes the busy address has; at least 10,000", Number, 1_000_000)
    .addOption(new Option("--only <store>", "the store to measure").choices(STORE_NAMES))
    .parse(args, { from: "user" }).opts<{ blocks: number; only?: string }>();
  using bench = await Workbench.create();
  const { blocks, hashes } = writeChain(join(bench.folder, "regtest", "blocks"), length), targets: Target[] = [];
  await using node = new SimulatedNode(blocks, hashes);
  const builds = new Builds(bench, ["--rpc-url", node.url, "--bitcoin-dir", bench.folder]);
  for (const name of STORE_NAMES.filter((name) => name === (only ?? name))) {
    await using store = await startStore(name, builds.dataDir);
    node.chain = hashes.slice(0, length + 1);
    await builds.full(name, 1, "--db", store.db, "--source=files", "--history");
    node.chain = hashes;
    const follow = async (): Promise<number> =>
      (await builds.index("--db", store.db, "--incremental", `--max-blocks=${FOLLOWED}`)).summary.duration_s / FOLLOWED;
    const [busy, ordinary] = [await follow(), await follow()];
    console.log(
      `A block that pays the busy address: ${busy.toFixed(3)} s. One that pays another: ${ordinary.toFixed(3)} s`,
    );
    await using server = bench.start([
      "serve",
      "--port=0",
      "--network=regtest",
      "--data-dir",
      builds.dataDir,
      "--db",
      store.db,
    ]);
    const own = [
      ratioTarget("following the busy address", busy / ordinary, 1.2),
      ...await requestTargets(JSON.parse(await firstLine(server)).url, length, ROUNDS[name]),
    ];
    targets.push(...own.map(([what, ...rest]): Target => [`${name}: ${what}`, ...rest]));
  }
  return reportTargets(targets);
}

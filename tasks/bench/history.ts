/** What `--history` costs a build and the follower, and how fast its series are answered. */
import { Command, Option } from "commander";
import { join } from "node:path";
import { median } from "../../src/base/counts.ts";
import { firstLine } from "../support/process.ts";
import { type Output, randomScript, SimulatedChain, SUBSIDY } from "../../src/sim/chain.ts";
import { SimulatedNode } from "../../src/sim/node.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { Bitcoind } from "../support/bitcoind.ts";
import { Builds, type TimedBuild } from "./builds.ts";
import { memoryTarget, ratioTarget, reportTargets, type Target, Workbench } from "./measure.ts";
import { chainPaying } from "./skew.ts";
import { indexBytes, startStore, STORE_NAMES } from "./stores.ts";

const DAYS = 6500;
/** Gives each series its target, in milliseconds. A table of bands may take longer. */
const SERIES_MS = {
  "supply_sat": 100,
  "hash_rate": 100,
  "exposed_sat": 100,
  "chain_days": 100,
  "chain_days?step=month": 100,
  "chain_day_bands?step=month": 100,
  "chain_day_bands?where=floor_btc=1": 300,
  "chain_day_bands": 300,
  "chain_day_spent_ages?step=month": 100,
  "chain_day_spent_ages": 300,
  "chain_day_fee_rates?step=month": 100,
  "chain_day_fee_rates": 300,
  "fee_rate_percentiles?step=month": 100,
  "fee_rate_percentiles": 100,
  "pools?step=month": 100,
  "version_bits?step=month": 100,
};
/** A day of mainnet has spent coins of most ages, and transactions in about this many bands of fee rates. */
const PAYMENTS_PER_DAY = 30;
const POOL_COUNT = 170;

const buildSeconds = ({ summary: { build } }: TimedBuild): number => build!.scan_s + build!.fold_s + build!.publish_s;

async function costTargets(bench: Workbench, chain: string): Promise<Target[]> {
  await using node = await Bitcoind.start(chain, ["-rest"]);
  const builds = new Builds(bench, [...node.flags, "--source", "files"]);
  await using store = await startStore("SQLite", builds.dataDir);
  const plain = await builds.full("Without history", 1, "--db", store.db), plainBytes = await indexBytes(store);
  const dated = await builds.full("With history", 1, "--db", store.db, "--history");
  const added = (await indexBytes(store) - plainBytes) / dated.summary.build!.addresses!;
  return [
    ratioTarget("a build", buildSeconds(dated) / buildSeconds(plain), 1.6),
    ["the changes add at most 80 bytes an address", `${added.toFixed(1)} bytes`, added <= 80],
    memoryTarget(dated, 1024),
  ];
}

async function busyAddressTargets(bench: Workbench): Promise<Target[]> {
  const random = new SeededRandom(1), busy = randomScript(random, "p2wpkh");
  const { blocks, hashes } = chainPaying((output) => output === 0 ? busy : randomScript(random, "p2wpkh"));
  await using node = new SimulatedNode(blocks, hashes);
  const builds = new Builds(bench, ["--rpc-url", node.url, "--source", "rest", "--memory=32"]);
  const [plain, dated] = [
    await builds.full("One busy address", 1),
    await builds.full("and with history", 1, "--history"),
  ];
  return [
    ratioTarget("a build with one address in every payment", dated.seconds / plain.seconds, 1.6),
    memoryTarget(dated, 32),
  ];
}

const tagOf = (pool: number): string => `/pool ${pool}/`;

/** One block a day. The first pays an address of each size, and the others spend coins of any age at any fee rate. */
function longChain(): SimulatedChain {
  const [chain, random] = [new SimulatedChain(), new SeededRandom(1)];
  const outputsOf = (values: number[]): Output[] => values.map((value) => ({ value, script: randomScript(random) }));
  chain.add([{ inputs: [], outputs: outputsOf(Array.from({ length: 13 }, (_, bucket) => 10 ** (bucket + 2))) }], 1.3e9);
  chain.coins.length = 0;
  for (let day = 1; day < DAYS + 5; day++) {
    const payments = Array.from({ length: Math.min(PAYMENTS_PER_DAY, chain.coins.length) }, (_, index) => {
      const { length } = chain.coins,
        coin = chain.coins.splice(length - Math.floor(length ** random.fraction()), 1)[0]!;
      const fee = Math.min(coin.value, Math.floor(10 ** (1 + 4 * index / PAYMENTS_PER_DAY)));
      return { inputs: [coin], outputs: outputsOf([coin.value - fee]) };
    });
    const script = new TextEncoder().encode(tagOf(random.below(POOL_COUNT)).padStart(60, "x"));
    const coinbase = { inputs: [], script, outputs: outputsOf(new Array(5).fill(SUBSIDY / 5)) };
    chain.add([coinbase, ...payments], 1.3e9 + 86_400 * day, { version: 2 ** 29 + random.below(2 ** 29) });
  }
  return chain;
}

/** The server keeps each reply. To have it work out every one afresh, `isRepeat: false` gives each another limit. */
async function medianMs(url: URL, { isRepeat }: { isRepeat: boolean }): Promise<number> {
  const times = await Array.fromAsync({ length: 7 }, async (_, request) => {
    url.searchParams.set("limit", String(DAYS + (isRepeat ? 0 : request)));
    const startedMs = performance.now(), response = await fetch(url);
    await response.bytes();
    if (!response.ok) throw new Error(`${url} gave ${response.status}`);
    return performance.now() - startedMs;
  });
  return Math.round(median(times)!);
}

async function seriesTargets(bench: Workbench, only: string | undefined): Promise<Target[]> {
  const { blocks, hashes } = longChain(), targets: Target[] = [];
  await using node = new SimulatedNode(blocks, hashes);
  const builds = new Builds(bench, ["--rpc-url", node.url, "--source", "rpc"]);
  const poolsFile = join(bench.folder, "pools.json");
  const pools = Array.from(
    { length: POOL_COUNT },
    (_, pool) => ({ name: `Pool ${pool}`, addresses: [], tags: [tagOf(pool)] }),
  );
  Deno.writeTextFileSync(poolsFile, JSON.stringify(pools));
  for (const name of STORE_NAMES.filter((name) => name === (only ?? name))) {
    await using store = await startStore(name, builds.dataDir);
    await builds.full(`${name}, ${DAYS} days`, 1, "--db", store.db, "--history");
    await using server = bench.start([
      "serve",
      "--port=0",
      "--network=regtest",
      `--pools-file=${poolsFile}`,
      "--data-dir",
      builds.dataDir,
      "--db",
      store.db,
    ]);
    const { url } = JSON.parse(await firstLine(server));
    for (const [series, limitMs] of Object.entries(SERIES_MS)) {
      for (const isRepeat of [false, true]) {
        const ms = await medianMs(new URL(`/v1/series/${series}`, url), { isRepeat });
        targets.push([
          `${name}: ${series}${isRepeat ? ", repeated," : ""} in ${limitMs} ms`,
          `${ms} ms`,
          ms <= limitMs,
        ]);
      }
    }
  }
  return targets;
}

export async function benchHistory(args: string[]): Promise<boolean> {
  const { chain, only } = new Command("deno task bench history")
    .option("--chain <path>", "the data folder of a regtest chain, for the node that BITCOIND names")
    .addOption(new Option("--only <store>", "the store to measure the series in").choices(STORE_NAMES))
    .parse(args, { from: "user" }).opts<{ chain?: string; only?: string }>();
  using bench = await Workbench.create();
  return reportTargets([
    ...chain ? await costTargets(bench, chain) : [],
    ...await busyAddressTargets(bench),
    ...await seriesTargets(bench, only),
  ]);
}

/** What `--history` costs a build and the follower, and how fast its series are answered. */
import { Command } from "commander";
import { median } from "../../src/base/counts.ts";
import { firstLine } from "../support/process.ts";
import { randomScript, SimulatedChain, SUBSIDY } from "../../src/sim/chain.ts";
import { SimulatedNode } from "../../src/sim/node.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { Bitcoind } from "../support/bitcoind.ts";
import { Builds, type TimedBuild } from "./builds.ts";
import { memoryTarget, ratioTarget, reportTargets, type Target, Workbench } from "./measure.ts";
import { chainPaying } from "./skew.ts";
import { indexBytes, startStore, STORE_NAMES } from "./stores.ts";

const DAYS = 6500;
const SERIES = [
  "supply_sat",
  "chain_days",
  "chain_day_bands?step=year",
  "chain_day_bands?step=month",
  "chain_day_bands",
];
const SERIES_MS = 100;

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

/** One block a day. The first pays an address of each size. */
function longChain(): SimulatedChain {
  const [chain, random] = [new SimulatedChain(), new SeededRandom(1)];
  for (let day = 0; day < DAYS + 5; day++) {
    const values = day === 0 ? Array.from({ length: 13 }, (_, bucket) => 10 ** (bucket + 2)) : [SUBSIDY];
    chain.add(
      [{ inputs: [], outputs: values.map((value) => ({ value, script: randomScript(random) })) }],
      1.3e9 + 86_400 * day,
    );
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

async function seriesTargets(bench: Workbench): Promise<Target[]> {
  const { blocks, hashes } = longChain(), targets: Target[] = [];
  await using node = new SimulatedNode(blocks, hashes);
  const builds = new Builds(bench, ["--rpc-url", node.url, "--source", "rest"]);
  for (const name of STORE_NAMES) {
    await using store = await startStore(name, builds.dataDir);
    await builds.full(`${name}, ${DAYS} days`, 1, "--db", store.db, "--history");
    await using server = bench.start([
      "serve",
      "--port=0",
      "--network=regtest",
      "--data-dir",
      builds.dataDir,
      "--db",
      store.db,
    ]);
    const { url } = JSON.parse(await firstLine(server));
    for (const series of SERIES) {
      for (const isRepeat of [false, true]) {
        const ms = await medianMs(new URL(`/v1/series/${series}`, url), { isRepeat });
        targets.push([
          `${name}: ${series}${isRepeat ? ", repeated," : ""} in ${SERIES_MS} ms`,
          `${ms} ms`,
          ms <= SERIES_MS,
        ]);
      }
    }
  }
  return targets;
}

export async function benchHistory(args: string[]): Promise<boolean> {
  const { chain } = new Command("deno task bench history")
    .option("--chain <path>", "the data folder of a regtest chain, for the node that BITCOIND names")
    .parse(args, { from: "user" }).opts<{ chain?: string }>();
  using bench = await Workbench.create();
  return reportTargets([
    ...chain ? await costTargets(bench, chain) : [],
    ...await busyAddressTargets(bench),
    ...await seriesTargets(bench),
  ]);
}

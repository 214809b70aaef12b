/** Lists a wallet that has one transaction in each of 1,000 full blocks, from a real node with REST and without. */
import { Command } from "commander";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { median } from "../../src/base/counts.ts";
import { statIfVisible } from "../../src/base/files.ts";
import { accountKey } from "../support/account_key.ts";
import { Bitcoind } from "../support/bitcoind.ts";
import { firstLine } from "../support/process.ts";
import { pacedLookups } from "./http_load.ts";
import { type Measured, medianRun, reportTargets, type Target, timed, Workbench } from "./measure.ts";

const TRANSACTIONS = 1000;
const SPENDS = 400;
const PAGE_SIZE = 25;
const LIMITS = { seconds: 15, peakMb: 400, pageSeconds: 1, p99Ms: 50 };
const LOOKUPS = { seconds: 3, perSecond: 200 };
const RUNS = 3;

type Listed = Measured<{ items: unknown[] }>;

/** Picks addresses that were paid once, of which some were emptied later, so that no two share a block. */
function pickAddresses(path: string, tip: number): string[] {
  using store = new DatabaseSync(path, { readOnly: true });
  const [taken, addresses] = [new Set<number>(), [] as string[]];
  const take = (condition: string, count: number): void => {
    const rows = store.prepare(`SELECT address, first_height, last_height FROM address_stats WHERE ${condition}`);
    for (const { address, first_height, last_height } of rows.iterate()) {
      const heights = [Number(first_height), Number(last_height)];
      if (heights.some((height) => taken.has(height) || height <= tip - TRANSACTIONS)) continue;
      for (const height of heights) taken.add(height);
      addresses.push(String(address));
      if (taken.size >= count) return;
    }
    throw new Error(`The chain needs ${TRANSACTIONS} full blocks`);
  };
  take("tx_count = 2 AND received_sat = sent_sat AND first_height < last_height", 2 * SPENDS);
  take("tx_count = 1", TRANSACTIONS);
  return addresses;
}

function expectItems(count: number, expected: number): void {
  if (count !== expected) throw new Error(`The list has ${count} items, not ${expected}`);
}

async function commandTargets(bench: Workbench, flags: readonly string[]): Promise<Target[]> {
  const list = (...more: string[]): Promise<Listed> =>
    medianRun(RUNS, () => bench.measure(["address", ...more, ...flags]));
  const [all, page, coins] = [
    await list("--transactions"),
    await list("--transactions", `--limit=${PAGE_SIZE}`),
    await list("--coins"),
  ];
  expectItems(all.summary.items.length, TRANSACTIONS);
  expectItems(page.summary.items.length, PAGE_SIZE);
  console.log(`${coins.summary.items.length} coins: ${coins.seconds} s, ${coins.peakMb} MB`);
  return [
    [`all in ${LIMITS.seconds} s`, `${all.seconds} s`, all.seconds <= LIMITS.seconds],
    [`under ${LIMITS.peakMb} MB`, `${all.peakMb} MB`, all.peakMb < LIMITS.peakMb],
    [`the command's first page in ${LIMITS.pageSeconds} s`, `${page.seconds} s`, page.seconds <= LIMITS.pageSeconds],
  ];
}

async function serverTargets(
  bench: Workbench,
  flags: readonly string[],
  sources: readonly string[],
): Promise<Target[]> {
  await using server = bench.start(["serve", "--port=0", ...flags]);
  const url = new URL(JSON.parse(await firstLine(server)).url);
  const list = (request: object): Promise<number> =>
    timed(async () => {
      const body = JSON.stringify({ file: sources.join("\n"), ...request });
      const response = await fetch(new URL("v1/addresses/transactions", url), { method: "POST", body });
      const text = await response.text();
      if (!response.ok) throw new Error(text);
      if ("format" in request) expectItems(text.trim().split("\n").length - 1, TRANSACTIONS);
    });
  const page = median(await Array.fromAsync({ length: RUNS }, () => list({})))!;
  const lookUp = (): ReturnType<typeof pacedLookups> =>
    pacedLookups(url, sources.slice(1), LOOKUPS.seconds, LOOKUPS.perSecond);
  const idle = await lookUp();
  const [seconds, { p99Ms, wrong }] = await Promise.all([list({ format: "csv" }), lookUp()]);
  return [
    [`the API's first page in ${LIMITS.pageSeconds} s`, `${page} s`, page <= LIMITS.pageSeconds],
    [`the API's CSV in ${LIMITS.seconds} s`, `${seconds} s`, seconds <= LIMITS.seconds],
    [
      `lookups' p99 beside it under ${LIMITS.p99Ms} ms`,
      `${p99Ms.toFixed(1)} ms, and ${idle.p99Ms.toFixed(1)} ms before`,
      p99Ms < LIMITS.p99Ms && wrong === 0,
    ],
  ];
}

export async function benchWallet(args: string[]): Promise<boolean> {
  const { chain, keep } = new Command("deno task bench wallet")
    .requiredOption("--chain <path>", "the data folder of a regtest chain, for the node that BITCOIND names")
    .option("--keep <dir>", "keep the index and the wallet's file here, or use those that are")
    .parse(args, { from: "user" }).opts<{ chain: string; keep?: string }>();
  using bench = await Workbench.create();
  await using node = await Bitcoind.start(chain);
  const folder = keep ?? bench.folder;
  const [path, file] = [join(folder, "results.sqlite"), join(folder, "wallet.txt")];
  const flags = [...node.flags, "--db", `sqlite:${path}`, "--data-dir", folder];
  if (statIfVisible(path) === undefined) {
    await bench.measure(["index", "--full", "--history", "--tip-margin=0", "--min-free=0", ...flags]);
  }
  // No block pays the descriptor, which is there for the cost of searching it to the default gap.
  const sources = [
    `wpkh(${accountKey(1)}/<0;1>/*)`,
    ...pickAddresses(join(folder, "results.index.sqlite"), await node.call("getblockcount")),
  ];
  Deno.writeTextFileSync(file, sources.join("\n"));
  const targets: Target[] = [];
  for (const [name, nodeFlags] of [["REST", ["-rest"]], ["RPC", []]] as const) {
    await node.stop();
    await node.launch(nodeFlags);
    const own = [
      ...await commandTargets(bench, [...flags, "--file", file]),
      ...await serverTargets(bench, flags, sources),
    ];
    targets.push(...own.map(([what, ...rest]): Target => [`${name}: ${what}`, ...rest]));
  }
  return reportTargets(targets);
}

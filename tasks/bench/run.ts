/** The memory of all of `run`'s processes, sized for a box of 4 GB: while it builds and crawls, and once it is idle. */
import { Command } from "commander";
import { setTimeout as sleep } from "node:timers/promises";
import { memoryForBox } from "../../src/app/run/box.ts";
import { sum } from "../../src/base/counts.ts";
import type { Status } from "../../src/ops/status.ts";
import { Bitcoind } from "../support/bitcoind.ts";
import { firstLine, run } from "../support/process.ts";
import { startNetwork } from "./crawl.ts";
import { reportTargets, Workbench } from "./measure.ts";

const BOX_BYTES = 4e9;
const LIMIT_MB = { working: 1500, idle: 500 };
const NETWORK = { live: 9000, refusing: 126_000 };
/** The follower applies this many full blocks after the audit, since it may keep their memory. */
const FOLLOWED_BLOCKS = 12;
const SAMPLE_MS = 250;
const IDLE_MS = 120_000;
const PAGES = ["", "network", "network/nodes", "coins", "rich-list", "status"];

interface Sample {
  /** The resident sizes count the runtime's code once for each process, and the proportional ones share it out. */
  readonly residentMb: number;
  readonly proportionalMb: number;
  readonly byJob: string;
}

async function sampleMemory(pid: number): Promise<Sample> {
  const script = `for pid in $0 $(pgrep -P $0); do
    job=$(tr '\\0' '\\n' < /proc/$pid/cmdline | grep -A1 -x run-job | tail -n 1)
    awk -v job=\${job:-run} '/^Rss:/ { rss = $2 } /^Pss:/ { print job, rss, $2 }' /proc/$pid/smaps_rollup
  done 2>/dev/null; true`;
  const rows = (await run("sh", ["-c", script, String(pid)])).trim().split("\n").map((line) => {
    const [job, ...kilobytes] = line.split(" ");
    const [resident, proportional] = kilobytes.map((size) => Math.round(Number(size) * 1024 / 1e6));
    return { job, resident: resident!, proportional: proportional! };
  });
  return {
    residentMb: sum(rows.map(({ resident }) => resident)),
    proportionalMb: sum(rows.map(({ proportional }) => proportional)),
    byJob: rows.map(({ job, resident }) => `${job} ${resident}`).join(", "),
  };
}

const describe = ({ residentMb, proportionalMb, byJob }: Sample): string =>
  `${proportionalMb} MB; the resident sizes, which each count the shared pages, add up to ${residentMb} (${byJob})`;

export async function benchRun(args: string[]): Promise<boolean> {
  const { chain, db } = new Command("deno task bench run")
    .requiredOption("--chain <path>", "the data folder of a regtest chain, for the node that BITCOIND names")
    .option("--db <url>", "an empty store to publish to, in place of SQLite")
    .parse(args, { from: "user" }).opts<{ chain: string; db?: string }>();
  using bench = await Workbench.create();
  await using resources = new AsyncDisposableStack();
  const node = resources.use(await Bitcoind.start(chain, ["-rest"]));
  const network = await startNetwork(NETWORK);
  resources.defer(() => network.process.stdin.close());
  const height = await node.call<number>("getblockcount");
  const heldBack = await node.call("getblockhash", height - FOLLOWED_BLOCKS + 1);
  await node.call("invalidateblock", heldBack);
  resources.defer(() => node.call("reconsiderblock", heldBack));

  const crawling = [
    "--seed",
    network.seeds,
    "--only=127.16.0.0/12,127.32.0.0/12",
    "--no-dns",
    "--no-node",
    "--rate=1000",
  ];
  const places = ["--data-dir", `${bench.folder}/data`, ...node.flags, ...db === undefined ? [] : ["--db", db]];
  const flags = [...places, ...crawling, "--without=geo", "--port=0", `--memory=${memoryForBox(BOX_BYTES)}`];
  const parent = resources.use(bench.start(["run", ...flags]));
  const { url } = JSON.parse(await firstLine(parent));
  let peak = await sampleMemory(parent.pid);
  let visits = 0;
  const sampleUntil = async (isDone: (status: Status) => boolean): Promise<void> => {
    while (!isDone(await (await fetch(`${url}v1/status`)).json())) {
      await (await fetch(url + PAGES[visits % PAGES.length])).bytes();
      visits++;
      const sample = await sampleMemory(parent.pid);
      if (sample.proportionalMb > peak.proportionalMb) peak = sample;
      await sleep(SAMPLE_MS);
    }
  };
  await sampleUntil(({ jobs, index }) => index?.trust === "verified" && jobs.crawl!.last_success !== null);
  await node.call("reconsiderblock", heldBack);
  const lastVisit = visits + 2 * PAGES.length;
  await sampleUntil(({ index }) => index!.indexed_height === height && visits > lastVisit);
  await sleep(IDLE_MS);
  const idle = await sampleMemory(parent.pid);
  return reportTargets([
    [`under ${LIMIT_MB.working} MB at work`, describe(peak), peak.proportionalMb < LIMIT_MB.working],
    [`under ${LIMIT_MB.idle} MB when idle`, describe(idle), idle.proportionalMb < LIMIT_MB.idle],
  ]);
}

import { join } from "node:path";
import { BitcensusError } from "../../base/errors.ts";
import { removeIfPresent, statIfVisible } from "../../base/files.ts";
import { shellWord } from "../../base/text.ts";
import { NETWORKS } from "../../bitcoin/networks.ts";
import { formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import type { CrawlSummary } from "../../census/summary/summary.ts";
import type { AuditSummary } from "../../index/audit/findings.ts";
import type { IndexSummary } from "../../index/runs.ts";
import type { Status } from "../../ops/status.ts";
import type { RichSummary } from "../../rich/rich_list.ts";
import { SimulatedChain } from "../../sim/chain.ts";
import { SimulatedIpinfo } from "../../sim/ipinfo.ts";
import { simulatedGeoCsv, SimulatedNetwork } from "../../sim/network.ts";
import { SimulatedNode } from "../../sim/node.ts";
import { SeededRandom } from "../../sim/random.ts";
import { addUtxoMethods } from "../../sim/utxo_set.ts";
import type { DEMO_OPTIONS } from "../options/ops_options.ts";
import { RUN_OPTIONS, type RunValues } from "../options/run_options.ts";
import { type RunContext, runEverything } from "../run/run.ts";
import type { RichResult } from "./rich_list.ts";
import { completeOptions, type Values } from "../../base/options.ts";
import { REPORT_OPTIONS } from "../options/output_options.ts";
import { type ReportSummary, writeReport } from "../outputs/report.ts";
import { findStorageLocation } from "../find_network.ts";
import { dataFolderOf, storageSettingsOf } from "../settings/places.ts";
import { markSimulated } from "../stores.ts";

const BLOCKS = 300;
const PAYMENTS_PER_BLOCK = 40;
const BLOCK_INTERVAL_MS = 15_000;
const PUBLISHING_JOBS = ["crawl", "enrich", "index", "rich-list"];
const TITLE = "SIMULATED: the bitcensus demo";
const MARKER = "SIMULATED.txt";
const NOTICE = "Everything in this folder is simulated by `bitcensus demo`. None of it describes the Bitcoin network.";

export interface DemoSummary {
  readonly simulated: true;
  readonly data_dir: string;
  readonly crawl: CrawlSummary;
  readonly enrich: object;
  readonly index: IndexSummary;
  readonly rich_list: RichSummary;
  readonly audit: AuditSummary;
  readonly report: ReportSummary;
  /** This command serves the results. */
  readonly serve: string;
}

/** Empties the demo's folder, but only if an earlier demo made it. */
function freshFolder(path: string): string {
  if (statIfVisible(path) !== undefined && statIfVisible(join(path, MARKER)) === undefined) {
    throw new BitcensusError(`Cannot run the demo in ${path}: it holds other files. Name another --data-dir`);
  }
  removeIfPresent(path);
  Deno.mkdirSync(join(path, "geo"), { recursive: true });
  Deno.writeTextFileSync(join(path, MARKER), `${NOTICE}\n`);
  const { countries, operators } = simulatedGeoCsv();
  Deno.writeTextFileSync(join(path, "geo", "simulated-countries.csv"), countries);
  Deno.writeTextFileSync(join(path, "geo", "simulated-operators.csv"), operators);
  return path;
}

function simulatedPeers(): SimulatedNetwork {
  return new SimulatedNetwork({
    seed: 1,
    network: NETWORKS.regtest,
    live: 200,
    refusing: 1000,
    silent: 0,
    hidden: 300,
    latencyMs: [20, 200],
    lateReplyMs: 200,
    height: BLOCKS,
  });
}

/** Starts the simulated network, node and ipinfo service, and returns the options that make `run` use only those. */
function simulate(
  dataDir: string,
  resources: AsyncDisposableStack,
): { options: Partial<RunValues>; mineBlock(): void } {
  const random = new SeededRandom(1);
  const chain = new SimulatedChain().grow(BLOCKS, PAYMENTS_PER_BLOCK, random);
  const node = resources.use(new SimulatedNode(chain.blocks, chain.hashes));
  addUtxoMethods(node, () => chain.coins);
  const peers = resources.use(simulatedPeers());
  const ipinfo = resources.use(new SimulatedIpinfo());
  const options = {
    dataDir,
    network: "regtest",
    title: TITLE,
    seed: peers.seeds.map(formatEndpoint),
    only: ["127.16.0.0/12", "127.32.0.0/12"],
    noDns: true,
    noNode: true,
    rate: 1000,
    rpcUrl: node.url,
    bitcoinDir: join(dataDir, "node"),
    source: "rpc",
    minFree: 0,
    top: 1000,
    ipinfoUrl: ipinfo.url,
    ipinfoToken: ipinfo.token,
    rateLimit: 0,
  } as const;
  const mineBlock = (): void =>
    node.extend(chain.grow(1, PAYMENTS_PER_BLOCK, random, Math.floor(Date.now() / 1000)).blocks.at(-1)!);
  return { options, mineBlock };
}

/** Runs the jobs until each has published once, and returns their summaries. The first failure ends the demo. */
async function runOnce(options: RunValues, context: RunContext): Promise<Map<string, object>> {
  const summaries = new Map<string, object>();
  const stop = new AbortController();
  let problem: string | null | undefined;
  const show = ({ jobs }: Status): void => {
    problem ??= Object.values(jobs).find(({ state }) => state === "failed")?.problem;
    if (problem || PUBLISHING_JOBS.every((job) => summaries.has(job))) stop.abort();
  };
  await runEverything({ ...options, without: ["geo", "serve"] }, {
    reporter: context.reporter,
    signal: AbortSignal.any([context.signal, stop.signal]),
    onSummary: (job, summary) => summaries.getOrInsert(job, summary),
    display: { everyMs: 250, show },
  });
  context.signal.throwIfAborted();
  if (problem) throw new BitcensusError(`The demo has stopped: ${problem}`);
  return summaries;
}

/** With `staysUp`, it serves the site and mines a block now and then until the signal aborts, and has no summary. */
export async function runDemo(
  { port, ...data }: Values<typeof DEMO_OPTIONS>,
  context: RunContext & { readonly staysUp: boolean },
): Promise<DemoSummary | undefined> {
  const dataDir = freshFolder(join(dataFolderOf(data), "demo"));
  context.reporter.note(`SIMULATED: nothing here describes the real network. The demo's data is in ${dataDir}`);
  await using resources = new AsyncDisposableStack();
  const simulation = simulate(dataDir, resources);
  const options = completeOptions(RUN_OPTIONS, { ...simulation.options, port, without: ["geo"] });
  const { target, network } = await findStorageLocation(storageSettingsOf(options));
  await markSimulated(target, network.id);
  if (context.staysUp) {
    resources.adopt(setInterval(simulation.mineBlock, BLOCK_INTERVAL_MS), clearInterval);
    await runEverything(options, context);
    return undefined;
  }
  const summaries = await runOnce(options, context);
  const { audit, ...rich_list } = summaries.get("rich-list") as RichResult;
  const out = join(dataDir, "report.html");
  const report = await writeReport(
    completeOptions(REPORT_OPTIONS, { dataDir, network: "regtest", out, title: TITLE }),
    context,
  );
  const serve = `bitcensus serve --network regtest --data-dir ${shellWord(dataDir)}`;
  context.reporter.note(`The demo is done. To see its site, run: ${serve}`);
  return {
    simulated: true,
    data_dir: dataDir,
    crawl: summaries.get("crawl") as CrawlSummary,
    enrich: summaries.get("enrich")!,
    index: summaries.get("index") as IndexSummary,
    rich_list,
    audit: audit!,
    report,
    serve,
  };
}

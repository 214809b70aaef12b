import { join } from "node:path";
import { BitcensusError } from "../../base/errors.ts";
import { removeIfPresent, statIfVisible } from "../../base/files.ts";
import { NETWORKS } from "../../bitcoin/networks.ts";
import { formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import type { CrawlSummary } from "../../census/summary/summary.ts";
import type { AuditSummary } from "../../index/audit/findings.ts";
import type { IndexSummary } from "../../index/runs.ts";
import type { RichSummary } from "../../rich/rich_list.ts";
import { SimulatedChain } from "../../sim/chain.ts";
import { SimulatedIpinfo } from "../../sim/ipinfo.ts";
import { simulatedGeoCsv, SimulatedNetwork } from "../../sim/network.ts";
import { SimulatedNode } from "../../sim/node.ts";
import { SeededRandom } from "../../sim/random.ts";
import { addUtxoMethods } from "../../sim/utxo_set.ts";
import type { JobContext } from "../context.ts";
import { crawl, enrich, index, richList } from "../library.ts";
import type { DATA_OPTIONS } from "../options/common_options.ts";
import { completeOptions, type Values } from "../../base/options.ts";
import { REPORT_OPTIONS } from "../options/output_options.ts";
import { type ReportSummary, writeReport } from "../outputs/report.ts";
import { findStorageLocation } from "../find_network.ts";
import { dataFolderOf, storageSettingsOf } from "../settings/places.ts";
import { markSimulated } from "../stores.ts";

const BLOCKS = 300;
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

async function demoCrawl(dataDir: string, { signal, reporter }: JobContext): Promise<CrawlSummary> {
  await using peers = new SimulatedNetwork({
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
  reporter.note("Crawling 200 simulated nodes on loopback");
  return await crawl({
    dataDir,
    network: "regtest",
    seed: peers.seeds.map(formatEndpoint),
    only: ["127.16.0.0/12", "127.32.0.0/12"],
    noDns: true,
    noNode: true,
    rate: 1000,
    reporter,
  }, signal);
}

async function demoCoins(
  dataDir: string,
  { signal, reporter }: JobContext,
): Promise<Pick<DemoSummary, "index" | "rich_list" | "audit">> {
  const chain = new SimulatedChain().grow(BLOCKS, 40, new SeededRandom(1));
  await using node = new SimulatedNode(chain.blocks, chain.hashes);
  const options = { dataDir, rpcUrl: node.url, minFree: 0, reporter };
  reporter.note(`Indexing ${BLOCKS} simulated blocks`);
  addUtxoMethods(node, () => chain.coins);
  const indexed = await index({ ...options, full: true, history: true, source: "rpc" }, signal);
  const rich_list = await richList({ ...options, bitcoinDir: dataDir, top: 1000 }, signal);
  return { index: indexed, rich_list, audit: await index({ ...options, verify: true }, signal) };
}

async function demoEnrich(dataDir: string, { signal, reporter }: JobContext): Promise<object> {
  await using service = new SimulatedIpinfo();
  reporter.note("Looking the nodes up at a simulated service");
  return await enrich({
    dataDir,
    logDir: join(dataDir, "logs"),
    ipinfoUrl: service.url,
    ipinfoToken: service.token,
    rateLimit: 0,
    reporter,
  }, signal);
}

export async function runDemo(options: Values<typeof DATA_OPTIONS>, context: JobContext): Promise<DemoSummary> {
  const dataDir = freshFolder(join(dataFolderOf(options), "demo"));
  context.reporter.note(`SIMULATED: nothing here describes the real network. The demo's data is in ${dataDir}`);
  const report = completeOptions(REPORT_OPTIONS, {
    dataDir,
    network: "regtest",
    out: join(dataDir, "report.html"),
    title: "SIMULATED: the bitcensus demo",
  });
  const { target, network } = await findStorageLocation(storageSettingsOf(report));
  await markSimulated(target, network.id);
  return {
    simulated: true,
    data_dir: dataDir,
    crawl: await demoCrawl(dataDir, context),
    enrich: await demoEnrich(dataDir, context),
    ...await demoCoins(dataDir, context),
    report: await writeReport(report, context),
  };
}

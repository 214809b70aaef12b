import { join } from "node:path";
import { BitcensusError } from "../base/errors.ts";
import { removeIfPresent, statIfVisible } from "../base/files.ts";
import { formatEndpoint } from "../bitcoin/endpoint.ts";
import { NETWORKS } from "../bitcoin/networks.ts";
import type { CrawlSummary } from "../census/summary.ts";
import { simulatedGeoCsv, SimulatedNetwork } from "../sim/network.ts";
import { SimulatedChain } from "../sim/chain.ts";
import { SimulatedIpinfo } from "../sim/ipinfo.ts";
import { SimulatedNode } from "../sim/node.ts";
import { SeededRandom } from "../sim/random.ts";
import { serveCoins } from "../sim/utxo_set.ts";
import type { Command, JobContext } from "./command.ts";
import { DATA_OPTIONS, dataDirOf } from "./common_options.ts";
import { crawl, enrich, index, richList } from "./library.ts";
import { completeOptions } from "./options.ts";
import { REPORT_OPTIONS, reportWith } from "./report.ts";

const BLOCKS = 300;
const MARKER = "SIMULATED.txt";
const NOTICE = "Everything in this folder is simulated by `bitcensus demo`. None of it describes the Bitcoin network.";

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

async function demoCoins(dataDir: string, { signal, reporter }: JobContext): Promise<object> {
  const chain = new SimulatedChain().grow(BLOCKS, 40, new SeededRandom(1));
  await using node = new SimulatedNode(chain.blocks, chain.hashes);
  const options = { dataDir, rpcUrl: node.url, minFree: 0, reporter };
  reporter.note(`Indexing ${BLOCKS} simulated blocks`);
  serveCoins(node, () => chain.coins);
  const indexed = await index({ ...options, full: true }, signal);
  const rich_list = await richList({ ...options, bitcoinDir: dataDir, top: 1000 }, signal);
  return { index: indexed, rich_list, audit: await index({ ...options, verify: true }, signal) };
}

async function demoEnrich(dataDir: string, { signal, reporter }: JobContext): Promise<object> {
  await using service = new SimulatedIpinfo();
  reporter.note("Looking the nodes up at a simulated service");
  const asking = { ipinfoUrl: service.url, ipinfoToken: service.token, rateLimit: 0 };
  return await enrich({ dataDir, logDir: join(dataDir, "logs"), ...asking, reporter }, signal);
}

async function demoReport(dataDir: string, { reporter }: JobContext): Promise<object> {
  const out = join(dataDir, "report.html");
  const summary = await reportWith(
    completeOptions(REPORT_OPTIONS, { dataDir, out, title: "SIMULATED: the bitcensus demo" }),
  );
  reporter.note(`Open ${out} in a browser`);
  return summary;
}

export const demoCommand: Command<typeof DATA_OPTIONS> = {
  usage: "demo",
  help: "run the jobs against a simulated network, in the data folder's demo subfolder",
  options: DATA_OPTIONS,
  async run(options, context) {
    const dataDir = freshFolder(join(dataDirOf(options), "demo"));
    context.reporter.note(`SIMULATED: nothing here describes the real network. The demo's data is in ${dataDir}`);
    return {
      simulated: true,
      data_dir: dataDir,
      crawl: await demoCrawl(dataDir, context),
      enrich: await demoEnrich(dataDir, context),
      ...await demoCoins(dataDir, context),
      report: await demoReport(dataDir, context),
    };
  },
};

import { lookup } from "node:dns/promises";
import { systemClock } from "../base/clock.ts";
import { BitcensusError, FailedRunError, messageOf } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import { type Network, NETWORKS } from "../bitcoin/networks.ts";
import { type Bootstrap, fromDns, fromOwnNode, fromSeeds, fromSeedsFile } from "../census/bootstrap.ts";
import { runCrawl, sampleCrawl } from "../census/crawl.ts";
import { CrawlState, peekLastRoster } from "../census/crawl_state.ts";
import { dialDirect } from "../census/dialer.ts";
import type { CrawlJob } from "../census/sitting.ts";
import type { CrawlSummary } from "../census/summary.ts";
import { openGeo } from "../geo/geo.ts";
import { locateNode, nodeIsKnown } from "../node/locate.ts";
import { RpcClient } from "../node/rpc.ts";
import { openStore } from "../store/store.ts";
import { type Command, type JobContext, toJson } from "./command.ts";
import { geoFilesOf, namedNetwork, networkFolderOf } from "./common_options.ts";
import { CRAWL_OPTIONS, crawlSettingsOf, type CrawlValues } from "./crawl_options.ts";
import { storeTargetOf } from "./store_options.ts";

const REMEDIES: Readonly<Record<string, string>> = {
  budget: "it ran out of time. Raise --budget-ms or --concurrency",
  cap: "more addresses were named than it could hold. Raise --max-candidates",
  NetworkUnreachable: "this box had no route to some addresses. If it has no IPv6, add --exclude ::/0",
  SocketUnavailable: "this box ran out of sockets. Raise the descriptor limit",
  NotPermitted: "this box's firewall or sandbox forbade some dials",
};

function bootstrapsOf(options: CrawlValues, network: Network, resources: DisposableStack): Bootstrap[] {
  const context = {
    network,
    time: Math.floor(Date.now() / 1000),
    resolve: async (name: string) => (await lookup(name, { all: true })).map(({ address }) => address),
  };
  const connect = (): RpcClient => resources.use(new RpcClient(locateNode(options, network)));
  return [
    ...options.seed.length > 0 ? [fromSeeds(options.seed, context)] : [],
    ...options.seedsFile.map((path) => fromSeedsFile(path, context)),
    ...!options.noNode && nodeIsKnown(options, network) ? fromOwnNode(connect, context) : [],
    ...options.noDns ? [] : [fromDns(context)],
  ];
}

function explainGaps(summary: CrawlSummary, reporter: Reporter): void {
  for (const gap of [...summary.incomplete_because, ...Object.keys(summary.not_tested)]) {
    if (REMEDIES[gap] !== undefined) reporter.note(`The census is incomplete: ${REMEDIES[gap]}`);
  }
}

function writeOut(path: string | undefined, text: string, options: Deno.WriteFileOptions = {}): void {
  try {
    if (path !== undefined) Deno.writeTextFileSync(path, text, options);
  } catch (cause) {
    throw new BitcensusError(`Cannot write --out: ${messageOf(cause)}`, { cause });
  }
}

async function count(options: CrawlValues, { signal, reporter }: JobContext): Promise<CrawlSummary> {
  const network = namedNetwork(options) ?? NETWORKS.mainnet;
  const folder = networkFolderOf(options, network);
  const target = storeTargetOf(options, folder);
  using resources = new DisposableStack();
  const prepareJob = async (): Promise<CrawlJob> => {
    const geo = await openGeo(geoFilesOf(options), reporter, signal);
    if (geo.databases.length === 0) reporter.note("Countries and ASNs stay empty: `bitcensus geo update` fetches them");
    return {
      settings: crawlSettingsOf(options, network),
      clock: systemClock,
      dialers: { ipv4: dialDirect, ipv6: dialDirect },
      bootstraps: bootstrapsOf(options, network, resources),
      geo,
      reporter,
    };
  };
  if (options.noPublish || options.dials !== undefined || options.okTarget > 0) {
    return await sampleCrawl(await prepareJob(), peekLastRoster(folder), signal);
  }
  const state = resources.use(new CrawlState(folder));
  await using store = openStore(target, network.id);
  const publishing = { state, store: await store.census(), force: options.force };
  return await runCrawl(await prepareJob(), publishing, signal);
}

export async function crawlWith(options: CrawlValues, context: JobContext): Promise<CrawlSummary> {
  // Find out now, not in an hour, that the file cannot be written.
  writeOut(options.out, "", { append: true });
  const conclude = (summary: CrawlSummary): CrawlSummary => {
    explainGaps(summary, context.reporter);
    writeOut(options.out, `${toJson(summary)}\n`);
    return summary;
  };
  return await count(options, context).then(conclude, (error) => {
    if (error instanceof FailedRunError) conclude(error.summary as CrawlSummary);
    throw error;
  });
}

export const crawlCommand: Command<typeof CRAWL_OPTIONS> = {
  usage: "crawl",
  help: "count the reachable nodes and publish them",
  options: CRAWL_OPTIONS,
  run: crawlWith,
};

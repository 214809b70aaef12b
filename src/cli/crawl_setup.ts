/** From `crawl`'s options to its job. */
import { lookup } from "node:dns/promises";
import type { Clock } from "../base/clock.ts";
import type { Network } from "../bitcoin/networks.ts";
import {
  type Bootstrap,
  fromDns,
  fromOwnNode,
  fromSeeds,
  fromSeedsFile,
  type SeedContext,
} from "../census/bootstrap.ts";
import { askNamedSeed } from "../census/named_seed.ts";
import type { CrawlJob } from "../census/sitting.ts";
import { openGeo } from "../geo/geo.ts";
import { locateNode, nodeIsKnown } from "../node/locate.ts";
import { RpcClient } from "../node/rpc.ts";
import type { JobContext } from "./command.ts";
import { geoFilesOf } from "./common_options.ts";
import { crawlSettingsOf, type CrawlValues } from "./crawl_options.ts";
import { dialPathsOf } from "./dial_options.ts";

export async function resolveName(name: string): Promise<string[]> {
  return (await lookup(name, { all: true })).map(({ address }) => address);
}

function bootstrapsOf(options: CrawlValues, context: SeedContext, resources: DisposableStack): Bootstrap[] {
  const connect = (): RpcClient => resources.use(new RpcClient(locateNode(options, context.network)));
  return [
    ...options.seed.length > 0 ? [fromSeeds(options.seed, context)] : [],
    ...options.seedsFile.map((path) => fromSeedsFile(path, context)),
    ...!options.noNode && nodeIsKnown(options, context.network) ? fromOwnNode(connect, context) : [],
    ...options.noDns ? [] : [fromDns(context)],
  ];
}

export async function crawlJobOf(
  options: CrawlValues,
  { signal, reporter, clock, network, resources }: JobContext & {
    clock: Clock;
    network: Network;
    resources: DisposableStack;
  },
): Promise<CrawlJob> {
  const [settings, paths] = [crawlSettingsOf(options, network), dialPathsOf(options, resources)];
  const ask: SeedContext["ask"] = (seed, limited) =>
    options.only.length > 0
      ? Promise.reject(new Error("a name that the proxy resolves cannot be held to --only"))
      : askNamedSeed(seed, { path: paths[0]!, settings, clock }, limited);
  const time = Math.floor(clock.wallMs() / 1000);
  const context = { network, time, resolve: resolveName, ...options.proxy !== undefined && { ask } };
  const geo = await openGeo(geoFilesOf(options), reporter, signal);
  return { settings, clock, paths, bootstraps: bootstrapsOf(options, context, resources), geo, reporter };
}

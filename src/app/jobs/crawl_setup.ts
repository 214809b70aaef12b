/** Builds the job that `crawl` and `probe` run. */
import { lookup } from "node:dns/promises";
import type { Clock } from "../../base/clock.ts";
import { dialCjdns, dialDirect, type DialPath } from "../../census/net/dialer.ts";
import { askNamedSeed } from "../../census/net/named_seed.ts";
import { SamClient } from "../../census/net/sam.ts";
import { socksDialer } from "../../census/net/socks.ts";
import type { CrawlJob } from "../../census/run.ts";
import { type Bootstrap, fromDns, fromOwnNode, fromSeeds, type SeedContext } from "../../census/schedule/bootstrap.ts";
import { fromSeedsFile } from "../../census/schedule/seeds_file.ts";
import { Geo, openGeo } from "../../geo/geo.ts";
import { isNodeConfigured, locateNode } from "../../node/config/locate.ts";
import { RpcClient } from "../../node/rpc/client.ts";
import type { JobContext } from "../context.ts";
import type { CrawlSetup, SeedSources } from "../settings/crawl_settings.ts";
import type { DialSettings } from "../settings/dial_settings.ts";
import { lazy } from "../settings/lazy.ts";
import { openOwnChain } from "./own_chain.ts";

export async function resolveName(name: string): Promise<string[]> {
  return (await lookup(name, { all: true })).map(({ address }) => address);
}

/** The first path is the one for IPv4 and IPv6. */
export function openDialPaths({ clearnet, tor, i2p, cjdns }: DialSettings, resources: DisposableStack): DialPath[] {
  const proxied = clearnet.proxy !== undefined;
  const dialer = proxied ? socksDialer(clearnet.proxy) : dialDirect;
  const paths: DialPath[] = [{ group: "clearnet", dialer, proxied, ...clearnet.limits }];
  for (const { proxy, limits } of tor) {
    paths.push({ group: "onion", dialer: socksDialer(proxy), proxied: true, ...limits });
  }
  if (i2p !== undefined) {
    paths.push({ group: "i2p", dialer: resources.use(new SamClient(i2p.proxy)).dial, proxied: true, ...i2p.limits });
  }
  if (cjdns !== undefined) paths.push({ group: "cjdns", dialer: dialCjdns, proxied: false, ...cjdns.limits });
  return paths;
}

function bootstrapsOf(
  { seeds, files, dns }: SeedSources,
  context: SeedContext,
  connect?: () => RpcClient,
): Bootstrap[] {
  return [
    ...seeds.length > 0 ? [fromSeeds(seeds, context)] : [],
    ...files.map((path) => fromSeedsFile(path, context)),
    ...connect ? fromOwnNode(connect, context) : [],
    ...dns ? [fromDns(context)] : [],
  ];
}

/** The job's connections are added to `resources`, for the caller to close. */
export async function openCrawlJob(
  { settings, dial, sources, geoFiles }: CrawlSetup,
  { signal, reporter, clock }: JobContext & { readonly clock: Clock },
  resources: DisposableStack,
): Promise<CrawlJob> {
  const paths = openDialPaths(dial, resources);
  const ask: SeedContext["ask"] = (seed, limited) =>
    settings.only.length > 0
      ? Promise.reject(new Error("a name that the proxy resolves cannot be held to --only"))
      : askNamedSeed(seed, { path: paths[0]!, settings, clock }, limited);
  const seedContext = {
    network: settings.network,
    time: Math.floor(clock.wallMs() / 1000),
    resolve: resolveName,
    ...dial.clearnet.proxy !== undefined && { ask },
  };
  const geo = geoFiles ? await openGeo(geoFiles, reporter, signal) : new Geo([]);
  const node = sources.node && isNodeConfigured(sources.node, settings.network) ? sources.node : undefined;
  const connect = node && lazy(() => resources.use(new RpcClient(locateNode(node, settings.network))));
  const ownChain = connect && await openOwnChain(connect, settings, { signal, reporter }, resources);
  const bootstraps = bootstrapsOf(sources, seedContext, connect);
  return { settings, clock, paths, bootstraps, geo, ownChain, reporter };
}

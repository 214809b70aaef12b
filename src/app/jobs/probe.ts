import { systemClock } from "../../base/clock.ts";
import { BitcensusError, messageOf, UsageError } from "../../base/errors.ts";
import { quoted } from "../../base/text.ts";
import { type Network, NETWORKS } from "../../bitcoin/networks.ts";
import { type Endpoint, parseIp, reclassifyCjdns } from "../../bitcoin/p2p/endpoint.ts";
import { peekMemory } from "../../census/crawl_state.ts";
import {
  describeKnownNode,
  describeUnreachedAddress,
  NEVER_HEARD_OF,
  probeNode,
  type ProbeSummary,
} from "../../census/probe.ts";
import { parseSeed } from "../../census/schedule/bootstrap.ts";
import { openStoreReader } from "../../queries/store_reader.ts";
import { describeTarget } from "../../store/target.ts";
import { type HistoryRow, NODES_HISTORY } from "../../tables/census.ts";
import type { JobContext } from "../context.ts";
import { networkToDial } from "../find_network.ts";
import { CRAWL_OPTIONS, type PROBE_OPTIONS } from "../options/crawl_options.ts";
import { completeOptions, type Values } from "../../base/options.ts";
import { recordedStore } from "../other_stores.ts";
import { crawlSetupOf } from "../settings/crawl_settings.ts";
import type { DialSettings } from "../settings/dial_settings.ts";
import {
  dataFolderOf,
  networkFolderIn,
  type StorageLocation,
  storageLocationFor,
  storageSettingsOf,
} from "../settings/places.ts";
import { openCrawlJob, resolveName } from "./crawl_setup.ts";

export async function resolveEndpoint(text: string, dial: DialSettings, network: Network): Promise<Endpoint> {
  const seed = parseSeed(text.trim());
  if (seed === undefined) throw new UsageError(`${quoted(text)} is not HOST or HOST:PORT`);
  const { host, port = network.port } = seed;
  if (typeof host !== "string") {
    if (host.network === "onion" && dial.tor.length === 0) throw new UsageError("An onion address needs --tor");
    if (host.network === "i2p" && dial.i2p === undefined) throw new UsageError("An I2P address needs --i2p-sam");
    return { ...dial.cjdns ? reclassifyCjdns(host) : host, port: host.network === "i2p" ? 0 : port };
  }
  if (dial.clearnet.proxy !== undefined) {
    throw new UsageError("With --proxy no name is resolved. Give the node's address");
  }
  const answers = await resolveName(host).catch((cause) => {
    throw new BitcensusError(`Cannot resolve ${host}: ${messageOf(cause)}. Check the name, or give an address`, {
      cause,
    });
  });
  const ips = answers.flatMap((answer) => parseIp(answer) ?? []);
  return { ...ips.find((ip) => ip.network === "ipv4") ?? ips[0]!, port };
}

/** Finds the store that this data folder's crawls publish to, unless `--db` names another. */
function censusLocationOf(options: Values<typeof PROBE_OPTIONS>, network: Network): StorageLocation {
  const location = storageLocationFor(storageSettingsOf(options), network);
  const recorded = options.db === undefined ? recordedStore(location.networkFolder, "crawl") : undefined;
  if (recorded === undefined || recorded.description === describeTarget(location.target)) return location;
  return storageLocationFor(storageSettingsOf({ ...options, db: recorded.db, dbSchema: recorded.dbSchema }), network);
}

/** A store that cannot be read is only noted, because the test itself needs none. */
async function readHistoryOf(
  { host, port }: Endpoint,
  { target, network }: StorageLocation,
  { reporter }: JobContext,
): Promise<HistoryRow | undefined> {
  try {
    await using reader = openStoreReader(target, network.id);
    const where = [["host", "=", host], ["port", "=", port]] as const;
    return (await reader.tables.read([NODES_HISTORY], (view) => view.select(NODES_HISTORY, { where })))[0];
  } catch (error) {
    if (!(error instanceof BitcensusError)) throw error;
    reporter.note(`The node's history is left out. ${error.message}`);
    return undefined;
  }
}

export async function runProbe(
  options: Values<typeof PROBE_OPTIONS>,
  context: JobContext,
  address: string,
): Promise<ProbeSummary> {
  const network = await networkToDial(storageSettingsOf(options)) ?? NETWORKS.mainnet;
  const dataFolder = dataFolderOf(options);
  // A probe is a crawl of one address, with the crawl's defaults and no other seeds.
  const crawlOptions = completeOptions(CRAWL_OPTIONS, { ...options, noDns: true, noNode: true });
  const setup = crawlSetupOf(crawlOptions, { network, dataFolder });

  const endpoint = await resolveEndpoint(address, setup.dial, network);
  const known = await readHistoryOf(endpoint, censusLocationOf(options, network), context);
  const census = known === undefined
    ? peekMemory(networkFolderIn(dataFolder, network), (memory) => describeUnreachedAddress(memory, endpoint))
    : describeKnownNode(known);
  using resources = new DisposableStack();
  const job = await openCrawlJob(setup, { ...context, clock: systemClock }, resources);
  return { ...await probeNode(job, endpoint, context.signal), census: census ?? NEVER_HEARD_OF };
}

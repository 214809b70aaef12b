import { systemClock } from "../base/clock.ts";
import { BitcensusError, FailedRunError, messageOf, UsageError } from "../base/errors.ts";
import { quoted } from "../base/text.ts";
import { asCjdnsIfItIs, type Endpoint, parseIp } from "../bitcoin/endpoint.ts";
import { type Network, NETWORKS } from "../bitcoin/networks.ts";
import { parseSeed } from "../census/bootstrap.ts";
import { peekMemory } from "../census/crawl_state.ts";
import { censusViewOf, NEVER_HEARD_OF, probeNode, type ProbeSummary } from "../census/probe.ts";
import type { Command, JobContext } from "./command.ts";
import { DATA_OPTIONS, GEO_OPTIONS, namedNetwork, NETWORK_OPTIONS, networkFolderOf } from "./common_options.ts";
import { CRAWL_OPTIONS } from "./crawl_options.ts";
import { crawlJobOf, resolveName } from "./crawl_setup.ts";
import { DIAL_OPTIONS } from "./dial_options.ts";
import { completeOptions, type Values } from "./options.ts";

export const PROBE_OPTIONS = {
  ...DIAL_OPTIONS,
  // Someone is waiting for the answer.
  retryDelayMs: { ...DIAL_OPTIONS.retryDelayMs, fallback: 500 },
  ...NETWORK_OPTIONS,
  ...DATA_OPTIONS,
  ...GEO_OPTIONS,
};

type ProbeValues = Values<typeof PROBE_OPTIONS>;

async function endpointNamed(text: string, options: ProbeValues, network: Network): Promise<Endpoint> {
  const seed = parseSeed(text.trim());
  if (seed === undefined) throw new UsageError(`${quoted(text)} is not HOST or HOST:PORT`);
  const { host, port = network.port } = seed;
  if (typeof host !== "string") {
    if (host.network === "onion" && options.tor.length === 0) throw new UsageError("An onion address needs --tor");
    if (host.network === "i2p" && options.i2pSam === undefined) throw new UsageError("An I2P address needs --i2p-sam");
    return { ...options.cjdns ? asCjdnsIfItIs(host) : host, port: host.network === "i2p" ? 0 : port };
  }
  if (options.proxy !== undefined) throw new UsageError("With --proxy no name is resolved. Give the node's address");
  const answers = await resolveName(host).catch((cause) => {
    throw new BitcensusError(`Cannot resolve ${host}: ${messageOf(cause)}`, { cause });
  });
  const ips = answers.flatMap((answer) => parseIp(answer) ?? []);
  return { ...ips.find((ip) => ip.network === "ipv4") ?? ips[0]!, port };
}

export async function probeWith(options: ProbeValues, context: JobContext, address: string): Promise<ProbeSummary> {
  const network = namedNetwork(options) ?? NETWORKS.mainnet;
  const endpoint = await endpointNamed(address, options, network);
  const census = peekMemory(networkFolderOf(options, network), (memory) => censusViewOf(memory, endpoint));
  using resources = new DisposableStack();
  const crawling = completeOptions(CRAWL_OPTIONS, { ...options, noDns: true, noNode: true });
  const job = await crawlJobOf(crawling, { ...context, clock: systemClock, network, resources });
  return { ...await probeNode(job, endpoint, context.signal), census: census ?? NEVER_HEARD_OF };
}

export const probeCommand: Command<typeof PROBE_OPTIONS> = {
  usage: "probe <host[:port]>",
  help: "check one node as a crawl would, and show what earlier crawls made of it",
  options: PROBE_OPTIONS,
  async run(options, context, address) {
    const summary = await probeWith(options, context, address);
    if (summary.status === "reachable") return summary;
    throw new FailedRunError(`${summary.address}: ${summary.status} (${summary.reason})`, summary);
  },
};

import { parseRange } from "../bitcoin/ip_ranges.ts";
import type { Network } from "../bitcoin/networks.ts";
import { USER_AGENT_BYTES_MAX } from "../bitcoin/p2p_version.ts";
import { parseSeed } from "../census/bootstrap.ts";
import type { CrawlSettings } from "../census/settings.ts";
import { DATA_OPTIONS, GEO_OPTIONS, NETWORK_OPTIONS, NODE_OPTIONS } from "./common_options.ts";
import { integer, list, must, text, toggle, type Values, withVariables } from "./options.ts";
import { STORE_OPTIONS } from "./store_options.ts";
import { VERSION } from "./version.ts";

const DEADLINE = { min: 1, max: 600_000 };
const RANGE = must("an address range such as 192.0.2.0/24", parseRange);
const IGNORED = "accepted for btz's sake, and ignored";

const OWN_OPTIONS = withVariables("BITCENSUS_CRAWL", {
  seed: list("host:port", "dial this node, even at a private address", { check: must("HOST or HOST:PORT", parseSeed) }),
  seedsFile: list("path", "a file of seeds, one a line"),
  noDns: toggle("skip the DNS seeds"),
  noNode: toggle("ask no Bitcoin Core node for addresses"),
  only: list("cidr", "dial no IP address outside these ranges; naming a private range opens it", { check: RANGE }),
  exclude: list("cidr", "never dial these ranges", { check: RANGE }),
  concurrency: integer("dials in flight", { fallback: 512, min: 1, max: 1_000_000, variables: ["CRAWL_CONCURRENCY"] }),
  rate: integer("most dials a second", { fallback: 200, min: 1, max: 100_000 }),
  connectTimeoutMs: integer("deadline to connect", { fallback: 8000, ...DEADLINE, variables: ["CRAWL_TIMEOUT_MS"] }),
  handshakeTimeoutMs: integer("deadline for the handshake, once connected (default: as to connect)", DEADLINE),
  getaddrTimeoutMs: integer("how long after its handshake to wait for a node's addresses", {
    ...DEADLINE,
    min: 0,
    fallback: 75_000,
    variables: ["CRAWL_HARVEST_MS"],
  }),
  harvestConcurrency: integer("old nodes waited on at once", {
    fallback: 600,
    variables: ["CRAWL_HARVEST_CONCURRENCY"],
  }),
  harvestPeers: integer("old nodes waited on in a round", { fallback: 600, variables: ["CRAWL_HARVEST_PEERS"] }),
  harvestRounds: integer("rounds of --harvest-peers in a run", { fallback: 3, variables: ["CRAWL_HARVEST_ROUNDS"] }),
  retryDelayMs: integer("pause before the one retry of a peer that hung up", { ...DEADLINE, fallback: 5000 }),
  bootstrapTimeoutMs: integer("deadline for each DNS seed, file and node call", { ...DEADLINE, fallback: 15_000 }),
  maxCandidates: integer("most addresses in a run", {
    fallback: 250_000,
    min: 1,
    max: 5_000_000,
    variables: ["CRAWL_MAX"],
  }),
  budgetMs: integer("time budget of the whole run", { fallback: 7_200_000, min: 1, variables: ["CRAWL_BUDGET_MS"] }),
  resumeWithinMs: integer("resume only a run that began this recently", { fallback: 21_600_000 }),
  addrMaxAgeDays: integer("leave out addresses last heard of longer ago (default: keep all)", { min: 1 }),
  dials: integer("sample: stop after this many addresses", { min: 1, max: 10_000_000 }),
  okTarget: integer("sample: start no dial once this many nodes have answered; 0 for no limit", { fallback: 0 }),
  noPublish: toggle("sample: crawl everything, but only print the summary"),
  force: toggle("publish even a run under half the size of the last"),
  out: text("path", "also write the summary to this file"),
  userAgent: text("text", "the user agent to announce", {
    fallback: `/bitcensus:${VERSION}/` as string,
    check: must("1 to 256 bytes", (value) => value && new TextEncoder().encode(value).length <= USER_AGENT_BYTES_MAX),
  }),
  protocolVersion: integer("the protocol version to announce", { fallback: 70016 }),
  services: text("n|0xHEX", "the service bits to announce", {
    fallback: "0",
    check: must("a 64-bit number", (value) => /^(\d+|0x[\da-f]+)$/i.test(value) && BigInt(value) < 2n ** 64n),
  }),
});

export const CRAWL_OPTIONS = {
  ...OWN_OPTIONS,
  frontierCapacity: integer(IGNORED),
  seenCapacity: integer(IGNORED),
  ringEntries: integer(IGNORED),
  ...NETWORK_OPTIONS,
  ...DATA_OPTIONS,
  ...STORE_OPTIONS,
  ...NODE_OPTIONS,
  ...GEO_OPTIONS,
};

export type CrawlValues = Values<typeof CRAWL_OPTIONS>;

export function crawlSettingsOf(options: CrawlValues, network: Network): CrawlSettings {
  return {
    ...options,
    network,
    services: BigInt(options.services),
    handshakeTimeoutMs: options.handshakeTimeoutMs ?? options.connectTimeoutMs,
    latePoolSize: options.harvestConcurrency,
    latePeersMax: options.harvestPeers * options.harvestRounds,
    candidatesMax: options.maxCandidates,
    dialsMax: options.dials ?? Infinity,
    reachableTarget: options.okTarget || Infinity,
  };
}

import type { Network } from "../bitcoin/networks.ts";
import { parseSeed } from "../census/bootstrap.ts";
import type { CrawlSettings } from "../census/settings.ts";
import { DATA_OPTIONS, GEO_OPTIONS, NETWORK_OPTIONS, NODE_OPTIONS } from "./common_options.ts";
import { DEADLINE, DIAL_OPTIONS } from "./dial_options.ts";
import { DURATION, integer, list, millisecondsIn, must, text, toggle, type Values, withVariables } from "./options.ts";
import { STORE_OPTIONS } from "./store_options.ts";

const IGNORED = "accepted for btz's sake, and ignored";

const OWN_OPTIONS = withVariables("BITCENSUS_CRAWL", {
  seed: list("host:port", "dial this node, even at a private address", { check: must("HOST or HOST:PORT", parseSeed) }),
  seedsFile: list("path", "a file of seeds, one a line"),
  every: text("time", "stay running, and start a round this often, such as 5m", { check: DURATION }),
  recheck: toggle("run one round as --every would: a recheck, unless a census is due"),
  censusEvery: text("time", "with --every: how often a round is a whole census, and not a recheck", {
    fallback: "6h",
    check: DURATION,
  }),
  noDns: toggle("skip the DNS seeds"),
  noNode: toggle("ask no Bitcoin Core node for addresses"),
  rate: integer("most dials a second", { fallback: 200, min: 1, max: 100_000 }),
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
  bootstrapTimeoutMs: integer("deadline for each DNS seed, file and node call", { ...DEADLINE, fallback: 15_000 }),
  maxCandidates: integer("most addresses in a run, for clearnet and for each other network", {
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
});

export const CRAWL_OPTIONS = {
  ...OWN_OPTIONS,
  ...DIAL_OPTIONS,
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
    recheckWithinMs: options.recheck || options.every !== undefined ? millisecondsIn(options.censusEvery) : 0,
    candidatesMax: options.maxCandidates,
    dialsMax: options.dials ?? Infinity,
    reachableTarget: options.okTarget || Infinity,
  };
}

import { parseSeed } from "../../census/schedule/bootstrap.ts";
import { GEO_OPTIONS } from "./common_options.ts";
import { DEADLINE, DIAL_OPTIONS } from "./dial_options.ts";
import { DURATION, integer, list, must, text, toggle, type Values, withVariables } from "../../base/options.ts";
import { READER_OPTIONS } from "./store_options.ts";

const IGNORED = "ignored; accepted so that btz's command lines still run";

const OWN_OPTIONS = withVariables("BITCENSUS_CRAWL", {
  seed: list("host:port", "dial this node, even at a private address", { check: must("HOST or HOST:PORT", parseSeed) }),
  seedsFile: list("path", "a file of seeds, one a line"),
  every: text("time", "stay running, and start a round this often, such as 5m", { check: DURATION }),
  recheck: toggle("run one round of --every: recheck the known nodes, or take a census if one is due"),
  censusEvery: text("time", "with --every: how often a round is a whole census, and not a recheck", {
    fallback: "6h",
    check: DURATION,
  }),
  keepDays: integer("drop spans, and all runs but each day's, after this many days (default: keep all)", { min: 31 }),
  noDns: toggle("skip the DNS seeds"),
  noNode: toggle("ask no Bitcoin Core node for addresses, or for the chain to compare the peers' with"),
  rate: integer("the most dials to start in a second", { fallback: 200, min: 1, max: 100_000 }),
  getaddrTimeoutMs: integer("how long after its handshake to wait for a node's addresses", {
    ...DEADLINE,
    min: 0,
    fallback: 75_000,
    variables: ["CRAWL_HARVEST_MS"],
  }),
  harvestConcurrency: integer("how many old nodes, which send addresses late, to wait for at once", {
    fallback: 600,
    variables: ["CRAWL_HARVEST_CONCURRENCY"],
  }),
  harvestPeers: integer("how many old nodes to wait for in a round", {
    fallback: 600,
    variables: ["CRAWL_HARVEST_PEERS"],
  }),
  harvestRounds: integer("rounds of --harvest-peers in a run", { fallback: 3, variables: ["CRAWL_HARVEST_ROUNDS"] }),
  bootstrapTimeoutMs: integer("deadline for each DNS seed, node call and read of a file", {
    ...DEADLINE,
    fallback: 15_000,
  }),
  maxCandidates: integer("the most addresses in a run, for clearnet and for each other network", {
    fallback: 250_000,
    min: 1,
    max: 5_000_000,
    variables: ["CRAWL_MAX"],
  }),
  budgetMs: integer("time budget of the whole run", { fallback: 7_200_000, min: 1, variables: ["CRAWL_BUDGET_MS"] }),
  resumeWithinMs: integer("resume only a run that began this recently", { fallback: 21_600_000 }),
  addrMaxAgeDays: integer("leave out addresses last heard of longer ago (default: keep all)", { min: 1 }),
  dials: integer("take a sample of this many addresses, and publish nothing", { min: 1, max: 10_000_000 }),
  okTarget: integer("take a sample: stop dialling once this many nodes have answered; 0 for no limit", { fallback: 0 }),
  noPublish: toggle("crawl everything, but only print the summary"),
  force: toggle("publish even a run under half the size of the last"),
  out: text("path", "also write the summary to this file"),
});

export const CRAWL_OPTIONS = {
  ...OWN_OPTIONS,
  ...DIAL_OPTIONS,
  frontierCapacity: integer(IGNORED),
  seenCapacity: integer(IGNORED),
  ringEntries: integer(IGNORED),
  ...READER_OPTIONS,
  ...GEO_OPTIONS,
};

export type CrawlValues = Values<typeof CRAWL_OPTIONS>;

export const PROBE_OPTIONS = {
  ...DIAL_OPTIONS,
  // The delay is shorter than a crawl's, because a person is waiting for the answer.
  retryDelayMs: { ...DIAL_OPTIONS.retryDelayMs, fallback: 500 },
  ...READER_OPTIONS,
  ...GEO_OPTIONS,
};

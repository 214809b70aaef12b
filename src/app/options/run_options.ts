/** Declares the options of `run`: its own, and those of each job that do not choose what the job does. */
import {
  DURATION,
  HTTP_URL,
  list,
  must,
  type Option,
  type Options,
  text,
  toggle,
  type Values,
  withVariables,
} from "../../base/options.ts";
import { CRAWL_OPTIONS } from "./crawl_options.ts";
import { CLICKHOUSE_OPTIONS, ENRICH_OPTIONS, NEBULA_OPTIONS } from "./enrich_options.ts";
import { GEO_UPDATE_OPTIONS } from "./geo_options.ts";
import { INDEX_MODES, INDEX_OPTIONS } from "./index_options.ts";
import { SERVE_OPTIONS } from "./output_options.ts";
import { RICH_OPTIONS } from "./rich_options.ts";

export const RUN_JOBS = ["crawl", "index", "rich-list", "geo", "enrich", "serve"] as const;
export type RunJob = typeof RUN_JOBS[number];

/** Leaves out some of a job's options, and lists the rest under its name unless they have a heading already. */
function passedOn<Declared extends Options, const Key extends keyof Declared>(
  group: string,
  options: Declared,
  omitted: readonly Key[],
): Omit<Declared, Key> {
  const kept = Object.entries(options).filter(([key]) => !omitted.includes(key as Key));
  return Object.fromEntries(
    kept.map(([key, option]) => [key, option.group === undefined ? { ...option, group } : option]),
  ) as Omit<Declared, Key>;
}

const keysOf = <Declared extends Options>(options: Declared): (keyof Declared)[] => Object.keys(options);

/** The index and the rich list have a flag of this name each, and `run` gives one value to both. */
function forBothCoinJobs<Key extends "workers" | "nodeWaitSeconds">(key: Key): typeof INDEX_OPTIONS[Key] {
  const variables = [...INDEX_OPTIONS[key].variables, ...RICH_OPTIONS[key].variables];
  return { ...INDEX_OPTIONS[key], group: "Build", variables };
}

const OWN_OPTIONS = withVariables("BITCENSUS_RUN", {
  without: list("job", `leave these jobs out: ${RUN_JOBS.join(", ")}`, {
    check: must(`some of ${RUN_JOBS.join(", ")}`, (name) => RUN_JOBS.includes(name as RunJob)),
  }),
  noHistory: toggle("build an index of totals alone"),
});

const ALERT_OPTIONS = withVariables("BITCENSUS", {
  watch: text("path", "a file of nodes, addresses and wallets to send alerts about, one a line with an optional label"),
  notify: text("url", "POST each alert to this address, as JSON", { check: HTTP_URL, secret: true }),
  notifyCommand: text("command", "run this shell command for each alert, with its JSON on stdin", { secret: true }),
  alertAfter: text("time", "how long a node must be down, or a job failing, before an alert", {
    fallback: "2m",
    check: DURATION,
  }),
});

export const RUN_OPTIONS = {
  ...OWN_OPTIONS,
  ...ALERT_OPTIONS,
  ...passedOn("Site", SERVE_OPTIONS, []),
  ...passedOn("Geo", GEO_UPDATE_OPTIONS, []),
  ...passedOn("Crawl", CRAWL_OPTIONS, [
    "recheck",
    "dials",
    "okTarget",
    "noPublish",
    "force",
    "out",
    "frontierCapacity",
    "seenCapacity",
    "ringEntries",
  ]),
  ...passedOn("Rich-list", RICH_OPTIONS, ["keep", "audit", "dryRun", "snapshot", "txoutsetHash"]),
  ...passedOn("Enrich", ENRICH_OPTIONS, [
    ...keysOf(CLICKHOUSE_OPTIONS),
    ...keysOf(NEBULA_OPTIONS),
    "once",
    "continuous",
    "dryRun",
    "crawlerMode",
    "source",
    "ipsFile",
    "ipsQuery",
    "since",
    "until",
    "lookbackDays",
    "sleepSeconds",
    "healthEvery",
    "logDir",
  ]),
  ...passedOn("Build", INDEX_OPTIONS, [
    ...keysOf(INDEX_MODES),
    "scanOnly",
    "foldOnly",
    "restart",
    "address",
    "sample",
    "against",
    "maxBlocks",
    "snapshot",
    "txoutsetHash",
  ]),
  workers: forBothCoinJobs("workers"),
  nodeWaitSeconds: forBothCoinJobs("nodeWaitSeconds"),
  every: { ...CRAWL_OPTIONS.every, help: "how often to start a round of the crawl", fallback: "1h" } as Option<string>,
  history: {
    ...INDEX_OPTIONS.history,
    help: "build with history even if the disk seems too small for it",
    fallback: undefined,
  } as Option<boolean | undefined>,
  memory: {
    ...INDEX_OPTIONS.memory,
    help: "memory for summing addresses (default: a twelfth of the box's, up to 1024)",
    fallback: undefined,
  } as Option<number | undefined>,
};

export type RunValues = Values<typeof RUN_OPTIONS>;

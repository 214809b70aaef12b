import { PROVIDER_NAMES } from "../../enrich/providers/provider.ts";
import { GNOSIS_DIGESTS } from "../../enrich/sources/queries.ts";
import { GEO_OPTIONS } from "./common_options.ts";
import {
  choice,
  decimal,
  HTTP_URL,
  integer,
  keyword,
  must,
  text,
  toggle,
  type Values,
  withVariables,
} from "../../base/options.ts";
import { READER_OPTIONS } from "./store_options.ts";

export const IPS_MAX = 10_000_000;
const DAYS = { min: 0.0001, max: 36_500 };
const TABLE = must("a table's name, such as nebula.visits", (value) => /^([a-z_]\w*\.)?[a-z_]\w*$/i.test(value));

export const CLICKHOUSE_OPTIONS = {
  clickhouseHost: text("host", "ClickHouse's host, when there is no --db", { variables: ["CLICKHOUSE_HOST"] }),
  clickhousePort: integer("ClickHouse's HTTP port (default: 8443)", {
    variables: ["CLICKHOUSE_PORT"],
    min: 1,
    max: 65535,
  }),
  clickhouseUser: text("name", "ClickHouse's user (default: default)", { variables: ["CLICKHOUSE_USER"] }),
  clickhouseDatabase: text("name", "ClickHouse's database (default: crawlers_data)", {
    variables: ["CLICKHOUSE_DATABASE"],
  }),
  clickhouseSecure: toggle("use TLS to ClickHouse; set the variable to false to turn it off", {
    variables: ["CLICKHOUSE_SECURE"],
    fallback: true,
  }),
};

/** These serve only ip-crawler's sources, Nebula and HOPR. */
export const NEBULA_OPTIONS = {
  recentDays: decimal("the Nebula window's length, in days", { ...DAYS, fallback: 2, variables: ["LOOKBACK_DAYS"] }),
  chunkHours: decimal("hours of visits in one query", {
    fallback: 24,
    min: 0.001,
    variables: ["WINDOW_CHUNK_HOURS"],
  }),
  sweepDays: decimal("how far back to sweep for addresses that earlier runs missed; 0 for no sweep", {
    max: DAYS.max,
    fallback: 30,
    variables: ["SWEEP_LOOKBACK_DAYS"],
  }),
  sweepMaxIps: integer("the most lookups in the sweep", {
    fallback: 500,
    max: 1_000_000,
    variables: ["SWEEP_MAX_IPS_PER_RUN"],
  }),
  sweepMaxSeconds: decimal("the sweep's time limit; 0 for none", {
    fallback: 3600,
    variables: ["SWEEP_MAX_SECONDS"],
  }),
  forkDigests: text("list", "the fork digests that mark a Gnosis peer, with commas", {
    fallback: GNOSIS_DIGESTS,
    variables: ["FORK_DIGESTS"],
    check: must("digests such as 0x56fdb5e0, with commas", (value) => /^[\s,]*(0x[\da-f]+([\s,]+|$))+$/i.test(value)),
  }),
  nebulaTable: text("name", "Nebula's table", {
    fallback: "nebula.visits",
    variables: ["NEBULA_VISITS_TABLE"],
    check: TABLE,
  }),
  hoprTable: text("name", "HOPR's table", {
    fallback: "dbt.int_hopr_nodes",
    variables: ["HOPR_NODES_TABLE"],
    check: TABLE,
  }),
};

export const ENRICH_OPTIONS = {
  once: toggle("run the Nebula window once, and exit"),
  continuous: toggle("run any source again after each --sleep-seconds"),
  dryRun: toggle("list the addresses, and look none up", { variables: ["DRY_RUN"] }),
  crawlerMode: keyword("ip-crawler's mode: once, single-run or dry-run; any other value is ignored", {
    variables: ["CRAWLER_MODE"],
  }),
  source: keyword("census, nebula or hopr (default: nebula if the store is ClickHouse, else census)", {
    variables: ["IP_SOURCE"],
  }),
  ipsFile: text("path", "look up the addresses in this file"),
  ipsQuery: text("sql", "look up the column named ip of this read-only query"),
  since: text("time", "start of the Nebula window, in UTC unless it says otherwise"),
  until: text("time", "end of the Nebula window (default: now)"),
  lookbackDays: decimal("the Nebula window's length for this run only, with no sweep", DAYS),
  ...withVariables("BITCENSUS_ENRICH", {
    provider: choice(PROVIDER_NAMES, "where to look addresses up", { fallback: "ipinfo" }),
    table: text("name", "the table to fill; offline adds _offline", {
      fallback: "ipinfo",
      variables: ["IP_INFO_TABLE"],
      check: must("a name of letters, digits and _", (value) => /^[a-z_]\w{0,50}$/i.test(value)),
    }),
    ipinfoToken: text("text", "ipinfo's token", {
      variables: ["IPINFO_API_TOKEN"],
      secret: true,
      check: must("a token, with no spaces", (value) => /^[!-~]+$/.test(value)),
    }),
    ipinfoUrl: text("url", "where the service is (default: ipinfo's own)", {
      variables: ["IPINFO_BASE_URL"],
      check: HTTP_URL,
    }),
    rateLimit: integer("lookups a day; 0 for no limit (default: 50000; ipinfo-lite: 0)", {
      variables: ["IPINFO_RATE_LIMIT"],
    }),
    monthlyBudget: integer("lookups in a calendar month; 0 for no limit", {
      fallback: 0,
      variables: ["IPINFO_MONTHLY_BUDGET"],
    }),
    noBatch: toggle("send one address in each request"),
    requestTimeout: decimal("seconds to wait for a reply", {
      fallback: 10,
      min: 0.001,
      variables: ["REQUEST_TIMEOUT"],
    }),
    maxRetries: integer("attempts at each request, the first included", { fallback: 3, variables: ["MAX_RETRIES"] }),
    retryDelay: decimal("seconds before the second attempt", { fallback: 5, variables: ["RETRY_DELAY"] }),
    maxIps: integer("the most lookups in a run, not counting the sweep (default: 10000; offline: 10000000)", {
      variables: ["MAX_IPS_PER_RUN"],
      max: IPS_MAX,
    }),
    ...NEBULA_OPTIONS,
    sleepSeconds: decimal("the pause between continuous runs", { fallback: 3600, variables: ["SLEEP_INTERVAL"] }),
    healthEvery: integer("rewrite health.log after this many addresses", {
      fallback: 50,
      min: 1,
      variables: ["BATCH_SIZE"],
    }),
    logDir: text("path", "folder for health.log, last_run_stats.json and work lists", { fallback: "logs" }),
  }),
  ...CLICKHOUSE_OPTIONS,
  ...GEO_OPTIONS,
  ...READER_OPTIONS,
};

export type EnrichValues = Values<typeof ENRICH_OPTIONS>;

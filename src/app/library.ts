import { NEVER } from "../base/abort.ts";
import { type Reporter, silentReporter } from "../base/reporter.ts";
import { withSystemRemedy } from "../base/system_errors.ts";
import type { ProbeSummary } from "../census/probe.ts";
import type { CrawlSummary } from "../census/summary/summary.ts";
import type { EnrichSummary } from "../enrich/enrich.ts";
import type { AuditSummary } from "../index/audit/findings.ts";
import type { BenchSummary } from "../index/build/bench.ts";
import type { IndexSummary } from "../index/runs.ts";
import type { IndexStatus } from "../index/status.ts";
import type { AddressHistory } from "../queries/addresses/history.ts";
import type { AddressTotals } from "../queries/addresses/totals.ts";
import type { AddressTransactions } from "../queries/addresses/transactions.ts";
import type { Wallet } from "../queries/addresses/wallet.ts";
import type { Ranks } from "../queries/index/figures.ts";
import type { NodeHistory } from "../queries/nodes/node.ts";
import type { Series } from "../queries/series.ts";
import type { RichSummary } from "../rich/rich_list.ts";
import type { JobContext } from "./context.ts";
import { crawlWith } from "./jobs/crawl.ts";
import { enrichWith } from "./jobs/enrich.ts";
import { type IndexResult, indexWith } from "./jobs/index.ts";
import { probeWith } from "./jobs/probe.ts";
import { richListWith } from "./jobs/rich_list.ts";
import { HISTORY_OPTIONS, TOTALS_OPTIONS, TRANSACTIONS_OPTIONS, WALLET_OPTIONS } from "./options/address_options.ts";
import { CRAWL_OPTIONS, PROBE_OPTIONS } from "./options/crawl_options.ts";
import { ENRICH_OPTIONS } from "./options/enrich_options.ts";
import { INDEX_OPTIONS } from "./options/index_options.ts";
import { completeOptions, type Options, type Values } from "../base/options.ts";
import { NODE_HISTORY_OPTIONS, ROSTER_OPTIONS, SERIES_RANGE_OPTIONS, STATS_OPTIONS } from "./options/output_options.ts";
import { RICH_OPTIONS } from "./options/rich_options.ts";
import { READER_OPTIONS } from "./options/store_options.ts";
import { addressWith, historyWith, transactionsWith, walletWith } from "./questions/address.ts";
import {
  nodesWith,
  nodeWith,
  ranksWith,
  type RichListSnapshot,
  type Roster,
  seriesWith,
  snapshotWith,
  type StatsSummary,
  statsWith,
} from "./questions/figures.ts";

/** A command's flags in camelCase, and where to report progress (default: nowhere). */
type JobOptions<Declared extends Options> = Partial<Values<Declared>> & { readonly reporter?: Reporter };

async function runJob<Declared extends Options, Summary>(
  declared: Declared,
  job: (options: Values<Declared>, context: JobContext) => Promise<Summary>,
  { reporter = silentReporter, ...given }: JobOptions<Declared>,
  signal: AbortSignal = NEVER,
): Promise<Summary> {
  signal.throwIfAborted();
  return await job(completeOptions(declared, given as Partial<Values<Declared>>), { signal, reporter })
    .catch((error) => Promise.reject(withSystemRemedy(error)));
}

export type CrawlOptions = JobOptions<typeof CRAWL_OPTIONS>;

/** A repeating job that is aborted before its first summary rejects with the signal's reason. */
function orAborted<Summary>(summary: Summary | undefined, signal: AbortSignal | undefined): Summary {
  if (summary === undefined) throw signal!.reason;
  return summary;
}

/**
 * Counts the reachable nodes, as `bitcensus crawl` does. Aborting checkpoints, then rejects with the signal's reason;
 * with `every`, it resolves to the last round's summary.
 */
export async function crawl(options: CrawlOptions = {}, signal?: AbortSignal): Promise<CrawlSummary> {
  return orAborted(await runJob(CRAWL_OPTIONS, crawlWith, options, signal), signal);
}

export type ProbeOptions = JobOptions<typeof PROBE_OPTIONS>;

/** Checks one node, as `bitcensus probe` does. It resolves whether or not the node answers. */
export function probe(address: string, options: ProbeOptions = {}, signal?: AbortSignal): Promise<ProbeSummary> {
  return runJob(PROBE_OPTIONS, (values, context) => probeWith(values, context, address), options, signal);
}

export type NodeOptions = JobOptions<typeof NODE_HISTORY_OPTIONS>;

/** One node's timeline and uptime, as `bitcensus node` shows them. */
export function nodeHistory(address: string, options: NodeOptions = {}): Promise<NodeHistory> {
  return runJob(NODE_HISTORY_OPTIONS, (values, context) => nodeWith(values, context, address), options);
}

export type RosterOptions = JobOptions<typeof ROSTER_OPTIONS>;

/** The nodes that pass the filters, in the last run or `at` a past moment. */
export function roster(options: RosterOptions = {}): Promise<Roster> {
  return runJob(ROSTER_OPTIONS, nodesWith, options);
}

export type IndexOptions = JobOptions<typeof INDEX_OPTIONS>;

/** Runs one mode of `bitcensus index`. With `follow`, aborting is the normal end, and resolves. */
export function index(options: IndexOptions & { status: true }, signal?: AbortSignal): Promise<IndexStatus>;
export function index(options: IndexOptions & { bench: number }, signal?: AbortSignal): Promise<BenchSummary>;
export function index(options: IndexOptions & { verify: true }, signal?: AbortSignal): Promise<AuditSummary>;
export function index(options: IndexOptions, signal?: AbortSignal): Promise<IndexSummary>;
export function index(options: IndexOptions, signal?: AbortSignal): Promise<IndexResult> {
  return runJob(INDEX_OPTIONS, indexWith, options, signal);
}

export type AddressOptions = JobOptions<typeof TOTALS_OPTIONS>;

/** An address's totals, now or `at` a past moment, as `bitcensus address` shows them. */
export function addressTotals(address: string, options: AddressOptions = {}): Promise<AddressTotals> {
  return runJob(TOTALS_OPTIONS, (values, context) => addressWith(values, context, address), options);
}

export type HistoryOptions = JobOptions<typeof HISTORY_OPTIONS>;

/** An address's change in each block, as `bitcensus address --history` lists them. */
export function addressHistory(address: string, options: HistoryOptions = {}): Promise<AddressHistory> {
  return runJob(HISTORY_OPTIONS, (values, context) => historyWith(values, context, address), options);
}

export type TransactionsOptions = JobOptions<typeof TRANSACTIONS_OPTIONS>;

/** An address's transactions, as `bitcensus address --transactions` lists them. It reads their blocks from the node. */
export function addressTransactions(
  address: string,
  options: TransactionsOptions = {},
  signal?: AbortSignal,
): Promise<AddressTransactions> {
  return runJob(TRANSACTIONS_OPTIONS, (values, context) => transactionsWith(values, context, address), options, signal);
}

export type WalletOptions = JobOptions<typeof WALLET_OPTIONS>;

/** The balance of some addresses, descriptors or extended public keys together, all as of one block. */
export function wallet(
  sources: string | readonly string[],
  options: WalletOptions = {},
  signal?: AbortSignal,
): Promise<Wallet> {
  const given = typeof sources === "string"
    ? [{ text: sources }]
    : sources.map((text, index) => ({ text, place: `sources[${index}]` }));
  return runJob(WALLET_OPTIONS, (values, context) => walletWith(values, context, given), options, signal);
}

/** The live rich list, at the indexed block. */
export function ranks(options: JobOptions<typeof READER_OPTIONS> = {}): Promise<Ranks> {
  return runJob(READER_OPTIONS, ranksWith, options);
}

/** The list that `richList` last published, with each address's totals from the index. */
export function richListSnapshot(options: JobOptions<typeof READER_OPTIONS> = {}): Promise<RichListSnapshot> {
  return runJob(READER_OPTIONS, snapshotWith, options);
}

/** Each job's main figures and heartbeat, and how far the index is behind the node. */
export function stats(options: JobOptions<typeof STATS_OPTIONS> = {}): Promise<StatsSummary> {
  return runJob(STATS_OPTIONS, statsWith, options);
}

export type SeriesOptions = JobOptions<typeof SERIES_RANGE_OPTIONS>;

/** A figure over time, as `bitcensus series` shows it. `SERIES_NAMES` lists them. */
export function series(name: string, options: SeriesOptions = {}): Promise<Series> {
  return runJob(SERIES_RANGE_OPTIONS, (values, context) => seriesWith(values, context, name), options);
}

export type RichListOptions = JobOptions<typeof RICH_OPTIONS>;

/** Ranks and publishes balances, as `bitcensus rich-list` does. */
export function richList(options: RichListOptions = {}, signal?: AbortSignal): Promise<RichSummary> {
  return runJob(RICH_OPTIONS, richListWith, options, signal);
}

export type EnrichOptions = JobOptions<typeof ENRICH_OPTIONS>;

/**
 * Looks up IP addresses, as `bitcensus enrich` does. Aborted, it resolves to the last run's summary, if there is one.
 */
export async function enrich(options: EnrichOptions = {}, signal?: AbortSignal): Promise<EnrichSummary> {
  return orAborted(await runJob(ENRICH_OPTIONS, enrichWith, options, signal), signal);
}

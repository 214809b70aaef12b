import { NEVER } from "../base/abort.ts";
import { type Reporter, silentReporter } from "../base/reporter.ts";
import type { ProbeSummary } from "../census/probe.ts";
import type { CrawlSummary } from "../census/summary.ts";
import type { JobContext } from "./command.ts";
import { crawlWith } from "./crawl.ts";
import { CRAWL_OPTIONS } from "./crawl_options.ts";
import type { EnrichSummary } from "../enrich/enrich.ts";
import type { AuditSummary } from "../index/audit/findings.ts";
import type { RichSummary } from "../rich/rich_list.ts";
import type { BenchSummary } from "../index/bench.ts";
import type { IndexSummary } from "../index/runs.ts";
import type { IndexStatus } from "../index/status.ts";
import type { AddressTotals } from "../store/address_totals.ts";
import { addressWith } from "./address.ts";
import { enrichWith } from "./enrich.ts";
import { ENRICH_OPTIONS } from "./enrich_options.ts";
import { type IndexResult, indexWith } from "./index.ts";
import { INDEX_OPTIONS } from "./index_options.ts";
import { completeOptions, type Options, type Values } from "./options.ts";
import { PROBE_OPTIONS, probeWith } from "./probe.ts";
import { READER_OPTIONS } from "./results.ts";
import { RICH_OPTIONS, richListWith } from "./rich_list.ts";

/** A command's flags in camelCase, and where to report progress (default: nowhere). */
type JobOptions<Declared extends Options> = Partial<Values<Declared>> & { readonly reporter?: Reporter };

async function runJob<Declared extends Options, Summary>(
  declared: Declared,
  job: (options: Values<Declared>, context: JobContext) => Promise<Summary>,
  { reporter = silentReporter, ...given }: JobOptions<Declared>,
  signal: AbortSignal = NEVER,
): Promise<Summary> {
  signal.throwIfAborted();
  return await job(completeOptions(declared, given as Partial<Values<Declared>>), { signal, reporter });
}

export type CrawlOptions = JobOptions<typeof CRAWL_OPTIONS>;

/** A job that runs until its signal has nothing to resolve to, if that comes before its first summary. */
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

export type IndexOptions = JobOptions<typeof INDEX_OPTIONS>;

/** Runs one mode of `bitcensus index`. With `follow`, aborting is the normal end, and resolves. */
export function index(options: IndexOptions & { status: true }, signal?: AbortSignal): Promise<IndexStatus>;
export function index(options: IndexOptions & { bench: number }, signal?: AbortSignal): Promise<BenchSummary>;
export function index(options: IndexOptions & { verify: true }, signal?: AbortSignal): Promise<AuditSummary>;
export function index(options: IndexOptions, signal?: AbortSignal): Promise<IndexSummary>;
export function index(options: IndexOptions, signal?: AbortSignal): Promise<IndexResult> {
  return runJob(INDEX_OPTIONS, indexWith, options, signal);
}

export type AddressOptions = JobOptions<typeof READER_OPTIONS>;

/** An address's lifetime totals, as `bitcensus address` shows them. */
export function addressTotals(address: string, options: AddressOptions = {}): Promise<AddressTotals> {
  return runJob(READER_OPTIONS, (values) => addressWith(values, address), options);
}

export type RichListOptions = JobOptions<typeof RICH_OPTIONS>;

/** Ranks and publishes balances, as `bitcensus rich-list` does. */
export function richList(options: RichListOptions = {}, signal?: AbortSignal): Promise<RichSummary> {
  return runJob(RICH_OPTIONS, richListWith, options, signal);
}

export type EnrichOptions = JobOptions<typeof ENRICH_OPTIONS>;

/** Looks up IP addresses, as `bitcensus enrich` does. Aborted, it resolves to the last run's summary, if there is one. */
export async function enrich(options: EnrichOptions = {}, signal?: AbortSignal): Promise<EnrichSummary> {
  return orAborted(await runJob(ENRICH_OPTIONS, enrichWith, options, signal), signal);
}

import { NEVER } from "../base/abort.ts";
import { UsageError } from "../base/errors.ts";
import { type Reporter, silentReporter } from "../base/reporter.ts";
import { withSystemRemedy } from "../base/system_errors.ts";
import type { Source } from "../bitcoin/wallet_files/sources.ts";
import type { ProbeSummary } from "../census/probe.ts";
import type { CrawlSummary } from "../census/summary/summary.ts";
import type { EnrichSummary } from "../enrich/enrich.ts";
import type { AuditSummary } from "../index/audit/findings.ts";
import type { BenchSummary } from "../index/build/bench.ts";
import type { IndexSummary } from "../index/runs.ts";
import type { IndexStatus } from "../index/status.ts";
import { ADDRESS_HISTORY } from "../queries/addresses/history.ts";
import { ADDRESS } from "../queries/addresses/lookups.ts";
import { RANKS } from "../queries/coins/ranks.ts";
import { RICH_LIST_SNAPSHOT } from "../queries/coins/snapshot.ts";
import { NODE } from "../queries/nodes/node.ts";
import { NODES } from "../queries/nodes/roster.ts";
import { csvFormatsOf, csvOf, type Question } from "../queries/question.ts";
import { SERIES } from "../queries/series/series.ts";
import { STATS, type StatsSummary } from "../queries/stats.ts";
import { WALLET } from "../queries/wallets/balance.ts";
import { ADDRESS_COINS, WALLET_COINS } from "../queries/wallets/coins.ts";
import { sourcesInField } from "../queries/wallets/sources.ts";
import type { TAX_FORMS } from "../queries/wallets/tax_forms.ts";
import { ADDRESS_TRANSACTIONS, WALLET_TRANSACTIONS } from "../queries/wallets/transactions.ts";
import { ask, optionsOf, type ReaderValues } from "./ask.ts";
import type { JobContext } from "./context.ts";
import { runCrawlJob } from "./jobs/crawl.ts";
import { runEnrichJob } from "./jobs/enrich.ts";
import { type IndexResult, runIndexJob } from "./jobs/index.ts";
import { runProbe } from "./jobs/probe.ts";
import { type RichResult, runRichListJob } from "./jobs/rich_list.ts";
import { CRAWL_OPTIONS, PROBE_OPTIONS } from "./options/crawl_options.ts";
import { ENRICH_OPTIONS } from "./options/enrich_options.ts";
import { RUN_OPTIONS } from "./options/run_options.ts";
import { type RunContext, runEverything } from "./run/run.ts";
import { INDEX_OPTIONS } from "./options/index_options.ts";
import { completeOptions, type Options, type Values } from "../base/options.ts";
import { RICH_OPTIONS } from "./options/rich_options.ts";

/** A job takes its command's flags in camelCase, and a reporter for its progress, which is silent by default. */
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
  return orAborted(await runJob(CRAWL_OPTIONS, runCrawlJob, options, signal), signal);
}

export type RunOptions = JobOptions<typeof RUN_OPTIONS> & Pick<RunContext, "onStart" | "onSummary">;

/** Keeps every job going, each in a child process, as `bitcensus run` does. Aborting is the normal end, and resolves. */
export function run({ onStart, onSummary, ...options }: RunOptions = {}, signal?: AbortSignal): Promise<void> {
  return runJob(
    RUN_OPTIONS,
    (values, context) => runEverything(values, { ...context, onStart, onSummary }),
    options,
    signal,
  );
}

export type ProbeOptions = JobOptions<typeof PROBE_OPTIONS>;

/** Checks one node, as `bitcensus probe` does. It resolves whether or not the node answers. */
export function probe(address: string, options: ProbeOptions = {}, signal?: AbortSignal): Promise<ProbeSummary> {
  return runJob(PROBE_OPTIONS, (values, context) => runProbe(values, context, address), options, signal);
}

export type IndexOptions = JobOptions<typeof INDEX_OPTIONS>;

/** Runs one mode of `bitcensus index`. With `follow`, aborting is the normal end, and resolves. */
export function index(options: IndexOptions & { status: true }, signal?: AbortSignal): Promise<IndexStatus>;
export function index(options: IndexOptions & { bench: number }, signal?: AbortSignal): Promise<BenchSummary>;
export function index(options: IndexOptions & { verify: true }, signal?: AbortSignal): Promise<AuditSummary>;
export function index(options: IndexOptions, signal?: AbortSignal): Promise<IndexSummary>;
export function index(options: IndexOptions, signal?: AbortSignal): Promise<IndexResult> {
  return runJob(INDEX_OPTIONS, runIndexJob, options, signal);
}

export type RichListOptions = JobOptions<typeof RICH_OPTIONS>;

/** Ranks and publishes balances, as `bitcensus rich-list` does. */
export function richList(options: RichListOptions = {}, signal?: AbortSignal): Promise<RichResult> {
  return runJob(RICH_OPTIONS, runRichListJob, options, signal);
}

export type EnrichOptions = JobOptions<typeof ENRICH_OPTIONS>;

/**
 * Looks up IP addresses, as `bitcensus enrich` does. If aborted, it resolves to the last run's summary, if there is
 * one.
 */
export async function enrich(options: EnrichOptions = {}, signal?: AbortSignal): Promise<EnrichSummary> {
  return orAborted(await runJob(ENRICH_OPTIONS, runEnrichJob, options, signal), signal);
}

type QuestionOptions<Input extends Options> = JobOptions<Input> & Partial<ReaderValues>;

function questionAbout<Input extends Options, Answer extends object, Subject>(
  question: Question<Input, Answer, Subject>,
): (subject: Subject, options?: QuestionOptions<Input>, signal?: AbortSignal) => Promise<Answer> {
  return (subject, options, signal) =>
    runJob(optionsOf(question), (values, context) => ask(question, subject, values, context), options ?? {}, signal);
}

function questionWithoutSubject<Input extends Options, Answer extends object>(
  question: Question<Input, Answer, undefined>,
): (options?: QuestionOptions<Input>, signal?: AbortSignal) => Promise<Answer> {
  return questionAbout(question).bind(undefined, undefined);
}

/** Gives an address's totals, now or `at` a past moment. */
export const addressTotals = questionAbout(ADDRESS);
/** Lists an address's change in each block. */
export const addressHistory = questionAbout(ADDRESS_HISTORY);
/** Lists an address's transactions. It reads their blocks from the node. */
export const addressTransactions = questionAbout(ADDRESS_TRANSACTIONS);
/** Lists an address's unspent outputs. It reads their blocks from the node. */
export const addressCoins = questionAbout(ADDRESS_COINS);
/** Gives one node's timeline and uptime. */
export const nodeHistory = questionAbout(NODE);
/** Gives a figure over time. `SERIES_NAMES` lists them. */
export const series = questionAbout(SERIES);
/** Lists the nodes that pass the filters, in the last run or `at` a past moment. */
export const roster = questionWithoutSubject(NODES);
/** Gives the live rich list, at the indexed block. */
export const ranks = questionWithoutSubject(RANKS);
/** Gives the list that `richList` last published, with each address's totals from the index. */
export const richListSnapshot = questionWithoutSubject(RICH_LIST_SNAPSHOT);
/** Gives each job's main figures and heartbeat, and how far the index is behind the node. */
export async function stats(
  options?: QuestionOptions<typeof STATS.input>,
  signal?: AbortSignal,
): Promise<StatsSummary> {
  const answer = await questionWithoutSubject(STATS)(options, signal);
  return { ...answer, unreadable: answer.unreadable ?? {} };
}

/** Each text is an address, a descriptor, an extended public key, or the content of a file that a wallet exported. */
type WalletTexts = string | readonly string[];

function questionAboutWallet<Input extends Options, Answer extends object>(
  question: Question<Input, Answer, readonly Source[]>,
): (texts: WalletTexts, options?: QuestionOptions<Input>, signal?: AbortSignal) => Promise<Answer> {
  return async (texts, options, signal) => {
    const sources = typeof texts === "string"
      ? sourcesInField(texts)
      : texts.flatMap((text, index) => sourcesInField(text, `sources[${index}]`));
    return await questionAbout(question)(sources, options, signal);
  };
}

/** Gives the balance of a wallet, or of several addresses together, all as of one block. */
export const wallet = questionAboutWallet(WALLET);
/** Lists a wallet's transactions in a period, with their fees. It reads their blocks from the node. */
export const walletTransactions = questionAboutWallet(WALLET_TRANSACTIONS);
/** Lists a wallet's unspent outputs, now or `at` a past moment. It reads their blocks from the node. */
export const walletCoins = questionAboutWallet(WALLET_COINS);

export type TransactionsCsvOptions = Omit<WalletTransactionsOptions, "limit" | "cursor"> & {
  readonly format?: "csv" | keyof typeof TAX_FORMS;
};

/** Gives all of a period's transactions as the text of a CSV file, which a tax service's `format` lays out for it. */
export async function walletTransactionsCsv(
  texts: WalletTexts,
  { format = "csv", ...options }: TransactionsCsvOptions = {},
  signal?: AbortSignal,
): Promise<string> {
  const { display } = WALLET_TRANSACTIONS;
  const formats = csvFormatsOf(display);
  if (!formats.includes(format)) throw new UsageError(`format must be one of ${formats.join(", ")}`);
  const whole = { ...options, limit: undefined, cursor: undefined };
  return csvOf(display, await walletTransactions(texts, whole, signal), format);
}

export type AddressOptions = QuestionOptions<typeof ADDRESS.input>;
export type HistoryOptions = QuestionOptions<typeof ADDRESS_HISTORY.input>;
export type TransactionsOptions = QuestionOptions<typeof ADDRESS_TRANSACTIONS.input>;
export type WalletOptions = QuestionOptions<typeof WALLET.input>;
export type WalletTransactionsOptions = QuestionOptions<typeof WALLET_TRANSACTIONS.input>;
export type WalletCoinsOptions = QuestionOptions<typeof WALLET_COINS.input>;
export type NodeOptions = QuestionOptions<typeof NODE.input>;
export type RosterOptions = QuestionOptions<typeof NODES.input>;
export type SeriesOptions = QuestionOptions<typeof SERIES.input>;

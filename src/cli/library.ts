import { type Reporter, silentReporter } from "../base/reporter.ts";
import type { CrawlSummary } from "../census/summary.ts";
import type { JobContext } from "./command.ts";
import { crawlWith } from "./crawl.ts";
import { CRAWL_OPTIONS } from "./crawl_options.ts";
import { completeOptions, type Options, type Values } from "./options.ts";

/** A command's flags in camelCase, and where to report progress (default: nowhere). */
type JobOptions<Declared extends Options> = Partial<Values<Declared>> & { readonly reporter?: Reporter };

async function runJob<Declared extends Options, Summary>(
  declared: Declared,
  job: (options: Values<Declared>, context: JobContext) => Promise<Summary>,
  { reporter = silentReporter, ...given }: JobOptions<Declared>,
  signal: AbortSignal = new AbortController().signal,
): Promise<Summary> {
  signal.throwIfAborted();
  return await job(completeOptions(declared, given as Partial<Values<Declared>>), { signal, reporter });
}

export type CrawlOptions = JobOptions<typeof CRAWL_OPTIONS>;

/** Counts the reachable nodes, as `bitcensus crawl` does. Aborting checkpoints, then rejects with the signal's reason. */
export function crawl(options: CrawlOptions = {}, signal?: AbortSignal): Promise<CrawlSummary> {
  return runJob(CRAWL_OPTIONS, crawlWith, options, signal);
}

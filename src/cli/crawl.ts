import { type Clock, systemClock } from "../base/clock.ts";
import { BitcensusError, FailedRunError, messageOf, UsageError } from "../base/errors.ts";
import { toJson } from "../base/json.ts";
import type { Reporter } from "../base/reporter.ts";
import { NETWORKS } from "../bitcoin/networks.ts";
import { runCrawl, sampleCrawl } from "../census/crawl.ts";
import { CrawlState, peekLastRoster } from "../census/crawl_state.ts";
import { crawlRounds } from "../census/rounds.ts";
import type { CrawlJob } from "../census/sitting.ts";
import type { CrawlSummary } from "../census/summary.ts";
import { openStore } from "../store/store.ts";
import type { Command, JobContext } from "./command.ts";
import { namedNetwork, networkFolderOf } from "./common_options.ts";
import { CRAWL_OPTIONS, type CrawlValues } from "./crawl_options.ts";
import { crawlJobOf } from "./crawl_setup.ts";
import { millisecondsIn } from "./options.ts";
import { storeTargetOf } from "./store_options.ts";

const REMEDIES: Readonly<Record<string, string>> = {
  budget: "it ran out of time. Raise --budget-ms or --concurrency",
  cap: "more addresses were named than it could hold. Raise --max-candidates",
  NetworkUnreachable: "this box had no route to some addresses. If it has no IPv6, add --exclude 2000::/3",
  SocketUnavailable: "this box ran out of sockets. Raise the descriptor limit",
  NotPermitted: "this box's firewall or sandbox forbade some dials",
  ProxyUnavailable: "a proxy was down, overloaded or reached nobody. Run `bitcensus doctor`, or lower its concurrency",
  ProxyRefused: "a proxy turned some dials down. Check its rules, or lower its concurrency",
};

interface CrawlContext extends JobContext {
  readonly clock?: Clock;
  /** Takes each summary under `--every`. */
  onRound?(summary: CrawlSummary): void;
}

function explainGaps(summary: CrawlSummary, reporter: Reporter): void {
  for (const gap of [...summary.incomplete_because, ...Object.keys(summary.not_tested)]) {
    if (REMEDIES[gap] !== undefined) reporter.note(`The census is incomplete: ${REMEDIES[gap]}`);
  }
}

function writeOut(path: string | undefined, text: string, options: Deno.WriteFileOptions = {}): void {
  try {
    if (path !== undefined) Deno.writeTextFileSync(path, text, options);
  } catch (cause) {
    throw new BitcensusError(`Cannot write --out: ${messageOf(cause)}`, { cause });
  }
}

/** Undefined if `--every` is stopped before a round has been published. */
export async function crawlWith(options: CrawlValues, context: CrawlContext): Promise<CrawlSummary | undefined> {
  const { signal, reporter, clock = systemClock } = context;
  const sampling = options.noPublish || options.dials !== undefined || options.okTarget > 0;
  if (sampling && (options.every !== undefined || options.recheck)) {
    throw new UsageError(
      "--every and --recheck publish, so they go with none of --no-publish, --dials and --ok-target",
    );
  }
  // Find out now, not in an hour, that the file cannot be written.
  writeOut(options.out, "", { append: true });
  const network = namedNetwork(options) ?? NETWORKS.mainnet;
  const folder = networkFolderOf(options, network);
  const target = storeTargetOf(options, folder);
  const conclude = (summary: CrawlSummary): CrawlSummary => {
    explainGaps(summary, reporter);
    writeOut(options.out, `${toJson(summary)}\n`);
    if (options.every !== undefined) context.onRound?.(summary);
    return summary;
  };
  const round = async (run: (job: CrawlJob) => Promise<CrawlSummary>): Promise<CrawlSummary> => {
    using resources = new DisposableStack();
    const job = await crawlJobOf(options, { ...context, clock, network, resources });
    if (job.geo.databases.length === 0) {
      reporter.note("Countries and ASNs stay empty: `bitcensus geo update` fetches them");
    }
    return await run(job).then(conclude, (error) => {
      if (error instanceof FailedRunError) conclude(error.summary as CrawlSummary);
      throw error;
    });
  };
  if (sampling) return await round((job) => sampleCrawl(job, peekLastRoster(folder), signal));

  using state = new CrawlState(folder);
  await using store = openStore(target, network.id);
  const publishing = { state, store: await store.census(), force: options.force, candidatesMax: options.maxCandidates };
  const published = (): Promise<CrawlSummary> => round((job) => runCrawl(job, publishing, signal));
  if (options.every === undefined) return await published();
  return await crawlRounds(published, { everyMs: millisecondsIn(options.every), clock, reporter }, signal);
}

export const crawlCommand: Command<typeof CRAWL_OPTIONS> = {
  usage: "crawl",
  help: "count the reachable nodes and publish them",
  options: CRAWL_OPTIONS,
  async run(options, context) {
    const summary = await crawlWith(options, { ...context, onRound: (each) => context.printLine(toJson(each, 0)) });
    return options.every === undefined ? summary : undefined;
  },
};

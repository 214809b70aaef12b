import { type Clock, systemClock } from "../../base/clock.ts";
import { FailedRunError, UsageError } from "../../base/errors.ts";
import { toJson } from "../../base/json.ts";
import type { Reporter } from "../../base/reporter.ts";
import { fileError } from "../../base/system_errors.ts";
import { grouped } from "../../base/text.ts";
import { NETWORKS } from "../../bitcoin/networks.ts";
import { runCrawl, sampleCrawl } from "../../census/crawl.ts";
import { CrawlState, peekLastRoster } from "../../census/crawl_state.ts";
import type { PublishTarget } from "../../census/publish.ts";
import { CensusStore } from "../../census/record/store.ts";
import { crawlRounds } from "../../census/rounds.ts";
import type { CrawlJob } from "../../census/run.ts";
import type { CrawlSummary } from "../../census/summary/summary.ts";
import { Geo } from "../../geo/geo.ts";
import { locatorOf } from "../../queries/roster_places.ts";
import { openStoreReader } from "../../queries/store_reader.ts";
import { openEngine } from "../../store/open.ts";
import { SHORT_STORE_WAIT_MS } from "../../store/outage.ts";
import { type JobContext, withRecordedProgress } from "../context.ts";
import { networkToDial } from "../find_network.ts";
import { noteGainedPlaces } from "../locate_nodes.ts";
import type { CrawlValues } from "../options/crawl_options.ts";
import { millisecondsIn } from "../../base/options.ts";
import { recordStore } from "../other_stores.ts";
import { crawlSetupOf } from "../settings/crawl_settings.ts";
import { storageLocationFor, storageSettingsOf } from "../settings/places.ts";
import { openCrawlJob } from "./crawl_setup.ts";

const REMEDIES: Readonly<Record<string, string>> = {
  budget: "it ran out of time. Raise --budget-ms or --concurrency",
  cap: "more addresses were named than it could hold. Raise --max-candidates",
  NetworkUnreachable: "this box lost its route to some addresses. Check its connection",
  NetworkOutage: "this box lost its connection. If IPv6 never works here, add --exclude 2000::/3",
  "seeds file": "a --seeds-file could not be read. The summary's bootstrap has the cause",
  SocketUnavailable: "this box ran out of sockets. Raise the descriptor limit",
  NotPermitted: "this box's firewall or sandbox forbade some dials",
  ProxyUnavailable: "a proxy was down, overloaded or reached nobody. Run `bitcensus doctor`, or lower its concurrency",
  ProxyRefused: "a proxy turned some dials down. Check its rules, or lower its concurrency",
};

interface CrawlContext extends JobContext {
  readonly clock?: Clock;
  /** With `--every`, this is called with each round's summary. */
  onRound?(summary: CrawlSummary): void;
}

function explainGaps(summary: CrawlSummary, reporter: Reporter): void {
  for (const network of summary.unroutable_networks) {
    reporter.note(`This box has no route to ${network} addresses, so the census leaves them out`);
  }
  const { chains: { other }, discovery: { late_peers_abandoned } } = summary;
  if (other !== undefined) {
    reporter.note(`Of the reachable nodes, ${grouped(other)} say that they follow another chain`);
  }
  if (summary.left_out) {
    reporter.note(
      `This run's scope leaves out ${grouped(summary.left_out)} nodes that are up, so it is not a whole count`,
    );
  }
  if (late_peers_abandoned > 0) {
    reporter.note(`The run ended before ${grouped(late_peers_abandoned)} old nodes had sent their addresses`);
  }
  for (const gap of [...summary.incomplete_because, ...Object.keys(summary.not_tested)]) {
    if (REMEDIES[gap] !== undefined) reporter.note(`The census is incomplete: ${REMEDIES[gap]}`);
  }
}

function writeOut(path: string | undefined, text: string, options: Deno.WriteFileOptions = {}): void {
  try {
    if (path !== undefined) Deno.writeTextFileSync(path, text, options);
  } catch (cause) {
    throw fileError("write the --out file", path!, cause);
  }
}

/** Resolves to undefined if `--every` is stopped before a round has been published. */
export async function runCrawlJob(options: CrawlValues, context: CrawlContext): Promise<CrawlSummary | undefined> {
  const { signal, reporter, clock = systemClock } = context;
  const { out, force } = options;
  const everyMs = options.every === undefined ? undefined : millisecondsIn(options.every);
  const sampling = options.noPublish || options.dials !== undefined || options.okTarget > 0;
  if (sampling && (everyMs !== undefined || options.recheck)) {
    throw new UsageError(
      "--every and --recheck publish, so they go with none of --no-publish, --dials and --ok-target",
    );
  }
  const storage = storageSettingsOf(options);
  const location = storageLocationFor(
    storage,
    await networkToDial(storage, { asksNode: !options.noNode }) ?? NETWORKS.mainnet,
  );
  const setup = crawlSetupOf(options, location);

  const { network, networkFolder, target } = location;
  // Fail before the crawl, not after it, if the file cannot be written.
  writeOut(out, "", { append: true });
  const reportSummary = (summary: CrawlSummary): CrawlSummary => {
    explainGaps(summary, reporter);
    writeOut(out, `${toJson(summary)}\n`);
    if (everyMs !== undefined) context.onRound?.(summary);
    return summary;
  };
  const round = async (
    { reporter }: JobContext,
    run: (job: CrawlJob) => Promise<CrawlSummary>,
  ): Promise<CrawlSummary> => {
    using resources = new DisposableStack();
    const job = await openCrawlJob(setup, { signal, reporter, clock }, resources);
    if (job.geo.databases.length === 0) {
      reporter.note("Countries and ASNs stay empty: `bitcensus geo update` fetches them");
    }
    return await run(job).then(reportSummary, (error) => {
      if (error instanceof FailedRunError) reportSummary(error.summary as CrawlSummary);
      throw error;
    });
  };
  if (sampling) return await round(context, (job) => sampleCrawl(job, peekLastRoster(networkFolder), signal));

  using state = new CrawlState(networkFolder);
  const recording = withRecordedProgress(context, networkFolder, "crawl");
  await using engine = openEngine(target, network.id);
  await using reader = openStoreReader(target, network.id);
  const publishing: PublishTarget = {
    state,
    store: await CensusStore.open(engine, reporter),
    force,
    keepDays: options.keepDays,
    candidatesMax: setup.settings.candidatesMax,
    storeWaitMs: SHORT_STORE_WAIT_MS,
    locate: locatorOf(new Geo([]), reader.tables),
  };
  recordStore(location, "crawl");
  const crawlAndPublish = (): Promise<CrawlSummary> =>
    round(recording, async (job) => {
      await noteGainedPlaces(reporter, () => publishing.store.placeNodes(locatorOf(job.geo, reader.tables)));
      return await runCrawl(job, publishing, signal);
    });
  if (everyMs === undefined) return await crawlAndPublish();
  return await crawlRounds(crawlAndPublish, { everyMs, clock, reporter }, signal);
}

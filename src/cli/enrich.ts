import { type Clock, systemClock } from "../base/clock.ts";
import { BitcensusError, FailedRunError, messageOf, UsageError } from "../base/errors.ts";
import { type EnrichSummary, runEnrich } from "../enrich/enrich.ts";
import { because, type EnrichFailure, type EnrichJob, failureOf, step } from "../enrich/job.ts";
import { LogFolder } from "../enrich/log_folder.ts";
import { isRefusedQuery } from "../store/ipinfo_store.ts";
import { openStore } from "../store/store.ts";
import type { StoreTarget } from "../store/target.ts";
import type { Command, JobContext } from "./command.ts";
import { networkFolderOf } from "./common_options.ts";
import { resultsNetwork } from "./connect.ts";
import { ENRICH_OPTIONS, type EnrichValues, inheritedClickHouse } from "./enrich_options.ts";
import { openEnrichState, planOf, providerOf, sourceNameOf } from "./enrich_setup.ts";
import { Redactor } from "./redact.ts";
import { storeTargetOf } from "./store_options.ts";

export interface EnrichContext extends JobContext {
  readonly clock?: Clock;
  /** Takes each run's line of JSON. */
  onLine?(line: string): void;
}

async function targetOf(options: EnrichValues): Promise<StoreTarget> {
  const inherited = inheritedClickHouse(options);
  if (inherited !== undefined) return inherited;
  // Only the default store depends on a network, or on a data folder.
  return storeTargetOf(
    options,
    options.db === undefined ? networkFolderOf(options, await resultsNetwork(options)) : "",
  );
}

function repeats(options: EnrichValues, dryRun: boolean): boolean {
  const { once, continuous, since, until, crawlerMode } = options;
  if (continuous && (once || dryRun)) throw new UsageError("--continuous goes with neither --once nor --dry-run");
  const single = once || dryRun || (since ?? until) !== undefined || ["once", "single-run"].includes(crawlerMode ?? "");
  return continuous || (!single && sourceNameOf(options) === "nebula");
}

/** Blames the source, and not the store, for a query that is no single SELECT or a census that was never taken. */
function explained(error: unknown, source: string): unknown {
  if (failureOf(error).reason !== "worklist") return error;
  if (source === "ad-hoc" && isRefusedQuery(error)) {
    return because("source", new UsageError(`--ips-query must be one SELECT that only reads. ${messageOf(error)}`));
  }
  if (!/no such table|does not exist|UNKNOWN_(TABLE|DATABASE)/.test(messageOf(error))) return error;
  const remedy = { census: "Run `bitcensus crawl` first", nebula: "For Bitcoin's nodes, pass --source census" }[source];
  return remedy === undefined ? error : because("worklist", new BitcensusError(`${remedy}. ${messageOf(error)}`));
}

async function runAll(
  options: EnrichValues,
  context: JobContext & Pick<EnrichJob, "clock" | "logs">,
  emit: (line: EnrichSummary | EnrichFailure) => void,
): Promise<EnrichSummary | undefined> {
  const { clock, signal, reporter } = context;
  const dryRun = options.dryRun || options.crawlerMode === "dry-run";
  const settings = { continuous: repeats(options, dryRun), healthEvery: options.healthEvery };
  let plan = await planOf(options, clock.wallMs());
  using state = dryRun ? undefined : openEnrichState(options, context);
  const live = state && { state, provider: await providerOf(options, state, context) };
  await using tables = await step("connect", async () => openStore(await targetOf(options), ""));
  const table = options.provider === "offline" ? `${options.table}_offline` : options.table;
  const job = { ...context, live, store: await step("connect", () => tables.ipinfo(table)) };
  for (let summary: EnrichSummary | undefined, first = true;; first = false) {
    try {
      if (!first) plan = await planOf(options, clock.wallMs());
      emit(summary = await runEnrich(job, plan, settings));
    } catch (thrown) {
      const error = explained(thrown, plan.source);
      if (!settings.continuous || error instanceof UsageError || failureOf(error).reason === "auth") throw error;
      emit(
        error instanceof FailedRunError ? error.summary : { ...failureOf(error), reason: "window_job", exit_code: 0 },
      );
      reporter.note(`Will try again. ${messageOf(error)}`);
    }
    if (settings.continuous) await clock.sleep(1000 * options.sleepSeconds, signal).catch(() => {});
    if (!settings.continuous || signal.aborted) return summary;
  }
}

/** Resolves to the last run's summary. A signal is a normal end, even if it comes before there is one. */
export async function enrichWith(options: EnrichValues, context: EnrichContext): Promise<EnrichSummary | undefined> {
  const logs = new LogFolder(options.logDir, context.reporter);
  const redactor = new Redactor().addOptions(ENRICH_OPTIONS, options);
  const emit = (event: EnrichSummary | EnrichFailure): void => {
    const line = JSON.stringify(event, (key, value) => key === "error" ? redactor.redact(value) : value);
    logs.write("last_run_stats.json", [line]);
    context.onLine?.(line);
  };
  try {
    return await runAll(options, { clock: systemClock, ...context, logs }, emit);
  } catch (error) {
    if (context.signal.aborted && failureOf(error).reason === "setup") return undefined;
    emit(error instanceof FailedRunError ? error.summary : failureOf(error));
    throw error;
  }
}

export const enrichCommand: Command<typeof ENRICH_OPTIONS> = {
  usage: "enrich",
  help: "look up the location and operator of IP addresses, and publish them",
  options: ENRICH_OPTIONS,
  inheritedEnvFiles: [".env"],
  async run(options, context) {
    // Its summary has been printed, as one line.
    await enrichWith(options, { ...context, onLine: context.printLine }).catch((error) => {
      throw error instanceof FailedRunError ? new BitcensusError(error.message) : error;
    });
    return undefined;
  },
};

import { type Clock, systemClock } from "../../base/clock.ts";
import { BitcensusError, FailedRunError, messageOf, UsageError } from "../../base/errors.ts";
import { type EnrichSummary, runEnrich } from "../../enrich/enrich.ts";
import { isRefusedQuery } from "../../enrich/ipinfo_store.ts";
import { type EnrichFailure, type EnrichJob, failureOf, step, withReason } from "../../enrich/job.ts";
import { LogFolder } from "../../enrich/log_folder.ts";
import type { Plan } from "../../enrich/plan.ts";
import type { JobContext } from "../context.ts";
import { locatePublishedNodes } from "../locate_nodes.ts";
import { ENRICH_OPTIONS, type EnrichValues } from "../options/enrich_options.ts";
import { Redactor } from "../redact.ts";
import { type EnrichSetup, enrichSetupOf } from "../settings/enrich_settings.ts";
import { openEnrichState, openEnrichStore, openProvider } from "./enrich_setup.ts";

export interface EnrichContext extends JobContext {
  readonly clock?: Clock;
  /** Called with each run's summary or failure, as one line of JSON. */
  onLine?(line: string): void;
}

/** Adds a remedy where the addresses could not be listed: the query is not one SELECT, or its table is absent. */
function withRemedy(error: unknown, source: string): unknown {
  if (failureOf(error).reason !== "worklist") return error;
  if (source === "ad-hoc" && isRefusedQuery(error)) {
    return withReason("source", new UsageError(`--ips-query must be one SELECT that only reads. ${messageOf(error)}`));
  }
  if (!/no such table|does not exist|UNKNOWN_(TABLE|DATABASE)/.test(messageOf(error))) return error;
  const remedy = { census: "Run `bitcensus crawl` first", nebula: "For Bitcoin's nodes, pass --source census" }[source];
  return remedy === undefined ? error : withReason("worklist", new BitcensusError(`${remedy}. ${messageOf(error)}`));
}

async function runAll(
  setup: EnrichSetup,
  context: JobContext & Pick<EnrichJob, "clock" | "logs">,
  emit: (line: EnrichSummary | EnrichFailure) => void,
): Promise<EnrichSummary | undefined> {
  const { clock, signal, reporter } = context;
  const { dryRun, continuous, healthEvery } = setup;
  const planNow = (): Promise<Plan> => step("window", () => setup.planAt(clock.wallMs()));
  let plan = await planNow();
  using state = dryRun ? undefined : openEnrichState(setup, reporter);
  const live = state && { state, provider: await openProvider(setup, state, context) };
  await using tables = await step("connect", () => openEnrichStore(setup));
  const job = { ...context, live, store: await step("connect", () => tables.ipinfo(setup.table)) };
  // ip-crawler's database has no census, and its user may not be allowed to look for one.
  const mayHaveRoster = setup.inheritedStore === undefined && !["nebula", "hopr"].includes(plan.source);
  for (let summary: EnrichSummary | undefined, first = true;; first = false) {
    try {
      if (!first) plan = await planNow();
      emit(summary = await runEnrich(job, plan, { continuous, healthEvery }));
      if (!dryRun && mayHaveRoster && !signal.aborted) {
        await locatePublishedNodes(setup.storage, setup.geoFiles(), context);
      }
    } catch (thrown) {
      const error = withRemedy(thrown, plan.source);
      if (!continuous || error instanceof UsageError || failureOf(error).reason === "auth") throw error;
      emit(
        error instanceof FailedRunError ? error.summary : { ...failureOf(error), reason: "window_job", exit_code: 0 },
      );
      reporter.note(`Will try again. ${messageOf(error)}`);
    }
    if (continuous) await clock.sleep(setup.sleepMs, signal).catch(() => {});
    if (!continuous || signal.aborted) return summary;
  }
}

/** Resolves to the last run's summary. Aborting is a normal end: before the first summary, it resolves to undefined. */
export async function enrichWith(options: EnrichValues, context: EnrichContext): Promise<EnrichSummary | undefined> {
  const logs = new LogFolder(options.logDir, context.reporter);
  const redactor = new Redactor().addOptions(ENRICH_OPTIONS, options);
  const emit = (event: EnrichSummary | EnrichFailure): void => {
    const line = JSON.stringify(event, (key, value) => key === "error" ? redactor.redact(value) : value);
    logs.write("last_run_stats.json", [line]);
    context.onLine?.(line);
  };
  try {
    return await runAll(enrichSetupOf(options), { clock: systemClock, ...context, logs }, emit);
  } catch (error) {
    if (context.signal.aborted && failureOf(error).reason === "setup") return undefined;
    emit(error instanceof FailedRunError ? error.summary : failureOf(error));
    throw error;
  }
}

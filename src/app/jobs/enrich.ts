import { type Clock, systemClock } from "../../base/clock.ts";
import { BitcensusError, FailedRunError, messageOf, UsageError } from "../../base/errors.ts";
import { repeatUntilStopped } from "../../base/retry.ts";
import { type EnrichSummary, runEnrich } from "../../enrich/enrich.ts";
import { isRefusedQuery } from "../../enrich/ipinfo_store.ts";
import {
  describeFailure,
  type EnrichFailure,
  type EnrichJob,
  withFailureReason,
  withReason,
} from "../../enrich/job.ts";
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
  /** This is called with each run's summary or failure, after any secret has been removed from it. */
  onEvent?(event: EnrichSummary | EnrichFailure): void;
}

/** Adds a remedy to a failure to list the addresses, if the query is not one SELECT or its table is absent. */
function withRemedy(error: unknown, source: string): unknown {
  if (describeFailure(error).reason !== "worklist") return error;
  if (source === "ad-hoc" && isRefusedQuery(error)) {
    return withReason("source", new UsageError(`--ips-query must be one SELECT that only reads. ${messageOf(error)}`));
  }
  if (!/no such table|does not exist|UNKNOWN_(TABLE|DATABASE)/.test(messageOf(error))) return error;
  const remedy = { census: "Run `bitcensus crawl` first", nebula: "For Bitcoin's nodes, pass --source census" }[source];
  return remedy === undefined ? error : withReason("worklist", new BitcensusError(`${remedy}. ${messageOf(error)}`));
}

async function enrichOnceOrRepeatedly(
  setup: EnrichSetup,
  context: JobContext & Pick<EnrichJob, "clock" | "logs">,
  emit: (line: EnrichSummary | EnrichFailure) => void,
): Promise<EnrichSummary | undefined> {
  const { clock, signal, reporter } = context;
  const { dryRun, continuous, healthEvery } = setup;
  const planNow = (): Promise<Plan> => withFailureReason("window", () => setup.planAt(clock.wallMs()));
  let plan = await planNow();
  using state = dryRun ? undefined : openEnrichState(setup, reporter);
  const live = state && { state, provider: await openProvider(setup, state, context) };
  await using tables = await withFailureReason("connect", () => openEnrichStore(setup));
  const job = { ...context, live, store: await withFailureReason("connect", () => tables.ipinfo(setup.table)) };
  // ip-crawler's database has no census, and its user may not be allowed to look for one.
  const mayHaveRoster = setup.inheritedStore === undefined && !["nebula", "hopr"].includes(plan.source);
  let summary: EnrichSummary | undefined;
  const run = async (): Promise<void> => {
    try {
      summary = await runEnrich(job, plan, { continuous, healthEvery });
    } catch (error) {
      throw withRemedy(error, plan.source);
    }
    emit(summary);
    if (!dryRun && mayHaveRoster && !signal.aborted) {
      await locatePublishedNodes(setup.storage, setup.geoFiles(), context);
    }
  };
  const pauseAfter = (error: unknown): number | undefined => {
    if (error instanceof UsageError || describeFailure(error).reason === "auth") return undefined;
    emit(
      error instanceof FailedRunError
        ? error.summary
        : { ...describeFailure(error), reason: "window_job", exit_code: 0 },
    );
    return setup.sleepMs;
  };
  if (!continuous) return await run().then(() => summary);
  await repeatUntilStopped(async () => {
    plan = await planNow();
    await run();
    return setup.sleepMs;
  }, { clock, signal, reporter, pauseAfter });
  return summary;
}

/** Resolves to the last run's summary. Aborting is a normal end: before the first summary, it resolves to undefined. */
export async function runEnrichJob(options: EnrichValues, context: EnrichContext): Promise<EnrichSummary | undefined> {
  const logs = new LogFolder(options.logDir, context.reporter);
  const redactor = new Redactor().addOptions(ENRICH_OPTIONS, options);
  const emit = (event: EnrichSummary | EnrichFailure): void => {
    const line = JSON.stringify(event, (key, value) => key === "error" ? redactor.redact(value) : value);
    logs.write("last_run_stats.json", [line]);
    context.onEvent?.(JSON.parse(line));
  };
  try {
    return await enrichOnceOrRepeatedly(enrichSetupOf(options), { clock: systemClock, ...context, logs }, emit);
  } catch (error) {
    if (context.signal.aborted && describeFailure(error).reason === "setup") return undefined;
    emit(error instanceof FailedRunError ? error.summary : describeFailure(error));
    throw error;
  }
}

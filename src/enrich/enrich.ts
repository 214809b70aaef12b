import { sum } from "../base/counts.ts";
import { isoTime } from "../base/days.ts";
import { FailedRunError, messageOf } from "../base/errors.ts";
import { grouped, seconds } from "../base/text.ts";
import { describeFailure, type EnrichJob } from "./job.ts";
import { flushUnsaved, type LookupCounts, withStoreRetries, zeroCounts } from "./lookups.ts";
import { type PhaseContext, type PhaseSummary, runPhase } from "./phase.ts";
import type { PhasePlan, Plan } from "./plan.ts";
import { ServiceHealth } from "./providers/service_health.ts";
import { describeWindow, type WindowSummary } from "./sources/windows.ts";

/** A run fails if it tries this many addresses and saves none. */
const FAILED_RUN_LOOKUPS_MIN = 20;
const SUMMED_KEYS = ["candidates", ...Object.keys(zeroCounts()), "left_out", "clickhouse_errors"];

type SweepSummary =
  | PhaseSummary & { readonly budget_exhausted: boolean; readonly max_ips: number; readonly max_seconds: number }
  | { readonly window: WindowSummary; readonly error: string; readonly clickhouse_errors: number };

/** `enrich` prints this summary. Its counts cover both phases, but `window` and `truncated` are the recent phase's. */
export interface EnrichSummary extends PhaseSummary {
  readonly event: "run_summary";
  readonly source: string;
  readonly mode: "once" | "continuous" | "dry_run";
  readonly dry_run: boolean;
  readonly exit_code: number;
  /** A signal ended the run, so the counts may cover only part of the work list. */
  readonly interrupted: boolean;
  readonly phases: { readonly recent: PhaseSummary; readonly sweep: SweepSummary } | null;
  readonly provider: string | null;
  /** This run saved this many answers that an earlier run had paid for. */
  readonly recovered: number;
  readonly published_to: string | null;
}

/**
 * Runs the optional sweep of older days. The recent phase has succeeded, so a failed query here does not fail the run.
 */
async function runSweep(job: EnrichJob, plan: PhasePlan, context: PhaseContext): Promise<SweepSummary> {
  try {
    const { summary, outOfTime } = await runPhase(job, plan, context);
    return { ...summary, budget_exhausted: outOfTime, max_ips: plan.maxIps, max_seconds: plan.maxSeconds ?? 0 };
  } catch (error) {
    if (describeFailure(error).reason !== "worklist") throw error;
    job.reporter.note(`The sweep was given up. ${messageOf(error)}`);
    return { window: describeWindow(plan.window!), error: messageOf(error).slice(0, 300), clickhouse_errors: 1 };
  }
}

function allLookupsFailed({ looked_up = 0, saved_ok }: Partial<LookupCounts>): boolean {
  return looked_up >= FAILED_RUN_LOOKUPS_MIN && saved_ok === 0;
}

export async function runEnrich(
  job: EnrichJob,
  plan: Plan,
  { continuous, healthEvery }: { continuous: boolean; healthEvery: number },
): Promise<EnrichSummary> {
  const { store, live, clock, logs, signal } = job;
  const startedMs = clock.monotonicMs();
  logs.health("started");
  const recovered = live === undefined ? 0 : await flushUnsaved(job);
  live?.provider.reset?.();
  const service = new ServiceHealth();
  const context = { queued: new Set<string>(), service, healthEvery };
  const { summary: recent } = await runPhase(job, plan.recent, { ...context, name: "recent" });
  const sweep = plan.sweep && await runSweep(job, plan.sweep, { ...context, name: "sweep" });
  const phases = [recent, sweep ?? {}] as Partial<Record<string, number>>[];
  const sums = SUMMED_KEYS.map((key) => [key, sum(phases.map((phase) => phase[key] ?? 0))]);
  const total: PhaseSummary = { ...recent, ...Object.fromEntries(sums) };
  const failed = service.stopReason !== undefined || [...phases, total].some(allLookupsFailed);
  const stalled = total.saved_ok === 0 && total.lookup_failed + total.skipped_budget > 0;
  if (live !== undefined && !failed && !stalled && !signal.aborted) {
    const detail = `${total.saved_ok} saved of ${total.candidates} new (${live.provider.name})`;
    await withStoreRetries(job, () => store.writeHeartbeat(isoTime(clock.wallMs()), detail));
  }
  const summary: EnrichSummary = {
    event: "run_summary",
    source: plan.source,
    mode: live === undefined ? "dry_run" : continuous ? "continuous" : "once",
    ...total,
    duration_s: seconds(clock.monotonicMs() - startedMs),
    dry_run: live === undefined,
    exit_code: failed ? 1 : 0,
    interrupted: signal.aborted,
    phases: sweep === undefined ? null : { recent, sweep },
    provider: live?.provider.name ?? null,
    recovered,
    published_to: live === undefined ? null : store.description,
  };
  logs.health("finished");
  if (!failed) return summary;
  if (service.stopReason !== undefined) {
    const left = grouped(total.lookup_failed + total.skipped_service_error);
    const message = `Stopped, with ${left} addresses left for the next run: ${summary.provider} ${service.stopReason}`;
    throw new FailedRunError(message, summary);
  }
  throw new FailedRunError(`${FAILED_RUN_LOOKUPS_MIN} or more addresses were tried, and none gave an answer`, summary);
}

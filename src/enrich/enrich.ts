import { FailedRunError, messageOf } from "../base/errors.ts";
import { seconds } from "../base/text.ts";
import { type EnrichJob, failureOf, step } from "./job.ts";
import { type LookupCounts, noLookups, saveKept } from "./lookups.ts";
import { type PhaseContext, type PhaseSummary, runPhase } from "./phase.ts";
import type { PhasePlan, Plan } from "./plan.ts";
import { describeWindow, type WindowSummary } from "./windows.ts";

/** With this many tried and none saved, something is broken. */
const TRIED_FOR_NOTHING_MAX = 20;
const SUMMED = ["candidates", ...Object.keys(noLookups()), "left_out", "clickhouse_errors"];

type SweepSummary =
  | PhaseSummary & { readonly budget_exhausted: boolean; readonly max_ips: number; readonly max_seconds: number }
  | { readonly window: WindowSummary; readonly error: string; readonly clickhouse_errors: number };

/** What `enrich` prints. docs/enrich.md explains each key. */
export interface EnrichSummary extends PhaseSummary {
  readonly event: "run_summary";
  readonly source: string;
  readonly mode: "once" | "continuous" | "dry_run";
  readonly dry_run: boolean;
  readonly exit_code: number;
  /** A signal ended it, so its counts may be of part of the work list. */
  readonly interrupted: boolean;
  readonly phases: { readonly recent: PhaseSummary; readonly sweep: SweepSummary } | null;
  readonly provider: string | null;
  /** Answers that an earlier run had paid for, and this one saved. */
  readonly recovered: number;
  readonly published_to: string | null;
}

/** The recent phase has done the night's work, so a sweep whose query fails does not fail the run. */
async function runSweep(job: EnrichJob, plan: PhasePlan, context: PhaseContext): Promise<SweepSummary> {
  try {
    const { summary, outOfTime } = await runPhase(job, plan, context);
    return { ...summary, budget_exhausted: outOfTime, max_ips: plan.maxIps, max_seconds: plan.maxSeconds ?? 0 };
  } catch (error) {
    if (failureOf(error).reason !== "worklist") throw error;
    job.reporter.note(`The sweep was given up. ${messageOf(error)}`);
    return { window: describeWindow(plan.window!), error: messageOf(error).slice(0, 300), clickhouse_errors: 1 };
  }
}

function isBroken({ looked_up = 0, saved_ok }: Partial<LookupCounts>): boolean {
  return looked_up >= TRIED_FOR_NOTHING_MAX && saved_ok === 0;
}

export async function runEnrich(
  job: EnrichJob,
  plan: Plan,
  { continuous, healthEvery }: { continuous: boolean; healthEvery: number },
): Promise<EnrichSummary> {
  const { store, live, clock, logs, signal } = job;
  const startedMs = clock.monotonicMs();
  logs.health("started");
  const recovered = live === undefined ? 0 : await saveKept(job);
  const context = { taken: new Set<string>(), healthEvery };
  const { summary: recent } = await runPhase(job, plan.recent, { ...context, name: "recent" });
  const sweep = plan.sweep && await runSweep(job, plan.sweep, { ...context, name: "sweep" });
  const phases = [recent, sweep ?? {}] as Partial<Record<string, number>>[];
  const sums = SUMMED.map((key) => [key, phases.reduce((sum, phase) => sum + (phase[key] ?? 0), 0)]);
  const total: PhaseSummary = { ...recent, ...Object.fromEntries(sums) };
  const broken = [...phases, total].some(isBroken);
  const stalled = total.saved_ok === 0 && total.lookup_failed + total.skipped_budget > 0;
  if (live !== undefined && !broken && !stalled && !signal.aborted) {
    const detail = `${total.saved_ok} saved of ${total.candidates} new (${live.provider.name})`;
    await step("store", () => store.beat(new Date(clock.wallMs()).toISOString(), detail));
  }
  const summary: EnrichSummary = {
    event: "run_summary",
    source: plan.source,
    mode: live === undefined ? "dry_run" : continuous ? "continuous" : "once",
    ...total,
    duration_s: seconds(clock.monotonicMs() - startedMs),
    dry_run: live === undefined,
    exit_code: broken ? 1 : 0,
    interrupted: signal.aborted,
    phases: sweep === undefined ? null : { recent, sweep },
    provider: live?.provider.name ?? null,
    recovered,
    published_to: live === undefined ? null : store.description,
  };
  logs.health("finished");
  if (!broken) return summary;
  throw new FailedRunError(`${TRIED_FOR_NOTHING_MAX} or more addresses were tried, and none gave an answer`, summary);
}

import { grouped, quoted, seconds } from "../base/text.ts";
import { because, type EnrichJob } from "./job.ts";
import { lookUpAll, type LookupCounts, noLookups } from "./lookups.ts";
import type { PhasePlan } from "./plan.ts";
import { describeWindow, type WindowSummary } from "./windows.ts";
import { WorkList } from "./work_list.ts";

const LISTED_MAX = 50;

export interface PhaseSummary extends Readonly<LookupCounts> {
  readonly window: WindowSummary | null;
  readonly candidates: number;
  readonly truncated: boolean;
  /** Text that is no IP address. */
  readonly left_out: number;
  readonly clickhouse_errors: number;
  readonly duration_s: number;
}

export interface PhaseContext {
  readonly name: "recent" | "sweep";
  readonly taken: Set<string>;
  readonly healthEvery: number;
}

function showWorkList({ logs, reporter }: EnrichJob, name: string, ips: readonly string[]): void {
  const file = name === "sweep" ? "worklist_sweep.txt" : "worklist.txt";
  logs.write(file, ips);
  const more = ips.length > LISTED_MAX ? ` and the rest of ${file}` : "";
  if (ips.length > 0) reporter.note(`Would look up ${ips.slice(0, LISTED_MAX).join(" ")}${more}`);
}

/** Makes one work list and looks it up. `outOfTime`: the phase's own limit ended it. */
export async function runPhase(
  job: EnrichJob,
  { parts, window, maxIps, maxSeconds }: PhasePlan,
  { name, taken, healthEvery }: PhaseContext,
): Promise<{ summary: PhaseSummary; outOfTime: boolean }> {
  const { clock, reporter, signal } = job;
  const startedMs = clock.monotonicMs();
  const stopped = (): boolean => signal.aborted || clock.monotonicMs() - startedMs >= 1000 * (maxSeconds || Infinity);
  const list = new WorkList(job, maxIps, taken);
  let gathered = 0;
  try {
    for (; gathered < parts.length && !list.truncated && !stopped(); gathered++) {
      await list.gather(parts[gathered]!, signal);
    }
  } catch (error) {
    if (!signal.aborted) throw because("worklist", error);
  }
  const { ips, leftOut, truncated } = list;
  const [example] = leftOut;
  if (example !== undefined) {
    reporter.note(`Left out ${grouped(leftOut.size)} that are no IP address, such as ${quoted(example)}`);
  }
  if (job.live === undefined) showWorkList(job, name, ips);
  const counts = job.live === undefined
    ? noLookups()
    : await lookUpAll(job, ips, { phase: name, healthEvery, stopped, signal });
  const unfinished = counts.skipped_shutdown > 0 || (gathered < parts.length && !truncated);
  return {
    outOfTime: unfinished && !signal.aborted,
    summary: {
      window: window === undefined ? null : describeWindow(window),
      ...{ candidates: ips.length, truncated, ...counts, left_out: leftOut.size, clickhouse_errors: 0 },
      duration_s: seconds(clock.monotonicMs() - startedMs),
    },
  };
}

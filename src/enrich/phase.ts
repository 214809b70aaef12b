import { grouped, quoted, seconds } from "../base/text.ts";
import { type EnrichJob, withReason } from "./job.ts";
import { type LookupCounts, Lookups } from "./lookups.ts";
import type { PhasePlan } from "./plan.ts";
import type { ServiceHealth } from "./providers/service_health.ts";
import { describeWindow, type WindowSummary } from "./sources/windows.ts";
import { WorkList } from "./sources/work_list.ts";

const LISTED_MAX = 50;

export interface PhaseSummary extends Readonly<LookupCounts> {
  readonly window: WindowSummary | null;
  readonly candidates: number;
  readonly truncated: boolean;
  /** This counts the entries that were skipped because they are not IP addresses. */
  readonly left_out: number;
  readonly clickhouse_errors: number;
  readonly duration_s: number;
}

export interface PhaseContext {
  readonly name: "recent" | "sweep";
  /** A run's phases share this set, so that no address is tried twice. */
  readonly queued: Set<string>;
  readonly service: ServiceHealth;
  readonly healthEvery: number;
}

function showWorkList({ logs, reporter }: EnrichJob, name: string, ips: readonly string[]): void {
  const file = name === "sweep" ? "worklist_sweep.txt" : "worklist.txt";
  logs.write(file, ips);
  const more = ips.length > LISTED_MAX ? ` and the rest of ${file}` : "";
  if (ips.length > 0) reporter.note(`Would look up ${ips.slice(0, LISTED_MAX).join(" ")}${more}`);
}

/** Builds one work list and looks it up. `outOfTime` is true if the phase's time limit ended it. */
export async function runPhase(
  job: EnrichJob,
  { parts, window, maxIps, maxSeconds }: PhasePlan,
  { name, queued, service, healthEvery }: PhaseContext,
): Promise<{ summary: PhaseSummary; outOfTime: boolean }> {
  const { live, clock, reporter, signal } = job;
  const startedMs = clock.monotonicMs();
  const stopped = (): boolean => signal.aborted || clock.monotonicMs() - startedMs >= 1000 * (maxSeconds || Infinity);
  const lookups = new Lookups(job, { phase: name, healthEvery, service, stopped });
  const ips: string[] = [];
  const collect = (found: readonly string[]): void => {
    for (const ip of found) queued.add(ip);
    ips.push(...found);
  };
  // With a free provider, look addresses up while the file is read, so that memory does not grow with its size.
  const savesAsItReads = live?.provider.paid === false && parts.every((part) => "file" in part);
  const list = new WorkList(job, maxIps, queued, savesAsItReads ? (found) => lookups.lookUp(found) : collect);
  let partsRead = 0;
  try {
    for (; partsRead < parts.length && !list.truncated && !stopped(); partsRead++) await list.gather(parts[partsRead]!);
  } catch (error) {
    if (!signal.aborted) throw withReason("worklist", error);
  }
  const { size, leftOut, firstLeftOut, truncated } = list;
  if (firstLeftOut !== undefined) {
    reporter.note(`Left out ${grouped(leftOut)} that are no IP address, such as ${quoted(firstLeftOut)}`);
  }
  if (live === undefined) showWorkList(job, name, ips);
  else await lookups.lookUp(ips);
  const { counts } = lookups;
  const unfinished = counts.skipped_shutdown > 0 || (partsRead < parts.length && !truncated);
  return {
    outOfTime: unfinished && !signal.aborted,
    summary: {
      window: window === undefined ? null : describeWindow(window),
      candidates: size,
      truncated,
      ...counts,
      left_out: leftOut,
      clickhouse_errors: 0,
      duration_s: seconds(clock.monotonicMs() - startedMs),
    },
  };
}

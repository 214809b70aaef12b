import { DAY_MS, HOUR_MS } from "../base/days.ts";
import { nebulaQuery } from "./sources/queries.ts";
import { parseTime, type TimeRange, type Window, windowOf } from "./sources/windows.ts";
import type { SourcePart } from "./sources/work_list.ts";

export interface PhasePlan {
  readonly parts: readonly SourcePart[];
  readonly window?: Window;
  readonly maxIps: number;
  /** The phase has no time limit if this is 0 or undefined. */
  readonly maxSeconds?: number;
}

export interface Plan {
  readonly source: string;
  readonly recent: PhasePlan;
  readonly sweep?: PhasePlan;
}

export interface NebulaSettings {
  readonly nebulaTable: string;
  readonly forkDigests: string;
  readonly since: string | undefined;
  readonly until: string | undefined;
  readonly lookbackDays: number | undefined;
  readonly recentDays: number;
  readonly chunkHours: number;
  readonly maxIps: number;
  readonly sweepDays: number;
  readonly sweepMaxIps: number;
  readonly sweepMaxSeconds: number;
}

/** Plans the recent window and, unless the user chose that window, a sweep of the days before it. */
export function nebulaPlan(settings: NebulaSettings, nowMs: number): Plan {
  const { since, until, lookbackDays, recentDays, sweepDays } = settings;
  const digests = settings.forkDigests.toLowerCase().split(/[\s,]+/).filter(Boolean);
  const phase = (range: TimeRange): Pick<PhasePlan, "parts" | "window"> => {
    const window = windowOf(range, Math.round(settings.chunkHours * HOUR_MS));
    return {
      window,
      parts: window.chunks.map((chunk) => ({ query: nebulaQuery(settings.nebulaTable, digests, chunk) })),
    };
  };
  const untilMs = until === undefined ? nowMs - nowMs % 1000 : parseTime(until, "--until");
  const daysBack = (days: number): number => untilMs - Math.round(days * DAY_MS);
  const sinceMs = since === undefined ? daysBack(lookbackDays ?? recentDays) : parseTime(since, "--since");
  const plan = { source: "nebula", recent: { ...phase({ sinceMs, untilMs }), maxIps: settings.maxIps } };
  if ((since ?? until ?? lookbackDays) !== undefined || sweepDays <= recentDays) return plan;
  const limits = { maxIps: settings.sweepMaxIps, maxSeconds: settings.sweepMaxSeconds };
  return { ...plan, sweep: { ...phase({ sinceMs: daysBack(sweepDays), untilMs: sinceMs }), ...limits } };
}

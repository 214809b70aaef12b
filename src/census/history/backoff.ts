import { DAY_MS } from "../../base/days.ts";
import type { HistoryRow } from "../../tables/census.ts";

/**
 * Tells whether to dial a known node in this run. A missing node is dialled in every run for a day, and after that at
 * intervals of an eighth of the time that it has been missing.
 */
export function isDue(
  { last_seen, last_tested }: Pick<HistoryRow, "last_seen" | "last_tested">,
  nowMs: number,
): boolean {
  const testedMs = Date.parse(last_tested);
  const absentMs = testedMs - Date.parse(last_seen);
  return absentMs < DAY_MS || testedMs > nowMs || nowMs - testedMs >= absentMs / 8;
}

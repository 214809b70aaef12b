/** Reads the series `nodes_churn` and `nodes_concentration`. */
import { sum } from "../../base/counts.ts";
import type { Row } from "../../store/declaration.ts";
import type { View } from "../../store/view.ts";
import { type DayTotalsRow, NODES_DAY_TOTALS } from "../../tables/census_past.ts";
import { NotPublishedError } from "../parts.ts";
import type { DayFigures } from "../record/day_figures.ts";
import { type SeriesPage, type SeriesRange, type StepDays, stepsOf } from "./steps.ts";

export const CHURN = "nodes_churn";
export const CONCENTRATION = "nodes_concentration";

/** Churn adds up over the step's runs. It is null if none of them could be compared with an earlier run. */
function churnItem({ period, days, cut }: StepDays<DayTotalsRow>): Row {
  const compared = days.filter(({ runs }) => runs > 0);
  const total = (name: "runs" | "nodes_joined" | "nodes_left"): number => sum(compared.map((day) => day[name]!));
  return {
    period,
    complete: !cut && days.every(({ complete, runs }) => complete && runs > 0),
    runs: total("runs"),
    joined: compared.length === 0 ? null : total("nodes_joined"),
    left: compared.length === 0 ? null : total("nodes_left"),
  };
}

function concentrationItem({ period, shown, cut }: StepDays<DayTotalsRow>): Row {
  const { day, complete, nodes, asns_for_half, nodes_with_asn, countries_for_half, nodes_with_country } = shown;
  const figures = { asns_for_half, nodes_with_asn, countries_for_half, nodes_with_country };
  return { period, day, complete: complete && !cut, ...figures, total: nodes };
}

/** `recountedDay` replaces the stored figures of its day. */
export async function readDayTotals(
  view: View,
  name: string,
  range: SeriesRange,
  recountedDay: DayFigures | undefined,
): Promise<SeriesPage> {
  const stored = await view.select(NODES_DAY_TOTALS);
  if (stored.length === 0) throw new NotPublishedError("daily total of nodes", "crawl");
  const days = stored.map((row) => row.day === recountedDay?.day ? { ...row, ...recountedDay.totals } : row);
  // Every run adds to a day's churn, so even a single day is not over until a later one has begun.
  const steps = stepsOf(days, range, { isFlow: name === CHURN });
  return {
    items: steps.slice(0, range.limit).map(name === CHURN ? churnItem : concentrationItem),
    nextDate: steps[range.limit]?.period ?? null,
  };
}

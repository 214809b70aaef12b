/** The series `nodes_churn` and `nodes_concentration`. */
import type { Row } from "../../store/declaration.ts";
import type { View } from "../../store/view.ts";
import { type DayTotalsRow, NODES_DAY_TOTALS } from "../../tables/census_past.ts";
import { NotPublishedError } from "../parts.ts";
import type { DayFigures } from "../record/day_figures.ts";
import { type SeriesPage, type Step, stepsOf, type TrendRange } from "../nodes/steps.ts";

export const CHURN = "nodes_churn";
export const CONCENTRATION = "nodes_concentration";

/** A flow: it adds up over the step's runs, and is null if none of them could be compared with an earlier one. */
function churnItem({ period, days, cut }: Step<DayTotalsRow>): Row {
  const compared = days.filter(({ runs }) => runs > 0);
  const sum = (name: "runs" | "nodes_joined" | "nodes_left"): number =>
    compared.reduce((total, day) => total + day[name]!, 0);
  return {
    period,
    complete: !cut && days.every(({ complete, runs }) => complete && runs > 0),
    runs: sum("runs"),
    joined: compared.length === 0 ? null : sum("nodes_joined"),
    left: compared.length === 0 ? null : sum("nodes_left"),
  };
}

function concentrationItem({ period, shown, cut }: Step<DayTotalsRow>): Row {
  const { day, complete, nodes, asns_for_half, nodes_with_asn, countries_for_half, nodes_with_country } = shown;
  const figures = { asns_for_half, nodes_with_asn, countries_for_half, nodes_with_country };
  return { period, day, complete: complete && !cut, ...figures, total: nodes };
}

/** `placedDay` stands in for the stored figures of its day. */
export async function readDayTotals(
  view: View,
  name: string,
  range: TrendRange,
  placedDay: DayFigures | undefined,
): Promise<SeriesPage> {
  const stored = await view.select(NODES_DAY_TOTALS);
  if (stored.length === 0) throw new NotPublishedError("daily total of nodes", "crawl");
  const days = stored.map((row) => row.day === placedDay?.day ? { ...row, ...placedDay.totals } : row);
  // Every run adds to a day's churn, so even a single day is not over until a later one has begun.
  const steps = stepsOf(days, range, { isFlow: name === CHURN });
  return {
    items: steps.slice(0, range.limit).map(name === CHURN ? churnItem : concentrationItem),
    next_from: steps[range.limit]?.period ?? null,
  };
}

/** Computes a day's figures from the roster of the run that represents that day. */
import { fewestForHalf, sum } from "../../base/counts.ts";
import { type DayTotalsRow, DIMENSIONS, type NodeDayRow, UNKNOWN } from "../../tables/census_past.ts";
import type { DayRun } from "./day_runs.ts";
import { type CountedNode, valuesOf } from "./dimensions.ts";
import { countGroups, groupsOf, isMeasured, type NodeGroups } from "./groups.ts";

export interface DayFigures {
  readonly day: string;
  readonly counts: readonly NodeDayRow[];
  /** The groups are undefined if the run's roster is not kept. */
  readonly groups: NodeGroups | undefined;
  /** Maps each value of `asn` to the operator's name. */
  readonly operators: ReadonlyMap<string, string>;
  /** These leave out the churn, which is summed over all of the day's runs. */
  readonly totals: Omit<DayTotalsRow, "runs" | "nodes_joined" | "nodes_left">;
}

function operatorsOf(roster: readonly CountedNode[]): Map<string, string> {
  const names = new Map<string, string>();
  for (const node of roster) {
    if (node.asn === null || node.as_name === null) continue;
    const value = valuesOf(node, "asn")[0]!;
    // Databases may name one operator in several ways, and the choice must not depend on the nodes' order.
    if (node.as_name < names.getOrInsert(value, node.as_name)) names.set(value, node.as_name);
  }
  return names;
}

/** A dimension in which nothing is known gets no counts. A network that was dialled gets one, even if it is zero. */
export function dayFiguresOf({ day, run, complete }: DayRun, roster: readonly CountedNode[]): DayFigures {
  const groups = groupsOf(roster);
  const counts = DIMENSIONS.filter((dimension) => isMeasured(groups, dimension)).flatMap((dimension) =>
    countGroups(groups, [dimension]).map(([[value], nodes]): NodeDayRow => ({
      day,
      dimension,
      value: value!,
      nodes,
      complete,
    }))
  );
  for (const [value, { reachable }] of Object.entries(run.summary.by_network ?? {})) {
    if (reachable === 0) counts.push({ day, dimension: "network", value, nodes: 0, complete });
  }
  const known = (wanted: string): number[] =>
    counts.flatMap(({ dimension, value, nodes }) => dimension === wanted && value !== UNKNOWN ? nodes : []);
  const totals = {
    day,
    run_id: run.run_id,
    complete,
    nodes: roster.length,
    nodes_with_asn: sum(known("asn")),
    asns_for_half: fewestForHalf(known("asn")),
    nodes_with_country: sum(known("country")),
    countries_for_half: fewestForHalf(known("country")),
  };
  return { day, counts, groups, operators: operatorsOf(roster), totals };
}

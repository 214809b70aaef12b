/** Reads the daily counts of nodes as the site shows them: one day's by every dimension, or the commonest over time. */
import { OTHERS } from "../../base/counts.ts";
import type { View } from "../../store/view.ts";
import {
  type Dimension,
  DIMENSIONS,
  type NodeDayRow,
  NODES_DAYS,
  NODES_OPERATORS,
  UNKNOWN,
} from "../../tables/census_past.ts";
import type { Published } from "../published.ts";
import type { DayFigures } from "../record/day_figures.ts";
import { DAY_RUN_TABLES, type DayRun, readDayRun } from "../record/day_runs.ts";
import { type CountedDay, readCounts, readOperators, readSteps } from "../series/node_counts.ts";
import type { Period, Step } from "../series/periods.ts";
import { nameOf } from "./names.ts";
import { commonestFirst, type Counted } from "./roster_index.ts";

const TABLES = [...DAY_RUN_TABLES, NODES_DAYS, NODES_OPERATORS];

export interface DayCounts extends DayRun {
  /** The commonest value comes first. A dimension that the day did not measure has none. */
  readonly counts: ReadonlyMap<Dimension, Counted[]>;
}

export interface TopValues {
  readonly values: readonly Omit<Counted, "nodes">[];
  /** `nodes` has a count for each of `values`, or null where the day's record cannot tell. */
  readonly days: readonly (CountedDay & { readonly nodes: readonly (number | null)[]; readonly unknown: number })[];
}

async function readNamer(
  view: View,
  dimension: Dimension,
  recountedDay: DayFigures | undefined,
): Promise<(value: string) => string> {
  const operators = dimension === "asn" ? await readOperators(view, recountedDay) : undefined;
  return (value) => operators?.has(value) ? `${value} ${operators.get(value)}` : nameOf(dimension, value);
}

/** The counts outlast a day's roster, which `--keep-days` thins. Returns undefined if no run finished on that day. */
export async function readDayCounts(published: Published, day: string): Promise<DayCounts | undefined> {
  const recountedDay = (await published.census())?.recountedDay;
  return await published.reader.tables.read(TABLES, async (view) => {
    const shown = await readDayRun(view, day);
    if (shown === undefined) return undefined;
    const counts = new Map<Dimension, Counted[]>();
    for (const dimension of DIMENSIONS) {
      const rows = await readCounts(view, { dimension, days: [day], recountedDay });
      const nameFor = await readNamer(view, dimension, recountedDay);
      const counted = rows.flatMap(({ value, nodes }) => nodes > 0 ? { value, name: nameFor(value), nodes } : []);
      counts.set(dimension, counted.sort(commonestFirst));
    }
    return { ...shown, counts };
  });
}

/** Reads the trend of the `count` values that had the most nodes at the period's start, middle or end. */
export async function readTopValues(
  published: Published,
  dimension: Dimension,
  { count, ...range }: Period & { step: Step; count: number },
): Promise<TopValues> {
  const recountedDay = (await published.census())?.recountedDay;
  return await published.reader.tables.read(TABLES, async (view) => {
    const steps = (await readSteps(view, range)).map(({ shown }) => shown);
    const days = steps.map(({ day }) => day);
    if (days.length === 0) return { values: [], days: [] };
    const rowsOn = (some: readonly string[], values?: readonly string[]): Promise<NodeDayRow[]> =>
      readCounts(view, { dimension, days: some, recountedDay }, values);
    const sample = (await rowsOn([days[0]!, days[days.length >> 1]!, days.at(-1)!]))
      .filter(({ value, nodes }) => nodes > 0 && value !== UNKNOWN && value !== OTHERS)
      .sort((a, b) => b.nodes - a.nodes);
    const values = [...new Set(sample.map(({ value }) => value))].slice(0, count);
    // A day from an old summary lumps some values together: the rare ones, and all of Knots' versions.
    const lumpsOf = (value: string): string[] => [OTHERS, value.split(" ")[0]!];
    const byDay = Map.groupBy(
      await rowsOn(days, [UNKNOWN, ...values, ...values.flatMap(lumpsOf)]),
      ({ day }) => day,
    );
    const nameFor = await readNamer(view, dimension, recountedDay);
    return {
      values: values.map((value) => ({ value, name: nameFor(value) })),
      days: steps.map((step) => {
        const own = new Map(byDay.get(step.day)?.map(({ value, nodes }) => [value, nodes]));
        const nodes = values.map((value) =>
          own.get(value) ?? (own.size === 0 || lumpsOf(value).some((lump) => own.get(lump)) ? null : 0)
        );
        return { ...step, nodes, unknown: own.get(UNKNOWN) ?? 0 };
      }),
    };
  });
}

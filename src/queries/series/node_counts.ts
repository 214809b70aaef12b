/** Reads the series `nodes_days`, which counts reachable nodes over time by one or two dimensions. */
import { sum } from "../../base/counts.ts";
import { UsageError } from "../../base/errors.ts";
import { grouped, quoted } from "../../base/text.ts";
import { serviceName } from "../../bitcoin/p2p/services.ts";
import type { Row, Value } from "../../store/declaration.ts";
import type { Condition } from "../../store/query.ts";
import type { View } from "../../store/view.ts";
import {
  type Dimension,
  DIMENSIONS,
  type NodeDayRow,
  NODES_DAY_GROUPS,
  NODES_DAYS,
  NODES_OPERATORS,
} from "../../tables/census_past.ts";
import { NotPublishedError } from "../parts.ts";
import type { DayFigures } from "../record/day_figures.ts";
import { MANY_VALUED, normalizedValue } from "../record/dimensions.ts";
import { type Counted, countGroups, type Filter, isMeasured, type NodeGroups } from "../record/groups.ts";
import { type SeriesPage, type SeriesRange, type StepDays, stepsOf } from "./steps.ts";
import type { ItemCondition } from "./where.ts";

const ITEMS_MAX = 1_000_000;
const ROWS_PER_READ = 10_000;
/** A day's groups are some hundreds of kilobytes. Reading ten days at once adds 60 MB to the server's peak memory. */
const GROUP_DAYS = { perRead: 2, perPage: 366 };

interface ParsedRequest {
  readonly by: readonly Dimension[];
  readonly filter: Filter;
}

interface DayCounts {
  readonly day: string;
  readonly counts: Counted[];
}

function dimensionNamed(name: string): Dimension {
  const found = DIMENSIONS.find((each) => each === name.trim().toLowerCase());
  if (found !== undefined) return found;
  throw new UsageError(`There is no dimension ${quoted(name)}. There are: ${DIMENSIONS.join(", ")}`);
}

/** `by` is a comma-separated list of dimensions. */
export function parseTrendRequest(by = "network", conditions: readonly ItemCondition[]): ParsedRequest {
  const dimensions = [...new Set(by.split(",").map(dimensionNamed))];
  if (dimensions.length > 2) throw new UsageError("by takes one dimension or two. Fix a third with where");
  const filter = conditions.map(([name, value]): [Dimension, string] => [dimensionNamed(name), value]);
  for (const [name, own] of Map.groupBy(filter, ([name]) => name)) {
    if (MANY_VALUED.includes(name) || new Set(own.map(([, value]) => normalizedValue(name, value))).size === 1) {
      continue;
    }
    throw new UsageError(`where gives two values of ${name}, and no node has both. To see each, use by ${name}`);
  }
  return { by: dimensions, filter };
}

const needsGroups = ({ by, filter }: ParsedRequest): boolean => by.length > 1 || filter.length > 0;
const dimensionsOf = ({ by, filter }: ParsedRequest): Dimension[] => [...by, ...filter.map(([name]) => name)];

export function asksForPlaces(request: ParsedRequest): boolean {
  return dimensionsOf(request).some((name) => name === "country" || name === "asn");
}

/** Reads one dimension's counts on `days`, in order. `recountedDay` replaces the stored rows of its day. */
export async function readCounts(
  view: View,
  { dimension, days, recountedDay }: {
    dimension: Dimension;
    days: readonly string[];
    recountedDay: DayFigures | undefined;
  },
  values?: readonly string[],
): Promise<NodeDayRow[]> {
  const where: Condition[] = [["dimension", "=", dimension], ["day", "in", days]];
  const stored = await view.select(NODES_DAYS, { where: values ? [...where, ["value", "in", values]] : where });
  if (recountedDay === undefined || !days.includes(recountedDay.day)) return stored;
  const recounted = recountedDay.counts.filter((row) =>
    row.dimension === dimension && (values?.includes(row.value) ?? true)
  );
  return [...stored.filter(({ day }) => day !== recountedDay.day), ...recounted];
}

/**
 * Yields each day's counts, reading a few days at a time. A day is left out if it has no groups, or did not measure one
 * of the dimensions.
 */
async function* countsOf(
  view: View,
  days: readonly string[],
  request: ParsedRequest,
  recountedDay: DayFigures | undefined,
): AsyncGenerator<DayCounts> {
  const { by, filter } = request;
  if (!needsGroups(request)) {
    let start = 0;
    let batchSize = 1;
    while (start < days.length) {
      const rows = await readCounts(view, {
        dimension: by[0]!,
        days: days.slice(start, start + batchSize),
        recountedDay,
      });
      start += batchSize;
      batchSize = Math.ceil(batchSize * Math.min(2, ROWS_PER_READ / rows.length));
      for (const [day, own] of Map.groupBy(rows, (row) => row.day)) {
        // Format 2 kept a zero for a value that only an earlier run of the day had.
        const counts = own.flatMap(({ value, nodes }): Counted[] =>
          nodes > 0 || by[0] === "network" ? [[[value], nodes]] : []
        );
        yield { day, counts };
      }
    }
    return;
  }
  for (let start = 0; start < days.length; start += GROUP_DAYS.perRead) {
    const where = [["day", "in", days.slice(start, start + GROUP_DAYS.perRead)]] as const;
    for (const { day, groups_json } of await view.select(NODES_DAY_GROUPS, { where })) {
      const groups: NodeGroups = day === recountedDay?.day ? recountedDay.groups! : JSON.parse(groups_json);
      if (!dimensionsOf(request).every((name) => isMeasured(groups, name))) continue;
      yield { day, counts: countGroups(groups, by, filter) };
    }
  }
}

export interface CountedDay {
  readonly day: string;
  readonly complete: boolean;
  /** The total counts all of the day's nodes, whatever the filter. */
  readonly total: number;
}

export async function readSteps(
  view: View,
  range: Omit<SeriesRange, "limit" | "pageItems">,
): Promise<StepDays<CountedDay>[]> {
  const where = [["dimension", "=", "network"]] as const;
  const rows = await view.select(NODES_DAYS, { columns: ["day", "complete", "nodes"], where });
  if (rows.length === 0) throw new NotPublishedError("daily count of nodes", "crawl");
  const days = Array.from(Map.groupBy(rows, ({ day }) => day), ([day, own]) => (
    { day, complete: own[0]!.complete, total: sum(own.map(({ nodes }) => nodes)) }
  ));
  return stepsOf(days, range);
}

/** Gives each operator's name, by its value such as `AS16276`. */
export async function readOperators(view: View, recountedDay: DayFigures | undefined): Promise<Map<string, string>> {
  const stored = await view.select(NODES_OPERATORS);
  return new Map([...stored.map(({ value, as_name }) => [value, as_name] as const), ...recountedDay?.operators ?? []]);
}

function itemsOf(
  { period, shown, cut }: StepDays<CountedDay>,
  by: readonly Dimension[],
  counts: Counted[],
  operators: ReadonlyMap<string, string>,
): Row[] {
  const { day, total } = shown;
  const largestFirst = ([valuesA, nodesA]: Counted, [valuesB, nodesB]: Counted): number =>
    nodesB - nodesA || (valuesA.join() < valuesB.join() ? -1 : 1);
  return counts.sort(largestFirst).map(([values, nodes]) => {
    const item: Record<string, Value> = { period, day, complete: shown.complete && !cut };
    for (const [index, dimension] of by.entries()) item[dimension] = values[index]!;
    item.nodes = nodes;
    item.total = total;
    item.share = total === 0 ? null : nodes / total;
    if ("asn" in item) item.as_name = operators.get(item.asn as string) ?? null;
    if ("service" in item) item.service_name = serviceName(Number(item.service)) ?? null;
    return item;
  });
}

export async function readTrend(
  view: View,
  request: ParsedRequest,
  { limit, pageItems, ...range }: SeriesRange,
  recountedDay: DayFigures | undefined,
): Promise<SeriesPage> {
  const steps = await readSteps(view, range);
  const count = needsGroups(request) && pageItems < Infinity ? Math.min(limit, GROUP_DAYS.perPage) : limit;
  const byDay = new Map(steps.slice(0, count).map((step) => [step.shown.day, step]));
  const operators = request.by.includes("asn") ? await readOperators(view, recountedDay) : new Map<string, string>();
  const items: Row[] = [];
  for await (const dayCounts of countsOf(view, [...byDay.keys()], request, recountedDay)) {
    const step = byDay.get(dayCounts.day)!;
    if (items.length >= pageItems) return { items, nextDate: step.period };
    if (items.length + dayCounts.counts.length > ITEMS_MAX) {
      throw new UsageError(`That series has over ${grouped(ITEMS_MAX)} items. Ask for a longer step or fewer days`);
    }
    for (const item of itemsOf(step, request.by, dayCounts.counts, operators)) items.push(item);
  }
  return { items, nextDate: steps[count]?.period ?? null };
}

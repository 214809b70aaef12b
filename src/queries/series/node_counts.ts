/** The series `nodes_days`: reachable nodes over time, by one or two dimensions. */
import { UsageError } from "../../base/errors.ts";
import { grouped, quoted } from "../../base/text.ts";
import { serviceName } from "../../bitcoin/p2p/services.ts";
import type { Row, Value } from "../../store/declaration.ts";
import type { Condition } from "../../store/query.ts";
import type { View } from "../../store/view.ts";
import { NODES_CENSUS } from "../../tables/census.ts";
import {
  type Dimension,
  DIMENSIONS,
  type NodeDayRow,
  NODES_DAY_GROUPS,
  NODES_DAYS,
  NODES_OPERATORS,
  UNKNOWN,
} from "../../tables/census_past.ts";
import { NotPublishedError } from "../parts.ts";
import type { DayFigures } from "../record/day_figures.ts";
import { comparable, MANY_VALUED } from "../record/dimensions.ts";
import { type Counted, countGroups, type Filter, isMeasured, type NodeGroups } from "../record/groups.ts";
import type { TableReader } from "../store_reader.ts";
import { type SeriesPage, type Step, stepsOf, type TrendRange } from "../nodes/steps.ts";

const ITEMS_MAX = 1_000_000;
const ROWS_PER_READ = 10_000;
/** A day's groups are some hundreds of kilobytes, however few of them are asked for. */
const GROUP_DAYS = { perRead: 10, perPage: 366 };
const OTHERS = "(other)";

export interface TrendRequest {
  /** Dimensions, with commas between. */
  readonly by?: string;
  /** Such as `client=Knots`, with commas between. */
  readonly where?: string;
}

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

export function parseTrendRequest({ by = "network", where }: TrendRequest): ParsedRequest {
  const dimensions = [...new Set(by.split(",").map(dimensionNamed))];
  if (dimensions.length > 2) throw new UsageError("by takes one dimension or two. Fix a third with where");
  const filter = (where?.split(",") ?? []).map((text): [Dimension, string] => {
    const [, name, value] = /^(.*?)=\s*(\S.*?)\s*$/.exec(text) ?? [];
    if (value === undefined) throw new UsageError(`where must be like client=Knots, not ${quoted(text)}`);
    return [dimensionNamed(name!), value];
  });
  for (const [name, own] of Map.groupBy(filter, ([name]) => name)) {
    if (MANY_VALUED.includes(name) || new Set(own.map(([, value]) => comparable(name, value))).size === 1) continue;
    throw new UsageError(`where gives two values of ${name}, and no node has both. To see each, use by ${name}`);
  }
  return { by: dimensions, filter };
}

const needsGroups = ({ by, filter }: ParsedRequest): boolean => by.length > 1 || filter.length > 0;
const dimensionsOf = ({ by, filter }: ParsedRequest): Dimension[] => [...by, ...filter.map(([name]) => name)];

export function asksForPlaces(request: ParsedRequest): boolean {
  return dimensionsOf(request).some((name) => name === "country" || name === "asn");
}

/** Of some days, in order. `placedDay` stands in for the stored rows of its day. */
async function readCounts(
  view: View,
  { dimension, days, placedDay }: { dimension: Dimension; days: readonly string[]; placedDay: DayFigures | undefined },
  values?: readonly string[],
): Promise<NodeDayRow[]> {
  const where: Condition[] = [["dimension", "=", dimension], ["day", "in", days]];
  const stored = await view.select(NODES_DAYS, { where: values ? [...where, ["value", "in", values]] : where });
  if (placedDay === undefined || !days.includes(placedDay.day)) return stored;
  const placed = placedDay.counts.filter((row) => row.dimension === dimension && (values?.includes(row.value) ?? true));
  return [...stored.filter(({ day }) => day !== placedDay.day), ...placed];
}

/** By day, a few at a time. Days that have no groups, or in which one of the dimensions was not measured, are left out. */
async function* countsOf(
  view: View,
  days: readonly string[],
  request: ParsedRequest,
  placedDay: DayFigures | undefined,
): AsyncGenerator<DayCounts> {
  const { by, filter } = request;
  if (!needsGroups(request)) {
    for (let start = 0, count = 1; start < days.length;) {
      const rows = await readCounts(view, { dimension: by[0]!, days: days.slice(start, start + count), placedDay });
      start += count;
      count = Math.ceil(count * Math.min(2, ROWS_PER_READ / rows.length));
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
      const groups: NodeGroups = day === placedDay?.day ? placedDay.groups! : JSON.parse(groups_json);
      if (!dimensionsOf(request).every((name) => isMeasured(groups, name))) continue;
      yield { day, counts: countGroups(groups, by, filter) };
    }
  }
}

interface CountedDay {
  readonly day: string;
  readonly complete: boolean;
  /** All of the day's nodes. */
  readonly total: number;
}

async function readSteps(view: View, range: Omit<TrendRange, "limit">): Promise<Step<CountedDay>[]> {
  const where = [["dimension", "=", "network"]] as const;
  const rows = await view.select(NODES_DAYS, { columns: ["day", "complete", "nodes"], where });
  if (rows.length === 0) throw new NotPublishedError("daily count of nodes", "crawl");
  const days = Array.from(Map.groupBy(rows, ({ day }) => day), ([day, own]) => (
    { day, complete: own[0]!.complete, total: own.reduce((sum, { nodes }) => sum + nodes, 0) }
  ));
  return stepsOf(days, range);
}

function itemsOf(
  { period, shown, cut }: Step<CountedDay>,
  by: readonly Dimension[],
  counts: Counted[],
  operators: ReadonlyMap<string, string>,
): Row[] {
  const { day, total } = shown;
  return counts.sort((a, b) => b[1] - a[1] || (a[0].join() < b[0].join() ? -1 : 1)).map(([values, nodes]) => {
    const item: Record<string, Value> = { period, day, complete: shown.complete && !cut };
    by.forEach((dimension, index) => item[dimension] = values[index]!);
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
  { limit, pageItems, ...range }: TrendRange & { pageItems: number },
  placedDay: DayFigures | undefined,
): Promise<SeriesPage> {
  const steps = await readSteps(view, range);
  const count = needsGroups(request) && pageItems < Infinity ? Math.min(limit, GROUP_DAYS.perPage) : limit;
  const byDay = new Map(steps.slice(0, count).map((step) => [step.shown.day, step]));
  const named = request.by.includes("asn") ? await view.select(NODES_OPERATORS) : [];
  const operators = new Map([
    ...named.map(({ value, as_name }) => [value, as_name] as const),
    ...placedDay?.operators ?? [],
  ]);
  const items: Row[] = [];
  for await (const dayCounts of countsOf(view, [...byDay.keys()], request, placedDay)) {
    const step = byDay.get(dayCounts.day)!;
    if (items.length >= pageItems) return { items, next_from: step.period };
    if (items.length + dayCounts.counts.length > ITEMS_MAX) {
      throw new UsageError(`That series has over ${grouped(ITEMS_MAX)} items. Ask for a longer step or fewer days`);
    }
    for (const item of itemsOf(step, request.by, dayCounts.counts, operators)) items.push(item);
  }
  return { items, next_from: steps[count]?.period ?? null };
}

export interface Leaders {
  readonly values: readonly string[];
  /** `nodes` is for each value, and null where the day does not tell. */
  readonly days: readonly (CountedDay & { readonly nodes: readonly (number | null)[] })[];
}

/** The trend of the `count` values that had the most nodes at the period's start, middle or end. */
export function readLeaders(
  reader: TableReader,
  dimension: Dimension,
  { count, placedDay, ...range }: Omit<TrendRange, "limit"> & { count: number; placedDay: DayFigures | undefined },
): Promise<Leaders> {
  return reader.read([NODES_CENSUS, NODES_DAYS], async (view) => {
    const steps = (await readSteps(view, range)).map(({ shown }) => shown);
    const days = steps.map(({ day }) => day);
    if (days.length === 0) return { values: [], days: [] };
    const rowsOn = (some: readonly string[], values?: readonly string[]): Promise<NodeDayRow[]> =>
      readCounts(view, { dimension, days: some, placedDay }, values);
    const sample = (await rowsOn([days[0]!, days[days.length >> 1]!, days.at(-1)!]))
      .filter(({ value, nodes }) => nodes > 0 && value !== UNKNOWN && value !== OTHERS).sort((a, b) =>
        b.nodes - a.nodes
      );
    const values = [...new Set(sample.map(({ value }) => value))].slice(0, count);
    // A day from an old summary lumps some values together: the rare ones, and all of Knots' versions.
    const lumpsOf = (value: string): string[] => [OTHERS, value.split(" ")[0]!];
    const byDay = Map.groupBy(
      await rowsOn(days, [UNKNOWN, ...values, ...values.flatMap(lumpsOf)]),
      ({ day }) => day,
    );
    return {
      values,
      days: steps.map((step) => {
        const own = new Map(byDay.get(step.day)?.map(({ value, nodes }) => [value, nodes]));
        const nodes = values.map((value) =>
          own.get(value) ?? (own.size === 0 || lumpsOf(value).some((lump) => own.get(lump)) ? null : 0)
        );
        return { ...step, nodes };
      }),
    };
  });
}

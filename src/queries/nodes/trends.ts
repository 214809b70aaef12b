/** The series `nodes_days`: reachable nodes over time, by one or two dimensions. */
import { UsageError } from "../../base/errors.ts";
import { grouped, quoted } from "../../base/text.ts";
import type { Row } from "../../store/declaration.ts";
import type { Condition } from "../../store/query.ts";
import type { View } from "../../store/view.ts";
import {
  type Dimension,
  DIMENSIONS,
  type NodeDayRow,
  NODES_DAY_GROUPS,
  NODES_DAYS,
  UNKNOWN,
} from "../../tables/census_past.ts";
import { countGroups, type NodeGroups } from "../../tables/node_groups.ts";
import type { TableReader } from "../../tables/store.ts";
import { NotPublishedError } from "../parts.ts";
import { type Period, periodOf, type Step } from "../periods.ts";
import { asnText } from "./names.ts";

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

type Counted = readonly [values: readonly string[], nodes: number];

function dimensionNamed(name: string): Dimension {
  const found = DIMENSIONS.find((each) => each === name.trim().toLowerCase());
  if (found !== undefined) return found;
  throw new UsageError(`There is no dimension ${quoted(name)}. There are: ${DIMENSIONS.join(", ")}`);
}

function parseRequest({ by = "network", where }: TrendRequest): { by: Dimension[]; filter: [Dimension, string][] } {
  const dimensions = [...new Set(by.split(",").map(dimensionNamed))];
  if (dimensions.length > 2) throw new UsageError("by takes one dimension or two. Fix a third with where");
  const filter = (where?.split(",") ?? []).map((text): [Dimension, string] => {
    const [, name, value] = /^(.*?)=\s*(\S.*?)\s*$/.exec(text) ?? [];
    if (value === undefined) throw new UsageError(`where must be like client=Knots, not ${quoted(text)}`);
    const dimension = dimensionNamed(name!);
    return [dimension, dimension === "asn" ? asnText(value) : value];
  });
  // A node has several service bits, and one value of every other dimension.
  for (const [name, own] of Map.groupBy(filter, ([name]) => name)) {
    if (name === "service" || new Set(own.map(([, value]) => value.toLowerCase())).size === 1) continue;
    throw new UsageError(`where gives two values of ${name}, and no node has both. To see each, use by ${name}`);
  }
  return { by: dimensions, filter };
}

const needsGroups = ({ by, filter }: ReturnType<typeof parseRequest>): boolean => by.length > 1 || filter.length > 0;

/** By day, a few at a time. Days that have no groups, or in which one of the dimensions was not measured, are left out. */
async function* countsOf(
  view: View,
  days: readonly string[],
  { by, filter }: ReturnType<typeof parseRequest>,
): AsyncGenerator<[day: string, counts: Counted[]]> {
  if (!needsGroups({ by, filter })) {
    for (let start = 0, count = 1; start < days.length;) {
      const where = [["dimension", "=", by[0]!], ["day", "in", days.slice(start, start += count)]] as const;
      const rows = await view.select(NODES_DAYS, { where });
      count = Math.ceil(count * Math.min(2, ROWS_PER_READ / rows.length));
      for (const [day, own] of Map.groupBy(rows, (row) => row.day)) {
        yield [
          day,
          own.flatMap(({ value, nodes }): Counted[] => nodes > 0 || by[0] === "network" ? [[[value], nodes]] : []),
        ];
      }
    }
    return;
  }
  const asked = [...by, ...filter.map(([name]) => name)];
  for (let start = 0; start < days.length; start += GROUP_DAYS.perRead) {
    const where = [["day", "in", days.slice(start, start + GROUP_DAYS.perRead)]] as const;
    for (const { day, groups_json } of await view.select(NODES_DAY_GROUPS, { where })) {
      const groups: NodeGroups = JSON.parse(groups_json);
      const measured = asked.every((name) =>
        groups.values[DIMENSIONS.indexOf(name)]!.some((value) => value !== UNKNOWN)
      );
      if (measured) yield [day, countGroups(groups, by, filter)];
    }
  }
}

interface StepDay {
  readonly period: string;
  readonly day: string;
  /** The day's run tested every address. */
  readonly complete: boolean;
  /** The step is longer than a day, and is cut by the period or is not over. */
  readonly cut: boolean;
}

/** A step shows its last day that has a complete run, or else its last day. */
async function dayOfEachStep(view: View, { first, last, step }: Period & { step: Step }): Promise<StepDay[]> {
  const all = await view.select(NODES_DAYS, { columns: ["day", "complete"], where: [["dimension", "=", "network"]] });
  if (all.length === 0) throw new NotPublishedError("daily count of nodes", "crawl");
  const steps = Map.groupBy(
    all.filter(({ day }) => day >= first && day <= last),
    ({ day }) => periodOf(day, step).first,
  );
  return Array.from(steps, ([period, days]) => {
    const { day, complete } = days.findLast((each) => each.complete) ?? days.at(-1)!;
    const end = periodOf(period, step).last;
    return { period, day, complete, cut: step !== "day" && (period < first || end > last || end >= all.at(-1)!.day) };
  });
}

export async function readTrend(
  view: View,
  request: TrendRequest,
  { limit, pageItems, ...range }: Period & { step: Step; limit: number; pageItems: number },
): Promise<{ items: Row[]; next_from: string | null }> {
  const [parsed, steps] = [parseRequest(request), await dayOfEachStep(view, range)];
  const count = needsGroups(parsed) && pageItems < Infinity ? Math.min(limit, GROUP_DAYS.perPage) : limit;
  const heads = new Map(steps.slice(0, count).map((head) => [head.day, head]));
  const items: Row[] = [], [one, other] = parsed.by as [Dimension, Dimension?];
  for await (const [day, counts] of countsOf(view, [...heads.keys()], parsed)) {
    const { period, complete, cut } = heads.get(day)!;
    if (items.length >= pageItems) return { items, next_from: period };
    if (items.length + counts.length > ITEMS_MAX) {
      throw new UsageError(`That series has over ${grouped(ITEMS_MAX)} items. Ask for a longer step or fewer days`);
    }
    for (const [values, nodes] of counts.sort((a, b) => b[1] - a[1] || (a[0].join() < b[0].join() ? -1 : 1))) {
      const item: Record<string, string | number | boolean> = { period, day, complete: complete && !cut };
      item[one] = values[0]!;
      if (other !== undefined) item[other] = values[1]!;
      item.nodes = nodes;
      items.push(item);
    }
  }
  return { items, next_from: steps[count]?.period ?? null };
}

export interface Leaders {
  readonly values: readonly string[];
  /** `nodes` is for each value, and null where the day does not tell. */
  readonly days: readonly (StepDay & { readonly nodes: readonly (number | null)[] })[];
}

/** The trend of the `count` values that had the most nodes at the period's start, middle or end. */
export function readLeaders(
  reader: TableReader,
  dimension: Dimension,
  { count, ...range }: Period & { step: Step; count: number },
): Promise<Leaders> {
  return reader.read([NODES_DAYS], async (view) => {
    const steps = await dayOfEachStep(view, range), days = steps.map(({ day }) => day);
    if (days.length === 0) return { values: [], days: [] };
    const rowsOn = (some: readonly string[], ...more: Condition[]): Promise<NodeDayRow[]> =>
      view.select(NODES_DAYS, { where: [["dimension", "=", dimension], ["day", "in", some], ...more] });
    const sample = (await rowsOn([days[0]!, days[days.length >> 1]!, days.at(-1)!]))
      .filter(({ value, nodes }) => nodes > 0 && value !== UNKNOWN && value !== OTHERS).sort((a, b) =>
        b.nodes - a.nodes
      );
    const values = [...new Set(sample.map(({ value }) => value))].slice(0, count);
    // A day from an old summary lumps some values together: the rare ones, and all of Knots' versions.
    const lumpsOf = (value: string): string[] => [OTHERS, value.split(" ")[0]!];
    const byDay = Map.groupBy(
      await rowsOn(days, ["value", "in", [UNKNOWN, ...values, ...values.flatMap(lumpsOf)]]),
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

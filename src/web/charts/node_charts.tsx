/** Charts the census over time. */
import { sum } from "../../base/counts.ts";
import { grouped } from "../../base/text.ts";
import { PEER_NETWORKS } from "../../bitcoin/p2p/endpoint.ts";
import type { Run } from "../../queries/census_tables.ts";
import { readTopValues, type TopValues } from "../../queries/nodes/day_counts.ts";
import { type Facet, nameOf } from "../../queries/nodes/names.ts";
import { ifPublished } from "../../queries/parts.ts";
import type { Published } from "../../queries/published.ts";
import { dayOfRun, type DayRun } from "../../queries/record/day_runs.ts";
import { type Period, periodFrom, type Step } from "../../queries/series/periods.ts";
import { stepsOf } from "../../queries/series/steps.ts";
import { type Dimension, UNKNOWN } from "../../tables/census_past.ts";
import { today } from "../dates.ts";
import { FieldError, inField } from "../mistakes.ts";
import { GeoCredit } from "../widgets/notices.tsx";
import type { Query } from "../widgets/visit.ts";
import type { ChartProps } from "./chart.tsx";
import { type Amount, withGaps } from "./points.ts";
import { chartStep, type Range } from "./range.tsx";

const LINES = 5;
const TRENDS = {
  "trend-client": ["client", "Nodes by client"],
  "trend-version": ["client_version", "Nodes by version"],
  "trend-country": ["country", "Nodes by country"],
  "trend-operator": ["asn", "Nodes by operator"],
  "trend-chain": ["chain", "Nodes by chain"],
} as const;
export type TrendId = keyof typeof TRENDS;

/** Gives each chart's title, by its id. */
export const NODE_CHARTS: Readonly<Record<string, string>> = {
  history: "Reachable nodes",
  ...Object.fromEntries(Object.entries(TRENDS).map(([id, [, title]]) => [id, title])),
};

export const nodeChartPath = (id: string): string => `/network/${id}`;
export const filterFor = (facet: Facet, value: string): Query => ({
  [facet === "client_version" ? "version" : facet]: value,
});

export interface NodeSeries extends Period {
  readonly published: Published;
  /** The charts end with the day of this run. */
  readonly run: Run;
  readonly step: Step;
  /** Each step is shown by one day's run. */
  readonly shown: readonly DayRun[];
}

export async function openNodeSeries(published: Published, run: Run, range: Range): Promise<NodeSeries> {
  const last = dayOfRun(run);
  const { first } = await inField("from", () => periodFrom(range.from, undefined));
  if (first > last) throw new FieldError("from", `The runs end before that, on ${last}`, { nearest: last });
  const days = await published.dayRuns();
  const step = chartStep(range, days.map(({ day }) => day).filter((day) => day >= first && day <= last));
  const shown = stepsOf(days, { first, last, step }).map(({ shown }) => shown);
  return { published, run, first, last, step, shown };
}

/** On a page, today's date means the last run, which need not be the one that shows the day. */
function rosterFilterOf({ day, run }: DayRun): Query | undefined {
  return run.has_spans ? { at: day < today() ? day : run.finished_at } : undefined;
}

/** This chart is drawn from the runs themselves, because every store has those. */
export function historyChart({ run, step, shown }: NodeSeries): ChartProps {
  const runs = shown.map(({ run }) => run);
  const lines = [
    { name: "All", filter: {}, valueIn: ({ reachable }: Run) => reachable },
    ...PEER_NETWORKS.map((network) => ({
      name: nameOf("network", network),
      filter: { network },
      valueIn: ({ summary }: Run) => summary.by_network?.[network]?.reachable ?? null,
    })),
    {
      name: "IPv4 and IPv6, from another crawler",
      valueIn: ({ summary, reachable }: Run) => summary.by_network ? null : reachable,
    },
  ].filter(({ valueIn }) => runs.some((each) => valueIn(each) !== null));
  const points = shown.map((day) => ({
    when: day.day,
    partial: !day.complete,
    values: lines.map(({ valueIn }) => valueIn(day.run)),
    filter: rosterFilterOf(day),
  }));
  const others = runs.filter(({ summary }) => summary.settings_id !== run.summary.settings_id).length;
  const caveat = ` ${grouped(others)} of these ${grouped(runs.length)} ran with other settings than the last, ` +
    "so a rise may not be growth.";
  return {
    id: "history",
    title: NODE_CHARTS.history!,
    page: nodeChartPath("history"),
    wide: true,
    lines,
    points: withGaps(points, step),
    hasTotal: true,
    note: `The last complete run of the widest scope in each ${step}. A network that was not dialled has no value.` +
      (others > 0 ? caveat : ""),
  };
}

/** As in the lists of countries and operators, the total of a place leaves out the nodes whose place is not known. */
function trendLines(
  dimension: Dimension,
  { values, days }: TopValues,
): { name: string; filter?: Query; valueOn(day: TopValues["days"][number]): Amount }[] {
  type Day = TopValues["days"][number];
  const isPlace = dimension === "country" || dimension === "asn";
  const isMeasured = ({ nodes }: Day): boolean => nodes.some((each) => each !== null);
  const rest = [
    {
      name: "Other",
      valueOn: ({ total, unknown, nodes }: Day) =>
        nodes.includes(null) ? null : total - unknown - sum(nodes as number[]),
    },
    {
      name: nameOf(dimension, UNKNOWN),
      filter: filterFor(dimension, UNKNOWN),
      valueOn: (day: Day) => isPlace || !isMeasured(day) ? null : day.unknown,
    },
  ];
  return [
    isPlace
      ? {
        name: `All with a known ${dimension === "asn" ? "operator" : "country"}`,
        valueOn: (day) => isMeasured(day) ? day.total - day.unknown : null,
      }
      : { name: "All", filter: {}, valueOn: ({ total }) => total },
    ...values.map(({ value, name }, index) => ({
      name,
      filter: filterFor(dimension, value),
      valueOn: ({ nodes }: Day) => nodes[index]!,
    })),
    ...rest.filter(({ valueOn }) => days.some(valueOn)),
  ];
}

/** The chart has no points if no day of the period measured its dimension. */
export async function trendChart(id: TrendId, series: NodeSeries): Promise<ChartProps> {
  const { published, run, first, last, step, shown } = series;
  const [dimension, title] = TRENDS[id];
  const card = { id, title, page: nodeChartPath(id) };
  const trend = await ifPublished(readTopValues(published, dimension, { first, last, step, count: LINES }));
  if (trend === undefined || trend.values.length === 0) return { ...card, lines: [], points: [] };
  const lines = trendLines(dimension, trend);
  const filters = new Map(shown.map((day) => [day.day, rosterFilterOf(day)]));
  const points = trend.days.map((day) => ({
    when: day.day,
    partial: !day.complete,
    values: lines.map(({ valueOn }) => valueOn(day)),
    filter: filters.get(day.day),
  }));
  const note = (
    <>
      Reachable nodes in the same run of each{" "}
      {step}, for the most common values. A network that is newly dialled adds its nodes.{" "}
      {(dimension === "country" || dimension === "asn") && <GeoCredit run={run} />}
    </>
  );
  return { ...card, lines, points: withGaps(points, step), hasTotal: true, note };
}

export function readNodeChart(id: string, series: NodeSeries): ChartProps | Promise<ChartProps> {
  return id === "history" ? historyChart(series) : trendChart(id as TrendId, series);
}

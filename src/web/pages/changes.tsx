/** Draws what has changed lately, with which the overview leads. */
import type { Child } from "hono/jsx";
import { ifPublished } from "../../queries/parts.ts";
import type { Published } from "../../queries/published.ts";
import { dayOfRun } from "../../queries/record/day_runs.ts";
import type { ChartProps } from "../charts/chart.tsx";
import { COIN_CHARTS, readChart } from "../charts/coin_charts.ts";
import type { CoinRange, CoinSeries } from "../charts/coin_series.ts";
import { historyChart, openNodeSeries, trendChart } from "../charts/node_charts.tsx";
import { asShares, type Point } from "../charts/points.ts";
import { headlinePoint, isWhole, Tile } from "../charts/tile.tsx";
import { daysBefore } from "../dates.ts";
import type { ShownCensus } from "./network/census.tsx";

const DAYS = { nodes: 30, compared: 7 };
const COIN_IDS = ["funded_addresses", "supply_sat", "transactions", "fees_sat", "fee-rates", "hash_rate"];

/** A day's flows are too uneven to compare, so the coins are compared by the week. */
export const RECENT_WEEKS: CoinRange = { step: "week", recentDays: 182 };

/** Finds the point to compare the headline with: the last that is a week older or, in a younger record, the first. */
function earlierPoint(points: readonly Point[]): Point | undefined {
  const last = headlinePoint(points);
  const earlier = points.filter((point) => isWhole(point) && point.when < last!.when);
  return earlier.findLast(({ when }) => when <= daysBefore(last!.when, DAYS.compared)) ?? earlier[0];
}

/** Narrows a chart of counts to the share of the one value that has gained most. */
function greatestGain(chart: ChartProps, since: Point): ChartProps | undefined {
  const [before, after] = [since, headlinePoint(chart.points)!].map((point) => asShares(point).values);
  const [best] = chart.lines.map(({ name, filter }, line) => {
    const isKnown = filter !== undefined && before![line] !== null && after![line] !== null;
    return { name, line, gain: isKnown ? Number(after![line]) - Number(before![line]) : 0 };
  }).sort((a, b) => b.gain - a.gain);
  if (best!.gain <= 0) return undefined;
  const points = chart.points.map((point) => ({ ...point, values: [asShares(point).values[best!.line]!] }));
  const title = `${best!.name}'s share of the nodes`;
  return { ...chart, title, unit: "share", lines: [{ name: title }], points };
}

/** Only runs with the same settings are compared, or a network that was newly dialled would read as growth. */
export async function nodeChanges(published: Published, { run }: ShownCensus): Promise<Child> {
  const series = await openNodeSeries(published, run, { from: daysBefore(dayOfRun(run), DAYS.nodes), step: "day" });
  const settingsOn = new Map(series.shown.map(({ day, run }) => [day, run.summary.settings_id]));
  const comparedWith = ({ points }: ChartProps): Point | undefined => {
    const settings = settingsOn.get(headlinePoint(points)?.when ?? "");
    return earlierPoint(points.filter(({ when }) => settingsOn.get(when) === settings));
  };
  const history = historyChart(series);
  const versions = await trendChart("trend-version", series);
  const since = comparedWith(versions);
  const gain = since && greatestGain(versions, since);
  return [
    <Tile chart={history} since={comparedWith(history)} />,
    gain && <Tile chart={gain} query={{ show: "shares" }} since={comparedWith(gain)} />,
  ];
}

/** The series must be of `RECENT_WEEKS`. */
export async function coinChanges(series: CoinSeries): Promise<Child> {
  const wanted = COIN_IDS.map((id) => COIN_CHARTS.find((chart) => chart.id === id)!)
    .filter(({ inSnapshots }) => series.source === "index" || inSnapshots);
  const charts = await Array.fromAsync(wanted, (chart) => ifPublished(readChart(chart, series)));
  return charts.map((chart) => chart?.points.length ? <Tile chart={chart} since={earlierPoint(chart.points)} /> : null);
}

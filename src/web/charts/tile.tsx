/** Draws a chart in brief: its last value, how that has changed, and a small line. It links to the chart's own page. */
import type { Child } from "hono/jsx";
import { Message } from "../widgets/commands.tsx";
import { Link, percent } from "../widgets/text.tsx";
import type { Markup, Query } from "../widgets/visit.ts";
import { timeAxis, valueAxis } from "./axes.ts";
import type { ChartProps } from "./chart.tsx";
import { Lines } from "./plot.tsx";
import { labelOf, type Point } from "./points.ts";
import { type Unit, UNITS } from "./units.ts";

export const isWhole = ({ partial, values }: Point): boolean => !partial && values[0] !== null;

/** Gives the point that a headline quotes. A partial one would read as a fall, so it is the last resort. */
export function headlinePoint(points: readonly Point[]): Point | undefined {
  return points.findLast(isWhole) ?? points.findLast(({ values }) => values[0] !== null);
}

/** Puts the first line's value in a few words, with its date. Returns undefined if it has none. */
export function headlineOf(chart: ChartProps): { value: string; when: string } | undefined {
  const { title, lines, points, unit = "count" } = chart;
  const point = headlinePoint(points);
  if (point === undefined) return undefined;
  const { write, brief = write }: Unit = UNITS[unit];
  const when = `${point.period ? "in" : "on"} ${labelOf(point)}${point.partial ? " (partial)" : ""}`;
  const { name } = lines[0]!;
  return { value: brief(point.values[0]!), when: [title, "All"].includes(name) ? when : `${name}, ${when}` };
}

function changeWords({ points, unit }: ChartProps, since: Point): string {
  const before = Number(since.values[0]);
  const change = Number(headlinePoint(points)!.values[0]) - before;
  if (change === 0) return "No change";
  const direction = change > 0 ? "▲ Up" : "▼ Down";
  if (unit === "share") return `${direction} ${percent(Math.abs(change)).replace("%", " points")}`;
  return `${direction} ${before === 0 ? "from zero" : percent(Math.abs(change), before)}`;
}

interface TileProps {
  readonly chart: ChartProps;
  /** The chart's own page opens with these parameters. */
  readonly query?: Query;
  /** The last value is compared with this point's. */
  readonly since?: Point;
}

export function Tile({ chart, query, since }: TileProps): Markup {
  const { title, page, points, unit = "count" } = chart;
  const headline = headlineOf(chart);
  const first = points.map((point) => ({ ...point, values: [isWhole(point) ? point.values[0]! : null] }));
  return (
    <div class="tile">
      <Link to={page} query={query}>{title}</Link>
      {headline === undefined
        ? (
          <span>
            <Message>{chart.empty ?? "Nothing was measured in this period"}</Message>
          </span>
        )
        : (
          <>
            <strong>{headline.value}</strong>
            <span>
              <bdi>{headline.when}</bdi>
            </span>
            {since && (
              <span>
                <b>{changeWords(chart, since)}</b> <time datetime={since.when}>since {labelOf(since)}</time>
              </span>
            )}
          </>
        )}
      {first.filter(isWhole).length > 1 && (
        <div class="spark">
          <Lines points={first} xs={timeAxis(first).xs} axis={valueAxis(first, UNITS[unit], false)} />
        </div>
      )}
    </div>
  );
}

export function Tiles({ children }: { children: Child }): Markup {
  return <div class="tiles">{children}</div>;
}

/** Draws a chart over time on the server, with its table and its file. The page's script reads values out of the table. */
import type { Child } from "hono/jsx";
import type { Value } from "../../store/declaration.ts";
import { Card, type CardProps } from "../widgets/cards.tsx";
import { Message } from "../widgets/commands.tsx";
import { count, DASH, Link, percent } from "../widgets/text.tsx";
import { type Markup, type Query, ROSTER_PATH } from "../widgets/visit.ts";
import { timeAxis, valueAxis } from "./axes.ts";
import { Plot } from "./plot.tsx";
import { type Amount, asShares, labelOf, type Point } from "./points.ts";
import { type Unit, type UnitName, UNITS } from "./units.ts";

/** Without `csv` or `files`, the download has the points of the lines. */
export interface ChartProps extends CardProps {
  readonly lines: readonly { readonly name: string; readonly filter?: Query }[];
  /** The oldest point comes first. */
  readonly points: readonly Point[];
  readonly unit?: UnitName;
  /** A value holds until the next point. */
  readonly stepped?: boolean;
  /** The first line is the total of the others, so each of those also has a share. */
  readonly hasTotal?: boolean;
  /** Says why there are no points. It has no full stop, and may end in a command. */
  readonly empty?: string;
}

/** A visitor chooses these. */
export interface ChartView {
  readonly scale?: "log";
  readonly show?: "shares";
}

function csvOf({ lines, points, unit = "count", hasTotal }: ChartProps): Value[][] {
  const { suffix = "" }: Unit = UNITS[unit];
  const hasHeights = points[0]!.height !== undefined;
  const head = [
    points[0]!.period?.step ?? "time",
    ...hasHeights ? ["height"] : [],
    "complete",
    ...lines.map(({ name }) => name + suffix),
    ...hasTotal ? lines.slice(1).map(({ name }) => `${name} (share)`) : [],
  ];
  const rows = points.map((point) => [
    point.when,
    ...hasHeights ? [point.height!] : [],
    !(point.partial || point.unfinished),
    ...point.values,
    ...hasTotal ? asShares(point).values.slice(1) : [],
  ]);
  return [head, ...rows];
}

/** A chart of shares does not draw their total. */
function Legend({ lines, showsShares }: Pick<ChartProps, "lines"> & { showsShares?: boolean }): Markup {
  return (
    <ul class="legend">
      {lines.map(({ name, filter }, line) => (
        <li class={`series${line}`}>
          {(line > 0 || !showsShares) && (
            <svg viewBox="0 0 24 8" aria-hidden="true">
              <path class="line" d="M0 4H24" />
            </svg>
          )}
          <bdi>
            <Link to={filter && ROSTER_PATH} query={filter}>{name}</Link>
          </bdi>
        </li>
      ))}
    </ul>
  );
}

function ChartTable({ chart, xs }: { chart: ChartProps; xs: readonly number[] }): Markup {
  const { title, lines, points, unit = "count", hasTotal } = chart;
  const { write }: Unit = UNITS[unit];
  const cellOf = (value: Amount, line: number, [total]: readonly Amount[]): string => {
    if (value === null) return DASH;
    return hasTotal && line > 0 && total ? `${write(value)} (${percent(value, total)})` : write(value);
  };
  const rows = points.map((point, index) => (
    <tr data-x={xs[index]}>
      <th scope="row">
        <Link to={point.filter && ROSTER_PATH} query={point.filter}>{labelOf(point)}</Link>
        {point.height !== undefined && `, block ${count(point.height)}`}
        {point.partial && " (partial)"}
      </th>
      {point.values.map(cellOf).map((cell) => <td>{cell}</td>)}
    </tr>
  ));
  return (
    <details>
      <summary>As a table</summary>
      <div class="scroll" tabindex={0} role="group" aria-label={`Table of ${title}`}>
        <table>
          <thead>
            <tr>
              <th scope="col">UTC</th>
              {lines.map(({ name }) => (
                <th scope="col" class="number">
                  <bdi>{name}</bdi>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>{rows.reverse()}</tbody>
        </table>
      </div>
    </details>
  );
}

/** Gives the first and the last date that the points cover. */
export function datesOf(points: readonly Point[]): [first: string, last: string] {
  const { when, period } = points.at(-1)!;
  return [points[0]!.when.slice(0, 10), period?.last ?? when.slice(0, 10)];
}

export function Chart({ scale, show, ...chart }: ChartProps & ChartView): Markup {
  const { lines, points, unit = "count", stepped, hasTotal, empty, note, ...card } = chart;
  if (points.length === 0) {
    return (
      <Card {...card} note={note} csv={undefined}>
        <p class="empty">
          <Message>{empty ?? "Nothing was measured in this period"}</Message>
        </p>
      </Card>
    );
  }
  const showsShares = hasTotal && show === "shares";
  const drawn = showsShares ? points.map(asShares) : points;
  const axis = valueAxis(drawn, UNITS[showsShares ? "share" : unit], scale === "log");
  const { xs, ticks } = timeAxis(points);
  const hidesZero = drawn.some(({ values }) => values.some((each) => each !== null && axis.place(each) === undefined));
  const fullNote: Child = [
    note,
    points.some(({ partial }) => partial) && " A hollow point is partial.",
    hidesZero && " A log scale has no place for zero.",
  ];
  const scope = [card.scope ?? "", datesOf(points).join(" to ")].join(" ");
  return (
    <Card {...card} note={fullNote} scope={scope} csv={card.files ? undefined : card.csv ?? (() => csvOf(chart))}>
      <Plot title={card.title} points={drawn} xs={xs} axis={axis} dates={ticks} stepped={stepped} />
      <Legend lines={lines} showsShares={showsShares} />
      <ChartTable chart={chart} xs={xs} />
    </Card>
  );
}

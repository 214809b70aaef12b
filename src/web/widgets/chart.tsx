/** Draws a chart over time on the server, with its table. The page's script reads values out of that table. */
import { scaleLinear } from "d3-scale";
import { curveLinear, curveStepAfter, line as pathOfLine } from "d3-shape";
import type { Child } from "hono/jsx";
import { isoTime } from "../../base/days.ts";
import { withMetricPrefix } from "../../base/text.ts";
import { bitcoins, SATOSHIS_PER_COIN } from "../../bitcoin/amounts.ts";
import { Card, type CardProps } from "./cards.tsx";
import { count, DASH, Link, minuteOf, percent } from "./text.tsx";
import { type Markup, type Query, ROSTER_PATH } from "./visit.ts";

const SIZE = 1000;
const TICKS = 4;
/** A line with more points than this gets a dot only where a point has no neighbour. */
const DOTS_MAX = 40;
const SHORT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 });

type Amount = number | bigint;

interface Unit {
  /** This much of a value makes 1 on the axis. */
  readonly per: number;
  write(value: Amount): string;
  tick(value: number): string;
  /** A CSV file adds this to a line's name. */
  readonly suffix?: string;
  /** Values have no fractions, so neither has the axis. */
  readonly isWhole?: true;
}

const shortWith = (mark: string) => (value: number): string => SHORT.format(value) + mark;
const metricWith = (unit: string) => (value: Amount): string => withMetricPrefix(Number(value), unit);
const UNITS = {
  count: { per: 1, write: count, tick: shortWith(""), isWhole: true },
  bitcoins: {
    per: SATOSHIS_PER_COIN,
    write: (value) => `${bitcoins(value)} BTC`,
    tick: shortWith(" BTC"),
    suffix: " (sat)",
    isWhole: true,
  },
  share: { per: 0.01, write: percent, tick: shortWith("%") },
  measure: { per: 1, write: metricWith(""), tick: metricWith("") },
  hashRate: { per: 1, write: metricWith("H/s"), tick: metricWith("H/s"), suffix: " (H/s)" },
  feeRate: {
    per: 1000,
    write: (value) => `${Number(value) / 1000} sat/vB`,
    tick: shortWith(" sat/vB"),
    suffix: " (sat/kvB)",
  },
} satisfies Record<string, Unit>;

export interface Point {
  /** This is a date or a time, in UTC. */
  readonly when: string;
  /** Names the period, such as `month`, if `when` is only its first day. */
  readonly period?: string;
  /** The table shows this block height beside the time. */
  readonly height?: number;
  /** Each line has one value, which is null if it is not known. */
  readonly values: readonly (Amount | null)[];
  /** Nothing was measured between the point before and this one. */
  readonly afterGap?: boolean;
  /** The point covers less than the others, so it is not joined to them. */
  readonly partial?: boolean;
  /** The point's period is cut short or is not over, though its values are exact. */
  readonly unfinished?: boolean;
  /** This filter of the roster lists the point's nodes. */
  readonly filter?: Query;
}

/** Without `csv`, the download has the points of the lines. */
export interface ChartProps extends CardProps {
  readonly lines: readonly { readonly name: string; readonly filter?: Query }[];
  /** The oldest point comes first. */
  readonly points: readonly Point[];
  readonly unit?: keyof typeof UNITS;
  /** A value holds until the next point. */
  readonly stepped?: boolean;
}

function Line(
  { points, xs, line, yOf, stepped }: Pick<ChartProps, "points" | "stepped"> & {
    xs: number[];
    line: number;
    yOf(value: Amount): number;
  },
): Markup {
  const isKnown = (index: number): boolean => (points[index]?.values[line] ?? null) !== null;
  const isComplete = (index: number): boolean => isKnown(index) && !points[index]!.partial;
  const joinsBack = (index: number): boolean => isComplete(index) && isComplete(index - 1) && !points[index]!.afterGap;
  const hasDot = (index: number): boolean => points.length <= DOTS_MAX || !joinsBack(index) && !joinsBack(index + 1);
  const draw = pathOfLine<number | null>().curve(stepped ? curveStepAfter : curveLinear)
    .defined((index) => index !== null).x((index) => xs[index!]!).y((index) => yOf(points[index!]!.values[line]!));
  // A null breaks the line, and a stretch of one point is drawn as a dot.
  const pathOf = (indexes: number[], joins = (_index: number): boolean => false): string | null =>
    draw(indexes.flatMap((index) => joins(index) ? index : [null, index]));
  const known = [...points.keys()].filter(isKnown);
  const complete = known.filter(isComplete);
  const partial = pathOf(known.filter((index) => !isComplete(index)));
  const paths = { line: pathOf(complete, joinsBack), dots: pathOf(complete.filter(hasDot)), partial, hollow: partial };
  return (
    <g class={`series${line}`}>{Object.entries(paths).map(([kind, path]) => path && <path class={kind} d={path} />)}</g>
  );
}

export function Chart({ lines, points, unit = "count", stepped, note, children, ...card }: ChartProps): Markup {
  if (points.length === 0) {
    return (
      <Card {...card} note={note} csv={undefined}>
        <p class="empty">Nothing was measured in this period.</p>
      </Card>
    );
  }
  const { per, write, tick, suffix = "", isWhole }: Unit = UNITS[unit];
  // A block's time may be earlier than that of the block before.
  let latest = -Infinity;
  const times = points.map(({ when }) => {
    latest = Math.max(latest, Date.parse(when));
    return latest;
  });
  const xScale = scaleLinear().domain([times[0]!, latest]).rangeRound([0, SIZE]);
  const xs = times.map(xScale);
  const largest = points.reduce((most, { values }) => Math.max(most, ...values.map(Number)), 0);
  const top = largest === 0 ? TICKS : Math.max(largest, isWhole ? TICKS : 0) / per;
  const yScale = scaleLinear().domain([0, top]).nice(TICKS).rangeRound([SIZE, 0]);
  const ticks = yScale.ticks(TICKS).reverse();
  const yOf = (value: Amount): number => yScale(Number(value) / per);
  const dates = new Set([0, SIZE / 2, SIZE].map((x) => isoTime(xScale.invert(x)).slice(0, 10)));
  const hasHeights = points[0]!.height !== undefined;
  const hasPartial = points.some(({ partial }) => partial);
  const csv = (): (string | Amount | boolean | null)[][] => [
    [
      points[0]!.period ?? "time",
      ...hasHeights ? ["height"] : [],
      "complete",
      ...lines.map(({ name }) => name + suffix),
    ],
    ...points.map((
      { when, height, partial, unfinished, values },
    ) => [when, ...hasHeights ? [height!] : [], !(partial || unfinished), ...values]),
  ];
  const fullNote: Child = <>{note}{hasPartial && " A hollow point is partial, and so is not joined to the others."}</>;
  return (
    <Card {...card} note={fullNote} csv={card.csv ?? csv}>
      {children}
      <div class="chart">
        <div class="ticks" aria-hidden="true">
          {ticks.map((value) => <span>{tick(value)}</span>)}
        </div>
        <div class="plot" role="img" aria-label={`Chart of ${card.title}. Its table follows`}>
          <svg viewBox={`0 0 ${SIZE} ${SIZE}`} preserveAspectRatio="none">
            <path class="grid" d={ticks.map((value) => `M0 ${yScale(value)}H${SIZE}`).join("")} />
            {lines.map((_, line) => <Line points={points} xs={xs} line={line} yOf={yOf} stepped={stepped} />).reverse()}
          </svg>
        </div>
        <div class="dates" aria-hidden="true">{[...dates].map((date) => <span>{date}</span>)}</div>
      </div>
      <ul class="legend">
        {lines.map(({ name, filter }, line) => (
          <li class={`series${line}`}>
            <svg viewBox="0 0 24 8" aria-hidden="true">
              <path class="line" d="M0 4H24" />
            </svg>
            <bdi>
              <Link to={filter && ROSTER_PATH} query={filter}>{name}</Link>
            </bdi>
          </li>
        ))}
      </ul>
      <details>
        <summary>As a table</summary>
        <div class="scroll" tabindex={0} role="group" aria-label={`Table of ${card.title}`}>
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
            <tbody>
              {points.map(({ when, period, height, values, partial, filter }, index) => (
                <tr data-x={xs[index]}>
                  <th scope="row">
                    {period && `The ${period} from `}
                    <Link to={filter && ROSTER_PATH} query={filter}>{minuteOf(when)}</Link>
                    {height !== undefined && `, block ${count(height)}`}
                    {partial && " (partial)"}
                  </th>
                  {values.map((value) => <td>{value === null ? DASH : write(value)}</td>)}
                </tr>
              )).reverse()}
            </tbody>
          </table>
        </div>
      </details>
    </Card>
  );
}

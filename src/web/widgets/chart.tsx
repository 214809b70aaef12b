/** A chart over time, drawn on the server, with its table. The page's script reads values out of that table. */
import type { Child } from "hono/jsx";
import { Card, type CardProps } from "./cards.tsx";
import { bitcoins, COIN, count, DASH, Link, minuteOf, percent } from "./text.tsx";
import { type Markup, type Query, ROSTER_PATH } from "./visit.ts";

const SIZE = 1000;
const TICKS = [4, 3, 2, 1, 0];
/** A line with more points than this gets a dot only where a point has no neighbour. */
const DOTS_MAX = 40;
const SHORT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 });

type Amount = number | bigint;
const UNITS = {
  count: { per: 1, write: count, mark: "", suffix: "" },
  bitcoins: { per: COIN, write: (value: Amount) => `${bitcoins(value)} BTC`, mark: " BTC", suffix: " (sat)" },
  share: { per: 0.01, write: percent, mark: "%", suffix: "" },
};

export interface Point {
  /** A date or a time, in UTC. */
  readonly when: string;
  /** Such as `month`, if `when` is only the first day of the period that the values are for. */
  readonly period?: string;
  /** Stands beside it in the table. */
  readonly height?: number;
  /** For each line. Null is not known. */
  readonly values: readonly (Amount | null)[];
  /** Nothing was measured between the point before and this one. */
  readonly afterGap?: boolean;
  /** It covers less than the others, so it is not joined to them. */
  readonly partial?: boolean;
  /** Its period is cut short or is not over, though its values are whole. */
  readonly unfinished?: boolean;
  /** The roster's filter that gives its rows. */
  readonly filter?: Query;
}

export interface ChartProps extends Omit<CardProps, "csv"> {
  readonly lines: readonly { readonly name: string; readonly filter?: Query }[];
  /** Oldest first. */
  readonly points: readonly Point[];
  readonly unit?: keyof typeof UNITS;
  /** A value holds until the next point. */
  readonly stepped?: boolean;
}

/** The least round step of which four reach `largest`. */
function tickFor(largest: number, least: number): number {
  const quarter = Math.max(least, largest / 4), power = 10 ** Math.floor(Math.log10(quarter));
  return [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10].map((each) => each * power).find((tick) =>
    tick >= quarter && (least < 1 || Number.isInteger(tick))
  )!;
}

function Line(
  { points, xs, line, yOf, stepped }: Pick<ChartProps, "points" | "stepped"> & {
    xs: number[];
    line: number;
    yOf(value: Amount): number;
  },
): Markup {
  const isWhole = (place: number): boolean => (points[place]?.values[line] ?? null) !== null && !points[place]!.partial;
  const joinsBack = (place: number): boolean => isWhole(place) && isWhole(place - 1) && !points[place]!.afterGap;
  const paths = { line: "", dots: "", partial: "" };
  points.forEach(({ values, partial }, place) => {
    if (values[line] === null) return;
    const [x, y] = [xs[place], yOf(values[line]!)];
    if (partial) return void (paths.partial += `M${x} ${y}h0`);
    paths.line += !joinsBack(place) ? `M${x} ${y}` : stepped ? `H${x}V${y}` : `L${x} ${y}`;
    if (points.length <= DOTS_MAX || !joinsBack(place) && !joinsBack(place + 1)) paths.dots += `M${x} ${y}h0`;
  });
  return (
    <g class={`series${line}`}>
      {Object.entries(paths).map(([kind, path]) => path && <path class={kind} d={path} />)}
      {paths.partial && <path class="hollow" d={paths.partial} />}
    </g>
  );
}

export function Chart({ lines, points, unit = "count", stepped, note, children, ...card }: ChartProps): Markup {
  if (points.length === 0) {
    return (
      <Card {...card} note={note}>
        <p class="empty">Nothing was measured in this period.</p>
      </Card>
    );
  }
  const { per, write, mark, suffix } = UNITS[unit];
  // A block's time may be earlier than that of the block before.
  let latest = -Infinity;
  const times = points.map(({ when }) => latest = Math.max(latest, Date.parse(when))), span = latest - times[0]!;
  const xs = times.map((time) => span === 0 ? SIZE / 2 : Math.round(SIZE * (time - times[0]!) / span));
  const largest = points.reduce((most, { values }) => Math.max(most, ...values.map(Number)), 0);
  const tick = tickFor(largest / per, unit === "count" || largest === 0 ? 1 : 1e-8);
  const yOf = (value: Amount): number => Math.round(SIZE * (1 - Number(value) / per / (4 * tick)));
  const dates = new Set([0, 0.5, 1].map((part) => new Date(times[0]! + part * span).toISOString().slice(0, 10)));
  const [hasHeights, hasPartial] = [points[0]!.height !== undefined, points.some(({ partial }) => partial)];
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
  const whole: Child = <>{note}{hasPartial && " A hollow point is partial, and so is not joined to the others."}</>;
  return (
    <Card {...card} note={whole} csv={csv}>
      {children}
      <div class="chart">
        <div class="ticks" aria-hidden="true">
          {TICKS.map((each) => <span>{SHORT.format(each * tick)}{mark}</span>)}
        </div>
        <div class="plot" role="img" aria-label={`Chart of ${card.title}. Its table follows`}>
          <svg viewBox={`0 0 ${SIZE} ${SIZE}`} preserveAspectRatio="none">
            <path class="grid" d={TICKS.map((each) => `M0 ${each * SIZE / 4}H${SIZE}`).join("")} />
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
              {points.map(({ when, period, height, values, partial, filter }, place) => (
                <tr data-x={xs[place]}>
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

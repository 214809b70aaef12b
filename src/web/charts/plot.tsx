/** Draws a chart's lines and axes. */
import { curveLinear, curveStepAfter, line as pathOfLine } from "d3-shape";
import type { Markup } from "../widgets/visit.ts";
import { SIZE, type Tick, type ValueAxis } from "./axes.ts";
import type { Point } from "./points.ts";

/** A line with more points than this gets a dot only where a point has no neighbour. */
const DOTS_MAX = 40;
/** A narrow chart has room for this many dates. */
const MAIN_DATES = 3;

export interface LinesProps {
  readonly points: readonly Point[];
  readonly xs: readonly number[];
  readonly axis: ValueAxis;
  /** A value holds until the next point. */
  readonly stepped?: boolean;
}

function Line({ points, xs, axis, stepped, line }: LinesProps & { line: number }): Markup {
  const ys = points.map(({ values }) => values[line] === null ? undefined : axis.place(values[line]!));
  const isKnown = (index: number): boolean => ys[index] !== undefined;
  const isComplete = (index: number): boolean => isKnown(index) && !points[index]!.partial;
  const follows = (index: number): boolean => isKnown(index) && isKnown(index - 1) && !points[index]!.afterGap;
  const joinsBack = (index: number): boolean => follows(index) && isComplete(index) && isComplete(index - 1);
  const hasDot = (index: number): boolean => points.length <= DOTS_MAX || !joinsBack(index) && !joinsBack(index + 1);
  const draw = pathOfLine<number | null>().curve(stepped ? curveStepAfter : curveLinear)
    .defined((index) => index !== null).x((index) => xs[index!]!).y((index) => ys[index!]!);
  // A null breaks the line, and a stretch of one point is drawn as a dot.
  const pathOf = (indexes: number[], joins = (_index: number): boolean => false): string | null =>
    draw(indexes.flatMap((index) => joins(index) ? index : [null, index]));
  const known = [...points.keys()].filter(isKnown);
  const complete = known.filter(isComplete);
  const partial = pathOf(known.filter((index) => !isComplete(index)));
  // A faint line leads to a partial point, since a break would say that nothing was measured.
  const faint = draw(known.flatMap((index) => follows(index) && !joinsBack(index) ? [null, index - 1, index] : []));
  const paths = {
    faint,
    line: pathOf(complete, joinsBack),
    dots: pathOf(complete.filter(hasDot)),
    partial,
    hollow: partial,
  };
  return (
    <g class={`series${line}`}>{Object.entries(paths).map(([kind, path]) => path && <path class={kind} d={path} />)}</g>
  );
}

/** The first line is drawn last, so that it lies on top. */
export function Lines({ grid, ...props }: LinesProps & { grid?: string }): Markup {
  return (
    <svg viewBox={`0 0 ${SIZE} ${SIZE}`} preserveAspectRatio="none" aria-hidden="true">
      {grid && <path class="grid" d={grid} />}
      {props.points[0]!.values.map((_, line) => <Line {...props} line={line} />).reverse()}
    </svg>
  );
}

export function Plot({ title, dates, ...lines }: LinesProps & { title: string; dates: readonly Tick[] }): Markup {
  const { ticks } = lines.axis;
  const placed = ({ position }: Tick): string => `--at:${position / SIZE}`;
  const stride = Math.ceil(dates.length / MAIN_DATES);
  const grid = [
    ...ticks.map(({ position }) => `M0 ${position}H${SIZE}`),
    ...dates.map(({ position }) => `M${position} 0V${SIZE}`),
  ];
  return (
    <div class="chart">
      <div class="ticks" aria-hidden="true">{ticks.map((tick) => <span style={placed(tick)}>{tick.label}</span>)}</div>
      <div class="plot" role="img" aria-label={`Chart of ${title}. Its table follows`}>
        <Lines {...lines} grid={grid.join("")} />
      </div>
      <div class="dates" aria-hidden="true">
        {dates.map((tick, index) => (
          <span class={index % stride === 0 ? undefined : "minor"} style={placed(tick)}>{tick.label}</span>
        ))}
      </div>
    </div>
  );
}

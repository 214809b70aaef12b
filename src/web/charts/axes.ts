/** Places values and times on a chart, and chooses the round ones that its axes show. */
import { scaleLinear, scaleLog, scaleUtc } from "d3-scale";
import { DAY_MS } from "../../base/days.ts";
import type { Point } from "./points.ts";
import type { Unit } from "./units.ts";

/** A chart is drawn in a square of this size, and then stretched. */
export const SIZE = 1000;
const TICKS = { values: 4, powers: 7, times: 6 };

export interface Tick {
  readonly position: number;
  readonly label: string;
}

export interface ValueAxis {
  readonly ticks: readonly Tick[];
  /** Returns undefined for a value that the axis cannot show, which is zero on a log scale. */
  place(value: number | bigint): number | undefined;
}

/** Gives the round numbers that enclose the range: each 1, 2 and 5 if there are few, or else powers of ten. */
function logTicks(least: number, most: number): number[] {
  const high = Math.ceil(Math.log10(most));
  const decades = Math.max(1, high - Math.floor(Math.log10(least)));
  const stride = Math.ceil(decades / TICKS.powers);
  // The steps are counted down from the top, so that a share's axis does not pass 100%.
  const steps = Math.ceil(decades / stride);
  const powers = Array.from({ length: steps + 1 }, (_, index) => high - (steps - index) * stride);
  const round = powers.flatMap((power) => (decades > 2 ? [1] : [1, 2, 5]).map((digit) => Number(`${digit}e${power}`)));
  const last = Math.max(1, round.findIndex((tick) => tick >= most));
  const first = Math.max(0, round.findLastIndex((tick) => tick <= least));
  return round.slice(Math.min(first, last - 1), last + 1);
}

export function valueAxis(points: readonly Point[], { per, tick, isWhole }: Unit, isLog: boolean): ValueAxis {
  const positive = points.flatMap(({ values }) => values.map((value) => Number(value) / per)).filter((each) =>
    each > 0
  );
  const most = Math.max(0, ...positive);
  const top = most === 0 ? TICKS.values : Math.max(most, isWhole ? TICKS.values / per : 0);
  const powers = isLog && most > 0 ? logTicks(Math.min(...positive), most) : undefined;
  const scale = powers
    ? scaleLog().domain([powers[0]!, powers.at(-1)!])
    : scaleLinear().domain([0, top]).nice(TICKS.values);
  scale.rangeRound([SIZE, 0]);
  return {
    ticks: (powers ?? scale.ticks(TICKS.values)).map((value) => ({ position: scale(value), label: tick(value) })),
    place: (value) => powers && value <= 0 ? undefined : scale(Number(value) / per),
  };
}

function timeLabels(ticks: readonly Date[]): string[] {
  const allEndIn = (end: string): boolean => ticks.every((tick) => tick.toISOString().endsWith(`${end}00:00:00.000Z`));
  const day = { day: "numeric", month: "short" } as const;
  const format = (tick: Date, parts: Intl.DateTimeFormatOptions): string =>
    tick.toLocaleString("en-GB", { timeZone: "UTC", ...parts });
  return ticks.map((tick, index) => {
    if (ticks.length > 1 && allEndIn("-01-01T")) return format(tick, { year: "numeric" });
    if (ticks.length > 1 && allEndIn("-01T")) return format(tick, { month: "short", year: "numeric" });
    if (allEndIn("T")) return format(tick, index === 0 ? { ...day, year: "numeric" } : day);
    return format(tick, { ...day, hour: "2-digit", minute: "2-digit" });
  });
}

/** Gives each point's position, and the ticks. What happened over a period is drawn in the middle of it. */
export function timeAxis(points: readonly Point[]): { xs: number[]; ticks: Tick[] } {
  // A block's time may be earlier than that of the block before.
  let latest = -Infinity;
  const times = points.map(({ when, period }) => {
    latest = Math.max(latest, (Date.parse(when) + Date.parse(period?.last ?? when)) / 2);
    return latest;
  });
  const first = Date.parse(points[0]!.when);
  const last = Math.max(latest, Date.parse(points.at(-1)!.period?.last ?? points.at(-1)!.when));
  const scale = scaleUtc().domain([first, last]).rangeRound([0, SIZE]);
  const hasTimes = points[0]!.when.includes("T");
  const found = scale.ticks(TICKS.times).filter((tick) => hasTimes || tick.getTime() % DAY_MS === 0);
  const ticks = found.length > 0 ? found : [new Date(first)];
  const labels = timeLabels(ticks);
  return {
    xs: times.map(scale),
    ticks: ticks.map((tick, index) => ({ position: scale(tick), label: labels[index]! })),
  };
}

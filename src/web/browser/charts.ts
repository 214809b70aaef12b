/// <reference lib="dom" />
/** Runs in the page: the charts, drawn again when the width or the colour scheme changes. */
import type Plot from "uplot";
import type { PageData, Series } from "../page_data.ts";

declare const uPlot: typeof Plot;

const HEIGHT = 260;
const DAY_SECONDS = 86_400;
const data: PageData = JSON.parse(document.getElementById("data")!.textContent!);

function colour(name: string): string {
  return getComputedStyle(document.body).getPropertyValue(`--${name}`);
}

function axis(more: Plot.Axis): Plot.Axis {
  return { stroke: colour("muted"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false }, ...more };
}

const fromZero: Plot.Scale = { range: (_plot, _least, most) => [0, 1.1 * most] };

function history(): Omit<Plot.Options, "width" | "height"> {
  const { times, series } = data.history;
  const day = (seconds: number): string => new Date(1000 * seconds).toISOString().slice(0, 10);
  const line = ({ label, values }: Series, index: number): Plot.Series => ({
    ...{ label, width: 2, stroke: colour(`series${index}`) },
    points: { show: times.length < 40, size: 7, fill: colour(`series${index}`) },
    value: (_plot, value) => (value ?? values.at(-1))?.toLocaleString("en-US") ?? "–",
  });
  const steps = [1, 2, 7, 14, 28, 56, 91, 182, 364, 728, 1456].map((days) => days * DAY_SECONDS);
  return {
    scales: { x: { time: false, range: [times[0]! - DAY_SECONDS, times.at(-1)! + DAY_SECONDS] }, y: fromZero },
    axes: [axis({ incrs: steps, space: 95, values: (_plot, ticks) => ticks.map(day) }), axis({ size: 58 })],
    padding: [8, 36, 0, 0],
    series: [{ label: "Day", value: (_plot, value) => day(value ?? times.at(-1)) }, ...series.map(line)],
  };
}

function distribution(): Omit<Plot.Options, "width" | "height"> {
  const { bands, series } = data.distribution;
  const bars = ({ label }: Series, index: number): Plot.Series => ({
    ...{ label, width: 0, fill: colour(`series${index}`), points: { show: false } },
    paths: uPlot.paths.bars!({ align: index === 0 ? -1 : 1, size: [0.38] }),
    value: (_plot, value) => value === null ? "–" : `${value.toFixed(1)}%`,
  });
  const names = (_plot: Plot, ticks: number[]): string[] => ticks.map((tick) => bands[tick] ?? "");
  return {
    scales: { x: { time: false, range: [-0.5, bands.length - 0.5] }, y: fromZero },
    axes: [
      axis({ incrs: [1, 2, 3, 4], space: 56, values: names, grid: { show: false } }),
      axis({ size: 44, values: (_plot, ticks) => ticks.map((tick) => `${tick}%`) }),
    ],
    cursor: { points: { show: false } },
    series: [{ label: "Balance from (BTC)", value: (_plot, value) => bands[value] ?? "–" }, ...series.map(bars)],
  };
}

function mount(id: string, optionsOf: typeof history, xs: readonly number[], series: readonly Series[]): void {
  const box = document.getElementById(id);
  if (box === null || xs.length === 0) return;
  const columns = [xs, ...series.map(({ values }) => values)] as Plot.AlignedData;
  let plot: Plot | undefined;
  const draw = (): void => {
    plot?.destroy();
    const options = optionsOf();
    const cursor = { ...options.cursor, y: false, drag: { x: false } };
    plot = new uPlot({ ...options, cursor, width: box.clientWidth, height: HEIGHT }, columns, box);
  };
  draw();
  addEventListener("resize", () => plot!.width !== box.clientWidth && draw());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}

mount("history", history, data.history.times, data.history.series);
mount("distribution", distribution, data.distribution.bands.map((_, index) => index), data.distribution.series);

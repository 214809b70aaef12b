/** Reads the series of the coins for a page's period, from the index's days or else from the rich list's snapshots. */
import type { Subject } from "../../figures/daily_figure.ts";
import { ifPublished } from "../../queries/parts.ts";
import type { Published } from "../../queries/published.ts";
import { readFirstAndLastDay } from "../../queries/series/coins.ts";
import type { Step } from "../../queries/series/periods.ts";
import { readSeries } from "../../queries/series/series.ts";
import { dateAt, endOf, lastWholeDate } from "../dates.ts";
import { FieldError, inField } from "../mistakes.ts";
import type { ChartProps } from "./chart.tsx";
import type { Steps } from "./points.ts";
import { chartStep, type Range } from "./range.tsx";

const SOURCES = {
  index: { totals: "chain_days", parts: "chain_day", when: "at the end of each" },
  coins: { totals: "rich_runs", parts: "rich_run", when: "at the last snapshot of each" },
};

export interface CoinSeries {
  readonly published: Published;
  readonly source: keyof typeof SOURCES;
  readonly step: Step;
  /** The figures end on this date, which is the last that has any up to the page's. */
  readonly last: string;
  /** Links to other pages carry this date. It is undefined for now. */
  readonly date: string | undefined;
  readonly totals: Steps;
  /** Reads a series of the index by its name, or `bands`, `scripts` or `ages` from either source. */
  read(name: string): Promise<Steps>;
}

export type ChartFigures = Omit<ChartProps, "id" | "title">;

export interface CoinChart {
  readonly id: string;
  readonly title: string;
  readonly subject: Subject;
  /** The rich list's snapshots can draw the chart, where the index has no history. */
  readonly inSnapshots?: boolean;
  figuresIn(series: CoinSeries): ChartFigures | Promise<ChartFigures>;
}

/** Gives the period's first and last day that have figures. Throws if it has none, with the nearest date that does. */
async function daysIn(published: Published, name: string, range: Range, all: string[]): Promise<string[]> {
  const end = range.to === undefined ? undefined : endOf(range.to);
  const bound = end && ("height" in end ? end : { to: lastWholeDate(end.timeMs) });
  const [, last] = end ? await inField("to", () => readFirstAndLastDay(published.reader, { name, ...bound })) : all;
  if (last === undefined) {
    const message = `These figures are kept for the end of each day, and the first is ${all[0]}`;
    throw new FieldError("to", message, { nearest: all[0] });
  }
  const days = await inField("from", () => readFirstAndLastDay(published.reader, { name, from: range.from }));
  if (days.length > 0 && days[0]! <= last) return [days[0]!, last];
  throw new FieldError("from", `The figures end before that, on ${last}`, { nearest: last });
}

/** Returns undefined if the source has published nothing. */
export async function openCoinSeries(
  published: Published,
  source: CoinSeries["source"],
  range: Range,
): Promise<CoinSeries | undefined> {
  const { totals: name, parts, when } = SOURCES[source];
  const all = await readFirstAndLastDay(published.reader, { name });
  if (all.length === 0) return undefined;
  const days = await daysIn(published, name, range, all);
  const last = days[1]!;
  const step = chartStep(range, days);
  const end = range.to === undefined ? undefined : endOf(range.to);
  const date = end && ("height" in end ? last : dateAt(end.timeMs));
  // The period's own bounds decide which steps are whole, though no block may have come on those very days.
  const to = end && ("height" in end ? last : lastWholeDate(end.timeMs));
  const found = new Map<string, Promise<Steps>>();
  const read = (wanted: string): Promise<Steps> =>
    found.getOrInsertComputed(wanted, async () => {
      const name = ["bands", "scripts", "ages"].includes(wanted) ? `${parts}_${wanted}` : wanted;
      const { items, note } = await readSeries(published, { name, from: range.from, to, step });
      const steps = [...Map.groupBy(items, ({ period }) => period).values()];
      return { steps, step, last, when: `${when} ${step}`, note };
    });
  const totals = await ifPublished(read(name));
  return totals?.steps.length ? { published, source, step, last, date, totals, read } : undefined;
}

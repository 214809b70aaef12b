/** Reads the series of the coins for a page's period, from the index's days or else from the rich list's snapshots. */
import type { Subject } from "../../figures/daily_figure.ts";
import type { Moment } from "../../queries/moments.ts";
import { ifPublished } from "../../queries/parts.ts";
import type { Published } from "../../queries/published.ts";
import { readFirstAndLastDay } from "../../queries/series/coins.ts";
import type { Step } from "../../queries/series/periods.ts";
import { readSeries } from "../../queries/series/series.ts";
import { dateAt, daysBefore, endOf, lastWholeDate } from "../dates.ts";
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

/** `recentDays` starts the period that long before its end, in place of `from`. */
export type CoinRange = Range & { readonly recentDays?: number };

/** Gives the last day with figures that had ended at the moment. If none had, the error names the first. */
async function lastDayBy({ reader }: Published, name: string, end: Moment, firstDay: string): Promise<string> {
  const bound = "height" in end ? end : { to: lastWholeDate(end.timeMs) };
  const [, last] = await inField("to", () => readFirstAndLastDay(reader, { name, ...bound }));
  if (last !== undefined) return last;
  const message = `These figures are kept for the end of each day, and the first is ${firstDay}`;
  throw new FieldError("to", message, { nearest: firstDay });
}

/** Returns undefined if the source has published nothing. */
export async function openCoinSeries(
  published: Published,
  source: CoinSeries["source"],
  range: CoinRange,
): Promise<CoinSeries | undefined> {
  const { totals: name, parts, when } = SOURCES[source];
  const [oldest, newest] = await readFirstAndLastDay(published.reader, { name });
  if (oldest === undefined) return undefined;
  const end = range.to === undefined ? undefined : endOf(range.to);
  const last = end === undefined ? newest! : await lastDayBy(published, name, end, oldest);
  const from = range.recentDays === undefined ? range.from : daysBefore(last, range.recentDays);
  const [first] = from === undefined
    ? [oldest]
    : await inField("from", () => readFirstAndLastDay(published.reader, { name, from }));
  if (first === undefined || first > last) {
    throw new FieldError("from", `The figures end before that, on ${last}`, { nearest: last });
  }
  const step = chartStep(range, [first, last]);
  const date = end && ("height" in end ? last : dateAt(end.timeMs));
  // The period's own bounds decide which steps are whole, though no block may have come on those very days.
  const to = end && ("height" in end ? last : lastWholeDate(end.timeMs));
  const found = new Map<string, Promise<Steps>>();
  const read = (wanted: string): Promise<Steps> =>
    found.getOrInsertComputed(wanted, async () => {
      const name = ["bands", "scripts", "ages"].includes(wanted) ? `${parts}_${wanted}` : wanted;
      const { items, note } = await readSeries(published, { name, from, to, step });
      const steps = [...Map.groupBy(items, ({ period }) => period).values()];
      return { steps, step, last, when: `${when} ${step}`, note };
    });
  const totals = await ifPublished(read(name));
  return totals?.steps.length ? { published, source, step, last, date, totals, read } : undefined;
}

/** Lists the charts of the coins, by subject. A daily figure that declares a chart needs no entry here. */
import { SATOSHIS_PER_COIN } from "../../bitcoin/amounts.ts";
import type { Subject } from "../../figures/daily_figure.ts";
import { DAY_COLUMNS, type SeriesColumn } from "../../queries/series/list.ts";
import type { Row } from "../../store/declaration.ts";
import { RICH_RUNS } from "../../tables/rich.ts";
import { coinWords } from "../widgets/text.tsx";
import { ageWords, scriptWords } from "../widgets/words.ts";
import type { ChartProps } from "./chart.tsx";
import type { ChartFigures, CoinChart, CoinSeries } from "./coin_series.ts";
import { FLOW_CHARTS } from "./flow_charts.ts";
import { type Amount, csvOfItems, pointsOf, type Steps } from "./points.ts";
import type { UnitName } from "./units.ts";

export const SUBJECTS: Readonly<Record<Subject, string>> = {
  supply: "Supply",
  holders: "Holders",
  activity: "Activity",
  fees: "Fees",
  mining: "Mining",
};
const FLOORS = [0.01, 0.1, 1, 10, 100].map((coins) => BigInt(coins * SATOSHIS_PER_COIN));
const AGES = [365, 730, 1825, 3650, 30];

function unitOf({ name, type }: SeriesColumn): UnitName {
  if (name === "hash_rate") return "hashRate";
  if (name.endsWith("_sat")) return "bitcoins";
  if (name.endsWith("_share")) return "share";
  return type === "float" ? "measure" : "count";
}

function shownAs({ kind, compute }: SeriesColumn, { step, when }: Steps): string {
  if (kind === "stock") return when;
  if (kind === "distinct") return `as the mean of each ${step}'s days`;
  return compute === undefined ? `added up over each ${step}` : `for each ${step} as a whole`;
}

/** If the index was built without the figure, the series' note says so. */
function totalFigures(figure: SeriesColumn, { totals }: CoinSeries): ChartFigures {
  const { chart, about, kind, beside = [] } = figure;
  const valueOf = (item: Row, name: string): Amount => (item[name] ?? item[`${name}_daily_mean`] ?? null) as Amount;
  const parts = DAY_COLUMNS.filter(({ name, line }) => beside.includes(name) && line !== undefined);
  const valuesOf = ([item]: readonly Row[]): Amount[] => [figure, ...parts].map(({ name }) => valueOf(item!, name));
  const points = pointsOf(totals, valuesOf, kind !== "stock");
  const own = kind === "distinct" && totals.step !== "day" ? "Daily mean" : chart!.title;
  return {
    lines: [{ name: parts.length > 0 ? "All" : own }, ...parts.map(({ line }) => ({ name: line! }))],
    points: points.some(({ values }) => values[0] !== null) ? points : [],
    hasTotal: parts.length > 0,
    unit: unitOf(figure),
    empty: totals.note,
    note: `Defined as ${about}; shown ${shownAs(figure, totals)}.`,
  };
}

async function bandFigures(series: CoinSeries): Promise<ChartFigures> {
  const read = await series.read("bands");
  const valuesOf = (items: readonly Row[]): Amount[] =>
    FLOORS.map((floor) => items.find((item) => item.floor_sat === floor)!.addresses_or_more as Amount);
  return {
    lines: FLOORS.map((floor) => ({ name: `${coinWords(Number(floor))} BTC or more` })),
    points: pointsOf(read, valuesOf),
    csv: () => csvOfItems(read.steps.flat()),
    note: `Addresses that hold at least that much, ${read.when}. The CSV has every band, with its share of the supply.`,
  };
}

export const largestFirst = (items: readonly Row[]): Row[] =>
  items.toSorted((a, b) => Number(b.balance_sat) - Number(a.balance_sat));

async function scriptFigures(series: CoinSeries): Promise<ChartFigures> {
  const read = await series.read("scripts");
  const types = [...new Set(read.steps.toReversed().flatMap(largestFirst).map(({ script_type }) => script_type))];
  const valuesOf = (items: readonly Row[]): Amount[] =>
    types.map((type) => items.find((item) => item.script_type === type)?.balance_sat as Amount ?? 0);
  return {
    lines: types.map((type) => ({ name: scriptWords(type as string) })),
    points: pointsOf(read, valuesOf),
    unit: "bitcoins",
    csv: () => csvOfItems(read.steps.flat()),
    note: `The value of unspent coins, ${read.when}.`,
  };
}

async function ageFigures(series: CoinSeries): Promise<ChartFigures> {
  const read = await series.read("ages");
  const valuesOf = (items: readonly Row[]): Amount[] =>
    AGES.map((days) => items.find((item) => item.min_age_days === days)!.supply_share_or_more as Amount);
  return {
    lines: AGES.map((days) => ({ name: `${ageWords(days)} or more` })),
    points: pointsOf(read, valuesOf),
    unit: "share",
    csv: () => csvOfItems(read.steps.flat()),
    note: `The share of the supply that has not moved for that long, ${read.when}.`,
  };
}

/** Within a subject, stocks such as the supply come before flows such as the fees. */
const TOTAL_CHARTS = DAY_COLUMNS.filter(({ chart }) => chart !== undefined)
  .sort((a, b) => Number(b.kind === "stock") - Number(a.kind === "stock"))
  .map((figure): CoinChart => ({
    id: figure.name,
    ...figure.chart!,
    inSnapshots: figure.name in RICH_RUNS.columns,
    figuresIn: (series) => totalFigures(figure, series),
  }));

export const COIN_CHARTS: readonly CoinChart[] = [
  ...TOTAL_CHARTS,
  { id: "scripts", title: "Supply by script type", subject: "supply", inSnapshots: true, figuresIn: scriptFigures },
  { id: "bands", title: "Addresses by minimum balance", subject: "holders", inSnapshots: true, figuresIn: bandFigures },
  { id: "ages", title: "Supply that has not moved", subject: "holders", inSnapshots: true, figuresIn: ageFigures },
  ...FLOW_CHARTS,
];

export const coinPath = (id: string): string => `/coins/${id}`;

/** Lists the charts of a subject that the series' source has. */
export function chartsOf(subject: string, { source }: CoinSeries): CoinChart[] {
  return COIN_CHARTS.filter((chart) => chart.subject === subject && (source === "index" || chart.inSnapshots));
}

export async function readChart({ id, title, figuresIn }: CoinChart, series: CoinSeries): Promise<ChartProps> {
  const figures = await figuresIn(series);
  return { id, title, page: coinPath(id), wide: figures.lines.length > 1, ...figures };
}

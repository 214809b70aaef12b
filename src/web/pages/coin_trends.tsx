/** Charts the coins over time, from the index's days or else from the rich list's snapshots. */
import type { Child } from "hono/jsx";
import { bitcoins, SATOSHIS_PER_COIN } from "../../bitcoin/amounts.ts";
import { ifPublished } from "../../queries/parts.ts";
import { readFirstAndLastDay } from "../../queries/series/coins.ts";
import { readSeries } from "../../queries/series/series.ts";
import { DAY_COLUMNS, type SeriesColumn } from "../../queries/series/list.ts";
import type { Row } from "../../store/declaration.ts";
import { Card } from "../widgets/cards.tsx";
import { Chart, type ChartProps } from "../widgets/chart.tsx";
import { drawSection, NotPublishedNotice } from "../widgets/notices.tsx";
import { chartStep, type Range, RangeForm } from "../widgets/range.tsx";
import { type Amount, csvOfItems, pointsOf, type Steps } from "../widgets/series.ts";
import { Share, Table } from "../widgets/tables.tsx";
import { coinWords, count, DASH, percent } from "../widgets/text.tsx";
import type { Markup, Visit } from "../widgets/visit.ts";
import { ageWords, rangeWords, scriptWords } from "../widgets/words.ts";
import { flowCharts } from "./flow_trends.tsx";

const SOURCES = {
  index: { totals: "chain_days", parts: "chain_day", when: "at the end of each" },
  coins: { totals: "rich_runs", parts: "rich_run", when: "at the last snapshot of each" },
};
/** Stocks, such as the supply, are charted before flows, such as the fees. */
const CHARTED = DAY_COLUMNS.filter(({ chart }) => chart !== undefined)
  .sort((a, b) => Number(b.kind === "stock") - Number(a.kind === "stock"));
const FLOORS = [0.01, 0.1, 1, 10, 100].map((coins) => BigInt(coins * SATOSHIS_PER_COIN));
const AGES = [30, 365, 730, 1825, 3650];
const SCRIPT_LINES = 6;

function unitOf({ name, type }: SeriesColumn): ChartProps["unit"] {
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

/** A figure that the index was built without gets no chart, and the series' note says why. */
function totalCharts(read: Steps): Child {
  const valueOf = (item: Row, name: string): Amount => (item[name] ?? item[`${name}_daily_mean`] ?? null) as Amount;
  const isKnown = ({ name }: SeriesColumn): boolean =>
    read.steps.length === 0 ? name === "supply_sat" : read.steps.some(([item]) => valueOf(item!, name) !== null);
  const charts = CHARTED.filter(isKnown).map((figure) => {
    const { name: column, chart: title = column, about, kind, beside = [] } = figure;
    const parts = DAY_COLUMNS.filter(({ name, line }) => beside.includes(name) && line !== undefined);
    const lines = [{ name: parts.length > 0 ? "All" : title }, ...parts.map(({ line }) => ({ name: line! }))];
    const valuesOf = ([item]: readonly Row[]): Amount[] => [figure, ...parts].map(({ name }) => valueOf(item!, name));
    const points = pointsOf(read, valuesOf, kind !== "stock");
    const note = `Defined as ${about}; shown ${shownAs(figure, read)}.`;
    return <Chart id={column} title={title} lines={lines} points={points} unit={unitOf(figure)} note={note} />;
  });
  return [charts, read.note && <p class="empty wide">{read.note}</p>];
}

function bandChart(read: Steps): Child {
  const points = pointsOf(
    read,
    (items) => FLOORS.map((floor) => items.find((item) => item.floor_sat === floor)!.addresses_or_more as Amount),
  );
  const lines = FLOORS.map((floor) => ({ name: `${coinWords(Number(floor))} BTC or more` }));
  return (
    <Chart
      id="bands"
      title="Addresses that hold at least"
      wide
      lines={lines}
      points={points}
      note={`Counted ${read.when}.`}
    />
  );
}

function LastStep(
  { id, title, items, head, cellsOf, note }: {
    id: string;
    title: string;
    items: readonly Row[];
    head: string[];
    cellsOf(item: Row): Child[];
    note: string;
  },
): Markup {
  return (
    <Card
      id={id}
      title={title}
      wide
      csv={() => csvOfItems(items)}
      note={`At block ${count(items[0]!.height as number)}. ${note}`}
    >
      <Table name={title} head={head} rows={items.map(cellsOf)} />
    </Card>
  );
}

const HELD_HEAD = ["#Coins", "#BTC", "#Share of supply"];
const heldCells = ({ coins, balance_sat, supply_share }: Row): Child[] => [
  count(coins as bigint),
  bitcoins(balance_sat as bigint),
  <Share part={supply_share as number} whole={supply_share === null ? null : 1} />,
];

function scriptCharts(read: Steps): Child {
  const largestFirst = (items: readonly Row[]): Row[] =>
    items.toSorted((a, b) => Number(b.balance_sat) - Number(a.balance_sat));
  const last = largestFirst(read.steps.at(-1)!);
  const types = last.slice(0, SCRIPT_LINES).map(({ script_type }) => script_type as string);
  const points = pointsOf(
    read,
    (items) => types.map((type) => items.find((item) => item.script_type === type)?.balance_sat as Amount ?? 0),
  );
  const cellsOf = (item: Row): Child[] => [
    scriptWords(item.script_type as string),
    ...heldCells(item),
    item.reused_sat === null ? DASH : bitcoins(item.reused_sat as bigint),
  ];
  return [
    <Chart
      id="scripts"
      title="Supply by script type"
      wide
      unit="bitcoins"
      lines={types.map((type) => ({ name: scriptWords(type) }))}
      points={points}
      note={`Unspent coins of the largest types, ${read.when}.`}
    />,
    <LastStep
      id="script-types"
      title="Script types"
      items={last}
      head={["Type", ...HELD_HEAD, "#Reused (BTC)"]}
      cellsOf={cellsOf}
      note="Reused coins are at addresses that have spent before, and so have shown their key or script."
    />,
  ];
}

function ageCharts(read: Steps): Child {
  const last = read.steps.at(-1)!;
  const points = pointsOf(
    read,
    (items) => AGES.map((days) => items.find((item) => item.min_age_days === days)!.supply_share_or_more as Amount),
  );
  const cellsOf = (item: Row): Child[] => {
    const days = item.min_age_days as number;
    const next = last[last.indexOf(item) + 1]?.min_age_days as number | undefined;
    const range = rangeWords(days, next, ageWords);
    return [range, ...heldCells(item), percent(item.supply_share_or_more as number | null)];
  };
  return [
    <Chart
      id="ages"
      title="Supply that has not moved for"
      wide
      unit="share"
      lines={AGES.map((days) => ({ name: `${ageWords(days)} or more` }))}
      points={points}
      note={`Shares of the supply, ${read.when}.`}
    />,
    <LastStep
      id="coin-ages"
      title="Ages"
      items={last}
      head={["Age", ...HELD_HEAD, "#Share this old or older"]}
      cellsOf={cellsOf}
      note="A coin's age is in whole days from its block's day."
    />,
  ];
}

/** Returns undefined if the source has published nothing. */
async function chartsFrom(visit: Visit, source: keyof typeof SOURCES, range: Range): Promise<Child> {
  const { totals, parts, when } = SOURCES[source];
  const step = chartStep(range, await readFirstAndLastDay(visit.published.reader, { ...range, name: totals }));
  const read = async (name: string): Promise<Steps> => {
    const { items, note } = await readSeries(visit.published, { name, from: range.from, to: range.to, step });
    return { steps: [...Map.groupBy(items, ({ period }) => period).values()], step, when: `${when} ${step}`, note };
  };
  const sums = await ifPublished(read(totals));
  if (sums === undefined) return undefined;
  const charts = [<RangeForm step={step} />, totalCharts(sums)];
  for (const [name, draw] of Object.entries({ bands: bandChart, scripts: scriptCharts, ages: ageCharts })) {
    charts.push(
      await drawSection(
        visit,
        source,
        () => read(`${parts}_${name}`).then((each) => each.steps.length > 0 && draw(each)),
      ),
    );
  }
  if (source === "index" && sums.steps.length > 0) charts.push(await flowCharts(visit, sums, read));
  return charts;
}

export function coinTrends(visit: Visit, range: Range): Promise<Markup> {
  return drawSection(visit, "index", async () =>
    await chartsFrom(visit, "index", range) ?? [
      await drawSection(visit, "coins", () => chartsFrom(visit, "coins", range)),
      <NotPublishedNotice what="history of each day" command="index --full --history" />,
    ]);
}

/** Shows the coins at one date, with a glance at every chart, and the pages of each subject and each chart. */
import type { Child } from "hono/jsx";
import type { Subject } from "../../../figures/daily_figure.ts";
import { blocksAt } from "../../../queries/addresses/blocks.ts";
import { checkedTip } from "../../../queries/addresses/totals.ts";
import { NotRecordedError } from "../../../queries/nodes/past_roster.ts";
import { NotPublishedError } from "../../../queries/parts.ts";
import { Chart, type ChartProps } from "../../charts/chart.tsx";
import { chartsOf, COIN_CHARTS, coinPath, readChart, SUBJECTS } from "../../charts/coin_charts.ts";
import { type CoinChart, type CoinRange, type CoinSeries, openCoinSeries } from "../../charts/coin_series.ts";
import { ChartMenu, chartPage } from "../../charts/own_page.tsx";
import { CHART_QUERY, keptOf, type Range, RangeForm } from "../../charts/range.tsx";
import { Tile, Tiles } from "../../charts/tile.tsx";
import { Cards } from "../../widgets/cards.tsx";
import { DateForm } from "../../widgets/forms.tsx";
import { drawSection, IndexTrustWarning, NotPublishedNotice, StalenessWarning } from "../../widgets/notices.tsx";
import { Link } from "../../widgets/text.tsx";
import type { Markup, Visit } from "../../widgets/visit.ts";
import { Bands, CoinHeadline, partTables, pastDistribution } from "./coin_tables.tsx";
import { withHoldings } from "./holdings.tsx";
import { declarePage, type PageContent } from "../page.ts";

const TITLE = "The coins";
const MENU = Object.fromEntries(Object.entries(SUBJECTS).map(([id, words]) => [coinPath(id), words]));

/** Opens the index's days or, failing those, the snapshots. The notice says what is missing, and why. */
export async function findCoinSeries(visit: Visit, range: CoinRange): Promise<{ series?: CoinSeries; notice: Markup }> {
  let series: CoinSeries | undefined;
  const notice = await drawSection(visit, "index", async () => {
    series = await openCoinSeries(visit.published, "index", range);
    if (series !== undefined) return null;
    const snapshots = await drawSection(visit, "coins", async () => {
      series = await openCoinSeries(visit.published, "coins", range);
      return null;
    });
    return [snapshots, <NotPublishedNotice what="history of each day" command="index --full --history" />];
  });
  return { series, notice };
}

/** Warns if the series is in doubt or, unless it is of the past, out of date. */
export function drawWarnings(visit: Visit, { source, date, published }: CoinSeries): Promise<Markup> {
  return drawSection(visit, source, async () => {
    const { index } = published.reader;
    const tip = source === "index" ? await checkedTip(index) : undefined;
    const time = source === "index"
      ? await index.read(async (view) => (await blocksAt(view, [])).get(view.tip.height)?.time)
      : (await published.richListSnapshot())?.stats.snapshot_time;
    return [
      <IndexTrustWarning tip={tip} />,
      date === undefined && <StalenessWarning of={source === "index" ? "live" : "snapshot"} time={time ?? null} />,
    ];
  });
}

/** A chart that cannot be read does not hide the others. */
function drawCharts(
  visit: Visit,
  series: CoinSeries,
  { subject, draw }: { subject: string; draw(chart: ChartProps): Child },
): Promise<Markup[]> {
  return Array.fromAsync(
    chartsOf(subject, series),
    (chart) => drawSection(visit, series.source, async () => draw(await readChart(chart, series))),
  );
}

/** Draws the headline and the tables, all as of the page's date. */
async function drawTables(visit: Visit, series: CoinSeries | undefined, { to }: Range): Promise<Child> {
  const parts = series && await partTables(visit, series);
  if (to === undefined) {
    const latest = await withHoldings(visit, { offset: 0, limit: 1 }, (holdings) => (
      <>
        <CoinHeadline distribution={holdings} />
        <Cards>
          <Bands distribution={holdings} ranks={holdings} />
        </Cards>
      </>
    ));
    return [latest, <Cards>{parts}</Cards>];
  }
  return series && await drawSection(visit, series.source, async () => {
    const { distribution, ranks } = await pastDistribution(series, to);
    return (
      <>
        {await drawWarnings(visit, series)}
        <CoinHeadline distribution={distribution} />
        <Cards>
          <Bands distribution={distribution} ranks={ranks} />
          {parts}
        </Cards>
      </>
    );
  });
}

/** The HTML report has no page for each chart, so it draws them all in full. */
export async function coinsInFull(visit: Visit): Promise<Child> {
  const { series, notice } = await findCoinSeries(visit, {});
  const subjects = series && await Array.fromAsync(Object.entries(SUBJECTS), async ([subject, words]) => {
    const charts = await drawCharts(visit, series, { subject, draw: (chart) => <Chart {...chart} page={undefined} /> });
    return charts.length > 0 && [<h2 id={subject}>{words}</h2>, <Cards>{charts}</Cards>];
  });
  return [await drawTables(visit, series, {}), notice, subjects];
}

async function drawTiles(visit: Visit, series: CoinSeries, range: Range): Promise<Child> {
  const query = keptOf(range);
  const subjects = await Array.fromAsync(Object.entries(SUBJECTS), async ([subject, words]) => {
    const tiles = await drawCharts(visit, series, { subject, draw: (chart) => <Tile chart={chart} query={query} /> });
    const heading = (
      <h2>
        <Link to={coinPath(subject)} query={query}>{words}</Link>
      </h2>
    );
    return tiles.length > 0 && [heading, <Tiles>{tiles}</Tiles>];
  });
  return [<RangeForm shown={series} />, subjects];
}

export const COINS_PAGE = declarePage({
  path: "/coins",
  query: CHART_QUERY,
  drawForms: () => ({ title: TITLE, body: <RangeForm hasDate /> }),
  async draw(visit, { query }) {
    const { series, notice } = await findCoinSeries(visit, query);
    const body = [
      <ChartMenu label="Subjects" links={MENU} range={query} />,
      <DateForm />,
      await drawTables(visit, series, query),
      notice,
      series && await drawTiles(visit, series, query),
    ];
    return { title: TITLE, date: series?.date, body };
  },
});

const isSubject = (id: string): id is Subject => Object.hasOwn(SUBJECTS, id);

function chartNamed(id: string): CoinChart {
  const chart = COIN_CHARTS.find((each) => each.id === id);
  if (chart === undefined) throw new NotRecordedError("There is no such chart");
  return chart;
}

const titleOf = (id: string): string => isSubject(id) ? SUBJECTS[id] : chartNamed(id).title;

async function drawOneChart(
  visit: Visit,
  series: CoinSeries,
  { id, range, above }: { id: string; range: Range; above: Child },
): Promise<PageContent> {
  const chart = chartNamed(id);
  const others = chartsOf(chart.subject, series);
  const links = Object.fromEntries(others.map((other) => [coinPath(other.id), other.title]));
  const below = <ChartMenu label={SUBJECTS[chart.subject]} links={links} range={range} />;
  let page: PageContent | undefined;
  const failure = await drawSection(visit, series.source, async () => {
    if (!others.includes(chart)) throw new NotPublishedError("history of each day", "index --full --history");
    const figures = await readChart(chart, series);
    const form = <RangeForm shown={series} hasDate hasShares={figures.hasTotal} />;
    page = chartPage(figures, range, { above: [above, form], below });
    return null;
  });
  return page ?? { title: chart.title, body: [failure, below] };
}

export const COIN_CHART_PAGE = declarePage({
  path: coinPath("{chart}"),
  query: CHART_QUERY,
  drawForms: (id) => ({ title: titleOf(id), body: <RangeForm hasDate /> }),
  async draw(visit, { subject: id, query: range }) {
    const title = titleOf(id);
    const menu = <ChartMenu label="Subjects" links={MENU} range={range} />;
    const { series, notice } = await findCoinSeries(visit, range);
    if (series === undefined) return { title, body: [menu, notice] };
    const warnings = await drawWarnings(visit, series);
    if (!isSubject(id)) {
      const page = await drawOneChart(visit, series, { id, range, above: warnings });
      return { ...page, date: series.date, body: [menu, page.body] };
    }
    const draw = (chart: ChartProps): Child => <Chart {...chart} scale={range.scale} show={range.show} />;
    const charts = await drawCharts(visit, series, { subject: id, draw });
    const body = [menu, warnings, notice, <RangeForm shown={series} hasDate />, <Cards>{charts}</Cards>];
    return { title, date: series.date, body };
  },
});

/** Shows the census of one day with its trends, and the page of each of those charts. */
import type { Child } from "hono/jsx";
import { NotRecordedError } from "../../../queries/nodes/past_roster.ts";
import { Chart } from "../../charts/chart.tsx";
import { NODE_CHARTS, nodeChartPath, openNodeSeries, readNodeChart } from "../../charts/node_charts.tsx";
import { ChartMenu, chartPage } from "../../charts/own_page.tsx";
import { CHART_QUERY, type Range, RangeForm } from "../../charts/range.tsx";
import { Cards } from "../../widgets/cards.tsx";
import { DateForm } from "../../widgets/forms.tsx";
import { drawSection } from "../../widgets/notices.tsx";
import type { Visit } from "../../widgets/visit.ts";
import {
  CensusHeadline,
  CensusWarnings,
  Coverage,
  FacetRanking,
  PlaceRanking,
  readShownCensus,
  type ShownCensus,
  Traits,
} from "./census.tsx";
import { declarePage, type PageContent } from "../page.ts";

const TITLE = "The network";
const MENU = Object.fromEntries(Object.entries(NODE_CHARTS).map(([id, title]) => [nodeChartPath(id), title]));

async function drawTrends(visit: Visit, { run }: ShownCensus, range: Range): Promise<Child> {
  const series = await openNodeSeries(visit.published, run, range);
  const charts = await Array.fromAsync(Object.keys(NODE_CHARTS), (id) => readNodeChart(id, series));
  return [
    <RangeForm shown={series} hasShares />,
    charts.map((chart) => chart.points.length > 0 && <Chart {...chart} scale={range.scale} show={range.show} />),
  ];
}

export async function drawNetwork(visit: Visit, range: Range): Promise<PageContent> {
  let date: string | undefined;
  const body = await drawSection(visit, "census", async () => {
    const census = await readShownCensus(visit.published, range.to);
    date = census.past?.date;
    return (
      <>
        <CensusWarnings census={census} />
        <CensusHeadline census={census} />
        <Cards>
          {census.total > 0 && (
            <>
              <PlaceRanking census={census} facet="country" />
              <FacetRanking census={census} facet="client_version" title="Versions" />
              <PlaceRanking census={census} facet="asn" />
              <FacetRanking census={census} facet="client" title="Clients" />
              <FacetRanking census={census} facet="chain" title="Chains" />
              <FacetRanking census={census} facet="service" title="Services" />
              <Traits census={census} />
            </>
          )}
          <Coverage census={census} />
          {await drawSection(visit, "census", () => drawTrends(visit, census, range))}
        </Cards>
      </>
    );
  });
  return { title: TITLE, date, body: [<DateForm />, body] };
}

export const NETWORK_PAGE = declarePage({
  path: "/network",
  query: CHART_QUERY,
  drawForms: () => ({ title: TITLE, body: <RangeForm hasDate hasShares /> }),
  draw: (visit, { query }) => drawNetwork(visit, query),
});

function titleOf(id: string): string {
  if (!Object.hasOwn(NODE_CHARTS, id)) throw new NotRecordedError("There is no such chart");
  return NODE_CHARTS[id]!;
}

export const NODE_CHART_PAGE = declarePage({
  path: nodeChartPath("{chart}"),
  query: CHART_QUERY,
  drawForms: (id) => ({ title: titleOf(id), body: <RangeForm hasDate hasShares /> }),
  async draw(visit, { subject: id, query: range }) {
    const title = titleOf(id);
    let page: PageContent | undefined;
    const failure = await drawSection(visit, "census", async () => {
      const census = await readShownCensus(visit.published, range.to);
      const series = await openNodeSeries(visit.published, census.run, range);
      const above = [<CensusWarnings census={census} />, <RangeForm shown={series} hasDate hasShares />];
      const below = <ChartMenu label="Charts of the network" links={MENU} range={range} />;
      page = { ...chartPage(await readNodeChart(id, series), range, { above, below }), date: census.past?.date };
      return null;
    });
    return page ?? { title, body: failure };
  },
});

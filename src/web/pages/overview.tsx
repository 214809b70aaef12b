/** Shows what has changed, and then the main figures of the network and the coins. */
import type { Child } from "hono/jsx";
import { PERIOD } from "../../queries/series/periods.ts";
import { Tiles } from "../charts/tile.tsx";
import { dateOf, endOf } from "../dates.ts";
import { FieldError, inField } from "../mistakes.ts";
import { Cards } from "../widgets/cards.tsx";
import { Message } from "../widgets/commands.tsx";
import { DateForm } from "../widgets/forms.tsx";
import { drawSection } from "../widgets/notices.tsx";
import { Link, QueryLink } from "../widgets/text.tsx";
import type { Markup, Visit } from "../widgets/visit.ts";
import { CensusHeadline, CensusWarnings, FacetRanking, PlaceRanking, readShownCensus } from "./network/census.tsx";
import { coinChanges, nodeChanges, RECENT_WEEKS } from "./changes.tsx";
import { CoinHeadline, pastDistribution } from "./coins/coin_tables.tsx";
import { drawWarnings, findCoinSeries } from "./coins/coins.tsx";
import { declarePage } from "./page.ts";
import { Holders, withRanks } from "./coins/rich_list.tsx";

const RICHEST = 5;

interface Half {
  /** These stand above all figures, since the changes come first. */
  readonly warnings?: Child;
  readonly changes?: Child;
  readonly figures: Child;
}

/** The coins reach back further than the census, so a date that one half lacks does not hide the other. */
async function unlessUnrecorded(draw: () => Promise<Half>): Promise<Half> {
  try {
    return await draw();
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    const { message, nearest } = error;
    const link = nearest && [" See ", <QueryLink query={{ to: nearest }}>{nearest}</QueryLink>, "."];
    return {
      figures: (
        <p class="empty">
          <Message>{message}</Message>
          {link}
        </p>
      ),
    };
  }
}

async function drawNodes(visit: Visit, to: string | undefined): Promise<Half> {
  let warnings: Child;
  let changes: Child;
  const figures = await drawSection(visit, "census", async () => {
    const census = await readShownCensus(visit.published, to);
    warnings = <CensusWarnings census={census} />;
    changes = await drawSection(visit, "census", () => nodeChanges(visit.published, census));
    const rankings = census.total > 0 && (
      <Cards>
        <PlaceRanking census={census} facet="country" />
        <FacetRanking census={census} facet="client" title="Clients" />
        <FacetRanking census={census} facet="network" title="Networks" />
      </Cards>
    );
    return [<CensusHeadline census={census} />, rankings];
  });
  return { warnings, changes, figures };
}

function drawRichest(visit: Visit, to: string | undefined): Promise<Markup> {
  const request = { at: to === undefined ? undefined : endOf(to), offset: 0, limit: RICHEST };
  return withRanks(visit, request, (holdings) => (
    <>
      {to === undefined && <CoinHeadline distribution={holdings} />}
      <Cards>
        <Holders holdings={holdings} title="The richest addresses" />
      </Cards>
    </>
  ));
}

async function drawCoins(visit: Visit, to: string | undefined): Promise<Half> {
  const { series, notice } = await findCoinSeries(visit, { ...RECENT_WEEKS, to });
  const changes = series && await drawSection(visit, series.source, () => coinChanges(series));
  const warnings = series && await drawWarnings(visit, series);
  if (to === undefined) return { warnings, changes, figures: await drawRichest(visit, to) };
  const headline = series &&
    await drawSection(
      visit,
      series.source,
      async () => <CoinHeadline distribution={(await pastDistribution(series, to)).distribution} />,
    );
  const richest = series?.source === "index" &&
    await unlessUnrecorded(async () => ({ figures: await drawRichest(visit, to) }));
  return { warnings, changes, figures: [notice, headline, richest && richest.figures] };
}

export const OVERVIEW_PAGE = declarePage({
  path: "/",
  query: { to: PERIOD.to },
  drawForms: () => ({ title: null, body: <DateForm /> }),
  async draw(visit, { query: { to } }) {
    const date = to && await inField("to", () => dateOf(visit.published, endOf(to)));
    const nodes = await unlessUnrecorded(() => drawNodes(visit, to));
    const coins = await unlessUnrecorded(() => drawCoins(visit, to));
    const body = [
      <DateForm />,
      nodes.warnings,
      coins.warnings,
      (nodes.changes ?? coins.changes) && [<h2>What changed</h2>, <Tiles>{nodes.changes}{coins.changes}</Tiles>],
      <h2>
        <Link to="/network">The network</Link>
      </h2>,
      nodes.figures,
      <h2>
        <Link to="/coins">The coins</Link>
      </h2>,
      coins.figures,
    ];
    return { title: null, date, body };
  },
});

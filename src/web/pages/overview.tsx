import { Cards } from "../widgets/cards.tsx";
import { drawSection } from "../widgets/notices.tsx";
import { Link } from "../widgets/text.tsx";
import { CoinHeadline, withHoldings } from "./coins.tsx";
import { CensusHeadline, censusOf, FacetRanking, PlaceRanking } from "./network.tsx";
import { historyChart } from "./network_trends.tsx";
import { declarePage } from "./page.ts";
import { Holders } from "./rich_list.tsx";

const RICHEST = 5;

export const OVERVIEW_PAGE = declarePage({
  path: "/",
  query: {},
  async draw(visit) {
    const nodes = await drawSection(visit, "census", async () => {
      const census = await censusOf(visit);
      const { chart } = await historyChart(visit, census, {});
      return (
        <>
          <CensusHeadline census={census} />
          <Cards>
            {census.roster.length > 0 && (
              <>
                <PlaceRanking census={census} facet="country" />
                <FacetRanking census={census} facet="client" title="Clients" />
                <FacetRanking census={census} facet="network" title="Networks" />
              </>
            )}
            {chart}
          </Cards>
        </>
      );
    });
    const coins = await withHoldings(visit, { offset: 0, limit: RICHEST }, (holdings) => (
      <>
        <CoinHeadline holdings={holdings} />
        <Cards>
          <Holders holdings={holdings} title="The richest addresses" />
        </Cards>
      </>
    ));
    return {
      title: null,
      body: [
        <h2>
          <Link to="/network">The network</Link>
        </h2>,
        nodes,
        <h2>
          <Link to="/coins">The coins</Link>
        </h2>,
        coins,
      ],
    };
  },
});

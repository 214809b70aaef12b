/** Shows the last census, counted by each dimension, and its trends. */
import type { Child } from "hono/jsx";
import { sum } from "../../base/counts.ts";
import { grouped } from "../../base/text.ts";
import type { CensusTables, Run } from "../../queries/census_tables.ts";
import { type Facet, nameOf } from "../../queries/nodes/names.ts";
import { rosterIndexOf } from "../../queries/nodes/roster_index.ts";
import { NotPublishedError } from "../../queries/parts.ts";
import type { LatestCensus } from "../../queries/published.ts";
import { isFullCount } from "../../queries/record/day_runs.ts";
import { UNKNOWN } from "../../tables/census_past.ts";
import { Card, Cards, Figure, Figures } from "../widgets/cards.tsx";
import { WorldMap } from "../widgets/map.tsx";
import { drawSection, GeoCredit, PartialCountWarning, StalenessWarning, WhenOrHow } from "../widgets/notices.tsx";
import { type Range, SERIES_RANGE } from "../widgets/range.tsx";
import { type Ranked, Ranking, Table } from "../widgets/tables.tsx";
import { count, Link, Time } from "../widgets/text.tsx";
import { type Markup, ROSTER_PATH, type Visit } from "../widgets/visit.ts";
import { failureWords } from "../widgets/words.ts";
import { filterFor, networkTrends } from "./network_trends.tsx";
import { declarePage } from "./page.ts";

const TRAIT_WORDS = {
  "archival": "keep every block",
  "pruned": "are pruned",
  "far-behind": "are over two weeks behind",
  "look-alike": "look like their neighbours in a subnet",
};

export async function censusOf({ published }: Visit): Promise<LatestCensus> {
  return await published.census() ?? Promise.reject(new NotPublishedError("census", "crawl"));
}

function ranked({ roster }: CensusTables, facet: Facet): (Ranked & { value: string })[] {
  return rosterIndexOf(roster).countBy(facet).map((each) => ({ ...each, filter: filterFor(facet, each.value) }));
}

const asOf = (run: Run): Child => (
  <>
    {isFullCount(run) ? "at" : "in the partial sweep of"} <Time value={run.finished_at} />
  </>
);

export function CensusHeadline({ census: { run } }: { census: CensusTables }): Markup {
  const { diversity, chains, by_network = {} } = run.summary;
  const dialled = Object.entries(by_network).filter(([, { dialed }]) => dialed).map(([name]) =>
    nameOf("network", name)
  );
  const hasChains = Object.keys(chains ?? {}).length > 0;
  return (
    <>
      <StalenessWarning of="census" time={run.finished_at} />
      <PartialCountWarning run={run} />
      <Figures>
        <Figure label={<Link to={ROSTER_PATH}>reachable nodes{!isFullCount(run) && ", in a partial sweep"}</Link>}>
          {count(run.reachable)}
        </Figure>
        {hasChains && (
          <Figure label={<Link to={ROSTER_PATH} query={{ chain: "other" }}>of them claim another chain</Link>}>
            {count(chains!.other ?? 0)}
          </Figure>
        )}
        <Figure label="addresses tested">{count(run.tested)}</Figure>
        {diversity && <Figure label="distinct IP addresses">{count(diversity.distinct_ips)}</Figure>}
        {diversity && <Figure label="network groups">{count(diversity.network_groups)}</Figure>}
      </Figures>
      <p class="note">
        As of <Time value={run.finished_at} />
        {dialled.length > 0 && `, on ${dialled.join(", ")}`}
        {run.recheck && ", by a recheck of known nodes"}. A lower bound: a node that accepts no connections is invisible
        to any crawler.
      </p>
    </>
  );
}

/** Shares are of the nodes whose place is known. */
export function PlaceRanking({ census, facet }: { census: CensusTables; facet: "country" | "asn" }): Markup {
  const { run, roster } = census;
  const rows = ranked(census, facet).filter(({ value }) => value !== UNKNOWN);
  const known = sum(rows.map(({ nodes }) => nodes));
  const isMap = facet === "country";
  const card = isMap ? { id: "countries", title: "Countries", wide: true } : { id: "operators", title: "Operators" };
  if (known === 0) {
    return (
      <Card {...card}>
        <p class="empty">
          There is no geo data for these nodes. <WhenOrHow command="geo update" />
        </p>
      </Card>
    );
  }
  const note = (
    <>
      {isMap
        ? "Where the address is registered, which may be a VPN or a data centre."
        : "Whose network the address is in."} Known for {grouped(known)} of {grouped(roster.length)} nodes,{" "}
      {asOf(run)}; shares are of those.{" "}
      {known < roster.length && [<Link to={ROSTER_PATH} query={{ [facet]: UNKNOWN }}>List the others</Link>, ". "]}
      <GeoCredit run={run} />
      {isMap && " Map by Natural Earth."}
    </>
  );
  return (
    <Ranking {...card} rows={rows} whole={known} note={note}>
      {isMap && <WorldMap counts={Object.fromEntries(rows.map(({ value, nodes }) => [value, nodes]))} />}
    </Ranking>
  );
}

export function FacetRanking({ census, facet, title }: { census: CensusTables; facet: Facet; title: string }): Markup {
  const what = facet === "network" ? "How the nodes were reached" : "What the nodes say of themselves";
  const note = <>{what}, {asOf(census.run)}.</>;
  return (
    <Ranking
      id={title.toLowerCase()}
      title={title}
      rows={ranked(census, facet)}
      whole={census.roster.length}
      note={note}
    />
  );
}

function Coverage({ run }: { run: Run }): Markup {
  const { by_network = {}, failures = {}, not_tested = {} } = run.summary;
  const rows = Object.entries(by_network).map(([network, { dialed, candidates, tested, reachable, complete }]) => [
    nameOf("network", network),
    count(candidates),
    count(tested),
    dialed
      ? (
        <>
          <Link to={ROSTER_PATH} query={{ network }}>{count(reachable)}</Link>
          {!complete && " (partial)"}
        </>
      )
      : "not dialled",
  ]);
  const failed = sum(Object.values(failures));
  const untested = sum(Object.values(not_tested));
  const reasons = Object.entries(failures).map(([reason, nodes]) => ({ name: failureWords(reason), nodes }))
    .sort((a, b) => b.nodes - a.nodes);
  const note = (
    <>
      Shares of the {count(failed)} dials that failed, {asOf(run)}.
      {untested > 0 && ` ${count(untested)} of them say nothing about the peer: the crawler could not test it.`}{" "}
      Only the <Link to={ROSTER_PATH} query={{ status: "missing" }}>nodes that have answered before</Link> are listed.
    </>
  );
  return (
    <>
      <Card id="networks" title="Networks" note={<>One node may have an address on several, {asOf(run)}.</>}>
        <Table name="Networks" head={["Network", "#Heard of", "#Tested", "#Reachable"]} rows={rows} />
      </Card>
      <Ranking id="failures" title="Why dials failed" rows={reasons} whole={failed} note={note} />
    </>
  );
}

function Traits({ census }: { census: CensusTables }): Markup {
  const counts = new Map(ranked(census, "trait").map(({ value, nodes }) => [value, nodes]));
  return (
    <Card
      id="traits"
      title="What the count hides"
      note={<>None of these is taken out of the count, {asOf(census.run)}.</>}
    >
      <Figures>
        {Object.entries(TRAIT_WORDS).map(([trait, words]) => (
          <Figure label={<Link to={ROSTER_PATH} query={{ trait }}>{words}</Link>}>
            {count(counts.get(trait) ?? 0)}
          </Figure>
        ))}
      </Figures>
    </Card>
  );
}

export function networkView(visit: Visit, range: Range): Promise<Markup> {
  return drawSection(visit, "census", async () => {
    const census = await censusOf(visit);
    return (
      <>
        <CensusHeadline census={census} />
        <Cards>
          {census.roster.length > 0 && (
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
          <Coverage run={census.run} />
          {await drawSection(visit, "census", () => networkTrends(visit, census, range))}
        </Cards>
      </>
    );
  });
}

export const NETWORK_PAGE = declarePage({
  path: "/network",
  query: SERIES_RANGE,
  draw: async (visit, { query }) => ({ title: "The network", body: await networkView(visit, query) }),
});

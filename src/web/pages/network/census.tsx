/** Draws one run of the census: its headline, and its nodes counted by each dimension. */
import type { Child } from "hono/jsx";
import { sum } from "../../../base/counts.ts";
import { grouped } from "../../../base/text.ts";
import type { Run } from "../../../queries/census_tables.ts";
import { readDayCounts } from "../../../queries/nodes/day_counts.ts";
import { nameOf } from "../../../queries/nodes/names.ts";
import { type Counted, rosterIndexOf } from "../../../queries/nodes/roster_index.ts";
import { NotPublishedError } from "../../../queries/parts.ts";
import type { LatestCensus, Published } from "../../../queries/published.ts";
import { dayOfRun, isFullCount } from "../../../queries/record/day_runs.ts";
import { type Dimension, UNKNOWN } from "../../../tables/census_past.ts";
import { filterFor } from "../../charts/node_charts.tsx";
import { dateOf, endOf } from "../../dates.ts";
import { FieldError, inField } from "../../mistakes.ts";
import { Card, Figure, Figures } from "../../widgets/cards.tsx";
import { WorldMap } from "../../widgets/map.tsx";
import { GeoCredit, PartialCountWarning, StalenessWarning, WhenOrHow } from "../../widgets/notices.tsx";
import { type Ranked, Ranking, Table } from "../../widgets/tables.tsx";
import { count, Link, percent, Time } from "../../widgets/text.tsx";
import { type Markup, type Query, ROSTER_PATH } from "../../widgets/visit.ts";
import { failureWords } from "../../widgets/words.ts";

const TRAIT_WORDS = {
  "archival": "keep every block",
  "pruned": "are pruned",
  "far-behind": "are over two weeks behind",
  "look-alike": "look like their neighbours in a subnet",
};

export interface ShownCensus {
  readonly run: Run;
  /** This is false if the count is partial. */
  readonly complete: boolean;
  /** A census of the past is of this date. `asked` is the visitor's, on which no run may have finished. */
  readonly past?: { readonly date: string; readonly asked: string };
  /** Its nodes can be listed, which those of a day that `--keep-days` has thinned cannot. */
  readonly isListed: boolean;
  readonly total: number;
  /** A dimension that was not measured has no counts. */
  countBy(dimension: Dimension): readonly Counted[];
  /** A trait that was not measured is null. */
  countOf(trait: keyof typeof TRAIT_WORDS): number | null;
}

export async function latestCensus(published: Published): Promise<LatestCensus> {
  return await published.census() ?? Promise.reject(new NotPublishedError("census", "crawl"));
}

/** Reads the last run or, given `to`, the run that shows the last day up to then. */
export async function readShownCensus(published: Published, to: string | undefined): Promise<ShownCensus> {
  const { run, roster } = await latestCensus(published);
  if (to === undefined) {
    const index = rosterIndexOf(roster);
    return {
      run,
      complete: isFullCount(run),
      isListed: true,
      total: roster.length,
      countBy: (dimension) => index.countBy(dimension),
      countOf: (trait) => index.countBy("trait").find(({ value }) => value === trait)?.nodes ?? 0,
    };
  }
  const asked = await inField("to", () => dateOf(published, endOf(to)));
  const days = await published.dayRuns();
  const date = days.findLast(({ day }) => day <= asked)?.day;
  const found = date === undefined ? undefined : await readDayCounts(published, date);
  if (found === undefined) throw new FieldError("to", `No run had finished by ${asked}`, { nearest: days[0]?.day });
  const { storage, far_behind, look_alikes } = found.run.summary.diversity ?? {};
  const traits = { ...storage, "far-behind": far_behind, "look-alike": look_alikes?.nodes };
  return {
    ...found,
    past: { date: found.day, asked },
    isListed: found.run.has_spans === true,
    total: found.run.reachable,
    countBy: (dimension) => found.counts.get(dimension)!,
    countOf: (trait) => traits[trait] ?? null,
  };
}

interface CensusProps {
  readonly census: ShownCensus;
}

function RosterLink({ census, query, children }: CensusProps & { query?: Query; children: Child }): Markup {
  return <Link to={census.isListed ? ROSTER_PATH : undefined} query={query}>{children}</Link>;
}

function ranked({ countBy, isListed }: ShownCensus, dimension: Dimension): (Ranked & Counted)[] {
  return countBy(dimension).map((each) => ({
    ...each,
    filter: isListed ? filterFor(dimension, each.value) : undefined,
  }));
}

const asOf = ({ run, complete }: ShownCensus): Child => (
  <>
    {complete ? "at" : "in the partial sweep of"} <Time value={run.finished_at} />
  </>
);

const scopeOf = ({ run, complete }: ShownCensus): string => `${dayOfRun(run)}${complete ? "" : " partial"}`;

export function CensusWarnings({ census: { run, complete, past } }: CensusProps): Markup {
  return (
    <>
      {past === undefined && <StalenessWarning of="census" time={run.finished_at} />}
      <PartialCountWarning run={run} isFullDayCount={complete} />
    </>
  );
}

export function CensusHeadline({ census }: CensusProps): Markup {
  const { run, complete, past } = census;
  const { diversity, chains = {}, by_network = {} } = run.summary;
  const dialled = Object.entries(by_network).flatMap(([name, { dialed }]) => dialed ? nameOf("network", name) : []);
  const { other = 0 } = chains;
  return (
    <>
      <Figures>
        <Figure label={<RosterLink census={census}>reachable nodes{!complete && ", in a partial sweep"}</RosterLink>}>
          {count(run.reachable)}
        </Figure>
        {Object.keys(chains).length > 0 && (
          <Figure
            label={
              <RosterLink census={census} query={{ chain: "other" }}>
                ({percent(other, run.reachable)}) claim another chain
              </RosterLink>
            }
          >
            {count(other)}
          </Figure>
        )}
        <Figure label="addresses tested">{count(run.tested)}</Figure>
        {diversity && <Figure label="distinct IP addresses">{count(diversity.distinct_ips)}</Figure>}
        {diversity && <Figure label="network groups">{count(diversity.network_groups)}</Figure>}
      </Figures>
      <p class="note">
        {past && past.date !== past.asked && `No run finished on ${past.asked}, so this is the last day before it. `}
        As of <Time value={run.finished_at} />
        {dialled.length > 0 && `, on ${dialled.join(", ")}`}
        {run.recheck && ", by a recheck of known nodes"}. A lower bound: a node that accepts no connections is invisible
        to any crawler.
      </p>
    </>
  );
}

/** Shares are of the nodes whose place is known. */
export function PlaceRanking({ census, facet }: CensusProps & { facet: "country" | "asn" }): Markup {
  const { run, total, isListed } = census;
  const rows = ranked(census, facet).filter(({ value }) => value !== UNKNOWN);
  const known = sum(rows.map(({ nodes }) => nodes));
  const isMap = facet === "country";
  const card = isMap ? { id: "countries", title: "Countries", wide: true } : { id: "operators", title: "Operators" };
  if (known === 0) {
    return (
      <Card {...card}>
        <p class="empty">
          There is no geo data for these nodes. {isListed && <WhenOrHow command="geo update" />}
        </p>
      </Card>
    );
  }
  const note = (
    <>
      {isMap
        ? "Where the address is registered, which may be a VPN or a data centre."
        : "Whose network the address is in."} Known for {grouped(known)} of {grouped(total)} nodes,{" "}
      {asOf(census)}; shares are of those.{" "}
      {known < total && isListed && [<Link to={ROSTER_PATH} query={{ [facet]: UNKNOWN }}>List the others</Link>, ". "]}
      <GeoCredit run={run} />
      {isMap && " Map by Natural Earth."}
    </>
  );
  const counts = Object.fromEntries(rows.map(({ value, nodes }) => [value, nodes]));
  return (
    <Ranking {...card} scope={scopeOf(census)} rows={rows} whole={known} note={note}>
      {isMap && <WorldMap counts={counts} hasLinks={isListed} />}
    </Ranking>
  );
}

export function FacetRanking({ census, facet, title }: CensusProps & { facet: Dimension; title: string }): Markup {
  const what = facet === "network" ? "How the nodes were reached" : "What the nodes say of themselves";
  return (
    <Ranking
      id={title.toLowerCase()}
      title={title}
      scope={scopeOf(census)}
      rows={ranked(census, facet)}
      whole={census.total}
      empty="This was not measured on that day."
      note={<>{what}, {asOf(census)}.</>}
    />
  );
}

export function Coverage({ census }: CensusProps): Markup {
  const { run, past } = census;
  const { by_network = {}, failures = {}, not_tested = {} } = run.summary;
  const rows = Object.entries(by_network).map(([network, { dialed, candidates, tested, reachable, complete }]) => [
    nameOf("network", network),
    count(candidates),
    count(tested),
    dialed
      ? (
        <>
          <RosterLink census={census} query={{ network }}>{count(reachable)}</RosterLink>{" "}
          ({percent(reachable, run.reachable)}
          {!complete && ", partial"})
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
      Shares of the {count(failed)} dials that failed, {asOf(census)}.
      {untested > 0 && ` ${count(untested)} of them say nothing about the peer: the crawler could not test it.`}
      {past === undefined && (
        <>
          {" Only the "}
          <Link to={ROSTER_PATH} query={{ status: "missing" }}>nodes that have answered before</Link> are listed.
        </>
      )}
    </>
  );
  return (
    <>
      <Card id="networks" title="Networks" note={<>One node may have an address on several, {asOf(census)}.</>}>
        <Table name="Networks" head={["Network", "#Heard of", "#Tested", "#Reachable"]} rows={rows} />
      </Card>
      <Ranking
        id="failures"
        title="Why dials failed"
        scope={scopeOf(census)}
        rows={reasons}
        whole={failed}
        note={note}
      />
    </>
  );
}

export function Traits({ census }: CensusProps): Markup {
  const figures = Object.entries(TRAIT_WORDS).map(([trait, words]) => {
    const nodes = census.countOf(trait as keyof typeof TRAIT_WORDS);
    const label = `(${percent(nodes, census.total)}) ${words}`;
    // A past list of nodes has no heights.
    const isListed = census.past === undefined || trait !== "far-behind";
    return (
      <Figure label={isListed ? <RosterLink census={census} query={{ trait }}>{label}</RosterLink> : label}>
        {count(nodes)}
      </Figure>
    );
  });
  return (
    <Card id="traits" title="What the count hides" note={<>None of these is taken out of the count, {asOf(census)}.</>}>
      <Figures>{figures}</Figures>
    </Card>
  );
}

/** Shows the list of nodes, with its search, filters and pages. */
import type { Child } from "hono/jsx";
import { integer } from "../../../base/options.ts";
import { formatEndpoint } from "../../../bitcoin/p2p/endpoint.ts";
import { type Facet, nameOf } from "../../../queries/nodes/names.ts";
import { findNodes, type Roster, ROSTER_FILTERS, type RosterRequest } from "../../../queries/nodes/roster.ts";
import { operatorOf } from "../../../queries/nodes/roster_index.ts";
import type { PastNodeRow, Published } from "../../../queries/published.ts";
import { dayOfRun } from "../../../queries/record/day_runs.ts";
import { endOf, nearestRosterDate, today } from "../../dates.ts";
import { inField } from "../../mistakes.ts";
import { Card } from "../../widgets/cards.tsx";
import { Message } from "../../widgets/commands.tsx";
import { DateField, Field, Form, Select, ShowButton } from "../../widgets/forms.tsx";
import { drawSection, GeoCredit, PartialCountWarning, StalenessWarning } from "../../widgets/notices.tsx";
import { NumberedPages } from "../../widgets/pagers.tsx";
import { Table } from "../../widgets/tables.tsx";
import { Copyable, count, DASH, Link, percent, QueryLink, Time } from "../../widgets/text.tsx";
import { type Markup, nodePath, type Query, ROSTER_PATH, useVisit } from "../../widgets/visit.ts";
import { declarePage } from "../page.ts";
import { OrBlock, SearchHelp } from "../../search/help.tsx";

const PAGE_SIZE = 50;
const LIST_ID = "roster";
export const ROSTER_HEAD = ["Address", "User agent", "#Height", "Country", "Operator"];
/** The list names each filter that it has, with the facet that gives its value a name. */
const FILTERS: Readonly<Record<string, readonly [Facet | undefined, words: string]>> = {
  search: [undefined, "Search"],
  network: ["network", "Network"],
  client: ["client", "Client"],
  version: ["client_version", "Version"],
  release: ["release", "Release"],
  tag: ["tag", "Tag"],
  storage: ["storage", "Storage"],
  country: ["country", "Country"],
  asn: ["asn", "Operator"],
  service: ["service", "Service"],
  chain: ["chain", "Chain"],
  trait: ["trait", "Kind"],
};
const STATUSES = { "": "Reachable", "missing": "Down" };
const ORDERS = {
  "": "Address",
  "user_agent": "User agent",
  "-height": "Highest block",
  "height": "Lowest block",
  "country": "Country",
  "asn": "Operator",
  "latency_ms": "Fastest",
  "-seen_at": "Last seen",
};

/** A click on a cell narrows the list that it is in. */
function narrowing(filter: Query, words: Child): Child {
  return (
    <bdi>
      <QueryLink query={{ ...filter, page: undefined }} target={LIST_ID}>{words}</QueryLink>
    </bdi>
  );
}

function cellsOf(node: PastNodeRow): Child[] {
  const address = formatEndpoint(node);
  const { country, asn } = node;
  return [
    <Copyable text={address} to={nodePath(address)} />,
    <bdi>{node.user_agent}</bdi>,
    count(node.height),
    country === null ? DASH : narrowing({ country }, nameOf("country", country)),
    asn === null ? DASH : narrowing({ asn }, operatorOf(node)),
    <Time value={node.seen_at} />,
  ];
}

function Controls(): Markup {
  const { query, mistake } = useVisit();
  const active = Object.entries(FILTERS).filter(([name]) => query[name] !== undefined);
  return (
    <>
      <Form sets={["search", "status", "sort", "at"]} label="Filter the nodes" method="post">
        <Field name="search" label="Find" />
        <Select name="status" label="Nodes" choices={STATUSES} />
        <Select name="sort" label="Order" choices={ORDERS} />
        <DateField />
        <ShowButton />
      </Form>
      {active.length > 0 && (
        <ul class="filters">
          {active.map(([name, [facet, words]]) => (
            <li>
              {words}: <bdi>{facet ? nameOf(facet, String(query[name])) : query[name]}</bdi>{" "}
              <QueryLink query={{ [name]: undefined, page: undefined }}>remove</QueryLink>
            </li>
          ))}
        </ul>
      )}
      {mistake?.field === "search" && <SearchHelp />}
    </>
  );
}

interface ListProps {
  readonly roster: Roster;
  readonly filters: RosterRequest;
  readonly page: number;
  /** This many nodes that are down match the search too. */
  readonly missed: number;
}

function NodeList({ roster: { run, note: whyNone, total, nodes }, filters, page, missed }: ListProps): Markup {
  const { query } = useVisit();
  const isMissing = filters.status === "missing";
  const isPast = filters.at !== undefined;
  const title = isMissing ? "Nodes that are down" : isPast ? "Nodes that were reachable then" : "Reachable nodes";
  const note = (
    <>
      {isMissing ? "They answered in the last 30 days, and had failed their last test as of" : "They answered in"}{" "}
      the run that finished at <Time value={run.finished_at} />. {isPast && "Heights are not kept for past runs. "}
      {run.located > 0 && <GeoCredit run={run} />}
    </>
  );
  const more = [
    !isMissing && total < run.reachable && <span>{percent(total, run.reachable)} of all {count(run.reachable)}</span>,
    missed > 0 && (
      <QueryLink query={{ status: "missing", page: undefined }}>{count(missed)} more that are down</QueryLink>
    ),
  ];
  const file = <Link to="/v1/nodes" query={{ ...query, page: undefined, format: "csv" }}>CSV</Link>;
  const head = isMissing ? [...ROSTER_HEAD, "Last seen"] : ROSTER_HEAD;
  return (
    <Card id={LIST_ID} title={title} note={note} files={total > 0 && file}>
      {total === 0
        ? <p class="empty">No node matches. {whyNone && <Message>{whyNone}</Message>} {more[1]}</p>
        : (
          <NumberedPages page={page} size={PAGE_SIZE} total={total} target={LIST_ID} more={more}>
            {nodes.length === 0
              ? <p class="empty">The list ends before this page.</p>
              : <Table name={title} head={head} rows={nodes.map(cellsOf)} />}
          </NumberedPages>
        )}
    </Card>
  );
}

/** Finds a page of nodes. If the date has no list, the error names the nearest that has. */
export function findPageOfNodes(published: Published, request: RosterRequest): Promise<Roster> {
  const { at, status, trait } = request;
  if (at === undefined) return findNodes(published, request);
  const isOnlyForNow = status === "missing" || trait === "far-behind";
  return inField(
    "at",
    () => findNodes(published, request),
    () => isOnlyForNow ? today() : nearestRosterDate(published, endOf(at)),
  );
}

export const ROSTER_PAGE = declarePage({
  path: ROSTER_PATH,
  query: { ...ROSTER_FILTERS, page: integer("from 1", { min: 1, max: 1_000_000, fallback: 1 }) },
  drawForms: () => ({ title: "Nodes", body: <Controls /> }),
  async draw(visit, { query: { page, ...filters } }) {
    const { published } = visit;
    const isPast = filters.at !== undefined;
    let date: string | undefined;
    const body = await drawSection(visit, "census", async () => {
      const request = { ...filters, limit: PAGE_SIZE };
      const roster = await findPageOfNodes(published, { ...request, offset: (page - 1) * PAGE_SIZE });
      if (isPast) date = dayOfRun(roster.run);
      const missed = filters.status === "missing" || isPast || filters.search === undefined
        ? 0
        : (await findNodes(published, { ...request, status: "missing" })).total;
      return [
        !isPast && <StalenessWarning of="census" time={roster.finished_at} />,
        <PartialCountWarning run={roster.run} isFullDayCount={roster.complete} />,
        <OrBlock search={filters.search} />,
        <NodeList roster={roster} filters={filters} page={page} missed={missed} />,
      ];
    });
    return { title: "Nodes", date, body: [<Controls />, body] };
  },
});

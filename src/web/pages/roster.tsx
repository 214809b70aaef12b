/** Shows the list of nodes, with its search, filters and pages. */
import type { Child } from "hono/jsx";
import { integer } from "../../base/options.ts";
import { formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import { refuseYearOrHeight } from "../../queries/moments.ts";
import { type Facet, nameOf } from "../../queries/nodes/names.ts";
import { findNodes, ROSTER_FILTERS } from "../../queries/nodes/roster.ts";
import { operatorOf } from "../../queries/nodes/roster_index.ts";
import type { PastNodeRow } from "../../queries/published.ts";
import { Card } from "../widgets/cards.tsx";
import { drawSection, GeoCredit, PartialCountWarning, StalenessWarning } from "../widgets/notices.tsx";
import { Field, Form, Pager, Select, Table } from "../widgets/tables.tsx";
import { Copyable, count, DASH, Link, QueryLink, Time } from "../widgets/text.tsx";
import { type Markup, nodePath, ROSTER_PATH, useVisit } from "../widgets/visit.ts";
import { declarePage } from "./page.ts";

const PAGE_SIZE = 50;
export const ROSTER_HEAD = ["Address", "User agent", "#Height", "Country", "Operator"];
const FILTERS: Readonly<Record<string, readonly [Facet, words: string]>> = {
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

function cellsOf(node: PastNodeRow): Child[] {
  const address = formatEndpoint(node);
  const { country, asn } = node;
  return [
    <Copyable text={address} to={nodePath(address)} />,
    <bdi>{node.user_agent}</bdi>,
    count(node.height),
    country === null ? DASH : <Link to={ROSTER_PATH} query={{ country }}>{nameOf("country", country)}</Link>,
    asn === null ? DASH : (
      <bdi>
        <Link to={ROSTER_PATH} query={{ asn }}>{operatorOf(node)}</Link>
      </bdi>
    ),
    <Time value={node.seen_at} />,
  ];
}

function Controls(): Markup {
  const { query } = useVisit();
  const active = Object.entries(FILTERS).filter(([name]) => query[name] !== undefined);
  return (
    <>
      <Form sets={["search", "status", "sort", "at", "page"]} label="Filter the nodes" method="post">
        <Field name="search" label="Find" hint="Knots 29 Germany" words />
        <Select name="status" label="Nodes" choices={STATUSES} />
        <Select name="sort" label="Order" choices={ORDERS} />
        <Field name="at" label="As of" hint="YYYY-MM-DD" />
        <button type="submit">Show</button>
      </Form>
      {active.length > 0 && (
        <ul class="filters">
          {active.map(([name, [facet, words]]) => (
            <li>
              {words}: <bdi>{nameOf(facet, String(query[name]))}</bdi>{" "}
              <QueryLink query={{ [name]: undefined, page: undefined }}>remove</QueryLink>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}

export const ROSTER_PAGE = declarePage({
  path: ROSTER_PATH,
  query: { ...ROSTER_FILTERS, page: integer("from 1", { min: 1, max: 1_000_000, fallback: 1 }) },
  draw: async (visit, { query: { page, ...filters } }) => ({
    title: "Nodes",
    body: await drawSection(visit, "census", async () => {
      refuseYearOrHeight(filters.at);
      const request = { ...filters, limit: PAGE_SIZE };
      const { published } = visit;
      const { run, complete, note: unknownValue, total, nodes } = await findNodes(published, {
        ...request,
        offset: (page - 1) * PAGE_SIZE,
      });
      const isMissing = filters.status === "missing";
      const isPast = filters.at !== undefined;
      const missed = isMissing || isPast || filters.search === undefined
        ? 0
        : (await findNodes(published, { ...request, status: "missing" })).total;
      const title = isMissing ? "Nodes that are down" : isPast ? "Nodes that were reachable then" : "Reachable nodes";
      const note = (
        <>
          {isMissing ? "They answered in the last 30 days, and had failed their last test as of" : "They answered in"}
          {" "}
          the run that finished at <Time value={run.finished_at} />. {isPast && "Heights are not kept for past runs. "}
          {run.located > 0 && <GeoCredit run={run} />}
        </>
      );
      return (
        <>
          {!isPast && <StalenessWarning of="census" time={run.finished_at} />}
          <PartialCountWarning run={run} isFullDayCount={complete} />
          <Controls />
          <Card id="roster" title={title} note={note}>
            {nodes.length === 0
              ? (
                <p class="empty">
                  {total === 0
                    ? `No node matches.${unknownValue ? ` ${unknownValue}.` : ""}`
                    : "The list ends before this page."}
                </p>
              )
              : (
                <Table
                  name={title}
                  head={isMissing ? [...ROSTER_HEAD, "Last seen"] : ROSTER_HEAD}
                  rows={nodes.map(cellsOf)}
                />
              )}
            {total > 0 && <Pager page={page} size={PAGE_SIZE} total={total} />}
            {missed > 0 && (
              <p>
                <QueryLink query={{ status: "missing", page: undefined }}>
                  {count(missed)} more that are down
                </QueryLink>
              </p>
            )}
          </Card>
        </>
      );
    }),
  }),
});

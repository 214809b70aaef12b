/** Shows what one node claims, its uptime and its timeline. */
import type { Child } from "hono/jsx";
import { DAY_MS } from "../../../base/days.ts";
import { duration } from "../../../base/text.ts";
import { formatEndpoint } from "../../../bitcoin/p2p/endpoint.ts";
import { serviceBits } from "../../../bitcoin/p2p/services.ts";
import { type Facet, nameOf } from "../../../queries/nodes/names.ts";
import { type NodeHistory, parseNodeAddress, readNode } from "../../../queries/nodes/node.ts";
import { nodeOfSpan, NotRecordedError } from "../../../queries/nodes/past_roster.ts";
import { operatorOf } from "../../../queries/nodes/roster_index.ts";
import { parsePeriod, PERIOD } from "../../../queries/series/periods.ts";
import { filterFor } from "../../charts/node_charts.tsx";
import { FieldError, inField } from "../../mistakes.ts";
import { Card, Cards, Facts, Figure, Figures } from "../../widgets/cards.tsx";
import { DateField, Field, Form, ShowButton } from "../../widgets/forms.tsx";
import { drawSection, GeoCredit, StalenessWarning } from "../../widgets/notices.tsx";
import { Table } from "../../widgets/tables.tsx";
import { Copyable, count, DASH, Link, minuteOf, percent, Time } from "../../widgets/text.tsx";
import { type Markup, ROSTER_PATH } from "../../widgets/visit.ts";
import { failureWords } from "../../widgets/words.ts";
import { declarePage, type PageContent } from "../page.ts";

/** A table shows this many rows, and its CSV file has all of them. */
const ROWS_MAX = 30;
const STATES = { "up": "Up", "down": "Down", "not tested": "Not tested" };
const WINDOWS = { "1d": "a day", "7d": "a week", "30d": "30 days" } as const;
const classOf = (state: string): string => state.replace(" ", "-");

function rosterLink(facet: Facet, value: string | null | undefined, words?: string | null): Child {
  return value
    ? (
      <bdi>
        <Link to={ROSTER_PATH} query={filterFor(facet, value)}>{words ?? nameOf(facet, value)}</Link>
      </bdi>
    )
    : null;
}

interface HistoryProps {
  readonly history: NodeHistory;
  /** A page of the past has this date. */
  readonly date?: string;
}

/** In the past, a node's claims are those of its last span, and nothing that a later test found is shown. */
function NodeFacts({ history, date }: HistoryProps): Markup {
  const span = history.spans.at(-1);
  if (date !== undefined && span === undefined) return <p class="empty">It did not answer in this period.</p>;
  const node = date === undefined ? history.node : nodeOfSpan({ ...history.node, ...span! }, span!.first_seen);
  const { failure, last_seen, last_tested }: Partial<NodeHistory> = date === undefined ? history : {};
  const { asn, as_name, height, latency_ms, fork_height } = node;
  return (
    <Facts
      pairs={[
        ["User agent", <bdi>{node.user_agent}</bdi>],
        ["Client", rosterLink("client", node.client)],
        ["Protocol", node.protocol_version],
        [
          "Services",
          serviceBits(node.services).map((bit, index) => [index > 0 && ", ", rosterLink("service", String(bit))]),
        ],
        ["Height", height === null ? null : count(height)],
        ["Chain", rosterLink("chain", node.chain)],
        ["Last block in common", fork_height === null ? null : count(fork_height)],
        ["Network", rosterLink("network", node.network)],
        ["Country", rosterLink("country", node.country)],
        ["Operator", rosterLink("asn", asn?.toString(), operatorOf({ asn, as_name }))],
        ["Time to greet", latency_ms === null ? null : `${count(latency_ms)} ms`],
        ["First seen", <Time value={history.first_seen} />],
        ["Last seen", last_seen && <Time value={last_seen} />],
        ["Last tested", last_tested && <Time value={last_tested} />],
        ["Last test", failure && failureWords(failure)],
      ]}
    />
  );
}

const newest = <Row,>(rows: readonly Row[]): Row[] => rows.slice(-ROWS_MAX).reverse();
const cutNote = ({ length }: readonly unknown[]): string =>
  length > ROWS_MAX ? ` The table has the last ${ROWS_MAX} of ${count(length)}, and the CSV all.` : "";

function scopeOf({ address, timeline }: NodeHistory): string {
  return `of ${address} ${timeline[0]!.from.slice(0, 10)} to ${timeline.at(-1)!.to.slice(0, 10)}`;
}

function Timeline({ history }: HistoryProps): Markup {
  const { timeline, uptime } = history;
  const first = timeline[0]!.from;
  const last = timeline.at(-1)!.to;
  const xOf = (time: string): string =>
    (1000 * (Date.parse(time) - Date.parse(first)) / (Date.parse(last) - Date.parse(first))).toFixed(1);
  const pathOf = (wanted: string): string =>
    timeline.map(({ from, to, state }) =>
      state === wanted ? `M${xOf(from)} 10V${state === "up" ? 0 : 5}H${xOf(to)}V10Z` : ""
    ).join("");
  const rows = newest(timeline).map(({ from, to, state }) => [
    STATES[state],
    <Time value={from} />,
    <Time value={to} />,
    duration((Date.parse(to) - Date.parse(from)) / 1000),
  ]);
  const note = `A test's result stands until the next test, unless that comes late. ${
    uptime.period.share === null
      ? "It was not tested in this period."
      : `It was up for ${percent(uptime.period.share)} of the ${duration(uptime.period.tested_s)} that were tested.`
  }${cutNote(timeline)}`;
  return (
    <Card
      id="timeline"
      title="Timeline"
      scope={scopeOf(history)}
      wide
      note={note}
      csv={() => [["from", "to", "state"], ...timeline.map(({ from, to, state }) => [from, to, state])]}
    >
      <svg
        class="timeline not-tested"
        viewBox="0 0 1000 10"
        preserveAspectRatio="none"
        role="img"
        aria-label="When it was up and down. Its table follows"
      >
        {["up", "down"].map((state) => <path class={state} d={pathOf(state)} />)}
      </svg>
      <div class="ends">
        <span>{minuteOf(first)}</span>
        <span>{minuteOf(last)}</span>
      </div>
      <ul class="legend">
        {Object.entries(STATES).map(([state, words]) => (
          <li>
            <i class={classOf(state)} />
            {words}
          </li>
        ))}
      </ul>
      <details>
        <summary>As a table</summary>
        <Table name="Timeline" head={["State", "From", "To", "#For"]} rows={rows} />
      </details>
    </Card>
  );
}

function Spans({ history }: HistoryProps): Markup {
  const { spans } = history;
  const rows = newest(spans).map((span) => [
    <Time value={span.first_seen} />,
    span.last_seen === null ? "The last run" : <Time value={span.last_seen} />,
    <bdi>{span.user_agent}</bdi>,
    span.chain === null ? DASH : nameOf("chain", span.chain),
    <bdi>{[span.country && nameOf("country", span.country), operatorOf(span)].filter(Boolean).join(", ") || DASH}</bdi>,
  ]);
  const note = `Each row is a stretch of runs in which it answered and did not change.${cutNote(spans)}`;
  return (
    <Card
      id="spans"
      title="What it ran"
      scope={scopeOf(history)}
      wide
      note={note}
      csv={() => [Object.keys(spans[0]!), ...spans.map((span) => Object.values(span))]}
    >
      <Table name="What it ran" head={["From", "To", "User agent", "Chain", "Place"]} rows={rows} />
    </Card>
  );
}

function Controls(): Markup {
  return (
    <Form sets={["from", "to"]} label="Date of the page">
      <Field name="from" label="Timeline from" />
      <DateField />
      <ShowButton />
    </Form>
  );
}

function Uptimes({ history: { status, as_of, uptime, timeline }, date }: HistoryProps): Markup {
  const state = date === undefined ? status : timeline.at(-1)!.state;
  const when = date === undefined ? ["in the run of ", <Time value={as_of} />] : `at the end of ${date}`;
  return (
    <Figures>
      <Figure label={when} state={classOf(state)}>{STATES[state]}</Figure>
      {Object.entries(WINDOWS).map(([name, words]) => {
        const { share, tested_s } = uptime[name as keyof typeof WINDOWS];
        const tested = share === null ? "not tested" : `${duration(tested_s)} tested`;
        return <Figure label={`uptime in ${words}; ${tested}`}>{percent(share)}</Figure>;
      })}
    </Figures>
  );
}

/** A node that no crawl has reached is a mistake in the search, and not in the period. */
function blameSearch(cause: unknown): never {
  throw cause instanceof NotRecordedError ? new FieldError("q", cause.message, { cause }) : cause;
}

function headOf(address: string): Omit<PageContent, "body"> {
  return { title: `Node ${address}`, heading: ["Node ", <Copyable text={address} />] };
}

export const NODE_PAGE = declarePage({
  path: "/node/{node}",
  query: PERIOD,
  drawForms: (subject, { network }) => ({
    ...headOf(formatEndpoint(parseNodeAddress(subject, network))),
    body: <Controls />,
  }),
  async draw(visit, { subject, query, services: { limits } }) {
    const { published, network } = visit;
    const endpoint = await inField("q", () => parseNodeAddress(subject, network));
    const date = await inField("to", () => query.to && parsePeriod(query.to, "to").last);
    const body = await drawSection(visit, "census", async () => {
      // A page of the past counts its uptimes back from its own date.
      const endMs = date === undefined ? Date.now() : Date.parse(date) + DAY_MS;
      const history = await inField(
        "from",
        () => readNode(published, endpoint, { ...query, limits }, endMs).catch(blameSearch),
      );
      const { node, spans, as_of } = history;
      const hasPlace = [node, ...spans].some(({ country, asn }) => (country ?? asn) !== null);
      const note = [
        "What it said of itself when it last answered. ",
        hasPlace && <GeoCredit run={(await published.census())!.run} />,
      ];
      return (
        <>
          {date === undefined && <StalenessWarning of="census" time={as_of} />}
          <Uptimes history={history} date={date} />
          <Cards>
            <Timeline history={history} />
            <Card id="facts" title="Details" wide note={note}>
              <NodeFacts history={history} date={date} />
            </Card>
            {spans.length > 0 && <Spans history={history} />}
          </Cards>
        </>
      );
    });
    return { ...headOf(formatEndpoint(endpoint)), date, body: [<Controls />, body] };
  },
});

/** Lists the nodes that pass some filters, in the last run or at a past moment. */
import * as z from "zod";
import { UsageError } from "../../base/errors.ts";
import { choice, integer, must, type Option, text, type Values } from "../../base/options.ts";
import { grouped } from "../../base/text.ts";
import { PEER_NETWORKS } from "../../bitcoin/p2p/endpoint.ts";
import { type Dimension, UNKNOWN } from "../../tables/census_past.ts";
import type { Run } from "../census_tables.ts";
import { AT, parseMoment } from "../moments.ts";
import { CursorExpiredError, DEFAULT_PAGE_SIZE, PAGE_POSITION, pageOf, PAGING_WITH_OFFSET } from "../paging.ts";
import { NotPublishedError } from "../parts.ts";
import type { PastNodeRow, Published, StoredRoster } from "../published.ts";
import { declareQuestion } from "../question.ts";
import { isFullCount } from "../record/day_runs.ts";
import { STORAGES, TRAITS } from "../record/traits.ts";
import { listOf, namedObject, TIME } from "../schemas.ts";
import { sortedBy, sortOption } from "../sorting.ts";
import { addressOrderOf } from "./address_order.ts";
import { type Facet, FACETS, knownNames } from "./names.ts";
import { NotRecordedError, readPastRoster } from "./past_roster.ts";
import { rosterIndexOf, tagOf } from "./roster_index.ts";
import { NODE_ROW, RUN, UNKNOWN_VALUE_NOTE } from "./schemas.ts";
import { matcherOf, noGeoDataNote, type Search } from "./search.ts";
import { noteUnknownValues } from "./unknown_values.ts";

export const GEO_CREDIT = "IP Geolocation by DB-IP";
export const STATUSES = ["up", "missing"] as const;
/** These columns change from run to run, so a past roster has none of them. */
const PER_RUN_COLUMNS = ["height", "latency_ms", "seen_at"];

export const ROSTER_FILTERS = {
  search: text("words", "names such as Knots 29 Germany; other words match part of the address, agent or operator"),
  peerNetwork: choice(PEER_NETWORKS, "how the node is reached", { parameter: "network" }),
  client: text("name", "a client, such as Knots"),
  version: text("name", "a client's major version, such as Knots 29"),
  release: text("name", "a client's release, such as Core 30.1"),
  tag: text("name", "a campaign that its agent names, such as BIP110"),
  storage: choice(STORAGES, "which blocks it serves"),
  country: text("code", "a country, such as DE", {
    check: must("a two-letter code", (value) => /^([a-z]{2}|unknown)$/i.test(value)),
  }),
  asn: text("n", "its operator's number", {
    check: must("a whole number", (value) => /^((AS)?\d{1,10}|unknown)$/i.test(value)),
  }) as Option<string | number | undefined>,
  service: integer("the number of a service bit that it sets", { max: 63 }),
  chain: choice(["same", "behind", "other", UNKNOWN], "the chain that it claims"),
  trait: choice(TRAITS, "a kind that the summary's diversity counts"),
  status: choice(STATUSES, "a missing node answered in the last 30 days, and failed its last test"),
  at: AT,
  sort: sortOption(["host", "user_agent", "country", "asn", ...PER_RUN_COLUMNS]),
};
const INPUT = { ...ROSTER_FILTERS, ...PAGING_WITH_OFFSET };
export type RosterRequest = Partial<Values<typeof INPUT>>;

const OUTPUT = namedObject("Roster", {
  run_id: z.string(),
  finished_at: TIME,
  complete: z.boolean().describe("false if the count is partial"),
  note: UNKNOWN_VALUE_NOTE,
  ...PAGE_POSITION,
  nodes: listOf(namedObject("RosterNode", NODE_ROW)),
  attribution: z.string().optional().describe("the credit that the licence of the geo data asks for"),
  run: RUN,
}, { run: null });
export type Roster = z.infer<typeof OUTPUT>;

function filtersIn(request: RosterRequest): [Facet, string][] {
  const byFacet = { ...request, network: request.peerNetwork, client_version: request.version };
  return FACETS.filter((facet) => byFacet[facet] !== undefined).map((facet) => [facet, String(byFacet[facet])]);
}

function searchOf(request: RosterRequest): Search {
  const tags = filtersIn(request).map(([facet, value]) => tagOf(facet, value));
  return { search: request.search ?? "", tags, known: knownNames() };
}

/** Returns the nodes that match, in the order that is asked for, and otherwise in that of their addresses. */
function listed(roster: readonly PastNodeRow[], request: RosterRequest): readonly PastNodeRow[] {
  const { search, sort } = request;
  let order = addressOrderOf(roster);
  if (search !== undefined || filtersIn(request).length > 0) {
    const { facts, nodes } = rosterIndexOf(roster);
    const matches = matcherOf(facts, searchOf(request));
    order = order.filter((index) => matches(nodes[index]!));
  }
  const rows = order.map((index) => roster[index]!);
  return sort === "-host" ? rows.reverse() : sort === "host" ? rows : sortedBy(rows, sort);
}

async function noteOnNoMatch(
  published: Published,
  roster: readonly PastNodeRow[],
  request: RosterRequest,
): Promise<string | undefined> {
  const dimensions = filtersIn(request).filter((filter): filter is [Dimension, string] => filter[0] !== "trait");
  return noGeoDataNote(rosterIndexOf(roster).facts, searchOf(request)) ??
    await noteUnknownValues(published, dimensions, roster);
}

const anchorOfRun = ({ finished_at }: Run): string => `${Date.parse(finished_at)}-0`;

/** Reads the roster that is asked for or, if a cursor began on an earlier run, that run's. */
async function readRoster(
  published: Published,
  { status, at, sort }: RosterRequest,
  anchor: string | undefined,
): Promise<StoredRoster> {
  if (status === "missing") return await published.missingNodes();
  if (at !== undefined && anchor === undefined) return await readPastRoster(published, parseMoment(String(at)));
  const census = await published.census();
  if (census === undefined) throw new NotPublishedError("census", "crawl");
  if (anchor === undefined || at === undefined && anchor === anchorOfRun(census.run)) return census;
  if (at === undefined && PER_RUN_COLUMNS.some((name) => sort?.endsWith(name))) throw new CursorExpiredError();
  return await readPastRoster(published, { timeMs: parseInt(anchor) }).catch((error) => {
    throw error instanceof NotRecordedError ? new CursorExpiredError() : error;
  });
}

function attributionOf({ located, summary }: Run): string | undefined {
  const ipinfo = summary.uses_ipinfo ? ", and data from IPinfo (https://ipinfo.io)" : "";
  return located > 0 ? `${GEO_CREDIT} (https://db-ip.com)${ipinfo}` : undefined;
}

export async function findNodes(published: Published, request: RosterRequest): Promise<Roster> {
  const { status = "up", at, trait, cursor } = request;
  if (status === "missing" && at !== undefined) throw new UsageError("A past roster has only the nodes that were up");
  if (trait === "far-behind" && at !== undefined) {
    throw new UsageError("A past roster has no heights, so it cannot tell which nodes were far behind");
  }
  const list = await published.listForCursor(at === undefined ? status : "past", cursor, async (anchor) => {
    const { run, roster, complete = isFullCount(run) } = await readRoster(published, request, anchor);
    return { run, complete, anchor: anchorOfRun(run), items: roster };
  });
  const { run, complete } = list;
  const { items, ...position } = pageOf({ ...list, items: listed(list.items, request) }, request);
  const note = position.total === 0 ? await noteOnNoMatch(published, list.items, request) : undefined;
  const attribution = attributionOf(run);
  return {
    run_id: run.run_id,
    finished_at: run.finished_at,
    complete,
    ...note !== undefined && { note },
    ...position,
    nodes: items,
    ...attribution !== undefined && { attribution },
    run,
  };
}

export const NODES = declareQuestion({
  summary: "the nodes that answered in the last run, or in an earlier one",
  command: { usage: "nodes", examples: ["--client Knots --country DE", "--at 2026-03-01 --format csv"] },
  route: {
    id: "listNodes",
    path: "/v1/nodes",
    group: "Nodes",
    keys: "snake_case",
    cost: "large",
    pageSize: DEFAULT_PAGE_SIZE,
  },
  usesGeo: true,
  input: INPUT,
  output: OUTPUT,
  display: {
    rows: ({ nodes, finished_at, complete }) =>
      nodes.map((node) => ({ ...node, run_finished_at: finished_at, run_complete: complete })),
    columns: ["host", "port", "user_agent", "height", "country", "asn"],
    notes: ({ total, complete, finished_at, note, attribution }) => [
      `Nodes that match: ${grouped(total)}, as of the ${complete ? "complete" : "partial"} run of ${finished_at}`,
      note,
      attribution,
    ],
  },
  answer: ({ published }, input) => findNodes(published, input),
});

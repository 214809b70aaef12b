/** The routes about nodes. */
import * as z from "zod";
import { PEER_NETWORKS } from "../../bitcoin/p2p/endpoint.ts";
import { parseNodeAddress, readNode } from "../../queries/nodes/node.ts";
import { findNodes, ROSTER_SORTS, type RosterRequest, STATUSES } from "../../queries/nodes/roster.ts";
import { NODES_SEEN } from "../../tables/census.ts";
import { NODES_SPANS, UNKNOWN } from "../../tables/census_past.ts";
import { STORAGES, TRAITS } from "../../queries/record/traits.ts";
import { AT, choice, integer, PAGING, PERIOD, text, type Values } from "../parameters.ts";
import { inCamelCase } from "./camel_case.ts";
import { declareRoute, NEXT_CURSOR, type Route, shapeOf, TIME, WHOLE } from "./route.ts";

export const GEO_CREDIT = "IP Geolocation by DB-IP";

export const UNKNOWN_VALUE_NOTE = z.string().optional().describe(
  "names a filter's value that no node has had, and the nearest",
);

export const ROSTER_FILTERS = {
  search: text("names as the pages show them, such as `Knots 29 Germany`; other words match as `q` does"),
  network: choice("how it is reached", PEER_NETWORKS),
  client: text("such as `Knots`"),
  version: text("a client's major version, such as `Knots 29`"),
  release: text("a client's release, such as `Core 30.1`"),
  tag: text("a campaign that its agent names, such as `BIP110`"),
  storage: choice("which blocks it serves", STORAGES),
  country: text("ISO 3166 alpha-2", { pattern: /^([A-Za-z]{2}|unknown)$/, expected: "a two-letter code" }),
  asn: text("its operator's number", { pattern: /^((AS)?\d{1,10}|unknown)$/, expected: "a whole number" }),
  service: integer("the number of a service bit that it sets", { max: 63 }),
  chain: choice("the chain that it claims", ["same", "behind", "other", UNKNOWN]),
  trait: choice("a kind that the summary's `diversity` counts", TRAITS),
  status: choice("`missing` gives those that answered in the last 30 days, and failed their last test", STATUSES),
  at: AT,
  sort: choice("a column; a minus reverses the order", ROSTER_SORTS),
};

export function rosterRequestOf(
  { version, service, ...rest }: Values<typeof ROSTER_FILTERS>,
): Omit<RosterRequest, "limit"> {
  return { ...rest, client_version: version, service: service?.toString() };
}

/** A year of runs, five minutes apart, for a node that comes and goes every hour. */
export const TIMELINE_LIMITS = { runs: 120_000, stretches: 10_000 };
const STATE = z.enum(["up", "down", "not tested"]);
const UPTIME = z.object({ share: z.number().nullable().describe("of the tested time"), testedS: WHOLE });

export const NODE_ROUTES: readonly Route[] = [
  declareRoute({
    id: "listNodes",
    path: "/v1/nodes",
    summary: "The reachable nodes of the last run, or of an earlier one",
    query: { ...ROSTER_FILTERS, q: text("part of the address, agent or operator"), ...PAGING },
    reply: z.object({
      run_id: z.string(),
      finished_at: TIME,
      complete: z.boolean(),
      note: UNKNOWN_VALUE_NOTE,
      total: WHOLE,
      limit: WHOLE,
      offset: WHOLE,
      nodes: z.array(z.object({ ...shapeOf(NODES_SEEN), latency_ms: WHOLE.nullable() })),
      nextCursor: NEXT_CURSOR,
      attribution: z.string().optional().describe("the credit that the places' licence asks for"),
    }),
    hasBigInts: true,
    async answer({ query }, { published }) {
      const { limit } = query;
      const { run, complete, note, total, offset, nodes, next_cursor } = await findNodes(published, {
        ...rosterRequestOf(query),
        limit,
      });
      const { run_id, finished_at, located, summary } = run;
      const ipinfoCredit = summary.uses_ipinfo ? ", and data from IPinfo (https://ipinfo.io)" : "";
      const attribution = located > 0 ? `${GEO_CREDIT} (https://db-ip.com)${ipinfoCredit}` : undefined;
      return { run_id, finished_at, complete, note, total, limit, offset, nodes, nextCursor: next_cursor, attribution };
    },
  }),
  declareRoute({
    id: "getNode",
    path: "/v1/nodes/{node}",
    summary: "One node's uptime, timeline and spans. Give it as HOST:PORT",
    query: PERIOD,
    reply: z.object({
      address: z.string(),
      status: STATE,
      asOf: TIME,
      failure: z.string().nullable(),
      firstSeen: TIME,
      lastSeen: TIME,
      lastTested: TIME.nullable(),
      node: z.object({ ...shapeOf(NODES_SEEN, { camel: true }), latencyMs: WHOLE.nullable() }),
      uptime: z.object({ "1d": UPTIME, "7d": UPTIME, "30d": UPTIME, "period": UPTIME }),
      timeline: z.array(z.object({ from: TIME, to: TIME, state: STATE })),
      spans: z.array(
        z.object(shapeOf(NODES_SPANS, { camel: true, without: ["host", "port", "length_class", "inferred"] })),
      ),
    }),
    async answer({ subject, query }, { published, network }) {
      const { node, uptime, spans, ...rest } = await readNode(
        published,
        parseNodeAddress(subject, network),
        { ...query, limits: TIMELINE_LIMITS },
      );
      return {
        ...inCamelCase([rest])[0],
        node: inCamelCase([node])[0],
        uptime: Object.fromEntries(Object.entries(uptime).map(([name, each]) => [name, inCamelCase([each])[0]])),
        spans: inCamelCase(spans),
      };
    },
  }),
];

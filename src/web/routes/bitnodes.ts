/** Serves Bitnodes' routes, which ignore unknown parameters as the originals do. */
import * as z from "zod";
import { choice, integer } from "../../base/options.ts";
import {
  listSnapshots,
  readNodeInBitnodesShape,
  readSnapshot,
  SNAPSHOT_FIELDS,
  snapshotOf,
} from "../../queries/nodes/bitnodes.ts";
import { parseNodeAddress } from "../../queries/nodes/node.ts";
import { NotRecordedError } from "../../queries/nodes/past_roster.ts";
import { INTEGER } from "../../queries/schemas.ts";
import { jsonReply } from "./reply_form.ts";
import { declareRoute, type Route } from "./route.ts";

const COMMON = { group: "As Bitnodes", ignoresUnknown: true, cost: "large" } as const;
const SNAPSHOTS = "/api/v1/snapshots/";
const SNAPSHOTS_PER_PAGE = { default: 10, max: 100 };
const HEAD = { timestamp: INTEGER, total_nodes: INTEGER, latest_height: INTEGER.nullable() };
const NODE = z.array(z.union([z.string(), z.number(), z.null()])).describe(
  "protocol, agent, up since, services, height, host name, city, country, latitude, longitude, time zone, ASN, operator",
);

export const BITNODES_ROUTES: readonly Route[] = [
  declareRoute({
    id: "listBitnodesSnapshots",
    path: SNAPSHOTS,
    summary: "The complete runs of the last 60 days, newest first, in Bitnodes' shape",
    query: {
      page: integer("which page", { min: 1, fallback: 1 }),
      limit: integer("runs on a page: 10, and at most 100", { min: 1 }),
    },
    ...COMMON,
    reply: jsonReply("BitnodesSnapshots", {
      count: INTEGER,
      next: z.string().nullable(),
      previous: z.string().nullable(),
      results: z.array(z.object({ url: z.string(), ...HEAD })),
    }),
    async answer({ query: { page, limit: givenLimit }, base }, { published }) {
      const limit = Math.min(SNAPSHOTS_PER_PAGE.max, givenLimit ?? SNAPSHOTS_PER_PAGE.default);
      const { count, heads } = await listSnapshots(published.reader.tables, { page, limit });
      if (heads.length === 0 && page > 1) throw new NotRecordedError("Invalid page.");
      const pageUrl = (number: number): string =>
        `${base()}${SNAPSHOTS}?${givenLimit ? `limit=${limit}&` : ""}page=${number}`;
      return {
        count,
        next: page * limit < count ? pageUrl(page + 1) : null,
        previous: page > 1 ? pageUrl(page - 1) : null,
        results: heads.map((head) => ({ url: `${base()}${SNAPSHOTS}${head.timestamp}/`, ...head })),
      };
    },
  }),
  declareRoute({
    id: "getBitnodesSnapshot",
    path: `${SNAPSHOTS}{timestamp}/`,
    summary: "The nodes of one complete run, or of the `latest`, in Bitnodes' shape",
    query: { field: choice(SNAPSHOT_FIELDS, "give only this") },
    ...COMMON,
    reply: jsonReply("BitnodesSnapshot", {
      ...HEAD,
      nodes: z.record(z.string(), NODE).optional(),
      user_agents: z.array(z.string()).optional(),
      coordinates: z.array(z.array(z.number())).optional(),
    }),
    async answer({ subject, query }, { published }) {
      if (!/^(latest|\d{1,10})$/.test(subject)) throw new NotRecordedError("Not found.");
      const timestamp = subject === "latest" ? undefined : Number(subject);
      return snapshotOf(await readSnapshot(published, timestamp), query.field);
    },
  }),
  declareRoute({
    id: "getBitnodesNode",
    path: "/api/v1/nodes/{node}/",
    summary: "One node's status, in Bitnodes' shape. Give it as HOST-PORT",
    query: {},
    ...COMMON,
    cost: "small",
    reply: jsonReply("BitnodesNode", {
      hostname: z.string().nullable(),
      address: z.string(),
      status: z.enum(["UP", "DOWN", "PENDING"]),
      data: NODE,
      bitcoin_address: z.string(),
      url: z.string(),
      verified: z.boolean(),
      mbps: z.null(),
    }),
    answer({ subject }, { published, network }) {
      // Any other path, such as Bitnodes' leaderboard or a node's latency, is not served.
      if (!/^[^/]*[.:][^/]*$/.test(subject)) throw new NotRecordedError("Not found.");
      return readNodeInBitnodesShape(published, parseNodeAddress(subject, network));
    },
  }),
];

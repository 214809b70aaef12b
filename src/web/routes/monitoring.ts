/** The routes that tell how the jobs and the store are doing. */
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { checkedTip } from "../../queries/addresses/totals.ts";
import { CENSUS_TABLES, readLastRun } from "../../queries/census_tables.ts";
import { COIN_TABLES, readChainStats } from "../../queries/coins/tables.ts";
import { metricsOf } from "../../queries/metrics.ts";
import { PartFailures } from "../../queries/parts.ts";
import { readStats } from "../../queries/stats.ts";
import { NODES_CENSUS } from "../../tables/census.ts";
import { JOB_HEARTBEATS } from "../../tables/common.ts";
import { CHAIN_STATS } from "../../tables/rich.ts";
import { declareRoute, IGNORES_UNKNOWN, type Route, shapeOf, TIME, UNREADABLE, WHOLE } from "./route.ts";

const SHARING_MS = 5;
const COMMON = { query: {}, ...IGNORES_UNKNOWN, cost: "lookup" } as const;
const ON_NODE_CHAIN = z.boolean().nullable().describe("null if the node could not be asked");

const unreadable = (failures: PartFailures): object =>
  failures.errors.size === 0 ? {} : { unreadable: failures.publicReasons() };

/** Requests that arrive together share one answer, so that a flood of them takes little from the lookups on their thread. */
function sharingAnswers(route: Route): Route {
  let next: ReturnType<Route["answer"]> | undefined;
  const answer: Route["answer"] = (asked, services) =>
    next ??= sleep(SHARING_MS).then(() => {
      next = undefined;
      return route.answer(asked, services);
    });
  return { ...route, answer };
}

export const MONITORING_ROUTES: readonly Route[] = [
  declareRoute({
    id: "getStats",
    path: "/v1/stats",
    summary: "Each job's main figures and heartbeat",
    ...COMMON,
    reply: z.object({
      network: z.string(),
      census: z.object({ ...shapeOf(NODES_CENSUS), has_spans: z.boolean().nullable() }).nullable(),
      index: z.object({
        indexed_height: WHOLE,
        indexed_hash: z.string(),
        updated_at: TIME,
        heights_exact: z.boolean(),
        trust: z.string(),
        node_height: WHOLE.nullable(),
        lag_blocks: WHOLE.nullable(),
        on_node_chain: ON_NODE_CHAIN,
      }).nullable(),
      coins: z.object({ ...shapeOf(CHAIN_STATS), on_node_chain: ON_NODE_CHAIN }).nullable(),
      heartbeats: z.array(z.object(shapeOf(JOB_HEARTBEATS))),
      unreadable: UNREADABLE,
    }),
    hasBigInts: true,
    async answer(_asked, { published, askNode, network }) {
      const { stats, failures } = await readStats(published, askNode);
      return { network: network.id, ...stats, ...unreadable(failures) };
    },
  }),
  declareRoute({
    id: "getHealth",
    path: "/healthz",
    summary: "Whether the pages can be served",
    ...COMMON,
    reply: z.object({ ok: z.boolean(), unreadable: UNREADABLE }),
    async answer(_asked, { published }) {
      const failures = new PartFailures();
      const { reader } = published;
      // Every page needs this, so its failure is the whole site's.
      await reader.isSimulated();
      await failures.read("heartbeats", () => published.heartbeats());
      await failures.read("census", () => reader.tables.read(CENSUS_TABLES, readLastRun));
      await failures.read("coins", () => reader.tables.read(COIN_TABLES, readChainStats));
      await failures.read("index", () => checkedTip(reader.index));
      failures.throwIfAllFailed();
      return { ok: failures.errors.size === 0, ...unreadable(failures) };
    },
  }),
  declareRoute({
    id: "getMetrics",
    path: "/metrics",
    summary: "Gauges for Prometheus",
    ...COMMON,
    reply: "text/plain; version=0.0.4",
    answer: async (_asked, { published, askNode }) => metricsOf(await readStats(published, askNode)),
  }),
].map(sharingAnswers);

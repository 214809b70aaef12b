/** Serves the routes for health checks and Prometheus. */
import * as z from "zod";
import { checkedTip } from "../../queries/addresses/totals.ts";
import { CENSUS_TABLES, readLastRun } from "../../queries/census_tables.ts";
import { COIN_TABLES, readChainStats } from "../../queries/coins/tables.ts";
import { metricsOf } from "../../queries/metrics.ts";
import { PartFailures } from "../../queries/parts.ts";
import { UNREADABLE } from "../../queries/schemas.ts";
import { readStats } from "../../queries/stats.ts";
import { jsonReply } from "./reply_form.ts";
import { declareRoute, type Route } from "./route.ts";

const COMMON = { group: "Monitoring", query: {}, ignoresUnknown: true, cost: "lookup" } as const;

export const MONITORING_ROUTES: readonly Route[] = [
  declareRoute({
    id: "getHealth",
    path: "/healthz",
    summary: "Whether the pages can be served",
    ...COMMON,
    reply: jsonReply("Health", { ok: z.boolean(), unreadable: UNREADABLE }),
    async answer(_request, { published }) {
      const failures = new PartFailures();
      const { reader } = published;
      // Every page needs this, so its failure is the whole site's.
      await reader.isSimulated();
      await failures.read("heartbeats", () => published.heartbeats());
      await failures.read("census", () => reader.tables.read(CENSUS_TABLES, readLastRun));
      await failures.read("coins", () => reader.tables.read(COIN_TABLES, readChainStats));
      await failures.read("index", () => checkedTip(reader.index));
      failures.throwIfAllFailed();
      return { ok: failures.errors.size === 0, ...failures.unreadable() };
    },
  }),
  declareRoute({
    id: "getMetrics",
    path: "/metrics",
    summary: "Gauges for Prometheus",
    ...COMMON,
    reply: "text/plain; version=0.0.4",
    answer: async (_request, services) => metricsOf(await readStats(services)),
  }),
];

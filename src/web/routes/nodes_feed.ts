/**
 * Serves `/nodes` in the shape that openbitcoin.com's page reads. That page assumes IPv4 or IPv6, so other nodes are
 * left out.
 */
import * as z from "zod";
import { countBy, median } from "../../base/counts.ts";
import { classifyClientCached } from "../../bitcoin/p2p/user_agent.ts";
import { type CensusTables, clearnetCount, isClearnet } from "../../queries/census_tables.ts";
import type { DayRun } from "../../queries/record/day_runs.ts";
import { INTEGER, TIME } from "../../queries/schemas.ts";
import { jsonReply } from "./reply_form.ts";
import { declareRoute, type Route } from "./route.ts";

function nodesFeed({ run, roster: all }: CensusTables, days: readonly DayRun[]): object {
  const roster = all.filter(({ network }) => isClearnet(network));
  const located = roster.flatMap(({ country }) => country ?? []);
  const countries = Object.entries(countBy(located, Infinity));
  return {
    measured: true,
    crawledAt: run.finished_at,
    reachable: clearnetCount(run, "reachable"),
    ipv6: roster.filter(({ network }) => network === "ipv6").length,
    located: located.length,
    countryCount: countries.length,
    tested: clearnetCount(run, "tested"),
    candidates: clearnetCount(run, "candidates"),
    crawlSeconds: run.summary.duration_s ?? (Date.parse(run.finished_at) - Date.parse(run.started_at)) / 1000,
    medianLatencyMs: median(roster.map((row) => row.latency_ms)),
    completeSweep: ["ipv4", "ipv6"].every((name) =>
      (run.summary.by_network?.[name]?.complete ?? run.complete) && !run.summary.left_out_by_network?.[name]
    ),
    darkCandidates: { onion: run.onion_candidates, i2p: run.i2p_candidates },
    countries: countries.map(([code, nodes]) => ({ code, nodes })),
    versions: Object.entries(countBy(roster.map((row) => classifyClientCached(row.user_agent).series)))
      .map(([name, nodes]) => ({ name, nodes })),
    // This shape cannot say that a day's count is partial.
    history: days.filter(({ complete }) => complete).map(({ day, run }) => ({
      d: day,
      reachable: clearnetCount(run, "reachable"),
    })),
  };
}

const FIGURES = z.object({
  crawledAt: TIME,
  reachable: INTEGER,
  ipv6: INTEGER,
  located: INTEGER,
  countryCount: INTEGER,
  tested: INTEGER,
  candidates: INTEGER,
  crawlSeconds: z.number(),
  medianLatencyMs: z.number().nullable(),
  completeSweep: z.boolean(),
  darkCandidates: z.object({ onion: INTEGER, i2p: INTEGER }),
  countries: z.array(z.object({ code: z.string(), nodes: INTEGER })),
  versions: z.array(z.object({ name: z.string(), nodes: INTEGER })),
  history: z.array(z.object({ d: z.iso.date(), reachable: INTEGER })).describe("each UTC day whose count is complete"),
});

export const NODES_FEED: Route = declareRoute({
  id: "getNodesFeed",
  path: "/nodes",
  summary: "The census of IPv4 and IPv6, as openbitcoin.com's page reads it",
  query: {},
  group: "Nodes",
  ignoresUnknown: true,
  cost: "large",
  reply: jsonReply(
    "NodesFeed",
    FIGURES.partial().extend({ measured: z.boolean().describe("if false, there is nothing else") }).shape,
  ),
  async answer(_request, { published }) {
    const census = await published.census();
    return census === undefined ? { measured: false } : nodesFeed(census, await published.dayRuns());
  },
});

/** `/nodes`, in the shape that openbitcoin.com's page reads. It takes every node for IPv4 or IPv6, so it gets no other. */
import { countBy, median } from "../base/counts.ts";
import { classifyClient } from "../bitcoin/user_agent.ts";
import type { CensusTables, Run } from "./published.ts";

const CLEARNET = ["ipv4", "ipv6"];

/** A run with no figures by network dialled nothing else. */
export function clearnetCount(run: Run, figure: "reachable" | "tested" | "candidates"): number {
  const networks = run.summary.by_network;
  return networks === undefined ? run[figure] : CLEARNET.reduce((sum, name) => sum + (networks[name]![figure] ?? 0), 0);
}

export function nodesFeed(census: CensusTables | undefined): object {
  if (census === undefined) return { measured: false };
  const { run, days } = census;
  const roster = census.roster.filter(({ network }) => CLEARNET.includes(network));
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
    completeSweep: CLEARNET.every((name) => run.summary.by_network?.[name]?.complete ?? run.complete),
    darkCandidates: { onion: run.onion_candidates, i2p: run.i2p_candidates },
    countries: countries.map(([code, nodes]) => ({ code, nodes })),
    versions: Object.entries(countBy(roster.map((row) => classifyClient(row.user_agent).series)))
      .map(([name, nodes]) => ({ name, nodes })),
    history: days.map((day) => ({ d: day.finished_at.slice(0, 10), reachable: clearnetCount(day, "reachable") })),
  };
}

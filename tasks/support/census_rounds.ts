/** Publishes made-up runs as a crawl would, with no dialling and at any date. */
import { NEVER } from "../../src/base/abort.ts";
import { systemClock } from "../../src/base/clock.ts";
import { silentReporter } from "../../src/base/reporter.ts";
import type { Endpoint, PeerNetwork } from "../../src/bitcoin/p2p/endpoint.ts";
import type { RunRecord } from "../../src/census/crawl_state.ts";
import type { Outcome, Reachable } from "../../src/census/net/outcome.ts";
import { publish, type PublishTarget } from "../../src/census/publish.ts";
import { type Census, type CrawlSummary, summarize } from "../../src/census/summary/summary.ts";
import type { Geo } from "../../src/geo/geo.ts";

const NO_LIMITS: RunRecord["limits"] = { only: [], exclude: [], transport: "auto", addrMaxAgeDays: undefined };

export interface Round {
  readonly atMs: number;
  readonly networks: readonly PeerNetwork[];
  readonly results: readonly (readonly [Endpoint, Outcome])[];
  readonly geo: Geo;
  readonly limits?: RunRecord["limits"];
}

export function answered(seenAtMs: number, claims: Partial<Reachable> = {}): Reachable {
  return {
    kind: "reachable",
    protocolVersion: 70016,
    services: "3081",
    userAgent: "/Satoshi:30.0.0/",
    height: 930_000,
    transport: "v1",
    latencyMs: 50,
    clockOffsetS: 0,
    disclosed: 0,
    seenAtMs,
    ...claims,
  };
}

export function censusOf({ atMs, networks, results, geo, limits = NO_LIMITS }: Round): Census {
  const run: RunRecord = {
    runId: crypto.randomUUID(),
    settingsId: networks.join(),
    dialledNetworks: networks,
    limits,
    bootstrap: {},
    startedAtMs: atMs - 10_000,
    finishedAtMs: atMs,
    sittings: 1,
    spentMs: 10_000,
    diallingMs: 10_000,
    latePeers: 0,
    latePeersTurnedAway: 0,
    latePeersAbandoned: 0,
    capped: false,
    countCapped: false,
    cappedNetworks: [],
    seedsFileFailed: false,
  };
  const candidates = results.map(([{ network, host, port }, outcome], id) => (
    { id, network, host, port, source: "", heardAt: 0, outcome }
  ));
  return summarize(run, candidates, { networkId: "regtest", geo });
}

export function publishRound(target: PublishTarget, census: Census): Promise<CrawlSummary> {
  const clock = { ...systemClock, wallMs: () => census.run.finishedAtMs! };
  return publish(census, target, { clock, reporter: silentReporter, signal: NEVER });
}

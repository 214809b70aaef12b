/** A made-up census of mainnet's size, with a past, for timing and picturing the report. */
import { onionText } from "../../src/bitcoin/endpoint.ts";
import type { RunRecord } from "../../src/census/crawl_state.ts";
import type { Candidate } from "../../src/census/dial_queue.ts";
import { failed, type Outcome } from "../../src/census/outcome.ts";
import { rowsOfRun } from "../../src/census/publish.ts";
import { summarize } from "../../src/census/summary.ts";
import { Geo } from "../../src/geo/geo.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import type { CensusStore } from "../../src/store/census_store.ts";

const DAYS = 120;
const COUNTRIES = "US DE FR CA FI NL GB CH SG AU RU JP KR ES BR SE HK IT CZ CN IE PL IN ZA NO AR MX TH NZ TR".split(
  " ",
);
const FAILURES = ["ConnectTimeout", "ConnectionRefused", "HostUnreachable", "NotPublished", "EndOfStream"] as const;

export async function publishLargeCensus(store: CensusStore, nodes: number): Promise<void> {
  const random = new SeededRandom(1);
  const skewed = (count: number): number => Math.floor(count * random.fraction() ** 3);
  const answer = (): Outcome => ({
    ...{ kind: "reachable", protocolVersion: 70016, latencyMs: 20 + skewed(900), seenAtMs: Date.now(), disclosed: 0 },
    services: String([0xc09, 0xc08, 0x409, 0xc49, 0x40d][skewed(5)]),
    userAgent: `/Satoshi:${30 - skewed(9)}.${skewed(3)}.0/${random.below(6) === 0 ? "Knots:20251110/" : ""}`,
    height: 930_000 - (random.below(40) === 0 ? random.below(900_000) : 0),
  });
  const candidates = Array.from({ length: 4 * nodes }, (_, id): Candidate => {
    const network = random.pick(["onion", "onion", "onion", "onion", "onion", "ipv4", "ipv4", "ipv6"] as const);
    const hosts = {
      onion: () => onionText(random.bytes(32)),
      ipv4: () => `10.${id & 255}.${id >> 8 & 255}.${id >> 16}`,
      ipv6: () => `2001:db8:${(1 + (id >> 4)).toString(16)}::${1 + id % 16}`,
    };
    const outcome = id < nodes ? answer() : failed(FAILURES[skewed(FAILURES.length)]!);
    return { id, network, host: hosts[network](), port: 8333, source: "", heardAt: 0, outcome };
  });
  const lookup = (): object => {
    const operator = skewed(1200);
    return {
      country: COUNTRIES[skewed(COUNTRIES.length)],
      asn: 64_512 + operator,
      asName: `Simulated ISP ${operator + 1}`,
    };
  };
  const record: RunRecord = {
    ...{ runId: "today", settingsId: "simulated", dialledNetworks: ["ipv4", "ipv6", "onion"], bootstrap: {} },
    ...{ startedAtMs: Date.now(), finishedAtMs: Date.now(), sittings: 1, spentMs: 0, diallingMs: 0 },
    ...{ latePeers: 0, latePeersTurnedAway: 0, capped: false, countCapped: false },
  };
  const { summary, roster } = summarize(record, candidates, {
    networkId: "regtest",
    geo: new Geo([{ path: "", lookup }]),
  });
  for (let daysAgo = DAYS; daysAgo > 0; daysAgo--) {
    const by_network = structuredClone(summary.by_network);
    let reachable = 0;
    for (const counts of Object.values<{ reachable: number | null }>(by_network)) {
      counts.reachable &&= Math.round(counts.reachable * (1 - daysAgo / 900 - random.fraction() / 30));
      reachable += counts.reachable ?? 0;
    }
    const finished_at = new Date(Date.now() - daysAgo * 86_400_000).toISOString();
    const rows = rowsOfRun({ ...summary, run_id: `${daysAgo} days ago`, finished_at, reachable, by_network });
    await store.publish({ ...rows, roster: [], history: [] });
  }
  await store.publish({ ...rowsOfRun(summary), roster, history: [] });
}

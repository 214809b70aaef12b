/** A census with a past whose every figure can be worked out by eye. */
import { onionText } from "../../src/bitcoin/p2p/endpoint.ts";
import { CrawlState } from "../../src/census/crawl_state.ts";
import { failed, untested } from "../../src/census/net/outcome.ts";
import { CensusStore } from "../../src/census/record/store.ts";
import { Geo } from "../../src/geo/geo.ts";
import { openEngine } from "../../src/store/open.ts";
import { answered, censusOf, publishRound } from "../../tasks/support/census_rounds.ts";
import { at } from "./peers.ts";
import { targetOf, type TestStore } from "./stores.ts";

export const [DOWN, UNTESTED] = [failed("ConnectionRefused"), untested("NetworkOutage")];
export const NODES = {
  a: at("11.0.0.1"),
  b: at("12.0.0.1"),
  c: at("2a01:4f8::1"),
  o: at(onionText(new Uint8Array(32))),
};
const GEO = new Geo([{
  path: "",
  lookup: ({ host }) =>
    host.startsWith("12.") ? { country: "US", asn: 2, asName: "Two" } : { country: "DE", asn: 1, asName: "One" },
}]);

export const core = (version, more = {}) => ({ userAgent: `/Satoshi:${version}.0.0/`, chain: "same", ...more });
export const knots = (version, more = {}) =>
  core(version, { userAgent: `/Satoshi:${version}.1.0/Knots:20250305/`, ...more });

/** Nothing ran on 2 March. Tor was turned on, and b went to another chain, on the third. */
export const ROUNDS = {
  "2026-03-01T00:00": { a: core(29), b: knots(28), c: core(27) },
  "2026-03-01T01:00": { a: core(29), b: knots(28), c: DOWN },
  "2026-03-01T02:00": { a: core(29), b: DOWN, c: DOWN },
  "2026-03-01T03:00": { a: core(30), b: DOWN, c: DOWN },
  "2026-03-01T04:00": { a: core(30), b: UNTESTED, c: DOWN },
  "2026-03-01T05:00": { a: core(30), b: knots(29), c: DOWN },
  "2026-03-03T00:00": { a: core(30), b: knots(29, { chain: "other", forkHeight: 7 }), c: DOWN, o: core(30) },
  "2026-03-03T01:00": { a: core(30), b: knots(29, { chain: "other", forkHeight: 7 }), c: DOWN, o: core(30) },
};

/** `rounds` is like `ROUNDS`. A key is a name in `NODES`, or a host at `port`. */
export async function publishRounds(store: TestStore, rounds, { port = 8333, geo = GEO, ...more } = {}) {
  using state = new CrawlState(store.dataDir);
  await using engine = openEngine(targetOf(more.db ?? store.db), "regtest");
  const target = { state, store: await CensusStore.open(engine), force: true, candidatesMax: 1000, ...more };
  for (const [time, nodes] of Object.entries(rounds)) {
    const atMs = Date.parse(`${time}Z`);
    const results = Object.entries(nodes).map((
      [name, result],
    ) => [NODES[name] ?? at(name, port), result.kind ? result : answered(atMs, result)]);
    const networks = ["ipv4", "ipv6", ...nodes.o ? ["onion"] : []];
    await publishRound(target, censusOf({ atMs, networks, results, geo }));
  }
}

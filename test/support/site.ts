import { crawl } from "../../mod.ts";
import { formatEndpoint, onionText } from "../../src/bitcoin/p2p/endpoint.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { Geo } from "../../src/geo/geo.ts";
import { servePeer } from "../../src/sim/peer.ts";
import { SimulatedSocks } from "../../src/sim/proxies.ts";
import { runIndex, TIPS } from "./chain.ts";
import { type CliOptions, start } from "./cli.ts";
import { coinNode, runRich } from "./coins.ts";
import { until } from "./fixtures.ts";
import { core, knots, publishRounds, ROUNDS } from "./past.ts";
import { at, heard, LOCAL, Peers } from "./peers.ts";
import type { TestStore } from "./stores.ts";

export const HOSTILE_AGENT =
  `/</script><script>document.title="owned"</script><img src=//127.0.0.9/x onerror=alert(1)>/`;

const PLACES = { "9.29.0.1": "TR", "11.0.0.4": "US", "11.0.0.10": "GB" };
export const EVERYDAY_GEO = new Geo([{
  path: "",
  lookup: ({ host }) => ({
    country: PLACES[host] ?? "DE",
    asn: host in PLACES ? 64512 : 64513,
    asName: "Plusnet, Inc.",
  }),
}]);
export const EVERYDAY_NODES = {
  "9.29.0.1": core(28),
  "11.0.0.4": core(29),
  "11.0.0.10": knots(29),
  "111.0.0.4": knots(28),
  "2a01:4f8::1": core(30),
  "2a01:4f8::10": core(30),
};
/** Gives the hosts among `EVERYDAY_NODES` that each search means. */
export const EVERYDAY_SEARCHES = {
  "Bitcoin Core": ["9.29.0.1", "11.0.0.4", "[2a01:4f8::1]", "[2a01:4f8::10]"],
  "bitcoin knots 29": ["11.0.0.10"],
  "USA": ["11.0.0.4"],
  "U.S.": ["11.0.0.4"],
  "UK": ["11.0.0.10"],
  "Turkey": ["9.29.0.1"],
  "Turkiye": ["9.29.0.1"],
  "64512": ["9.29.0.1", "11.0.0.4", "11.0.0.10"],
  "AS64512 Plusnet, Inc.": ["9.29.0.1", "11.0.0.4", "11.0.0.10"],
  "Knots, Germany": ["111.0.0.4"],
  "Knots nodes in Germany.": ["111.0.0.4"],
  "29": ["11.0.0.4", "11.0.0.10"],
  ".29.": ["9.29.0.1"],
  "11.0.0.4": ["11.0.0.4"],
  "11.0.0.4-8333": ["11.0.0.4"],
  "11.0.0.4:8333.": ["11.0.0.4"],
  "2A01:04f8:0000:0000:0000:0000:0000:0001": ["[2a01:4f8::1]"],
  "2a01:4f8::1-8333": ["[2a01:4f8::1]"],
  "2a01:4f8": ["[2a01:4f8::1]", "[2a01:4f8::10]"],
};

/** Two nodes in Germany, one in Singapore and one on Tor; one address refuses. */
export async function publishCensus(store: TestStore, options = {}) {
  await using peers = new Peers();
  await using tor = new SimulatedSocks(() => (connection) => servePeer(connection, NETWORKS.regtest, {}));
  const others = [
    peers.node({ userAgent: "/Satoshi:29.2.0/Knots:20251110/", services: 0x408n }, "127.1.1.2"),
    peers.node({ userAgent: HOSTILE_AGENT }, "127.1.2.1"),
    at(onionText(new Uint8Array(32))),
    at("127.1.3.1", 8339),
  ];
  const geoCsv = [
    store.folder.write("countries.csv", "127.1.0.0,127.1.1.255,DE\n127.1.2.0,127.1.2.255,SG\n"),
    store.folder.write("asn.csv", "127.1.0.0,127.1.1.255,64512,<b>Bold & Co</b>\n"),
  ];
  const seed = [formatEndpoint(peers.node({ addresses: () => others.map((other) => heard(other)) }, "127.1.0.1"))];
  const places = { db: store.db, dataDir: store.dataDir, seed, tor: [tor.address], geoCsv };
  return await crawl({ ...LOCAL, ...places, getaddrTimeoutMs: 1000, ...options });
}

export async function publishCoins(store: TestStore) {
  await using node = coinNode(TIPS[0]);
  await runIndex(store, node, { full: true });
  await runRich(store, node);
}

/** `ROUNDS` and one more, in which c is still down and a hostile node has joined; and the coins with their history. */
export async function publishEverything(store: TestStore, node) {
  const last = { ...Object.values(ROUNDS).at(-1), "13.0.0.1": { userAgent: HOSTILE_AGENT, services: String(1 << 26) } };
  await publishRounds(store, { ...ROUNDS, "2026-03-04T00:00": last });
  await runIndex(store, node, { full: true, history: true });
  await runRich(store, node);
}

export async function serving(flags: string[], options?: CliOptions, command = "serve") {
  const server = start([command, "--port", "0", ...flags], options);
  let hasEnded = false;
  server.done.then(() => hasEnded = true);
  await until(() => hasEnded || server.seen.stdout.includes("\n"));
  if (server.seen.stdout === "") throw new Error(server.seen.stderr);
  const { url } = JSON.parse(server.seen.stdout.split("\n")[0]);
  const get = async (path: string, request?: RequestInit) => {
    const response = await fetch(new URL(path, url), request);
    const text = await response.text();
    return {
      status: response.status,
      headers: response.headers,
      text,
      json: text.startsWith("{") ? JSON.parse(text) : undefined,
    };
  };
  return { ...server, url, get };
}

/** Finds a value for each variable part of the routes' paths, so that the requests on the API's page can be run. */
import { base58check } from "../../bitcoin/address.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import { readLiveHoldings } from "../../queries/coins/holdings.ts";
import { PartFailures } from "../../queries/parts.ts";
import type { Published } from "../../queries/published.ts";
import { NODES_SEEN } from "../../tables/census.ts";

const CANDIDATES = 50;

export type Subjects = Readonly<Record<"address" | "node" | "name" | "timestamp", string>>;

/** A job that has published nothing gets a made-up subject, since its routes have no answer for any. */
export async function readExamples(published: Published, network: Network): Promise<Subjects> {
  const failures = new PartFailures();
  const holdings = await failures.read("index", () => readLiveHoldings(published, { offset: 0, limit: CANDIDATES }));
  // The richest address may have more transactions than a request may list.
  const [quietest] = holdings?.holders.toSorted((a, b) => a.lifetime!.tx_count - b.lifetime!.tx_count) ?? [];
  const [node] = await failures.read(
    "census",
    () => published.reader.tables.read([NODES_SEEN], (view) => view.select(NODES_SEEN, { limit: 1 })),
  ) ?? [];
  return {
    address: quietest?.address ?? base58check.encode(Uint8Array.of(network.pubkeyHashVersion, ...new Uint8Array(20))),
    node: formatEndpoint(node ?? { host: "198.51.100.1", port: network.port }),
    name: "supply_sat",
    timestamp: "latest",
  };
}

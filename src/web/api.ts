/** The JSON routes. docs/web.md describes each. */
import { BitcensusError } from "../base/errors.ts";
import { parseAddress } from "../bitcoin/address.ts";
import { formatEndpoint, PEER_NETWORKS } from "../bitcoin/endpoint.ts";
import type { Network } from "../bitcoin/networks.ts";
import { hasService } from "../bitcoin/services.ts";
import type { AddressTotals } from "../store/address_totals.ts";
import type { NodeRow } from "../store/census_store.ts";
import type { AddressLookups } from "./address_lookups.ts";
import type { Published } from "./published.ts";
import { Query } from "./query.ts";

export const GEO_CREDIT = "IP Geolocation by DB-IP";

export class NotPublishedError extends BitcensusError {
  constructor(what: string, command: string) {
    super(`There is no ${what} yet. Run: bitcensus ${command}`);
  }
}

function totalsReply(totals: AddressTotals): object {
  const at = (height: number | null): object | null => height === null ? null : { height };
  return {
    address: totals.address,
    used: totals.used,
    confirmedSat: totals.balance_sat,
    txCount: totals.tx_count,
    totalReceivedSat: totals.received_sat,
    totalSentSat: totals.sent_sat,
    firstSeen: at(totals.first_height),
    lastActivity: at(totals.last_height),
    lastSpend: at(totals.last_spend_height),
    indexedHeight: totals.indexed_height,
    indexedHash: totals.indexed_hash,
    heightsExact: totals.heights_exact,
  };
}

export async function addressReply(lookups: AddressLookups, text: string, network: Network): Promise<object> {
  const totals = await lookups.totalsOf(parseAddress(text, network).text);
  if (totals === undefined) throw new NotPublishedError("index", "index --full");
  return totalsReply(totals);
}

function nodeFilter(query: Query): (row: NodeRow) => boolean {
  const isNetwork = (value: string): boolean => PEER_NETWORKS.some((name) => name === value);
  const network = query.text("network", `one of ${PEER_NETWORKS.join(", ")}`, isNetwork);
  const country = query.text("country", "a two-letter code", (value) => /^[a-z]{2}$/i.test(value))?.toUpperCase();
  const [client, search] = [query.text("client")?.toLowerCase(), query.text("q")?.toLowerCase()];
  const [asn, service] = [query.integer("asn", 1, 2 ** 32 - 1), query.integer("service", 0, 63)];
  return (row) =>
    (network === undefined || row.network === network) &&
    (country === undefined || row.country === country) &&
    (client === undefined || row.client.toLowerCase() === client) &&
    (asn === undefined || Number(row.asn) === asn) &&
    (service === undefined || hasService(row.services, service)) &&
    (search === undefined ||
      [formatEndpoint(row), row.user_agent, row.as_name].some((text) => text?.toLowerCase().includes(search)));
}

export async function nodesReply(published: Published, parameters: URLSearchParams): Promise<object> {
  const query = new Query(parameters, ["network", "country", "client", "asn", "service", "q", "limit", "offset"]);
  const [matches, { limit, offset }] = [nodeFilter(query), query.paging()];
  const census = await published.census();
  if (census === undefined) throw new NotPublishedError("census", "crawl");
  const found = census.roster.filter(matches);
  const { run_id, finished_at, complete, located } = census.run;
  return {
    ...{ run_id, finished_at, complete, total: found.length, limit, offset },
    nodes: found.slice(offset, offset + limit),
    ...located > 0 && { attribution: `${GEO_CREDIT} (https://db-ip.com)` },
  };
}

export async function richListReply(published: Published, parameters: URLSearchParams): Promise<object> {
  const { limit, offset } = new Query(parameters, ["limit", "offset"]).paging();
  const coins = await published.coins();
  if (coins === undefined) throw new NotPublishedError("rich list", "rich-list");
  const { stats: { snapshot_height, snapshot_time }, list, distribution } = coins;
  const { rows } = await published.withLifetimes(list.slice(offset, offset + limit));
  return { snapshot_height, snapshot_time, total: list.length, limit, offset, rows, distribution };
}

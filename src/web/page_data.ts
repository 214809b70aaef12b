/** What the page's script is given. */
import { grouped } from "../base/text.ts";
import { formatEndpoint } from "../bitcoin/endpoint.ts";
import type { NodeRow } from "../store/census_store.ts";
import { bitcoins } from "./html.ts";
import { clearnetCount } from "./nodes_feed.ts";
import type { CensusTables, CoinTables, JoinedRow } from "./published.ts";
import { countryName } from "./world_map.ts";

export const ROSTER_ROWS_MAX = 50_000;
export const RICH_ROWS_MAX = 1000;

/** A cell is its text, or its place in `texts`: most of a roster's cells repeat. */
export interface PackedRows {
  readonly texts: readonly string[];
  readonly rows: readonly (readonly (string | number)[])[];
}

export interface Series {
  readonly label: string;
  readonly values: readonly (number | null)[];
}

export interface PageData {
  /** Whether a server answers lookups. */
  readonly live: boolean;
  readonly roster: PackedRows;
  readonly rich: PackedRows;
  readonly history: { readonly times: readonly number[]; readonly series: readonly Series[] };
  readonly distribution: { readonly bands: readonly string[]; readonly series: readonly Series[] };
}

/** A band's floor in bitcoins. */
export function bandName(bucket: number): string {
  return bucket === 0 ? "1 sat" : (10 ** (bucket - 6)).toLocaleString("en-US", { maximumFractionDigits: 5 });
}

function packRoster(roster: readonly NodeRow[]): PackedRows {
  const places = new Map<string, number>();
  const place = (text: string): number => places.get(text) ?? places.set(text, places.size).size - 1;
  const countries = new Map(
    [...new Set(roster.map((row) => row.country))].map((code) => [code, code ? `${countryName(code)} (${code})` : ""]),
  );
  const rows = roster.slice(0, ROSTER_ROWS_MAX).map((row) => [
    formatEndpoint(row),
    place(row.user_agent),
    place(row.height === null ? "" : grouped(row.height)),
    place(countries.get(row.country)!),
    place(row.asn === null ? "" : `AS${row.asn} ${row.as_name ?? ""}`),
  ]);
  return { texts: [...places.keys()], rows };
}

function richCells({ rank, address, balance_sat, first_seen, lifetime }: JoinedRow): string[] {
  // An index that is behind the list may not have seen the address.
  const totals = lifetime?.used
    ? [bitcoins(lifetime.received_sat), bitcoins(lifetime.sent_sat), grouped(lifetime.tx_count)]
    : ["–", "–", "–"];
  return [grouped(rank), address, bitcoins(balance_sat), ...totals, first_seen ?? ""];
}

function historyOf(days: CensusTables["days"]): PageData["history"] {
  const overlay = (label: string, name: string): Series => (
    { label, values: days.map(({ summary }) => summary.by_network?.[name]?.reachable ?? null) }
  );
  const overlays = [overlay("Tor", "onion"), overlay("I2P", "i2p"), overlay("CJDNS", "cjdns")]
    .filter(({ values }) => values.some((value) => value !== null));
  const clearnet = { label: "IPv4 and IPv6", values: days.map((day) => clearnetCount(day, "reachable")) };
  const all = { label: "All", values: days.map((day) => day.reachable) };
  return {
    times: days.map((day) => Date.parse(day.finished_at.slice(0, 10)) / 1000),
    series: overlays.length === 0 ? [clearnet] : [all, clearnet, ...overlays],
  };
}

function distributionOf(bands: CoinTables["distribution"]): PageData["distribution"] {
  const buckets = Array.from({ length: (bands.at(-1)?.bucket ?? -1) + 1 }, (_, bucket) => bucket);
  const shares = (label: string, column: "addresses" | "balance_sat"): Series => {
    const values = buckets.map((bucket) => Number(bands.find((band) => band.bucket === bucket)?.[column] ?? 0));
    const whole = values.reduce((sum, value) => sum + value, 0);
    return { label, values: values.map((value) => 100 * value / whole) };
  };
  return { bands: buckets.map(bandName), series: [shares("Addresses", "addresses"), shares("Coins", "balance_sat")] };
}

export function pageDataOf(
  { census, coins, live }: { census: CensusTables | undefined; coins: CoinTables | undefined; live: boolean },
  richest: readonly JoinedRow[],
): PageData {
  return {
    live,
    roster: packRoster(census?.roster ?? []),
    rich: { texts: [], rows: richest.map(richCells) },
    history: historyOf(census?.days ?? []),
    distribution: distributionOf(coins?.distribution ?? []),
  };
}

import { literal } from "../store/clickhouse.ts";
import type { Span } from "./windows.ts";

/** Gnosis Chain's forks, from Altair to Fulu. */
export const GNOSIS_DIGESTS = "0x56fdb5e0,0x824be431,0x21a6f836,0x3ebfd484,0x7d5aab40,0xf9ab5f85,0x3237dab6";

/** CJDNS addresses look like IPv6, and are in no one's database. */
export const CENSUS_QUERY = "SELECT host AS ip FROM nodes_seen WHERE network IN ('ipv4', 'ipv6')";

export function hoprQuery(table: string): string {
  return `SELECT announced_ip AS ip FROM ${table}`;
}

/** A Gnosis fork version ends in 064, which also catches the peers of a fork that the list lacks. */
export function nebulaQuery(table: string, digests: readonly string[], { sinceMs, untilMs }: Span): string {
  const path = (name: string): string => `toString(peer_properties.${name})`;
  return `SELECT ${path("ip")} AS ip FROM ${table}
    WHERE visit_started_at >= fromUnixTimestamp64Milli(toInt64(${sinceMs}))
      AND visit_started_at < fromUnixTimestamp64Milli(toInt64(${untilMs}))
      AND (${path("fork_digest")} IN [${digests.map(literal).join(", ")}] OR ${
    path("next_fork_version")
  } LIKE '%064%')`;
}

import { literal } from "../../store/clickhouse/client.ts";
import type { TimeRange } from "./windows.ts";

/** These are the digests of Gnosis Chain's forks, from Altair to Fulu. */
export const GNOSIS_DIGESTS = "0x56fdb5e0,0x824be431,0x21a6f836,0x3ebfd484,0x7d5aab40,0xf9ab5f85,0x3237dab6";

/** Leaves out CJDNS addresses, which look like IPv6 but have no location. */
export const CENSUS_QUERY = "SELECT host AS ip FROM nodes_seen WHERE network IN ('ipv4', 'ipv6')";

export function hoprQuery(table: string): string {
  return `SELECT announced_ip AS ip FROM ${table}`;
}

/** Gnosis fork versions end in 064, so matching that also finds peers on forks missing from `digests`. */
export function nebulaQuery(table: string, digests: readonly string[], { sinceMs, untilMs }: TimeRange): string {
  const property = (name: string): string => `toString(peer_properties.${name})`;
  const hasKnownDigest = `${property("fork_digest")} IN [${digests.map(literal).join(", ")}]`;
  return `SELECT ${property("ip")} AS ip FROM ${table}
    WHERE visit_started_at >= fromUnixTimestamp64Milli(toInt64(${sinceMs}))
      AND visit_started_at < fromUnixTimestamp64Milli(toInt64(${untilMs}))
      AND (${hasKnownDigest} OR ${property("next_fork_version")} LIKE '%064%')`;
}

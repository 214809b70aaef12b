import { parseIp } from "../../bitcoin/p2p/endpoint.ts";
import { addressOf, isReserved } from "../../bitcoin/p2p/ip_ranges.ts";
import type { Geo } from "../../geo/geo.ts";
import type { IpRow } from "../../tables/ipinfo.ts";
import { formatCoordinates, ipRow, operatorFields, type Provider } from "./provider.ts";

const BATCH_SIZE = 20_000;

function lookUpOffline(geo: Geo, ip: string): IpRow {
  const host = parseIp(ip)!;
  const place = geo.lookup(host);
  if (Object.keys(place).length === 0) {
    return ipRow(ip, isReserved(addressOf(host)) ? { is_bogon: true } : { error: "in no offline database" });
  }
  const { country, region, city, postal, timezone, latitude, longitude } = place;
  const operator = operatorFields(place.asn, place.asName);
  return ipRow(ip, {
    country,
    region,
    city,
    postal,
    timezone,
    loc: formatCoordinates(latitude, longitude),
    ...operator,
  });
}

export function offlineProvider(geo: Geo): Provider {
  return {
    name: "offline",
    paid: false,
    batchSize: () => BATCH_SIZE,
    lookUp: (ips) => Promise.try(() => ({ asked: ips.length, rows: ips.map((ip) => lookUpOffline(geo, ip)) })),
  };
}

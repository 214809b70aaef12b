import { printable } from "../base/text.ts";
import { parseIp } from "../bitcoin/endpoint.ts";
import { asNumber, countryCode, fieldAt } from "../geo/place.ts";
import type { IpRow } from "../store/ipinfo_store.ts";
import { ipRow, locOf, operatorFields } from "./provider.ts";

const TEXT_LENGTH_MAX = 500;

export type Entry = { readonly row: IpRow } | { readonly trouble: string; readonly refused?: boolean };

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function textIn(reply: unknown, ...paths: string[]): string | undefined {
  const found = paths.map((path) => fieldAt(reply, path))
    .find((value) => (typeof value === "string" && value !== "") || typeof value === "number");
  return found === undefined ? undefined : printable(String(found).slice(0, TEXT_LENGTH_MAX));
}

/** One row from the reply of any plan: legacy free or paid, Lite, Core or Plus. */
function flatten(ip: string, reply: object): IpRow {
  const text = (...paths: string[]): string | undefined => textIn(reply, ...paths);
  const number = asNumber(text("asn.asn", "as.asn", "asn") ?? text("org")?.split(" ")[0]);
  const { asn, org } = operatorFields(number, text("as_name", "as.name", "asn.name"));
  const carrier = text("carrier.name", "mobile.name");
  return ipRow(ip, {
    hostname: text("hostname"),
    city: text("city", "geo.city"),
    region: text("region", "geo.region"),
    // Where a plan has both, `country` is the name.
    country: countryCode(text("country_code", "geo.country_code", "country")),
    loc: text("loc") ?? locOf(fieldAt(reply, "geo.latitude"), fieldAt(reply, "geo.longitude")),
    org: text("org") ?? org,
    postal: text("postal", "geo.postal_code"),
    timezone: text("timezone", "geo.timezone"),
    asn,
    company: text("company.name"),
    carrier,
    is_bogon: fieldAt(reply, "bogon") === true,
    is_mobile: (fieldAt(reply, "is_mobile") ?? fieldAt(reply, "mobile") ?? carrier !== undefined) === true,
    abuse_email: text("abuse.email"),
    abuse_phone: text("abuse.phone"),
  });
}

/** What a 200 says of one address. Only an error that plainly blames the address is ever stored. */
export function readEntry(ip: string, reply: unknown): Entry {
  if (!isObject(reply)) return { trouble: "the reply left the address out" };
  if ((reply.error ?? reply.message ?? reply.title) === undefined) {
    const other = typeof reply.ip === "string" && parseIp(reply.ip)?.host !== ip;
    if (other || Object.keys(reply).length === 0) return { trouble: "the reply was not about the address" };
    return { row: flatten(ip, reply) };
  }
  const said = ["status", "error", "error.title", "error.message", "title", "message"]
    .flatMap((path) => textIn(reply, path) ?? []).join(": ").replaceAll(ip, "");
  if (/^429\b|quota|limit/i.test(said)) return { trouble: said };
  if (/^40[13]\b|token|unauthori[sz]ed|forbidden|permission/i.test(said)) return { trouble: said, refused: true };
  if (!/^404\b|(wrong|valid|bad) ip\b/i.test(said)) return { trouble: said };
  return { row: ipRow(ip, { error: "API error: 404" }) };
}

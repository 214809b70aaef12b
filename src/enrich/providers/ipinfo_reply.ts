import { printable } from "../../base/text.ts";
import { parseIp } from "../../bitcoin/p2p/endpoint.ts";
import { countryCode, fieldAt, parseAsn } from "../../geo/place.ts";
import type { IpRow } from "../../tables/ipinfo.ts";
import { type DoubtfulAnswer, formatCoordinates, ipRow, operatorFields } from "./provider.ts";

const TEXT_LENGTH_MAX = 500;

const WRONG_IP = /(wrong|valid|bad|malformed) ip\b/i;
/** A service rejects an address with one of these HTTP statuses. */
const BAD_ADDRESS_STATUS = /^(400|404|422)\b/;

export interface Reply {
  /** The status is 0 if no reply arrived, and `text` then holds the reason. */
  readonly status: number;
  readonly text: string;
  readonly contentType?: string | null;
  readonly retryAfter?: string | null;
}

export interface LookupFailure {
  readonly problem: string;
  readonly refused?: boolean;
  readonly overQuota?: boolean;
  readonly doubtful?: DoubtfulAnswer;
}

export type LookupResult = { readonly row: IpRow } | LookupFailure;

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function jsonObjectIn(text: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function textIn(reply: unknown, ...paths: string[]): string | undefined {
  const found = paths.map((path) => fieldAt(reply, path))
    .find((value) => (typeof value === "string" && value !== "") || typeof value === "number");
  return found === undefined ? undefined : printable(String(found).slice(0, TEXT_LENGTH_MAX));
}

/** Builds a row from the reply of any ipinfo plan: legacy free or paid, Lite, Core or Plus. */
function rowFromReply(ip: string, reply: object): IpRow {
  const text = (...paths: string[]): string | undefined => textIn(reply, ...paths);
  const number = parseAsn(text("asn.asn", "as.asn", "asn") ?? text("org")?.split(" ")[0]);
  const { asn, org } = operatorFields(number, text("as_name", "as.name", "asn.name"));
  const carrier = text("carrier.name", "mobile.name");
  return ipRow(ip, {
    hostname: text("hostname"),
    city: text("city", "geo.city"),
    region: text("region", "geo.region"),
    // In replies that have both fields, `country` is the name and not the code.
    country: countryCode(text("country_code", "geo.country_code", "country")),
    loc: text("loc") ?? formatCoordinates(fieldAt(reply, "geo.latitude"), fieldAt(reply, "geo.longitude")),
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

/** Returns the error in a JSON reply as one line, or undefined if the reply has none. */
export function errorIn(reply: Record<string, unknown> | undefined): string | undefined {
  if ((reply?.error ?? reply?.message ?? reply?.title) === undefined) return undefined;
  return ["status", "error.status", "error.code", "error", "error.title", "error.message", "title", "message"]
    .flatMap((path) => textIn(reply, path) ?? []).join(": ") || "an error with no text";
}

export function isQuotaError(error: string): boolean {
  return /^(402|429)\b|quota|limit|too many requests|payment/i.test(error);
}

/** Classifies an error message. `error` starts with the HTTP status, if there is one. */
function classifyError(ip: string, error: string, problem: string): LookupFailure {
  if (isQuotaError(error)) return { problem, overQuota: true };
  if (/^40[13]\b|token|unauthori[sz]ed|forbidden|permission/i.test(error)) return { problem, refused: true };
  const saysWrongIp = WRONG_IP.test(error);
  const status = BAD_ADDRESS_STATUS.exec(error)?.[0] ?? (saysWrongIp && !/^\d{3}\b/.test(error) ? "404" : undefined);
  if (status === undefined) return { problem };
  return { problem, doubtful: { row: ipRow(ip, { error: `API error: ${status}` }), saysWrongIp } };
}

/** Interprets one address's entry in a reply with status 200. */
export function readEntry(ip: string, reply: unknown): LookupResult {
  if (!isObject(reply)) return { problem: "the reply left the address out" };
  const error = errorIn(reply)?.replaceAll(ip, "");
  if (error !== undefined) return classifyError(ip, error, error);
  if (typeof reply.ip === "string" && parseIp(reply.ip)?.host !== ip) {
    return { problem: "the reply was not about the address" };
  }
  const row = rowFromReply(ip, reply);
  if (Object.entries(row).some(([column, value]) => value && column !== "ip" && column !== "success")) return { row };
  const problem = "the reply had no field that ipinfo sends";
  // ipinfo guarantees only the `ip` field, so a reply with nothing else may still be valid.
  const onlyIp = typeof reply.ip === "string" && Object.entries(reply).every(([key, value]) => key === "ip" || !value);
  return onlyIp ? { problem, doubtful: { row, saysWrongIp: false } } : { problem };
}

/** Interprets the reply to a request for a single address. */
export function readReply(ip: string, { status, text, contentType }: Reply): LookupResult {
  const body = jsonObjectIn(text);
  const problem = `HTTP ${status}`;
  if (status === 401 || status === 403) return { problem, refused: true };
  if (status === 402) return { problem, overQuota: true };
  if (body === undefined && (/html/i.test(contentType ?? "") || /^\s*<|<html/i.test(text))) {
    return { problem: `${problem} with an HTML page` };
  }
  if (status === 200) return body === undefined ? { problem: "the reply was no JSON object" } : readEntry(ip, body);
  if (!BAD_ADDRESS_STATUS.test(String(status))) return { problem };
  return classifyError(ip, `${status}: ${errorIn(body) ?? text}`, problem);
}

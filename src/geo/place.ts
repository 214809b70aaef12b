import type { Host } from "../bitcoin/p2p/endpoint.ts";

/** A place is what one geo database knows of an address. */
export interface Place {
  /** The country is an ISO 3166 alpha-2 code. */
  readonly country?: string;
  readonly asn?: number;
  readonly asName?: string;
  readonly region?: string;
  readonly city?: string;
  readonly postal?: string;
  readonly timezone?: string;
  readonly latitude?: number;
  readonly longitude?: number;
}

export interface GeoDatabase {
  readonly path: string;
  /** `ip` is an IPv4 or IPv6 address. */
  lookup(ip: Host): Place | undefined;
}

/** Returns undefined for text that is no country code, and for `ZZ`, which marks reserved and unassigned space. */
export function countryCode(text: string | undefined): string | undefined {
  const code = text?.toUpperCase();
  return code !== undefined && /^[A-Z]{2}$/.test(code) && code !== "ZZ" ? code : undefined;
}

/** Parses `13335` or `AS13335`. Returns undefined for anything else, and for AS 0, which means none. */
export function parseAsn(value: unknown): number | undefined {
  const number = Number(/^(?:AS)?(\d{1,10})$/i.exec(String(value))?.[1]);
  return number > 0 && number < 2 ** 32 ? number : undefined;
}

/** Parses a latitude or longitude, given as a number or as text. Empty text is unknown, though `Number("")` is 0. */
export function parseDegrees(value: unknown): number | undefined {
  const number = typeof value === "string" && value.trim() !== "" ? Number(value) : value;
  return typeof number === "number" && Number.isFinite(number) ? number : undefined;
}

/** Returns the value at a path such as `country.iso_code` in a vendor's record, if there is one. */
export function fieldAt(record: unknown, path: string): unknown {
  return path.split(".").reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], record);
}

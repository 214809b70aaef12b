import { Reader, type Response } from "mmdb-lib";
import { Buffer } from "node:buffer";
import { BitcensusError, messageOf } from "../base/errors.ts";
import { printable } from "../base/text.ts";
import { countryCode, fieldAt, type GeoDatabase, parseAsn, parseDegrees, type Place } from "./place.ts";

/** Decoded records are kept by their offset, up to this many. */
const CACHED_RECORDS_MAX = 100_000;

function firstText(record: unknown, ...paths: string[]): string | undefined {
  const found = paths.map((path) => fieldAt(record, path)).find((value) => typeof value === "string" && value !== "");
  return found === undefined ? undefined : printable(found as string);
}

function firstCoordinate(record: unknown, ...paths: string[]): number | undefined {
  return paths.map((path) => parseDegrees(fieldAt(record, path))).find((value) => value !== undefined);
}

/** Reads a record by its field names, since vendors' database type names vary. Handles nested and flat layouts. */
function placeOf(record: unknown): Place {
  const asn = parseAsn(
    fieldAt(record, "autonomous_system_number") ?? fieldAt(record, "traits.autonomous_system_number") ??
      fieldAt(record, "asn"),
  );
  // Without an AS number beside it, `name` may be that of a company or a place.
  const name = asn === undefined ? undefined : firstText(record, "name");
  return {
    // Anycast and some hosting ranges have only the country in which they are registered.
    country: countryCode(
      firstText(record, "country.iso_code", "country_code", "country", "registered_country.iso_code"),
    ),
    asn,
    asName: firstText(record, "autonomous_system_organization", "traits.autonomous_system_organization", "as_name") ??
      name,
    region: firstText(record, "subdivisions.0.names.en", "state1", "region"),
    city: firstText(record, "city.names.en", "city"),
    postal: firstText(record, "postal.code", "postcode", "postal_code"),
    timezone: firstText(record, "location.time_zone", "timezone"),
    latitude: firstCoordinate(record, "location.latitude", "latitude", "lat"),
    longitude: firstCoordinate(record, "location.longitude", "longitude", "lng", "lon"),
  };
}

export function parseMmdb(path: string, bytes: Uint8Array): GeoDatabase {
  const damagedFileError = (cause: unknown): BitcensusError =>
    new BitcensusError(`Cannot read ${path}: it is cut short or is no MMDB file (${messageOf(cause)})`, { cause });
  const records = new Map<string | number, unknown>();
  const cache = {
    get: (key: string | number) => records.get(key),
    set: (key: string | number, value: unknown) => records.size < CACHED_RECORDS_MAX && records.set(key, value),
  };
  let reader: Reader<Response>;
  try {
    reader = new Reader(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), { cache });
    if (!(reader.metadata.searchTreeSize < bytes.length)) throw new Error("its search tree is not all there");
  } catch (cause) {
    throw damagedFileError(cause);
  }
  const places = new WeakMap<object, Place>();
  return {
    path,
    lookup({ network, host }) {
      // An IPv4 tree would answer for the first 32 bits of an IPv6 address.
      if (network === "ipv6" && reader.metadata.ipVersion === 4) return undefined;
      try {
        const record = reader.get(host);
        if (record === null || typeof record !== "object") return undefined;
        return places.getOrInsertComputed(record, placeOf);
      } catch (cause) {
        throw damagedFileError(cause);
      }
    },
  };
}

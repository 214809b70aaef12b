import ipaddr from "ipaddr.js";
import { messageOf } from "../base/errors.ts";
import { BadLineError, readRows } from "../base/lines.ts";
import { fileError } from "../base/system_errors.ts";
import { hasBadBytes, NOT_UTF8, printable, quoted } from "../base/text.ts";
import { type Host, ipBytes } from "../bitcoin/p2p/endpoint.ts";
import { countryCode, type GeoDatabase, parseAsn, parseDegrees, type Place } from "./place.ts";
import { type Address, Ranges } from "./ranges.ts";

const LINE_BYTES_MAX = 4096;
const ADDRESS_BYTES = { ipv4: 4, ipv6: 16 } as const;
const TWO_LETTERS = /^[a-z]{2}$/i;
const CONTINENT = /^(AF|AN|AS|EU|NA|OC|SA|ZZ)$/i;
const CITY_FIELDS = 6;

function nameIn(field: string | undefined): string | undefined {
  if (field && hasBadBytes(field)) throw new Error(`${quoted(field)} ${NOT_UTF8}`);
  return field ? printable(field) : undefined;
}

/** A city row starts with a continent and a country. Some continent codes, such as NA and SA, are also countries'. */
function isCityRow(fields: readonly string[]): boolean {
  const [first = "", second = "", , , latitude, longitude] = fields;
  if (TWO_LETTERS.test(first) && !CONTINENT.test(first)) return false;
  if (second === "") return parseDegrees(latitude) !== undefined && parseDegrees(longitude) !== undefined;
  return TWO_LETTERS.test(second) && (fields.length >= CITY_FIELDS || !CONTINENT.test(second));
}

function cityOf(fields: readonly string[]): Place {
  const [, code, region, city, ...rest] = fields;
  const coordinates = rest.slice(0, 2).map((field) => field.replace(",", "."));
  if (coordinates.length < 2 || coordinates.some((field) => field !== "" && parseDegrees(field) === undefined)) {
    throw new Error(`${quoted(fields.join(","))} is not a continent, country, region, city, latitude and longitude`);
  }
  const country = countryCode(code);
  const [latitude, longitude] = coordinates.map(parseDegrees);
  return country === undefined ? {} : { country, region: nameIn(region), city: nameIn(city), latitude, longitude };
}

function operatorOf([number, second = "", third = ""]: readonly string[]): Place {
  // Some files put a country before the name. But if a domain, a country or nothing follows, it is a two-letter name.
  const countryFirst = /^([A-Z]{2}|None)$/.test(second) && !/^(|[A-Z]{2}|[a-z\d-]+\.[a-z.]+)$/.test(third);
  return { asn: parseAsn(number), asName: nameIn(countryFirst ? third : second) };
}

/** Country, ASN and city files differ in what follows the range. Columns after those are ignored. */
function placeOf(fields: readonly string[]): Place {
  const [first = ""] = fields;
  if (/^(AS)?\d+$/i.test(first)) return operatorOf(fields);
  if (fields.length > 1 && isCityRow(fields)) return cityOf(fields);
  if (TWO_LETTERS.test(first)) return { country: countryCode(first) };
  if (fields.length > 1 && fields.every((field) => field === "")) return {};
  throw new Error(`${quoted(fields.join(","))} is not a country code, an AS number and name, or a city's six fields`);
}

function hasAddress(row: readonly string[]): boolean {
  return row.some((field) => /^[\da-f]*[.:][\d.:a-f]+$/i.test(field));
}

class RangeCsv implements GeoDatabase {
  readonly path: string;
  readonly #ranges = { ipv4: new Ranges(ADDRESS_BYTES.ipv4), ipv6: new Ranges(ADDRESS_BYTES.ipv6) };
  readonly #places = new Map<string, Place>();

  constructor(path: string) {
    this.path = path;
  }

  addRow(row: readonly string[]): void {
    // Skip titles and headers above the first range. A line with anything like an address is parsed as data.
    if (this.#places.size === 0 && !hasAddress(row)) return;
    const first = ipBytes(row[0]!);
    const last = ipBytes(row[1] ?? "");
    if (first === undefined || first.length !== last?.length) {
      throw new Error(`${quoted(row.slice(0, 2).join(","))} is not a range's first and last address`);
    }
    const firstDifference = first.findIndex((byte, index) => byte !== last[index]);
    if (first[firstDifference]! > last[firstDifference]!) throw new Error("its range ends before it starts");
    const place = placeOf(row.slice(2));
    this.#rangesFor(first).add(first, last, this.#places.getOrInsert(JSON.stringify(place), place));
  }

  seal(): void {
    if (this.#places.size === 0) throw new Error("it holds no lines of the form FIRST_IP,LAST_IP,COUNTRY");
    const repeated = this.#ranges.ipv4.seal() ?? this.#ranges.ipv6.seal();
    if (repeated !== undefined) {
      throw new Error(
        `two lines with the same range disagree about ${ipaddr.fromByteArray([...repeated])}. Delete one`,
      );
    }
  }

  lookup(ip: Host): Place | undefined {
    const bytes = ipBytes(ip.host)!;
    return this.#rangesFor(bytes).find(bytes);
  }

  #rangesFor(address: Address): Ranges {
    return address.length === ADDRESS_BYTES.ipv4 ? this.#ranges.ipv4 : this.#ranges.ipv6;
  }
}

export async function readRangeCsv(path: string, signal: AbortSignal): Promise<GeoDatabase> {
  const database = new RangeCsv(path);
  try {
    for await (const rows of readRows(path, { isFirstRow: hasAddress, rowBytesMax: LINE_BYTES_MAX }, signal)) {
      for (const { line, cells } of rows) {
        try {
          database.addRow(cells);
        } catch (cause) {
          throw new BadLineError(line, messageOf(cause), { cause });
        }
      }
    }
    database.seal();
  } catch (cause) {
    signal.throwIfAborted();
    throw fileError("read the geo database", path, cause);
  }
  return database;
}

import { parse } from "csv-parse";
import ipaddr from "ipaddr.js";
import { createReadStream } from "node:fs";
import { Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { messageOf } from "../base/errors.ts";
import { fileError } from "../base/system_errors.ts";
import { printable, quoted } from "../base/text.ts";
import { type Host, ipBytes } from "../bitcoin/p2p/endpoint.ts";
import { asNumber, countryCode, degrees, type GeoDatabase, type Place } from "./place.ts";
import { type Address, Ranges } from "./ranges.ts";

const LINE_BYTES_MAX = 4096;
const ADDRESS_BYTES = { ipv4: 4, ipv6: 16 } as const;
const TWO_LETTERS = /^[a-z]{2}$/i;
const CONTINENT = /^(AF|AN|AS|EU|NA|OC|SA|ZZ)$/i;
const CITY_FIELDS = 6;

function nameIn(field: string | undefined): string | undefined {
  return field ? printable(field) : undefined;
}

/** A city row starts with a continent and a country. Some continent codes, such as NA and SA, are also countries'. */
function isCityRow(fields: readonly string[]): boolean {
  const [first = "", second = "", , , latitude, longitude] = fields;
  if (TWO_LETTERS.test(first) && !CONTINENT.test(first)) return false;
  if (second === "") return degrees(latitude) !== undefined && degrees(longitude) !== undefined;
  return TWO_LETTERS.test(second) && (fields.length >= CITY_FIELDS || !CONTINENT.test(second));
}

function cityOf(fields: readonly string[]): Place {
  const [, code, region, city, ...rest] = fields;
  const coordinates = rest.slice(0, 2).map((field) => field.replace(",", "."));
  if (coordinates.length < 2 || coordinates.some((field) => field !== "" && degrees(field) === undefined)) {
    throw new Error(`${quoted(fields.join(","))} is not a continent, country, region, city, latitude and longitude`);
  }
  const country = countryCode(code);
  const [latitude, longitude] = coordinates.map(degrees);
  return country === undefined ? {} : { country, region: nameIn(region), city: nameIn(city), latitude, longitude };
}

function operatorOf([number, second = "", third = ""]: readonly string[]): Place {
  // Some files put a country before the name. But if a domain, a country or nothing follows, it is a two-letter name.
  const countryFirst = /^([A-Z]{2}|None)$/.test(second) && !/^(|[A-Z]{2}|[a-z\d-]+\.[a-z.]+)$/.test(third);
  return { asn: asNumber(number), asName: nameIn(countryFirst ? third : second) };
}

/** Country, ASN and city files differ in what follows the range. Columns after those are ignored. */
function placeOf(fields: readonly string[]): Place {
  const [first = ""] = fields;
  if (/^(AS)?\d+$/i.test(first)) return operatorOf(fields);
  if (isCityRow(fields)) return cityOf(fields);
  if (TWO_LETTERS.test(first)) return { country: countryCode(first) };
  if (fields.length > 1 && fields.every((field) => field === "")) return {};
  throw new Error(`${quoted(fields.join(","))} is not a country code, an AS number and name, or a city's six fields`);
}

class RangeCsv implements GeoDatabase {
  readonly path: string;
  readonly #ranges = { ipv4: new Ranges(ADDRESS_BYTES.ipv4), ipv6: new Ranges(ADDRESS_BYTES.ipv6) };
  readonly #places = new Map<string, Place>();

  constructor(path: string) {
    this.path = path;
  }

  addRow(row: string[]): void {
    if (row.every((field) => field === "") || row[0]!.startsWith("#")) return;
    // Skip titles and headers above the first range. A line with anything like an address is parsed as data.
    if (this.#places.size === 0 && !row.some((field) => /^[\da-f]*[.:][\d.:a-f]+$/i.test(field))) return;
    const [first, last] = [ipBytes(row[0]!), ipBytes(row[1] ?? "")];
    if (first === undefined || first.length !== last?.length) {
      throw new Error(`${quoted(row.slice(0, 2).join(","))} is not a range's first and last address`);
    }
    const differing = first.findIndex((byte, index) => byte !== last[index]);
    if (first[differing]! > last[differing]!) throw new Error("its range ends before it starts");
    const place = placeOf(row.slice(2));
    const key = JSON.stringify(place);
    if (!this.#places.has(key)) this.#places.set(key, place);
    this.#family(first).add(first, last, this.#places.get(key)!);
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
    return this.#family(bytes).find(bytes);
  }

  #family(address: Address): Ranges {
    return address.length === ADDRESS_BYTES.ipv4 ? this.#ranges.ipv4 : this.#ranges.ipv6;
  }
}

/** Detects the delimiter after the first address: a spreadsheet may have saved the file with semicolons or tabs. */
async function delimiterOf(path: string): Promise<string> {
  const start = await text(createReadStream(path, { end: LINE_BYTES_MAX }));
  return /[.:][\da-f]*"? *([,;\t])/i.exec(start.replace(/^[^"\d:].*/gm, ""))?.[1] ?? ",";
}

export async function readRangeCsv(path: string, signal: AbortSignal): Promise<GeoDatabase> {
  const database = new RangeCsv(path);
  let line = 0;
  const rows = new Writable({
    objectMode: true,
    write(row: string[], _encoding, done): void {
      line++;
      try {
        database.addRow(row.map((field) => field.trim()));
      } catch (cause) {
        return done(new Error(`line ${line}: ${messageOf(cause)}`, { cause }));
      }
      done();
    },
  });
  try {
    const delimiter = await delimiterOf(path);
    const format = {
      bom: true,
      delimiter,
      record_delimiter: ["\r\n", "\n", "\r"],
      relax_column_count: true,
      relax_quotes: true,
      max_record_size: LINE_BYTES_MAX,
    };
    await pipeline(createReadStream(path), parse(format), rows, { signal });
    database.seal();
  } catch (cause) {
    signal.throwIfAborted();
    throw fileError("read the geo database", path, cause);
  }
  return database;
}

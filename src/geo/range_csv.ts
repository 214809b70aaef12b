import { parse } from "csv-parse";
import ipaddr from "ipaddr.js";
import { createReadStream } from "node:fs";
import { Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { BitcensusError, messageOf } from "../base/errors.ts";
import { printable, quoted } from "../base/text.ts";
import { ByteWriter } from "../bitcoin/bytes.ts";
import { type Host, ipBytes } from "../bitcoin/endpoint.ts";
import { asNumber, countryCode, type GeoDatabase, type Place } from "./place.ts";

const LINE_BYTES_MAX = 4096;
const ADDRESS_BYTES = { ipv4: 4, ipv6: 16 } as const;

type Address = ArrayLike<number>;

/** Inclusive ranges of one address family, as packed big-endian bounds. */
class Ranges {
  readonly #width: number;
  readonly #writer = new ByteWriter();
  readonly #places: Place[] = [];
  #bounds = new Uint8Array(0) as Uint8Array;
  #order = new Uint32Array(0);

  constructor(width: number) {
    this.#width = width;
  }

  add(first: Address, last: Address, place: Place): void {
    this.#writer.bytes(first).bytes(last);
    this.#places.push(place);
  }

  /** Sorts the ranges. Returns an address that two of them disagree about, if there is one. */
  seal(): Uint8Array | undefined {
    this.#bounds = this.#writer.finish();
    const order = Array.from(this.#places.keys()).sort((a, b) => this.#compare(this.#bound(2 * a), 2 * b));
    const kept: number[] = [];
    for (const range of order) {
      const previous = kept.at(-1);
      if (previous !== undefined && this.#compare(this.#bound(2 * range), 2 * previous + 1) <= 0) {
        if (this.#places[previous] !== this.#places[range]) return this.#bound(2 * range);
        if (this.#compare(this.#bound(2 * range + 1), 2 * previous + 1) <= 0) continue;
      }
      kept.push(range);
    }
    this.#order = Uint32Array.from(kept);
    return undefined;
  }

  find(address: Address): Place | undefined {
    let low = 0;
    for (let high = this.#order.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (this.#compare(address, 2 * this.#order[middle]!) >= 0) low = middle + 1;
      else high = middle;
    }
    const range = this.#order[low - 1];
    return range !== undefined && this.#compare(address, 2 * range + 1) <= 0 ? this.#places[range] : undefined;
  }

  #bound(index: number): Uint8Array {
    return this.#bounds.subarray(index * this.#width, (index + 1) * this.#width);
  }

  #compare(address: Address, bound: number): number {
    for (let index = 0, at = bound * this.#width; index < this.#width; index++, at++) {
      if (address[index] !== this.#bounds[at]) return address[index]! - this.#bounds[at]!;
    }
    return 0;
  }
}

/** DB-IP's country, ASN and city files differ in what follows the range. */
function placeOf(fields: readonly string[]): Place {
  const field = (index: number): string | undefined => fields[index] ? printable(fields[index]) : undefined;
  if (fields.length === 1 && /^[a-z]{2}$/i.test(fields[0]!)) return { country: countryCode(fields[0]) };
  if (fields.length <= 2 && /^(AS)?\d+$/i.test(fields[0] ?? "")) return { asn: asNumber(fields[0]), asName: field(1) };
  const [latitude, longitude] = [Number(fields[4]), Number(fields[5])];
  if (fields.length !== 6 || Number.isNaN(latitude + longitude)) {
    throw new Error(`${quoted(fields.join(","))} is not a country code, an AS number and name, or a city's six fields`);
  }
  const country = countryCode(fields[1]);
  return country === undefined ? {} : { country, region: field(2), city: field(3), latitude, longitude };
}

class RangeCsv implements GeoDatabase {
  readonly path: string;
  readonly #ranges = { ipv4: new Ranges(ADDRESS_BYTES.ipv4), ipv6: new Ranges(ADDRESS_BYTES.ipv6) };
  readonly #places = new Map<string, Place>();

  constructor(path: string) {
    this.path = path;
  }

  addRow(row: string[]): void {
    while (row.at(-1) === "") row.pop();
    if (row.length === 0 || row[0]!.startsWith("#")) return;
    // Titles and headers may stand above the first range; a line with anything like an address is neither.
    if (this.#places.size === 0 && !row.some((field) => /^[\da-f]*[.:][\d.:a-f]+$/i.test(field))) return;
    const [first, last] = [ipBytes(row[0]!), ipBytes(row[1] ?? "")];
    if (first === undefined || first.length !== last?.length) {
      throw new Error(`${quoted(row.slice(0, 2).join(","))} is not a range's first and last address`);
    }
    const differing = first.findIndex((byte, index) => byte !== last[index]);
    if (first[differing]! > last[differing]!) throw new Error("its range ends before it starts");
    const fields = row.slice(2);
    const key = fields.join("\n");
    if (!this.#places.has(key)) this.#places.set(key, placeOf(fields));
    this.#family(first).add(first, last, this.#places.get(key)!);
  }

  seal(): void {
    if (this.#places.size === 0) throw new Error("it holds no lines of the form FIRST_IP,LAST_IP,COUNTRY");
    const overlap = this.#ranges.ipv4.seal() ?? this.#ranges.ipv6.seal();
    if (overlap !== undefined) {
      throw new Error(`two of its ranges disagree about ${ipaddr.fromByteArray([...overlap])}`);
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

/** Whatever follows the first address: a spreadsheet may have saved the file with semicolons or tabs. */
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
      relax_column_count: true,
      relax_quotes: true,
      max_record_size: LINE_BYTES_MAX,
    };
    await pipeline(createReadStream(path), parse(format), rows, { signal });
    database.seal();
  } catch (cause) {
    signal.throwIfAborted();
    throw new BitcensusError(`Cannot read the geo database ${path}: ${messageOf(cause)}`, { cause });
  }
  return database;
}

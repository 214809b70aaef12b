import { parse } from "csv-parse";
import { createReadStream, createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { abortable } from "../../base/abort.ts";
import { codeOf, messageOf, UsageError } from "../../base/errors.ts";
import { readLines } from "../../base/lines.ts";
import { fileError } from "../../base/system_errors.ts";
import { quoted } from "../../base/text.ts";
import { parseHost, parseIp, splitHostPort } from "../../bitcoin/p2p/endpoint.ts";

const ROW_BYTES_MAX = 1_000_000;
const LINE_BREAK = /\r\n?|\n/g;
const DELIMITERS = [",", ";", "\t"];
const IP_HEADING = /^(ip|host|address|ip[ _-]?addr(ess)?)$/i;
/** Matches text that is meant as an address, valid or not. It does not match a decimal number or a time of day. */
const LIKE_ADDRESS = /^\d+\.\d+\.\w|^\[?[\da-f]*:[\da-f]*:[\da-f]*:|::|\.(onion|i2p)\b/i;

class BadLineError extends Error {
  constructor(line: number, problem: string) {
    super(`line ${line}: ${problem}`);
  }
}

function withoutComment(text: string): string {
  return text.replace(/\s#[^"]*$/, "").trim();
}

function wordsIn(text: string): string[] {
  return withoutComment(text).split(/[\s,;]+/).map((word) => word.replace(/^['"‘“]+|['"’”]+$/g, "")).filter(Boolean);
}

/** The hosts in a line or a cell. Words beside an address are ignored, and words with no address are an error. */
function hostsIn(text: string, line: number): string[] {
  const bare = parseIp(text);
  if (bare !== undefined) return [bare.host];
  const words = wordsIn(text);
  const addresses = words.filter((word) => LIKE_ADDRESS.test(word));
  return (addresses.length === 0 ? words : addresses).map((word) => {
    const name = splitHostPort(word)?.host ?? "", host = parseHost(name);
    // Old lists have Tor v2 and I2P names that are no longer addresses. Like today's, they are left out later.
    if (host === undefined && /^[\w.-]+\.(onion|i2p)$/i.test(name)) return name.toLowerCase();
    if (host === undefined) throw new BadLineError(line, `${quoted(word)} is not an IP address`);
    return host.host;
  });
}

function hasAddress(text: string): boolean {
  return wordsIn(text).some((word) => LIKE_ADDRESS.test(word));
}

function ipColumnIn(cells: readonly string[]): number {
  return cells.findIndex((cell) => IP_HEADING.test(withoutComment(cell).replace(/^"|"$/g, "")));
}

/** The delimiter, if the line is a table heading that names an address column. */
function delimiterOfHeading(line: string): string | undefined {
  const text = withoutComment(line);
  return DELIMITERS.find((delimiter) => text.includes(delimiter) && ipColumnIn(text.split(delimiter)) !== -1);
}

function hostsInRow(row: readonly string[], ipColumn: number, line: number): string[] {
  if (ipColumn < row.length) return hostsIn(row[ipColumn]!, line);
  if (!row.some(hasAddress)) return [];
  throw new BadLineError(line, `it has no cell ${ipColumn + 1}. Separate its cells as in the heading`);
}

async function* readTable(
  path: string,
  delimiter: string,
  firstLine: number,
  signal: AbortSignal,
): AsyncGenerator<string[]> {
  const parser = parse({
    bom: true,
    delimiter,
    record_delimiter: ["\r\n", "\n", "\r"],
    from_line: firstLine,
    ltrim: delimiter !== "\t",
    relax_column_count: true,
    relax_quotes: true,
    max_record_size: ROW_BYTES_MAX,
  });
  // A read error destroys the parser, so the loop below throws it.
  pipeline(createReadStream(path), parser, { signal }).catch(() => {});
  let [ipColumn, line] = [-1, firstLine];
  for await (const first of parser) {
    const hosts: string[] = [];
    // Take every row that is ready: an `await` for each would double the time.
    for (let row: string[] | null = first; row !== null; row = parser.read()) {
      let lines = 1;
      for (const cell of row) {
        const breaks = cell.match(LINE_BREAK)?.length ?? 0;
        // The parser keeps an unmatched quote as text. With line breaks in the cell, it has consumed later rows.
        if (breaks > 0 && cell.startsWith('"')) throw new BadLineError(line, "it has a quote that is not closed");
        lines += breaks;
      }
      if (!row[0]!.startsWith("#")) {
        if (ipColumn === -1) ipColumn = ipColumnIn(row);
        else for (const host of hostsInRow(row, ipColumn, line)) hosts.push(host);
      }
      line += lines;
    }
    yield hosts;
  }
}

/** Reads lines as a list, unless a table's heading comes before the first address. */
async function* readListOrTable(path: string, signal: AbortSignal): AsyncGenerator<string[]> {
  let inTitles = true;
  /** The first line with a quote. A quoted cell may span from there into the heading, so CSV parsing starts there. */
  let firstQuotedLine: number | undefined;
  for await (const lines of readLines(path, signal)) {
    const hosts: string[] = [];
    for (const { number, text } of lines) {
      if (inTitles && /[a-z]/i.test(text) && !hasAddress(text)) {
        if (text.includes('"')) firstQuotedLine ??= number;
        const delimiter = delimiterOfHeading(text);
        if (delimiter !== undefined) return yield* readTable(path, delimiter, firstQuotedLine ?? number, signal);
        // Skip a title, but let a host name through so that it is reported as an error.
        if (!/\w\.\w/.test(text)) continue;
      }
      for (const host of hostsIn(text, number)) hosts.push(host);
      inTitles &&= hosts.length === 0;
    }
    yield hosts;
  }
}

/** Streams the hosts in a file: one or more to a line, with or without ports; or a table with a column of them. */
export async function* readIpsFile(path: string, signal: AbortSignal): AsyncGenerator<string[]> {
  let found = false;
  let copy: string | undefined;
  try {
    // A table's first lines are read twice, so copy a pipe to a temporary file.
    if (!Deno.statSync(path).isFile) {
      copy = Deno.makeTempFileSync({ prefix: "bitcensus-ips-" });
      await abortable(pipeline(createReadStream(path), createWriteStream(copy), { signal }), signal);
    }
    for await (const hosts of readListOrTable(copy ?? path, signal)) {
      found ||= hosts.length > 0;
      yield hosts;
    }
  } catch (cause) {
    signal.throwIfAborted();
    if (cause instanceof BadLineError || codeOf(cause)?.startsWith("CSV_")) {
      throw new UsageError(`Cannot read ${path}: ${messageOf(cause)}`, { cause });
    }
    throw fileError("read the --ips-file", path, cause);
  } finally {
    if (copy !== undefined) Deno.removeSync(copy);
  }
  if (!found) throw new UsageError(`${path} holds no address`);
}

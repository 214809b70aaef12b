import { codeOf, messageOf, UsageError } from "../../base/errors.ts";
import { BadLineError, readRows, type Row } from "../../base/lines.ts";
import { fileError } from "../../base/system_errors.ts";
import { quoted } from "../../base/text.ts";
import { parseHost, parseIp, splitHostPort } from "../../bitcoin/p2p/endpoint.ts";

const ROW_BYTES_MAX = 1_000_000;
const IP_HEADING = /^(ip|host|address|ip[ _-]?addr(ess)?)$/i;
/** Matches text that is meant as an address, valid or not, but no decimal number or time of day. */
const LOOKS_LIKE_ADDRESS = /^\d+\.\d+\.\w|^\[?[\da-f]*:[\da-f]*:[\da-f]*:|::|\.(onion|i2p)\b/i;

function withoutComment(text: string): string {
  return text.replace(/\s#[^"]*$/, "").trim();
}

function wordsIn(text: string): string[] {
  return withoutComment(text).split(/[\s,;]+/).map((word) => word.replace(/^['"‘“]+|['"’”]+$/g, "")).filter(Boolean);
}

/**
 * Returns the hosts in a line or a cell. Words beside an address are ignored, but words with no address are an error.
 */
function hostsIn(text: string, line: number): string[] {
  const bare = parseIp(text);
  if (bare !== undefined) return [bare.host];
  const words = wordsIn(text);
  const addresses = words.filter((word) => LOOKS_LIKE_ADDRESS.test(word));
  return (addresses.length === 0 ? words : addresses).map((word) => {
    const name = splitHostPort(word)?.host ?? "";
    const host = parseHost(name);
    // Old lists have Tor v2 and I2P names that do not parse. They pass here, and are skipped with all other onion and
    // I2P hosts.
    if (host === undefined && /^[\w.-]+\.(onion|i2p)$/i.test(name)) return name.toLowerCase();
    if (host === undefined) throw new BadLineError(line, `${quoted(word)} is not an IP address`);
    return host.host;
  });
}

function hasAddress(text: string): boolean {
  return wordsIn(text).some((word) => LOOKS_LIKE_ADDRESS.test(word));
}

function ipColumnIn(cells: readonly string[]): number {
  return cells.findIndex((cell) => IP_HEADING.test(withoutComment(cell)));
}

function isHeading(cells: readonly string[]): boolean {
  return cells.length > 1 && ipColumnIn(cells) !== -1 && !cells.some(hasAddress);
}

/** A line with a host name is not a title, so that it is reported as an error. */
function isTitle(text: string): boolean {
  return /[a-z]/i.test(text) && !hasAddress(text) && !/\w\.\w/.test(text);
}

function hostsInColumn({ line, cells }: Row, column: number): string[] {
  if (column < cells.length) return hostsIn(cells[column]!, line);
  if (!cells.some(hasAddress)) return [];
  throw new BadLineError(line, `it has no cell ${column + 1}. Separate its cells as in the heading`);
}

/** Streams the hosts in a file: one or more to a line, with or without ports; or a table with a column of them. */
export async function* readIpsFile(path: string, signal: AbortSignal): AsyncGenerator<string[]> {
  let foundHost = false;
  let ipColumn: number | undefined;
  const hostsOf = (row: Row): string[] => {
    if (ipColumn !== undefined) return hostsInColumn(row, ipColumn);
    if (!foundHost && isHeading(row.cells)) {
      ipColumn = ipColumnIn(row.cells);
      return [];
    }
    const text = row.cells.length === 1 ? row.cells[0]! : row.cells.join(" ");
    return !foundHost && isTitle(text) ? [] : hostsIn(text, row.line);
  };
  try {
    for await (const rows of readRows(path, { isFirstRow: isHeading, rowBytesMax: ROW_BYTES_MAX }, signal)) {
      const hosts: string[] = [];
      for (const row of rows) {
        for (const host of hostsOf(row)) hosts.push(host);
        foundHost ||= hosts.length > 0;
      }
      yield hosts;
    }
  } catch (cause) {
    signal.throwIfAborted();
    if (cause instanceof BadLineError || codeOf(cause)?.startsWith("CSV_")) {
      throw new UsageError(`Cannot read ${path}: ${messageOf(cause)}`, { cause });
    }
    throw fileError("read the --ips-file", path, cause);
  }
  if (!foundHost) throw new UsageError(`${path} holds no address`);
}

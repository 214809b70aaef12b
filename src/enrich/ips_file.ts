import { parse } from "csv-parse/sync";
import { messageOf, UsageError } from "../base/errors.ts";
import { contentLines, quoted, readText } from "../base/text.ts";
import { parseHost, splitHostPort } from "../bitcoin/endpoint.ts";

const FILE_BYTES_MAX = 256e6;
const IP_HEADING = /^(ip|host|address|ip[ _-]?addr(ess)?)$/i;
/** Meant as an address, whether or not it is one. A decimal number or a time of day is not. */
const LIKE_ADDRESS = /^\d+\.\d+\.\w|^\[?[\da-f]*:[\da-f]*:[\da-f]*:|::|\.(onion|i2p)\b/i;

function cellsOf(line: string): string[] {
  if (!line.includes('"')) return line.split(/\s*[,;\t]\s*/);
  return parse(line, { delimiter: [",", ";", "\t"], relax_quotes: true, ltrim: true })[0]!;
}

function wordsIn(cells: readonly string[]): string[] {
  return cells.flatMap((cell) => cell.trim().split(/\s+/)).map((word) => word.replace(/^['"‘“]|['"’”]$/g, ""));
}

/** Addresses, with or without ports, one or more to a line; or a table with a column of them. */
export function readIpsFile(path: string): string[] {
  const hosts: string[] = [];
  let column = -1;
  for (const line of contentLines(readText(path, "--ips-file", FILE_BYTES_MAX))) {
    try {
      const cells = cellsOf(line.text.replace(/\s#[^"]*$/, ""));
      const words = wordsIn(column === -1 ? cells : [cells[column] ?? ""]).filter(Boolean);
      const addresses = words.filter((word) => LIKE_ADDRESS.test(word));
      // Titles and headings come before the first address.
      if (hosts.length + addresses.length === 0 && /[a-z]/i.test(line.text) && !/\w\.\w/.test(line.text)) {
        if (column === -1) column = cells.findIndex((cell) => IP_HEADING.test(cell.trim()));
        continue;
      }
      for (const word of addresses.length === 0 ? words : addresses) {
        const host = parseHost(splitHostPort(word)?.host ?? "");
        if (host === undefined) throw new Error(`${quoted(word)} is not an IP address`);
        hosts.push(host.host);
      }
    } catch (cause) {
      throw new UsageError(`Cannot read ${path}: line ${line.number}: ${messageOf(cause)}`, { cause });
    }
  }
  if (hosts.length === 0) throw new UsageError(`${path} holds no address`);
  return hosts;
}

import { UsageError } from "../base/errors.ts";
import { contentLines, LINE_BREAK, readText } from "../base/text.ts";
import { compact, isSecret, isWallet } from "../bitcoin/pasted.ts";
import type { Source } from "../queries/addresses/wallet_sources.ts";

const FILE_BYTES_MAX = 20e6;
/**
 * Matches a line without the quotes and empty cells that a spreadsheet puts around a value. The line is not parsed as
 * CSV, because descriptors and URIs have commas and semicolons of their own.
 */
const VALUE = /[^\s,;"](.*[^\s,;"])?/s;

/**
 * Reads one address, descriptor or key from each line. One column of a spreadsheet will do, with or without a heading.
 */
export function readAddressFile(path: string): Source[] {
  const content = readText(path, "address file", FILE_BYTES_MAX);
  if (/^\s*(\{|\[\s*["{])/.test(content)) {
    throw new UsageError(`${path} is JSON. Put one address, descriptor or key on each line`);
  }
  const sources = contentLines(content.split(LINE_BREAK)).flatMap((line) => {
    const text = VALUE.exec(line.text.replace(/\s#\s.*/, ""))?.[0] ?? "";
    if (compact(text) === "") return [];
    const label = `Line ${line.number} of ${path}`;
    if (/[,;\t]/.test(text) && !isWallet(text) && !isSecret(text) && !/^\W*bitcoin:/i.test(text)) {
      throw new UsageError(`${label} has several columns. Keep only the addresses, one on each line`);
    }
    return { text, label };
  });
  if (/^(address(es)?|descriptors?)$/i.test(compact(sources[0]?.text ?? ""))) sources.shift();
  if (sources.length === 0) throw new UsageError(`${path} has no address in it`);
  return sources;
}

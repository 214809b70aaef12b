import { UsageError } from "../base/errors.ts";
import { contentLines, readText } from "../base/text.ts";
import { compact, isSecret, isWallet } from "../bitcoin/pasted.ts";
import type { Source } from "../queries/addresses/wallet_sources.ts";

const FILE_BYTES_MAX = 20e6;

/** One address, descriptor or key on each line. A spreadsheet's one column will do, with or without its heading. */
export function readAddressFile(path: string): Source[] {
  const whole = readText(path, "address file", FILE_BYTES_MAX);
  if (/^\s*(\{|\[\s*["{])/.test(whole)) {
    throw new UsageError(`${path} is JSON. Put one address, descriptor or key on each line`);
  }
  const sources = contentLines(whole).flatMap(({ number, text: line }) => {
    const cells = line.replace(/\s#\s.*/, "").split(/([,;])/),
      isEmpty = (cell: string): boolean => /^[,;]?$/.test(compact(cell));
    const text = cells.slice(
      cells.findIndex((cell) => !isEmpty(cell)),
      cells.findLastIndex((cell) => !isEmpty(cell)) + 1,
    ).join("");
    const place = `Line ${number} of ${path}`;
    if (/[,;\t]/.test(text) && !isWallet(text) && !isSecret(text) && !/^\W*bitcoin:/i.test(text)) {
      throw new UsageError(`${place} has several columns. Keep only the addresses, one on each line`);
    }
    return text === "" ? [] : { text, place };
  });
  if (/^(address(es)?|descriptors?)$/i.test(compact(sources[0]?.text ?? ""))) sources.shift();
  if (sources.length === 0) throw new UsageError(`${path} has no address in it`);
  return sources;
}

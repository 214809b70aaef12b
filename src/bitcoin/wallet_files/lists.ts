/** Reads lists of addresses, keys and descriptors, and descriptors with other text around them. */
import { type Line, LINE_BREAK } from "../../base/text.ts";
import { compact, looksLikeAddress, pastedAddress } from "../pasted.ts";
import { SAMPLE_ADDRESSES } from "./coldcard.ts";
import { addressCountBetween, checkRequestsWhole, hasRequests } from "./core.ts";
import { KEY_LIKE, splitAtDescriptors } from "./descriptor_text.ts";
import { COSIGNER_ALONE, type Entry, FileProblem, TOO_LARGE } from "./entry.ts";
import { SPARROW_HEADINGS } from "./sparrow.ts";

const ITEMS_MAX = 1_000_000;
const ITEM_LENGTH_MAX = 300;
/** A longer text is no address, however it is spaced. */
const PASTED_LENGTH_MAX = 4096;
/** No usual address is shorter, so a shorter word may be a piece of one. */
const ADDRESS_LENGTH_MIN = 26;
const WHOLE_ADDRESS =
  /^(?:(?:bc|tb|bcrt|BC|TB|BCRT)1(?:\w{39}|\w{59})|(?=\w*[A-Z])[123mn][1-9A-HJ-NP-Za-km-z]{25,34})$/;
const WHOLE_KEY = /^(?:\[[^\]]*\])?[xyztuvYZUV]pub\w{107}(?:\/[\d/<;>*'h]*)?$/;
/** A semicolon also separates the steps in a key's path, as in `<0;1>`. */
const CELL_SEPARATOR = /[,\t"]|;(?![\d;]{1,40}>)/;
const WORD_SEPARATOR = new RegExp(`\\s|${CELL_SEPARATOR.source}`);
const HEADING = /^(address(es)?|descriptors?)$/i;
/** BIP45 and BIP48 reserve these paths for multisig. */
const COSIGNER_ORIGIN = /^\[[\da-f]{8}\/4[58]['h]/i;

interface Row {
  readonly line: number;
  readonly text: string;
  readonly items: readonly string[];
}

/** Returns true if the text has the shape of exactly one address or key. */
export function isWholeItem(text: string): boolean {
  return text.length <= ITEM_LENGTH_MAX && (WHOLE_ADDRESS.test(text) || WHOLE_KEY.test(text));
}

function isItemLike(text: string): boolean {
  return isWholeItem(text) || KEY_LIKE.test(text);
}

function limited<Item>(items: Item[]): Item[] {
  if (items.length > ITEMS_MAX) throw new FileProblem(TOO_LARGE);
  return items;
}

/** Returns the trimmed lines, with comments made blank so that each line keeps its number. */
export function linesWithoutComments(content: string): string[] {
  const lines = limited(content.replace(SPARROW_HEADINGS, " ").split(LINE_BREAK, ITEMS_MAX + 1));
  const isOneLine = !LINE_BREAK.test(content.trim());
  return lines.map((whole, index) => {
    const line = whole.trim();
    // A wrapped descriptor's checksum may have a line of its own.
    if (/^#(?=[a-z]*\d)[\da-z]{8}$/.test(line) && lines[index - 1]?.trimEnd().endsWith(")")) return line;
    const start = line.search(/^#|\s#\s/);
    if (start < 0) return line;
    const text = line.slice(0, start).trimEnd();
    // The # may be a number sign, as in "Wallet # 2", or a field of one line may have joined the next line to it.
    const isDoubtful = isOneLine || text !== "" && !KEY_LIKE.test(text);
    if (isDoubtful && KEY_LIKE.test(line.slice(start))) {
      throw new FileProblem("has an address or a key after a #. Put it on a line of its own, or remove it", index + 1);
    }
    return text;
  });
}

export function numbered(lines: readonly string[]): Line[] {
  return lines.flatMap((text, index) => text === "" ? [] : [{ number: index + 1, text }]);
}

function itemOf(text: string): string {
  return text.length > PASTED_LENGTH_MAX ? compact(text) : pastedAddress(text);
}

function itemsInCell(cell: string): string[] {
  const words = limited(cell.trim().split(/\s+/, ITEMS_MAX + 1));
  const joined = itemOf(cell);
  const isOne = words.length === 1 || isWholeItem(joined) || words.every(({ length }) => length < ADDRESS_LENGTH_MIN);
  if (!isOne) return words.map(itemOf);
  // An empty URI is kept, so that it is named as a mistake.
  return joined === "" && !/bitcoin:/i.test(cell) ? [] : [joined];
}

/** Splits a line into what may be addresses or keys, without their quotes, spaces and URI parameters. */
export function itemsInLine(text: string): string[] {
  const question = /bitcoin:/i.test(text) ? text.indexOf("?") : -1;
  const cells = (question < 0 ? text : text.slice(0, question)).split(CELL_SEPARATOR, ITEMS_MAX + 1);
  const items = limited(cells).filter((cell) => cell !== "").flatMap(itemsInCell);
  if (question < 0) return items;
  // A URI's label may have commas and spaces, so only what looks like another item counts after the "?".
  const words = limited(text.slice(question).split(WORD_SEPARATOR, ITEMS_MAX + 1));
  const isItem = (word: string): boolean => /^'?bitcoin:/i.test(word) || !word.includes("=") && KEY_LIKE.test(word);
  return [...items, ...words.slice(1).filter(isItem).map(itemOf)];
}

function rowsOf(text: string, firstLine: number): Row[] {
  return text.split("\n").flatMap((text, index) => {
    const items = text === "" ? [] : itemsInLine(text);
    return items.length === 0 ? [] : [{ line: firstLine + index, text, items }];
  });
}

function withoutHeading(rows: Row[]): Row[] {
  return HEADING.test(rows[0]?.items.join() ?? "") ? rows.slice(1) : rows;
}

function entriesInRow({ line, items }: Row): Entry[] {
  const other = items.length > 1 ? items.findIndex((item) => !isItemLike(item)) : -1;
  if (other >= 0) {
    const advice = "Keep only the addresses, descriptors or keys";
    throw new FileProblem(`has several columns, and item ${other + 1} is not an address. ${advice}`, line);
  }
  if (items.some((item) => COSIGNER_ORIGIN.test(item))) throw new FileProblem(COSIGNER_ALONE, line);
  return items.map((text) => ({ text, line }));
}

/** Reads a text that has no descriptor. Every line counts, so a bad one is named when it is parsed. */
export function readList(text: string): Entry[] {
  const rows = withoutHeading(rowsOf(text, 1));
  const [first] = rows;
  if (first === undefined) return [];
  const joined = rows.length > ITEM_LENGTH_MAX ? "" : itemOf(rows.map(({ items }) => items.join()).join(""));
  // One address or key may be wrapped over lines.
  if (isWholeItem(joined)) return entriesInRow({ ...first, items: [joined] });
  const isSeveral = rows.length > 1 || first.items.length > 1;
  const isMeant = (item: string): boolean =>
    item.length > ITEM_LENGTH_MAX || isItemLike(item) || looksLikeAddress(item);
  // Words alone may be part of a recovery phrase, and the error about a bad address would quote one.
  return isSeveral && !rows.some(({ items }) => items.some(isMeant)) ? [] : rows.flatMap(entriesInRow);
}

function lineBreaksIn(text: string): number {
  return text.split("\n").length - 1;
}

/** A closing bracket that nothing opened means that an outer function, such as `sh(`, was lost in copying. */
function checkNotInner(before: string, after: string, line: number): void {
  if (/^\s*\)/.test(after) && (!before.includes("(") || /^[\s)]+#\w/.test(after))) {
    throw new FileProblem("has a descriptor that has lost its start, or has a bracket too many", line);
  }
}

/** Beside other text, an address may be a payee's and a key may be a cosigner's, so neither is counted or skipped. */
function checkNoLooseItem(rows: readonly Row[], other: Row): void {
  const loose = rows.find(({ text, items }) => KEY_LIKE.test(text) || items.some(isWholeItem));
  if (loose === undefined) return;
  const where = loose.line === other.line ? "" : `, and line ${other.line} has other text`;
  throw new FileProblem(
    `has an address or a key outside a descriptor${where}. Give the descriptors alone, or a list with no other text`,
    loose.line,
  );
}

/** Removes the addresses that Coldcard lists after its requests for Core, and returns the first to be checked. */
function takeSampleAddresses(gap: string): { rest: string; firstAddress?: string | undefined } {
  const samples = gap.matchAll(SAMPLE_ADDRESSES).take(4).toArray();
  if (!/import(descriptors|multi)|\}\]'/.test(gap) || samples.map(([, index]) => index).join() !== "0,1,2") {
    return { rest: gap };
  }
  return { rest: gap.replace(SAMPLE_ADDRESSES, ""), firstAddress: samples[0]![2] };
}

/** Reads a text that has descriptors. It is either a list, or other text in which only the descriptors count. */
export function readDescriptors({ descriptors, gaps }: ReturnType<typeof splitAtDescriptors>): Entry[] {
  const textAround = gaps.join("");
  checkRequestsWhole(textAround);
  const isRequest = hasRequests(textAround);
  const { rest, firstAddress } = takeSampleAddresses(gaps.at(-1)!);
  const entries: Entry[] = [];
  const rowsByGap = [withoutHeading(rowsOf(gaps[0]!, 1))];
  let line = 1;
  for (const [index, descriptor] of descriptors.entries()) {
    const before = gaps[index]!;
    const after = index === descriptors.length - 1 ? rest : gaps[index + 1]!;
    line += lineBreaksIn(before);
    checkNotInner(before, after, line);
    const text = compact(descriptor);
    entries.push({
      text,
      line,
      firstAddress: text.includes("/1/*") ? undefined : firstAddress,
      addressCount: isRequest ? addressCountBetween(before, after) : undefined,
    });
    line += lineBreaksIn(descriptor);
    rowsByGap.push(rowsOf(after, line));
  }
  const rows = rowsByGap.flat();
  const isListed = ({ text, items }: Row): boolean =>
    items.every(isWholeItem) || KEY_LIKE.test(text) && items.every(isItemLike);
  const other = rows.find((row) => !isListed(row));
  if (other === undefined) {
    return rowsByGap.flatMap((rows, index) => [...rows.flatMap(entriesInRow), ...entries.slice(index, index + 1)]);
  }
  checkNoLooseItem(rows, other);
  return entries;
}

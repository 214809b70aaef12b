/** Finds the addresses, descriptors and keys in a list, a pasted text or a file that a wallet exported. */
import { UsageError } from "../../base/errors.ts";
import { hasBadBytes, LINE_BREAK, NOT_UTF8 } from "../../base/text.ts";
import {
  compact,
  EXTENDED_PUBLIC_KEYS,
  isSecret,
  looksLikeAddress,
  pastedAddress,
  SECRET_REFUSAL,
  withoutInvisibles,
} from "../pasted.ts";
import { isBsms, readBsms } from "./bsms.ts";
import { isMultisigSetup, readMultisigSetup } from "./coldcard.ts";
import { hasRequests } from "./core.ts";
import { splitAtDescriptors } from "./descriptor_text.ts";
import { addsSecret } from "./electrum.ts";
import { type Entry, FileProblem, TOO_LARGE } from "./entry.ts";
import { parseValues, surveyJson } from "./json.ts";
import { readJson } from "./json_files.ts";
import { isWholeItem, itemsInLine, linesWithoutComments, numbered, readDescriptors, readList } from "./lists.ts";

export interface Source {
  /** This is one address, one descriptor or one extended public key, which has not been parsed yet. */
  readonly text: string;
  /** Errors name the source by this, such as "Line 3". It never holds text from the file. */
  readonly label?: string;
  /** The file says that this is the first address of the first chain that the descriptor names. */
  readonly firstAddress?: string;
  /** The file says that the wallet has handed out, or watches, this many addresses on a chain of the descriptor. */
  readonly addressCount?: number;
}

/** A key's origin and an IPv6 address also start with a square bracket. */
const JSON_START = /^\s*(?:\{|\[\s*["{[\]])/;
/** No address, URI or search for nodes is longer. */
const SEARCH_LENGTH_MAX = 4096;
/** 100,000 addresses in groups of four have fewer words. Ten million tiny ones would take gigabytes to read. */
const WORDS_MAX = 2_000_000;
const FROM_SPARROW = "In Sparrow, choose File > Export Wallet > Output Descriptor";

/** These files are known by how they start. The encrypted ones are base64 of "BIE1", "BIE2" or "SPRW1", or hex. */
const UNREADABLE_FILES: readonly (readonly [start: RegExp, problem: string])[] = [
  [/^QklFM[Q-Za-v]/, "is an encrypted Electrum wallet. Give the master public key from Wallet > Information"],
  [/^U1BSVz/, `is an encrypted Sparrow wallet. ${FROM_SPARROW}`],
  [/^H:2,|^H2encrypt/, `is Sparrow's database. ${FROM_SPARROW}`],
  [/^SQLite format 3/, "is a database, such as Bitcoin Core's wallet.dat. Give the output of listdescriptors"],
  [/^PK\p{Cc}{2}/u, "is a zip archive. If it is Specter's backup, unpack it and give a file from its wallets folder"],
  [/^%PDF-/, "is a PDF. Copy the wallet's descriptor from it"],
  [/^[\da-f]{200}/i, "is hex, such as an encrypted BSMS record or a transaction. Give the wallet's descriptor"],
];

function unreadableProblem(content: string): string | undefined {
  const start = content.trimStart();
  return UNREADABLE_FILES.find(([pattern]) => pattern.test(start))?.[1];
}

function readText(content: string): Entry[] {
  const problem = unreadableProblem(content) ?? (content.includes("\0") || hasBadBytes(content) ? NOT_UTF8 : undefined);
  if (problem !== undefined) throw new FileProblem(problem);
  const texts = linesWithoutComments(content);
  const lines = numbered(texts);
  if (isBsms(lines)) return readBsms(lines);
  const text = texts.join("\n");
  const parts = splitAtDescriptors(text);
  if (parts.descriptors.length > 0) return readDescriptors(parts);
  return isMultisigSetup(lines) ? readMultisigSetup(lines) : readList(text);
}

function entriesIn(content: string): Entry[] {
  if (!content.matchAll(/[^\s,;".:=\\()]+/g).drop(WORDS_MAX).next().done) throw new FileProblem(TOO_LARGE);
  const { hasSecret, problem } = surveyJson(content);
  if (hasSecret || isSecret(content)) throw new UsageError(SECRET_REFUSAL);
  if (!JSON_START.test(content)) return readText(content);
  if (problem !== undefined) throw new FileProblem(problem);
  const values = parseValues(content);
  if (values?.some(addsSecret)) throw new UsageError(SECRET_REFUSAL);
  if (values !== undefined) return readJson(values);
  // Core's replies may be pasted one after another, or with a shell's prompt after them.
  if (hasRequests(content)) return readText(content);
  throw new FileProblem("starts as JSON, but is cut short or has a mistake. Give the file as the wallet wrote it");
}

/** Names each entry by its line, by its place in the list, or by both if its line has several. */
function labelsOf(entries: readonly Entry[], name: string | undefined): (string | undefined)[] {
  const ofName = name === undefined ? "" : ` of ${name}`;
  const firstLine = entries[0]!.line;
  if (entries.length === 1 && (name === undefined || firstLine === undefined)) return [name];
  const isCounted = entries.length > 1 && entries.every(({ line }) => line === firstLine);
  let place = 0;
  return entries.map(({ line }, index) => {
    if (isCounted) return `Item ${index + 1}${ofName}`;
    place = entries[index - 1]?.line === line ? place + 1 : 1;
    const isShared = place > 1 || entries[index + 1]?.line === line;
    return `Line ${line}${ofName}${isShared ? `, item ${place}` : ""}`;
  });
}

/**
 * Returns at least one source, in time that is linear in the content. `name` names the file in labels and errors.
 * Throws a UsageError if the content holds a secret, or if any part of a wallet would have to be guessed or left out.
 */
export function sourcesIn(content: string, name?: string): Source[] {
  try {
    const entries = entriesIn(withoutInvisibles(content));
    if (entries.length === 0) throw new FileProblem("has no address in it");
    const labels = labelsOf(entries, name);
    return entries.map(({ text, firstAddress, addressCount }, index) => ({
      text,
      ...labels[index] === undefined ? {} : { label: labels[index] },
      ...firstAddress === undefined ? {} : { firstAddress },
      ...addressCount === undefined ? {} : { addressCount },
    }));
  } catch (error) {
    if (!(error instanceof FileProblem)) throw error;
    const line = `Line ${error.line}${name === undefined ? "" : ` of ${name}`}`;
    throw new UsageError(`${error.line === undefined ? name ?? "That" : line} ${error.message}`);
  }
}

/** Returns true if the text in a search box is meant for `sourcesIn`, and not as one address, a node or a search. */
export function isWalletText(content: string): boolean {
  if (content.length > SEARCH_LENGTH_MAX) return true;
  const text = withoutInvisibles(content).trim();
  if (JSON_START.test(text) || /^BSMS \d/.test(text) || unreadableProblem(text) !== undefined) return true;
  if (compact(text).search(EXTENDED_PUBLIC_KEYS) >= 0 || /^\[[\da-f]{8}[/\]]/i.test(text)) return true;
  if (splitAtDescriptors(text).descriptors.length > 0) return true;
  const items = text.split(LINE_BREAK).flatMap(itemsInLine);
  if (items.length === 1) return items[0] !== pastedAddress(text) && isWholeItem(items[0]!);
  if (!text.includes("?") && isWholeItem(pastedAddress(text))) return false;
  return items.some(isWholeItem) || items.filter(looksLikeAddress).length > 1;
}

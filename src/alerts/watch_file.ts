/** Reads the file that lists the nodes, addresses and wallets to send alerts about. */
import { messageOf, UsageError } from "../base/errors.ts";
import { contentLines, grouped, type Line, LINE_BREAK, printable, readText } from "../base/text.ts";
import { parseAddress } from "../bitcoin/address.ts";
import type { Network } from "../bitcoin/networks.ts";
import { compact, isSecret, isWallet, looksLikeAddress, SECRET_REFUSAL, withoutKeys } from "../bitcoin/pasted.ts";
import { descriptorLength } from "../bitcoin/wallet_files/descriptor_text.ts";
import { parseSeed } from "../census/schedule/bootstrap.ts";

const FILE_BYTES_MAX = 1_000_000;
const LINES_MAX = 1000;
const LABEL_LENGTH_MAX = 100;
/** A descriptor has commas of its own, and may have spaces, so it runs to the bracket that closes it. */
const DESCRIPTOR_START = /^[a-z_]{2,13}\(/i;
const SEPARATORS = /^[\s,;"]+|[\s,;"]+$/g;

export interface Watch {
  readonly kind: "node" | "address" | "wallet";
  readonly text: string;
  /** Messages name the watch by this. It never holds a key. */
  readonly label: string;
  readonly line: number;
}

export interface WatchList {
  readonly watches: readonly Watch[];
  /** Names each line that was left out, and why. */
  readonly problems: readonly string[];
}

function lengthOfFirstField(text: string): number {
  return DESCRIPTOR_START.test(text) ? descriptorLength(text) : /^[^\s,;"]*/.exec(text)![0].length;
}

function isNode(text: string): boolean {
  // A bare word is more likely a label that was put first than a host's name.
  return (/[.:]/.test(text) || text === "localhost") && parseSeed(text) !== undefined;
}

function watchOf({ number: line, text: whole }: Line, network: Network): Watch {
  if (isSecret(whole)) throw new UsageError(SECRET_REFUSAL);
  const fields = whole.replace(/\s#\s.*/, "").replace(SEPARATORS, "");
  const length = lengthOfFirstField(fields);
  const text = compact(fields.slice(0, length));
  const rest = fields.slice(length).replace(SEPARATORS, "");
  if (isWallet(rest) || rest.split(/[\s,;"]+/).some((word) => looksLikeAddress(word) && /\d/.test(word))) {
    throw new UsageError("It has an address or a key in its label. Put one thing on each line, and its label after it");
  }
  const label = printable(withoutKeys(rest)).slice(0, LABEL_LENGTH_MAX);
  if (isWallet(text)) return { kind: "wallet", text, label: label || `The wallet on line ${line}`, line };
  if (!looksLikeAddress(text) && isNode(text)) return { kind: "node", text, label: label || text, line };
  if (!looksLikeAddress(text)) {
    throw new UsageError("It does not start with a node's HOST:PORT, an address or a wallet");
  }
  const address = parseAddress(text, network).text;
  return { kind: "address", text: address, label: label || address, line };
}

export function lineProblem(line: number, error: unknown): string {
  return `Line ${line} of the --watch file is left out. ${withoutKeys(messageOf(error))}`;
}

export function readWatchFile(path: string, network: Network): WatchList {
  const lines = contentLines(readText(path, "--watch file", FILE_BYTES_MAX).split(LINE_BREAK))
    .filter(({ text }) => compact(text.replace(SEPARATORS, "")) !== "");
  if (lines.length > LINES_MAX) throw new UsageError(`${path} has more than ${grouped(LINES_MAX)} things to watch`);
  const watches = new Map<string, Watch>();
  const problems: string[] = [];
  for (const line of lines) {
    try {
      const watch = watchOf(line, network);
      watches.getOrInsert(watch.text, watch);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      problems.push(lineProblem(line.number, error));
    }
  }
  return { watches: [...watches.values()], problems };
}

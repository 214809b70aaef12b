/** Chooses the format of a JSON file, and checks that its reader left no key, descriptor or address unused. */
import { EXTENDED_PUBLIC_KEYS } from "../pasted.ts";
import { CARAVAN } from "./caravan.ts";
import { COLDCARD, COLDCARD_FOR_WASABI } from "./coldcard.ts";
import { CORE } from "./core.ts";
import { applyPatches, ELECTRUM } from "./electrum.ts";
import { type Entry, FileProblem } from "./entry.ts";
import { type Fields, isFields, type JsonFormat } from "./json.ts";
import { isWholeItem } from "./lists.ts";
import { SPARROW } from "./sparrow.ts";
import { SPECTER } from "./specter.ts";

const FORMATS = [ELECTRUM, SPARROW, CARAVAN, COLDCARD, COLDCARD_FOR_WASABI, CORE, SPECTER];
/** A wallet's owner may write anything in these fields. */
const LABEL_FIELDS = ["name", "wallet_name", "alias", "label", "labels", "description"];

function formatOf(value: unknown): JsonFormat | undefined {
  return isFields(value) ? FORMATS.find(({ marks }) => marks.some((name) => name in value)) : undefined;
}

function* textsIn(file: Fields, ignored: ReadonlySet<string>): Generator<string> {
  const pending: unknown[] = [file];
  while (pending.length > 0) {
    const value = pending.pop();
    if (typeof value === "string") yield value;
    if (typeof value !== "object" || value === null) continue;
    const inner = isFields(value)
      ? Object.keys(value).filter((name) => !ignored.has(name)).map((name) => value[name])
      : value as unknown[];
    for (const each of inner) pending.push(each);
  }
}

function checkAllUsed(file: Fields, format: JsonFormat, entries: readonly Entry[]): void {
  const used = new Set(
    entries.flatMap(({ text, firstAddress }) => [text, firstAddress, ...text.match(EXTENDED_PUBLIC_KEYS) ?? []]),
  );
  for (const text of textsIn(file, new Set([...LABEL_FIELDS, ...format.ignored]))) {
    if (used.has(text)) continue;
    const hasKey = text.search(EXTENDED_PUBLIC_KEYS) >= 0 || /^[a-z]{2,11}\(\S{20}/.test(text);
    if (hasKey || !format.hasHistory && isWholeItem(text)) {
      throw new FileProblem("has a key, a descriptor or an address that is not part of the wallet that it describes");
    }
  }
}

function entriesOf(value: unknown): Entry[] {
  if (typeof value === "string") return [{ text: value.trim() }];
  // A reply over RPC wraps the result of `listdescriptors`.
  const file = isFields(value) && isFields(value.result) && "id" in value ? value.result : value;
  const format = formatOf(file);
  if (format === undefined || !isFields(file)) {
    throw new FileProblem(
      "is JSON, but neither a list of texts nor a known wallet's file. Give the wallet's descriptor",
    );
  }
  const entries = format.read(file);
  checkAllUsed(file, format, entries);
  return entries;
}

/** Reads a wallet's file, or a list of such files, texts or requests. */
export function readJson(values: readonly unknown[]): Entry[] {
  const [first] = values;
  if (formatOf(first) !== ELECTRUM) return values.flat().flatMap(entriesOf);
  applyPatches(first as Fields, values.slice(1));
  return entriesOf(first);
}

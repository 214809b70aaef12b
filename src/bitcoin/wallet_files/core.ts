/** Reads Bitcoin Core's `listdescriptors`, and the requests of `importdescriptors` and `importmulti`. */
import { type Entry, FileProblem } from "./entry.ts";
import { countField, isFields, type JsonFormat, listField, optional, parseValues, textField } from "./json.ts";

/** Matches the fields that say how far a descriptor is used. A shell command may escape their quotes. */
const INDEX_FIELDS = /"(next|next_index|range)\\?"\s*:\s*(\d+|\[[\d\s,]{0,200}\])/g;

/** A request seldom has a next index. Its range then says how many addresses Core is to watch. */
function addressCountOf(request: unknown): number | undefined {
  const next = optional(countField, request, "next_index") ?? optional(countField, request, "next");
  if (next !== undefined || !isFields(request) || request.range === undefined) return next;
  return countField({ range: [request.range].flat().at(-1) }, "range") + 1;
}

function entryOf(request: unknown): Entry {
  return { text: textField(request, "desc"), addressCount: addressCountOf(request) };
}

export const CORE: JsonFormat = {
  marks: ["descriptors", "desc"],
  ignored: [],
  read: (file) => ("descriptors" in file ? listField(file, "descriptors") : [file]).map(entryOf),
};

/** Returns the address count of a request inside other text, such as a command, from the text around its descriptor. */
export function addressCountBetween(before: string, after: string): number | undefined {
  const start = before.lastIndexOf("{");
  const end = after.indexOf("}");
  if (start < 0 || end < 0) return undefined;
  const fields = (before.slice(start) + after.slice(0, end)).matchAll(INDEX_FIELDS);
  const values = new Map(fields.map(([, name, value]) => [name, value!]));
  return addressCountOf(Object.fromEntries(values.entries().map(([name, value]) => [name, parseValues(value)?.[0]])));
}

export function hasRequests(text: string): boolean {
  return /"desc\\?"\s*:/.test(text);
}

/** A list of requests that was copied only in part would give only part of the wallet. */
export function checkRequestsWhole(textAround: string): void {
  const countOf = (bracket: string): number => textAround.length - textAround.replaceAll(bracket, "").length;
  if (hasRequests(textAround) && (countOf("{") !== countOf("}") || countOf("[") !== countOf("]"))) {
    throw new FileProblem("has a list of descriptors that is cut short. Give all of it");
  }
}

/** Reads JSON without quoting it in an error, as `JSON.parse` does. */
import { type Entry, FileProblem, TOO_LARGE } from "./entry.ts";

export type Fields = Record<string, unknown>;

/** Describes one maker's JSON. */
export interface JsonFormat {
  /** An object is in this format if it has one of these fields. */
  readonly marks: readonly string[];
  /** A key, descriptor or address in one of these fields is known to add nothing to the wallet. */
  readonly ignored: readonly string[];
  /** This is true if the file holds the wallet's transactions, and so other people's addresses throughout. */
  readonly hasHistory?: boolean;
  read(file: Fields): Entry[];
}

const DEPTH_MAX = 100;
/** A real file of 20 MB has fewer values. Many more tiny ones would take gigabytes to parse. */
const VALUES_MAX = 2_000_000;
const SECRET_FIELD = /^(seed_?(words|phrase|hex)?|passphrase|keypairs|wif)$|mnemonic|xpri?v|priv(ate|_?key)|secret$/i;
/** Matches the rest of a field whose value is a text, a list or an object with something in it. */
const FILLED_VALUE = /\s*:\s*(?:"[^"]|\[\s*[^\s\]]|\{\s*[^\s}])/y;
const COLON = /\s*:/y;
/** The names inside these fields are chosen by the wallet's owner. */
const LABEL_FIELDS = ["labels", "contacts"];

function matchesAt(pattern: RegExp, text: string, index: number): boolean {
  pattern.lastIndex = index;
  return pattern.test(text);
}

function endOfString(json: string, start: number): number {
  let index = start + 1;
  while (index < json.length && json[index] !== '"') index += json[index] === "\\" ? 2 : 1;
  return index + 1;
}

export function isSecretField(name: string): boolean {
  return SECRET_FIELD.test(name);
}

/**
 * Looks through the text itself, because `JSON.parse` fails on a file that is cut short, and keeps only the last value
 * of a repeated field. A secret field counts whatever it holds, since a wallet may have encrypted its value.
 */
export function surveyJson(json: string): { hasSecret: boolean; problem?: string } {
  const open: { names?: Set<string>; name?: string }[] = [];
  let values = 0;
  let problem: string | undefined;
  for (let index = 0; index < json.length; index++) {
    const character = json[index];
    if (character === "{" || character === "[") open.push({});
    if (character === "}" || character === "]") open.pop();
    if (character === "{" || character === "[" || character === ",") values++;
    if (open.length > DEPTH_MAX || values > VALUES_MAX) {
      return { hasSecret: false, problem: TOO_LARGE };
    }
    if (character !== '"') continue;
    const end = endOfString(json, index);
    const name = json.slice(index + 1, end - 1);
    const object = open.at(-1);
    index = end - 1;
    if (object === undefined || !matchesAt(COLON, json, end)) continue;
    const isLabel = LABEL_FIELDS.includes(open.at(-2)?.name ?? "");
    if (!isLabel && isSecretField(name) && matchesAt(FILLED_VALUE, json, end)) return { hasSecret: true };
    object.names ??= new Set();
    if (object.names.has(name)) problem = "has the same field twice, and so is ambiguous";
    object.names.add(name);
    object.name = name;
    values++;
  }
  return problem === undefined ? { hasSecret: false } : { hasSecret: false, problem };
}

/** Parses one JSON value, or several with commas between them. Returns undefined if the text is neither. */
export function parseValues(json: string): unknown[] | undefined {
  try {
    return JSON.parse(`[${json}]`);
  } catch {
    return undefined;
  }
}

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function fieldOf<Value>(parent: unknown, name: string, isValid: (value: unknown) => value is Value): Value {
  const value = isFields(parent) ? parent[name] : undefined;
  if (!isValid(value)) throw new FileProblem(`has no usable "${name}" field`);
  return value;
}

export function textField(parent: unknown, name: string): string {
  return fieldOf(parent, name, (value) => typeof value === "string");
}

export function countField(parent: unknown, name: string): number {
  return fieldOf(parent, name, (value): value is number => Number.isSafeInteger(value) && Number(value) >= 0);
}

export function listField(parent: unknown, name: string): unknown[] {
  return fieldOf(parent, name, Array.isArray);
}

export function objectField(parent: unknown, name: string): Fields {
  return fieldOf(parent, name, isFields);
}

/** Reads a field that may be absent or null. */
export function optional<Value>(
  read: (parent: unknown, name: string) => Value,
  parent: unknown,
  name: string,
): Value | undefined {
  return isFields(parent) && (parent[name] ?? null) !== null ? read(parent, name) : undefined;
}

import { BitcensusError } from "./errors.ts";
import { fileError } from "./system_errors.ts";

const UNPRINTABLE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** Escapes the characters that could move a terminal's cursor, reorder a line or end a PostgreSQL string. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x100 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16).padStart(4, "0")}`;
  });
}

/** Quotes untrusted text for an error message, truncated and escaped. */
export function quoted(text: string): string {
  return `"${printable(text.length > 100 ? `${text.slice(0, 100)}…` : text)}"`;
}

/** Quotes a word, if it needs it, for a command that the reader will paste into a shell. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Formats a count with thousands separators. */
export function grouped(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function gigabytes(bytes: number): string {
  return `${(bytes / 1e9).toFixed(bytes < 1e9 ? 3 : 1)} GB`;
}

/** Seconds to two decimals, as summaries give them. */
export function seconds(milliseconds: number): number {
  return Math.round(milliseconds / 10) / 100;
}

export function duration(totalSeconds: number): string {
  const whole = Math.ceil(totalSeconds);
  const [minutes, hours] = [Math.floor(whole / 60), Math.floor(whole / 3600)];
  if (minutes === 0) return `${whole}s`;
  if (hours === 0) return `${minutes}m ${whole % 60}s`;
  return hours < 48 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** Lines of aligned columns, safe for a terminal. */
export function aligned(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) row.forEach(({ length }, column) => widths[column] = Math.max(widths[column] ?? 0, length));
  return cells.map((row) => row.map((cell, column) => cell.padEnd(widths[column]!)).join("  ").trimEnd()).join("\n");
}

export function decodeText(bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new BitcensusError("it is not UTF-8 text. Save it as UTF-8", { cause });
  }
}

function readDecoded(path: string, what: string, limitBytes: number, decode: (bytes: Uint8Array) => string): string {
  try {
    if (Deno.statSync(path).size > limitBytes) throw new Error(`it is larger than ${grouped(limitBytes)} bytes`);
    return decode(Deno.readFileSync(path));
  } catch (cause) {
    throw fileError(`read the ${what}`, path, cause);
  }
}

/** Reads a file that a person wrote. `what` names it in errors. */
export function readText(path: string, what: string, limitBytes: number): string {
  return readDecoded(path, what, limitBytes, decodeText);
}

/** For a file whose comments may be in any encoding: a byte that is not UTF-8 becomes U+FFFD. */
export function readLenientText(path: string, what: string, limitBytes: number): string {
  return readDecoded(path, what, limitBytes, (bytes) => new TextDecoder().decode(bytes));
}

export interface Line {
  readonly number: number;
  readonly text: string;
}

/** The trimmed lines of a text, without blank lines and `#` comments. */
export function contentLines(text: string): Line[] {
  return text.split(/\r\n?|\n/)
    .map((line, index) => ({ number: index + 1, text: line.trim() }))
    .filter((line) => line.text !== "" && !line.text.startsWith("#"));
}

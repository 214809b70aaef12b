import { fileError } from "./system_errors.ts";

export const LINE_BREAK = /\r\n?|\n/;
export const NOT_UTF8 = "is not UTF-8 text. Save it as UTF-8";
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

const ENGINEERING = new Intl.NumberFormat("en-US", { notation: "engineering", maximumSignificantDigits: 4 });
const METRIC_PREFIXES = ["", "k", "M", "G", "T", "P", "E", "Z", "Y"];

/** Formats a measure of any size to four digits, such as `950.1 EH/s`. */
export function withMetricPrefix(value: number, unit = ""): string {
  const [digits, exponent] = ENGINEERING.format(value).split("E");
  const prefix = METRIC_PREFIXES[Number(exponent) / 3];
  return (prefix === undefined ? `${Number(value.toPrecision(4))} ${unit}` : `${digits} ${prefix}${unit}`).trim();
}

export function gigabytes(bytes: number): string {
  return `${(bytes / 1e9).toFixed(bytes < 1e9 ? 3 : 1)} GB`;
}

/** A share is never rounded to 0% or 100%, so those appear only when they are exact. */
export function percentText(percentage: number, decimals: number): string {
  const rounded = percentage.toFixed(decimals);
  const step = 10 ** -decimals;
  if (Number(rounded) === 0 && percentage > 0) return `<${step.toFixed(decimals)}%`;
  if (Number(rounded) === 100 && percentage < 100) return `>${(100 - step).toFixed(decimals)}%`;
  return `${rounded}%`;
}

/** Converts milliseconds to seconds with two decimals, as summaries give them. */
export function seconds(milliseconds: number): number {
  return Math.round(milliseconds / 10) / 100;
}

export function duration(totalSeconds: number): string {
  const whole = Math.ceil(totalSeconds);
  const minutes = Math.floor(whole / 60);
  const hours = Math.floor(whole / 3600);
  if (minutes === 0) return `${whole}s`;
  if (hours === 0) return `${minutes}m ${whole % 60}s`;
  return hours < 48 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** Formats rows as lines with aligned columns, escaped for a terminal. */
export function aligned(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  return cells.map((row) => row.map((cell, column) => cell.padEnd(widths[column]!)).join("  ").trimEnd()).join("\n");
}

/** UTF-16 has a zero byte beside each ASCII character. Unlike a Latin-1 comment, that spoils the whole file. */
export function checkNotUtf16(text: string): void {
  if (text.includes("\0")) throw new Error(`it ${NOT_UTF8}`);
}

/** Decoding turns each byte that is not UTF-8 into U+FFFD. */
export function hasBadBytes(text: string): boolean {
  return text.includes("\ufffd");
}

/** Reads a file as UTF-8 without checking it, for a caller that tells the kinds of binary files apart. */
export function readUnchecked(path: string, what: string, limitBytes: number): string {
  try {
    if (Deno.statSync(path).size > limitBytes) throw new Error(`it is larger than ${grouped(limitBytes)} bytes`);
    return new TextDecoder().decode(Deno.readFileSync(path));
  } catch (cause) {
    throw fileError(`read the ${what}`, path, cause);
  }
}

/**
 * Reads a UTF-8 file that a person wrote. `what` names the file in errors. `allowsBadBytes` is for a format whose
 * comments may be in another encoding.
 */
export function readText(path: string, what: string, limitBytes: number, { allowsBadBytes = false } = {}): string {
  const text = readUnchecked(path, what, limitBytes);
  try {
    checkNotUtf16(text);
    if (!allowsBadBytes && hasBadBytes(text)) throw new Error(`it ${NOT_UTF8}`);
    return text;
  } catch (cause) {
    throw fileError(`read the ${what}`, path, cause);
  }
}

export interface Line {
  readonly number: number;
  readonly text: string;
}

/** Numbers and trims lines, and drops blank lines and `#` comments. */
export function contentLines(texts: readonly string[], firstNumber = 1): Line[] {
  return texts.map((text, index) => ({ number: firstNumber + index, text: text.trim() }))
    .filter(({ text }) => text !== "" && !text.startsWith("#"));
}
